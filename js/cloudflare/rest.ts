/** Calls `onRest` once after each change, one call at a time. A ring follows every change, and makes up for a crash. */
import type { Session } from '../agent/session.js'

export type RestHook = (session: Session) => unknown

export class RestNotices {
  readonly #hook: RestHook
  /** An earlier life of the object may have ended before its call did. */
  #isOwed = true
  #last: Promise<unknown> = Promise.resolve()

  constructor(hook: RestHook) {
    this.#hook = hook
  }

  noteChange(): void {
    this.#isOwed = true
  }

  /** For a change that has no event. If the hook throws, the next ring tries again and reports it. */
  giveSoon(session: Session): void {
    this.noteChange()
    this.give(session).catch(() => {})
  }

  /** Rejects if the hook does, and the call is then still owed. */
  give(session: Session): Promise<void> {
    const given = this.#last.then(async () => {
      if (!this.#isOwed) return
      this.#isOwed = false
      try {
        await this.#hook(session)
      } catch (error) {
        this.#isOwed = true
        throw error
      }
    })
    this.#last = given.catch(() => {})
    return given
  }
}
