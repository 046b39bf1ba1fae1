/** The names under which an agent owns turns. The core decides what follows from them. */

import { fingerprint } from '../runtime/bytes.js'
import type { SessionConfig } from '../runtime/contracts.js'
import { HostFailure } from '../runtime/failure.js'

type Config = Omit<SessionConfig, 'scope'>

/** Stored with turns, so it covers only what the user wrote and stays the same in every release. */
function digestOf({ provider, model, instructions, ask_instructions, tools = [] }: Config): string {
  const definitions = tools
    .map(({ check: _check, check_early: _early, validate: _validate, ...tool }) =>
      JSON.stringify(tool),
    )
    .sort()
  // A function's source changes with every bundler, so it counts only as being one.
  const text = JSON.stringify([provider, model, ask_instructions ?? instructions, definitions])
  return `#${fingerprint(text).toString(36)}`
}

/** An agent that has been given a name keeps the turns that it began without one. */
export function ownersOf(name: string | undefined, config: Config) {
  if (name === undefined) return { owner: digestOf(config) }
  if (typeof name === 'string' && /^[\w-]{1,64}$/.test(name)) {
    return { owner: name, former_owner: digestOf(config) }
  }
  throw new HostFailure('`name` is up to 64 letters, digits, _ and -', 'configuration')
}
