/** The owner of the turns of an agent without a name. The core's own digest differs from this one. */

import { fingerprint } from '../runtime/bytes.js'
import type { SessionConfig } from '../runtime/contracts.js'

type Config = Omit<SessionConfig, 'scope'>

/** Stored with turns, so it covers only what the user wrote and stays the same in every release. */
export function digestOf({
  provider,
  model,
  instructions,
  ask_instructions,
  tools = [],
}: Config): string {
  const definitions = tools
    .map(({ check: _check, check_early: _early, validate: _validate, ...tool }) =>
      JSON.stringify(tool),
    )
    .sort()
  // A function's source changes with every bundler, so it counts only as being one.
  const text = JSON.stringify([provider, model, ask_instructions ?? instructions, definitions])
  return `#${fingerprint(text).toString(36)}`
}
