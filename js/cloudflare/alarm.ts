/**
 * The object's one real alarm. It brings the object back to its unfinished turns, and to the application's alarm.
 *
 * A1. While either has work ahead, an alarm is set or ringing. Cloudflare repeats a ring that a crash cut short,
 *     unless the ring has set an alarm. So a ring sets the next only as it ends.
 * A2. A ring with nothing to do is harmless, so the alarm is only ever moved earlier. Each change is billed as a
 *     row written, which costs more than a ring.
 * A3. Every ring finds both times again in storage, so an earlier alarm loses no later one.
 * A4. Rings do not overlap. So a ring ends when more falls due, and the next stays with what still runs.
 */
import { printError } from '../agent/directory.js'
import type { Activity } from '../agent/schedule.js'
import { ApplicationAlarm } from './application-alarm.js'
import type { AlarmInfo, AlarmMethods, ObjectStorage } from './platform.js'

/** The longest that an evicted object's turn stands still. */
const WATCHDOG_MS = 5000
/** A ring has 15 minutes, but only 30 seconds of CPU time, which the next ring renews. */
const RING_MS = 20_000
/** Cloudflare would give a failing ring up within minutes, and with it the turns for later. */
const RETRY_MS = 30_000
/** workerd refuses times that lie centuries ahead. */
const FURTHEST_MS = 365 * 86_400_000
const NEVER = Number.POSITIVE_INFINITY

export interface AlarmHandlers {
  /** Drives what is due, and has `schedule` told of the rest. */
  session(): Promise<void>
  application: ((info: AlarmInfo) => unknown) | undefined
}

export class Alarm {
  readonly #real: AlarmMethods
  readonly #handlers: AlarmHandlers
  readonly #application: ApplicationAlarm
  /** The earliest time that the session has asked for since the last ring began. */
  #sessionAt = NEVER
  #isBusy = false
  /** While it rings: has the ring look at the times again. */
  #nudge: (() => void) | undefined
  #setting: Promise<unknown> = Promise.resolve()

  /** From then on the alarm methods of `storage` are the application's. */
  constructor(storage: ObjectStorage, handlers: AlarmHandlers) {
    this.#real = {
      getAlarm: storage.getAlarm.bind(storage),
      setAlarm: storage.setAlarm.bind(storage),
      deleteAlarm: storage.deleteAlarm.bind(storage),
    }
    this.#handlers = handlers
    this.#application = new ApplicationAlarm(storage, handlers.application, (at) => this.#setBy(at))
  }

  async schedule(activity: Activity): Promise<void> {
    this.#isBusy = activity === 'busy'
    if (activity === 'idle') return
    await this.#resumeBy(activity === 'busy' ? Date.now() + WATCHDOG_MS : activity.retry_at)
  }

  /** Cloudflare gives up on an alarm whose rings keep ending in a crash. */
  restore(): Promise<void> {
    return this.#setBy(this.#application.dueAt)
  }

  /** The storage has been emptied, and a ring would make the tables again. */
  async clear(): Promise<void> {
    this.#sessionAt = NEVER
    this.#isBusy = false
    await this.#real.deleteAlarm()
  }

  async ring(): Promise<void> {
    const endAt = Date.now() + RING_MS
    // A command may be on its way to the journal, where this ring would not find it.
    this.#sessionAt = this.#isBusy ? endAt : NEVER
    this.#nudge = () => {}
    let isDone = false
    const resumed = this.#handlers.session().catch((error) => {
      printError(error, '')
      return this.#resumeBy(Date.now() + RETRY_MS)
    })
    void Promise.allSettled([resumed, this.#application.ringIfDue()]).then(() => {
      isDone = true
      this.#nudge?.()
    })
    const nextAt = () => Math.min(this.#sessionAt, this.#application.dueAt)
    try {
      while (!isDone && Date.now() < Math.min(endAt, nextAt())) {
        await this.#pause(Math.min(endAt, nextAt()))
      }
    } finally {
      this.#nudge = undefined
    }
    await this.#setBy(isDone ? nextAt() : Date.now()) // A4
  }

  async #pause(until: number): Promise<void> {
    const { promise, resolve } = Promise.withResolvers<void>()
    const timer = setTimeout(resolve, until - Date.now())
    this.#nudge = resolve
    await promise
    clearTimeout(timer)
  }

  #resumeBy(time: number): Promise<void> {
    this.#sessionAt = Math.min(this.#sessionAt, time)
    return this.#setBy(time)
  }

  /** One at a time, since each reads the alarm before it writes. */
  #setBy(time: number): Promise<void> {
    const set = this.#setting.then(async () => {
      if (time === NEVER) return
      const current = (await this.#real.getAlarm()) ?? NEVER
      if (this.#nudge) return this.#nudge() // A1
      // One that is overdue may have been given up on.
      if (current <= time && current > Date.now()) return
      await this.#real.setAlarm(Math.min(time, current, Date.now() + FURTHEST_MS))
    })
    this.#setting = set.catch(() => {})
    return set
  }
}
