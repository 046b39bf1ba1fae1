/**
 * Whose turn it is, where agents share a database. Each turn is submitted with an owner: the agent's name,
 * or without one a digest of its settings.
 */
import { isBuilding } from '../building.js'
import { fingerprint } from '../runtime/bytes.js'
import type { SessionConfig } from '../runtime/contracts.js'
import type { NextTurn } from '../runtime/events.js'
import { HostFailure } from '../runtime/failure.js'

/** `unclear` is another agent without a name, or this one before its settings changed. */
export type Ownership = 'own' | 'other' | 'unclear'

type Config = Omit<SessionConfig, 'scope'>

const DIGEST_MARK = '#'

/** Stored with turns, so it covers only what the user wrote and stays the same in every release. */
function digestOf({ provider, model, instructions, tools = [] }: Config): string {
  const definitions = tools
    .map(({ check: _check, validate: _validate, ...tool }) => JSON.stringify(tool))
    .sort()
  const text = JSON.stringify([provider, model, instructions, definitions])
  return DIGEST_MARK + fingerprint(text).toString(36)
}

export class Owner {
  readonly id: string
  /** No stored turn is its own then: it drives only those that it submits itself. */
  readonly isBuilding = isBuilding()
  readonly #digest: string
  readonly #tools: ReadonlySet<string>

  constructor(name: string | undefined, config: Config) {
    if (name !== undefined && !(typeof name === 'string' && /^[\w-]{1,64}$/.test(name))) {
      throw new HostFailure('`name` is up to 64 letters, digits, _ and -', 'configuration')
    }
    this.#digest = digestOf(config)
    this.#tools = new Set(config.tools?.map((tool) => tool.name))
    this.id = name ?? this.#digest
  }

  /** A turn with no owner, as from a bare runtime, is anyone's. */
  compare({ owner }: NextTurn): Ownership {
    if (this.isBuilding) return 'other'
    if (owner === undefined || owner === this.id || owner === this.#digest) return 'own'
    return owner.startsWith(DIGEST_MARK) ? 'unclear' : 'other'
  }

  /** Whether a command to an `unclear` turn may be taken as its own agent's, after a deployment. */
  couldHaveBegun(turn: NextTurn): boolean {
    return this.id === this.#digest && turn.tools.every((tool) => this.#tools.has(tool))
  }
}

export function unclearOwnerError(): HostFailure {
  return new HostFailure(
    'its unfinished turn is left to the agent that began it, which had another model, instructions or ' +
      "tools. Call the session's resume() to take it over. A `name` lets an agent keep its turns when those change",
    'configuration',
  )
}
