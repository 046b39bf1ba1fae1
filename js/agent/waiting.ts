import type { ScopeSummary } from '../runtime/events.js'
import type { Driver } from './driver.js'

const ROUND_MS = 500
const FIRST_LISTED = 32
/** Only the whole list shows which sessions another process has finished. */
const ROUNDS_PER_WHOLE_LIST = 120
/** A write is stamped before it waits for the database, so it may appear this much after its time. */
const LATEST_WRITE_MS = 30_000
/** Two writes may have one stamp, so a session is looked at again until its stamp is this old. */
const SETTLED_MS = 2000

/**
 * Wakes the sessions that wait, once another process has answered or cancelled, or has finished the turn
 * ahead. Each of those moves a session to the top of the list, so one query serves any number of them.
 */
export class WaitingSessions {
  readonly #list: (limit: number) => Promise<ScopeSummary[]>
  readonly #waiting = new Map<string, { driver: Driver; seen_at?: number }>()
  #timer: ReturnType<typeof setTimeout> | undefined
  #lookedAt = Date.now()
  #rounds = 0

  /** `list` gives the unfinished sessions, last used first. */
  constructor(list: (limit: number) => Promise<ScopeSummary[]>) {
    this.#list = list
  }

  update(name: string, driver: Driver): void {
    if (!driver.isWaiting || driver.isDriving) this.#waiting.delete(name)
    else this.#waiting.set(name, { driver })
    this.#arm()
  }

  close(): void {
    this.#waiting.clear()
    clearTimeout(this.#timer)
  }

  #arm(): void {
    if (this.#timer !== undefined || this.#waiting.size === 0) return
    this.#timer = setTimeout(async () => {
      // If the database is away, the next round finds what this one missed.
      await this.#round().catch(() => {})
      this.#timer = undefined
      this.#arm()
    }, ROUND_MS)
    // A turn that waits needs no process.
    ;(this.#timer as { unref?(): void }).unref?.()
  }

  async #round(): Promise<void> {
    const now = Date.now()
    const since = this.#lookedAt - LATEST_WRITE_MS
    const wantsAll = ++this.#rounds % ROUNDS_PER_WHOLE_LIST === 0
    for (const { scope, used_at } of await this.#listBackTo(wantsAll ? 0 : since)) {
      const entry = this.#waiting.get(scope)
      if (!entry || used_at < since || entry.seen_at === used_at) continue
      await entry.driver.wakeIfDue(now - used_at)
      if (now - used_at > SETTLED_MS) entry.seen_at = used_at
    }
    this.#lookedAt = now
  }

  async #listBackTo(time: number): Promise<ScopeSummary[]> {
    const before = new Map(this.#waiting)
    for (let limit = FIRST_LISTED; ; limit *= 4) {
      const listed = await this.#list(limit)
      if (listed.length < limit) this.#forgetFinished(before, listed)
      if (listed.length < limit || listed.some(({ used_at }) => used_at < time)) return listed
    }
  }

  /** One that was updated while the list was read may have a turn that the list lacks. */
  #forgetFinished(before: Map<string, object>, unfinished: ScopeSummary[]): void {
    for (const { scope } of unfinished) before.delete(scope)
    for (const [name, entry] of before) {
      if (this.#waiting.get(name) === entry) this.#waiting.delete(name)
    }
  }
}
