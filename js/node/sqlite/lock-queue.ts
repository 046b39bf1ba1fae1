/** Transactions that found the database locked by another process. They wait without holding the event loop. */

import { BUSY_TIMEOUT_MS, isBusy } from './connection.js'

const LONGEST_PAUSE_MS = 20

interface Waiter<Result> {
  attempt(): Result
  deadline: number
  resolve(result: Result): void
  reject(error: unknown): void
}

export class LockQueue<Result> {
  readonly #waiters: Waiter<Result>[] = []
  #pauseMs = 1

  /** Gives a promise only if it has to wait. With `inOrder`, it does not pass those that are waiting. */
  run(attempt: () => Result, inOrder: boolean): Result | Promise<Result> {
    try {
      if (!inOrder || this.#waiters.length === 0) return attempt()
    } catch (error) {
      if (!isBusy(error)) throw error
    }
    return new Promise((resolve, reject) => {
      const deadline = performance.now() + BUSY_TIMEOUT_MS
      if (this.#waiters.push({ attempt, deadline, resolve, reject }) > 1) return
      this.#pauseMs = 1
      setTimeout(this.#tryFirst, this.#pauseMs)
    })
  }

  readonly #tryFirst = (): void => {
    const first = this.#waiters[0] as Waiter<Result>
    try {
      first.resolve(first.attempt())
    } catch (error) {
      if (isBusy(error) && performance.now() < first.deadline) {
        this.#pauseMs = Math.min(this.#pauseMs + 1, LONGEST_PAUSE_MS)
        setTimeout(this.#tryFirst, this.#pauseMs)
        return
      }
      first.reject(error)
    }
    this.#waiters.shift()
    this.#pauseMs = 0
    if (this.#waiters.length > 0) setImmediate(this.#tryFirst)
  }
}
