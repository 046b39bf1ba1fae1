/** A crash makes the agent repeat a request, which must not use up the next reply of a list. */
import { checkScript } from '../mock/script.js'
import type { Script } from '../mock/types.js'

export interface RestartableScript {
  script: Script
  /** From now on, each request that was made before gets the same entry once more. */
  restart(): void
}

export function restartable(script: Script): RestartableScript {
  const entries = checkScript(script)
  if (!Array.isArray(entries)) return { script, restart() {} }
  const given = new Map<string, number>()
  let repeatable = new Map<string, number>()
  let next = 0
  return {
    script(request, model) {
      const key = JSON.stringify(request.messages)
      const index = repeatable.get(key) ?? next++
      repeatable.delete(key)
      given.set(key, index)
      const entry = entries[index]
      return typeof entry === 'function' ? entry(request, model) : entry
    },
    restart() {
      repeatable = new Map(given)
    },
  }
}
