/** The tool calls whose results are not committed yet. They outlive an instance that panics. */

import { HostFailure } from '../runtime/failure.js'

export interface KeptCall {
  controller: AbortController
  /** Gives the tool's value or a promise of it, or throws its error. */
  outcome(): unknown
}

interface Entry extends KeptCall {
  recalls: number
}

/** A value that has been in two instances as they died may be what killed them. */
const MOST_RECALLS = 2

export class KeptCalls {
  readonly #bySession = new Map<string, Map<string, Entry>>()
  /** From instances that have ended. */
  readonly #orphans = new Map<string, Entry>()

  /** Runs the call, unless it is one that is being replayed and has never stopped. */
  start(session: string, call_id: string, run: (signal: AbortSignal) => unknown): KeptCall {
    if (this.#orphans.has(call_id)) return this.recall(session, call_id)
    const controller = new AbortController()
    let outcome: () => unknown
    try {
      const value = run(controller.signal)
      outcome = () => value
    } catch (error) {
      outcome = () => {
        throw error
      }
    }
    return this.#keep(session, call_id, { controller, outcome, recalls: 0 })
  }

  recall(session: string, call_id: string): KeptCall {
    const entry = this.#orphans.get(call_id)
    if (!entry) throw new HostFailure('the call is not known here', 'missing')
    this.#orphans.delete(call_id)
    entry.recalls++
    return this.#keep(session, call_id, entry)
  }

  /** Its result is committed, or no longer wanted. */
  forget(session: string, call_id: string): void {
    this.#bySession.get(session)?.delete(call_id)
    this.#orphans.get(call_id)?.controller.abort()
    this.#orphans.delete(call_id)
  }

  forgetSession(session: string): void {
    this.#bySession.delete(session)
  }

  /** The instance has panicked. */
  orphanAll(): void {
    for (const calls of this.#bySession.values()) {
      for (const [call_id, entry] of calls) {
        if (entry.recalls < MOST_RECALLS) this.#orphans.set(call_id, entry)
        else entry.controller.abort()
      }
    }
    this.#bySession.clear()
  }

  abortOrphans(): void {
    for (const { controller } of this.#orphans.values()) controller.abort()
    this.#orphans.clear()
  }

  #keep(session: string, call_id: string, entry: Entry): Entry {
    const calls = this.#bySession.get(session) ?? new Map<string, Entry>()
    this.#bySession.set(session, calls.set(call_id, entry))
    return entry
  }
}
