/**
 * The alarm that brings an object back to its unfinished turns.
 *
 * A1. While a turn can go on, an alarm is set or ringing. Cloudflare repeats a ring that a crash cut short.
 * A2. A ring with nothing to do is harmless, so the alarm is only ever moved earlier and never deleted.
 *     Each change is billed as a row written, which costs more than a ring.
 */
import type { Activity } from '../agent/schedule.js'
import type { ObjectStorage } from './platform.js'

/** The longest that an evicted object's turn stands still. */
const WATCHDOG_MS = 5000
/** A ring has 15 minutes, but only 30 seconds of CPU time, which the next ring renews. */
const RING_MS = 20_000

export class Alarm {
  readonly #storage: ObjectStorage
  #setFor = Number.POSITIVE_INFINITY

  constructor(storage: ObjectStorage) {
    this.#storage = storage
  }

  async schedule(activity: Activity): Promise<void> {
    if (activity === 'idle') return
    await this.#setBy(activity === 'busy' ? Date.now() + WATCHDOG_MS : activity.retry_at)
  }

  /** Keeps the object awake for `drive`, and rings again if that takes long. */
  async ring(drive: () => Promise<void>): Promise<void> {
    this.#setFor = Number.POSITIVE_INFINITY
    const { promise: isLong, resolve } = Promise.withResolvers<true>()
    const timer = setTimeout(() => resolve(true), RING_MS)
    try {
      if (await Promise.race([drive(), isLong])) await this.#setBy(Date.now())
    } finally {
      clearTimeout(timer)
    }
  }

  async #setBy(time: number): Promise<void> {
    // One that is overdue may have been given up on.
    if (time >= this.#setFor && this.#setFor > Date.now()) return
    await this.#storage.setAlarm(time)
    this.#setFor = time
  }
}
