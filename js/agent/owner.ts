/**
 * Whose turn it is, where agents share a database. Each turn is submitted with an owner: the agent's name,
 * or without one a digest of its settings.
 */
import { fingerprint } from '../runtime/bytes.js'
import type { SessionConfig } from '../runtime/contracts.js'
import { HostFailure } from '../runtime/failure.js'

/** `unclear` is another agent without a name, or this one before its settings changed. */
export type Ownership = 'own' | 'other' | 'unclear'

const DIGEST_MARK = '#'

function digestOf({
  provider,
  model,
  instructions,
  tools = [],
}: Omit<SessionConfig, 'scope'>): string {
  const definitions = tools.map((tool) => JSON.stringify(tool)).sort()
  const text = JSON.stringify([provider, model, instructions, definitions])
  return DIGEST_MARK + fingerprint(text).toString(36)
}

export class Owner {
  readonly id: string
  readonly #digest: string

  constructor(name: string | undefined, config: Omit<SessionConfig, 'scope'>) {
    if (name !== undefined && !(typeof name === 'string' && /^[\w-]{1,64}$/.test(name))) {
      throw new HostFailure('`name` is up to 64 letters, digits, _ and -', 'configuration')
    }
    this.#digest = digestOf(config)
    this.id = name ?? this.#digest
  }

  /** A turn with no owner, as from a bare runtime, is anyone's. */
  compare(owner: string | undefined): Ownership {
    if (owner === undefined || owner === this.id || owner === this.#digest) return 'own'
    return owner.startsWith(DIGEST_MARK) ? 'unclear' : 'other'
  }
}

export function unclearOwnerError(): HostFailure {
  return new HostFailure(
    'its unfinished turn is left to the agent that began it, which had another model, instructions or ' +
      "tools. Call the session's resume() to take it over. A `name` lets an agent keep its turns when those change",
    'configuration',
  )
}
