import type { Awaitable } from './contracts.js'
import type { EventPage, LoggedEvent } from './events.js'

/** The latest events of one scope, so that readers who keep up need no SQL, and a signal that more came. */
export class EventHub {
  readonly #retained: () => number
  readonly #retainedBytes: () => number
  /** Dense in `seq`, so a cursor gives an index. */
  #tail: LoggedEvent[] = []
  #sizes: number[] = []
  #bytes = 0
  #version = 0
  readonly #waiters = new Set<() => void>()

  /** Both bounds are read again at each `publish`. */
  constructor(retained: () => number, retainedBytes: () => number) {
    this.#retained = retained
    this.#retainedBytes = retainedBytes
  }

  /** Changes at each `notify`. */
  get version(): number {
    return this.#version
  }

  /** Takes what `published` receives. */
  publish(events: readonly LoggedEvent[], bytes: readonly number[]): void {
    events.forEach((event, index) => {
      const last = this.#tail.at(-1)
      if (last && event.seq <= last.seq && this.#holds(event)) return
      // A gap may hide events that only the log has, so the tail cannot speak for what came before it.
      if (last && event.seq !== last.seq + 1) this.clear()
      const size = bytes[index] ?? 0
      this.#tail.push(event)
      this.#sizes.push(size)
      this.#bytes += size
    })
    this.#evict()
    this.notify()
  }

  /** Forgets the tail. */
  clear(): void {
    this.#tail = []
    this.#sizes = []
    this.#bytes = 0
  }

  /** Every event after the cursor, or undefined if the tail does not reach back to it. */
  recent(after: number, requestId?: string): EventPage | undefined {
    const first = this.#tail[0]
    if (!first || first.seq > after + 1) return undefined
    const later = this.#tail.slice(after + 1 - first.seq)
    const events =
      requestId === undefined ? later : later.filter((event) => event.request_id === requestId)
    return { events, next_cursor: events.at(-1)?.seq ?? after, has_more: false }
  }

  notify(): void {
    this.#version++
    for (const wake of this.#waiters) wake()
  }

  /** Ends at a `notify`, the timeout or an abort, and at once if `version` is no longer current. */
  wait(milliseconds: number, version = this.#version, signal?: AbortSignal): Promise<void> {
    if (version !== this.#version || signal?.aborted) return Promise.resolve()
    return new Promise((resolve) => {
      const wake = () => {
        clearTimeout(timer)
        this.#waiters.delete(wake)
        signal?.removeEventListener('abort', wake)
        resolve()
      }
      const timer = setTimeout(wake, milliseconds)
      this.#waiters.add(wake)
      signal?.addEventListener('abort', wake)
    })
  }

  /**
   * Server-sent events from `after` on. A page is read only when the client has taken the one before, and a
   * comment is sent after `interval` idle milliseconds. It ends with the page that holds a `finished` event.
   */
  stream(
    after: number,
    interval: number,
    read: (cursor: number) => Awaitable<EventPage>,
    finished?: (event: LoggedEvent) => boolean,
  ): Response {
    const encoder = new TextEncoder()
    const left = new AbortController()
    let cursor = after

    const pull = async (controller: ReadableStreamDefaultController<Uint8Array>) => {
      const version = this.#version
      let page = await read(cursor)
      if (page.events.length === 0) {
        await this.wait(interval, version, left.signal)
        if (!left.signal.aborted) page = await read(cursor)
      }
      if (left.signal.aborted) return
      cursor = page.next_cursor
      controller.enqueue(encoder.encode(eventFrames(page.events)))
      if (finished && page.events.some(finished)) controller.close()
    }
    const body = new ReadableStream({ pull, cancel: () => left.abort() }, { highWaterMark: 0 })
    return new Response(body, { headers: EVENT_STREAM_HEADERS })
  }

  #holds(event: LoggedEvent): boolean {
    return this.#tail[event.seq - (this.#tail[0]?.seq ?? 0)]?.created_at === event.created_at
  }

  #evict(): void {
    const maxCount = this.#retained()
    const maxBytes = this.#retainedBytes()
    let count = 0
    for (const size of this.#sizes) {
      if (this.#sizes.length - count <= maxCount && this.#bytes <= maxBytes) break
      this.#bytes -= size
      count++
    }
    this.#tail.splice(0, count)
    this.#sizes.splice(0, count)
  }
}

export const EVENT_STREAM_HEADERS = {
  'content-type': 'text/event-stream',
  'cache-control': 'no-store',
  'x-accel-buffering': 'no',
}

export const KEEPALIVE_FRAME = ': keepalive\n\n'

/** What follows an event's own members in its frame. */
export function frameEnding(streamed_at: number): string {
  return `,"streamed_at":${streamed_at}}\n\n`
}

/** Events as server-sent events, or a comment that keeps the connection open if there are none. */
export function eventFrames(events: readonly LoggedEvent[]): string {
  const ending = frameEnding(Date.now())
  const frames = events.map(
    (event) => `id: ${event.seq}\ndata: ${JSON.stringify(event).slice(0, -1)}${ending}`,
  )
  return frames.join('') || KEEPALIVE_FRAME
}
