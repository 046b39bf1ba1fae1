/** What the readers of one session share: its latest events, and the signal that more have come. */

import type { EventPage, LoggedEvent } from '../runtime/events.js'
import { EventHub } from '../runtime/hub.js'

const tailEvents = () => 256
const TAIL_BYTES = 1024 * 1024
const LARGE_TAIL_MS = 100

/** Most quiet spells end in the session being driven here, so other writers are not looked for at once. */
const FIRST_WAIT_MS = 100
const WATCH_MS = 60_000

export interface FeedSource {
  readonly mayBeDriven: boolean
  /** Whether every new event of the session is now published here. */
  hearsAll(): boolean
  /** Has what other writers commit published for that long. */
  watch(milliseconds: number): Promise<unknown>
}

export class Feed {
  readonly hub = new EventHub(tailEvents, () => TAIL_BYTES + this.#largest)
  /** Why driving has been given up, until the next command. */
  failure: unknown
  /** Rises whenever the session may have been removed. */
  resets = 0

  readonly #source: FeedSource
  #watchedUntil = 0
  #lastSeq = 0
  /** The tail has room for its largest event, which a reader would otherwise copy out of the log. */
  #largest = 0
  /** The latest event that had a page to itself, as a large one does, for as long as a reader has it. */
  #single: WeakRef<LoggedEvent> | undefined

  constructor(source: FeedSource) {
    this.#source = source
  }

  publish(events: LoggedEvent[], bytes: number[]): void {
    for (const size of bytes) this.#largest = Math.max(this.#largest, size)
    if ((events[0]?.seq ?? Number.POSITIVE_INFINITY) <= this.#lastSeq) this.resets++
    this.#lastSeq = events.at(-1)?.seq ?? this.#lastSeq
    this.hub.publish(events, bytes)
  }

  clear(): void {
    this.#largest = 0
    this.hub.clear()
  }

  /** Readers that keep up have taken it by then. */
  dropLargeSoon(): void {
    if (this.#largest <= TAIL_BYTES) return
    ;(setTimeout(() => this.clear(), LARGE_TAIL_MS) as { unref?(): void }).unref?.()
  }

  /** A page from memory, if nothing can be missing from it. */
  recent(
    after: number,
    limit: number,
    request_id: string | undefined,
    isDriving: boolean,
  ): EventPage | undefined {
    const page = this.hub.recent(after, request_id)
    if (!page || page.events.length > limit) return undefined
    const last: LoggedEvent | undefined = page.events.at(-1)
    return isDriving || (request_id !== undefined && last?.event.type === 'result')
      ? page
      : undefined
  }

  /** Swaps a large event for the copy that another reader holds already. */
  share(page: EventPage): EventPage {
    const [only] = page.events
    if (!only || page.events.length > 1) return page
    const held = this.#single?.deref()
    if (held?.seq === only.seq && held.created_at === only.created_at)
      return { ...page, events: [held] }
    this.#single = new WeakRef(only)
    return page
  }

  /** Events may have been missed, or the session removed. */
  reset(): void {
    this.resets++
    this.#single = undefined
    this.#watchedUntil = 0
    this.clear()
    this.hub.notify()
  }

  /** Rejects if driving has failed for good, since no event would come. */
  async wait(milliseconds: number, version: number, signal?: AbortSignal): Promise<boolean> {
    const { hub } = this
    if (this.failure && version === hub.version) throw this.failure
    const watchedMs = this.#watchedUntil - performance.now()
    const isQuiet = () => version === hub.version && !signal?.aborted
    const hearsAll = this.#source.hearsAll()
    if (hearsAll || watchedMs > Math.min(milliseconds, WATCH_MS)) {
      await hub.wait(hearsAll ? milliseconds : Math.min(milliseconds, watchedMs), version, signal)
      // A turn that is driven here may be in an outage, after which its reader has to read again.
      return !hearsAll && watchedMs > milliseconds && isQuiet()
    }

    if (this.#source.mayBeDriven)
      await hub.wait(Math.min(milliseconds, FIRST_WAIT_MS), version, signal)
    if (!isQuiet()) return false
    const watchMs = WATCH_MS + Math.ceil(Math.min(milliseconds, WATCH_MS))
    const until = performance.now() + watchMs
    // The reader's next page meets whatever made this fail.
    await this.#source.watch(watchMs).then(
      () => {
        this.#watchedUntil = until
      },
      () => {},
    )
    return false
  }
}
