/**
 * Events that are shown before their batch commits, under `on`. They reach other processes as JSON lines on
 * a Workflow stream, one for each drive and run.
 *
 * P1. Only an attempt's deltas and a call's progress are previewed, once the first is committed. The core can
 *     bear to lose them: after a crash it skips their `seq` and retracts the attempt.
 * P2. A preview is shown only on top of the batch before its own, and only while its drive holds the lease.
 *     So a reader never passes an event that it has not seen.
 */
import { setTimeout as sleep } from 'node:timers/promises'
import type { World } from '@workflow/world'
import type { LoggedEvent } from '../runtime/events.js'
import type { SessionLog } from './log.js'

const CLOSE_WAIT_MS = 1000

export interface Preview {
  /** The batch that will hold the events. It also tells that the one before is on its way. */
  batch: number
  events: LoggedEvent[]
}

function streamName({ ledger }: SessionLog): string | undefined {
  return ledger.lease && `strm_${ledger.lease.writer}_${ledger.generation}`
}

/** The previews that one process has of one stream. */
export class Previews {
  readonly #world: World
  readonly #log: SessionLog
  readonly #arrived: () => void
  #stream: string | undefined
  #previews: Preview[] = []
  #following: AbortController | undefined

  constructor(world: World, log: SessionLog, arrived: () => void) {
    this.#world = world
    this.#log = log
    this.#arrived = arrived
  }

  /** The events that come directly after the committed ones (P2). */
  get events(): LoggedEvent[] {
    this.#prune()
    const next = this.#log.ledger.length
    return this.#previews.flatMap(({ batch, events }) => (batch === next ? events : []))
  }

  /** Whether the stream is being read, and has told of no batch that the log has yet to show. */
  get isLive(): boolean {
    this.#prune()
    const newest = this.#previews.at(-1)?.batch
    return this.#following !== undefined && newest === this.#log.ledger.length
  }

  add(preview: Preview): void {
    this.#prune()
    this.#previews.push(preview)
    this.#arrived()
  }

  /** Reads the stream of the lease's holder from its start, unless it is being read. */
  follow(): void {
    this.#prune()
    if (this.#following || !this.#stream) return
    const following = new AbortController()
    this.#following = following
    this.#previews = []
    this.#read(this.#stream, following.signal).catch(() => {
      // The batches bring the same events. The next call tries again.
      if (this.#following === following) this.#following = undefined
    })
  }

  stop(): void {
    this.#following?.abort()
    this.#following = undefined
  }

  #prune(): void {
    const stream = streamName(this.#log)
    if (stream !== this.#stream) {
      this.stop()
      this.#stream = stream
      this.#previews = []
    }
    const next = this.#log.ledger.length
    if ((this.#previews[0]?.batch ?? next) < next) {
      this.#previews = this.#previews.filter(({ batch }) => batch >= next)
    }
  }

  async #read(name: string, signal: AbortSignal): Promise<void> {
    const bytes = await this.#world.streams.get(this.#log.runId, name)
    const decoder = new TextDecoder()
    let rest = ''
    const write = (chunk: Uint8Array) => {
      const lines = (rest + decoder.decode(chunk, { stream: true })).split('\n')
      rest = lines.pop() ?? ''
      this.#prune()
      if (!signal.aborted) for (const line of lines) this.add(JSON.parse(line))
    }
    await bytes.pipeTo(new WritableStream({ write }), { signal })
  }
}

/** Writes previews to the stream of the lease's holder, one request at a time. */
export class PreviewWriter {
  readonly #world: World
  readonly #log: SessionLog
  #stream: { runId: string; name: string; lines: string } | undefined
  #queue: Promise<void> = Promise.resolve()

  constructor(world: World, log: SessionLog) {
    this.#world = world
    this.#log = log
  }

  write(preview: Preview): void {
    const name = streamName(this.#log)
    if (!name) return
    if (this.#stream?.name !== name) this.#stream = { runId: this.#log.runId, name, lines: '' }
    const stream = this.#stream
    const isQueued = stream.lines !== ''
    stream.lines += `${JSON.stringify(preview)}\n`
    if (isQueued) return

    // After a failure nothing more is sent, since it would leave a gap. The batches bring the same events.
    this.#queue = this.#queue.then(() => {
      const { lines } = stream
      stream.lines = ''
      return this.#world.streams.write(stream.runId, name, lines)
    })
    this.#queue.catch(() => {})
  }

  /** Writes to a Vercel stream have no timeout, and the next drive must not wait on one. */
  async close(): Promise<void> {
    const stream = this.#stream
    if (!stream) return
    const closing = this.#queue.then(() => this.#world.streams.close(stream.runId, stream.name))
    await Promise.race([closing.catch(() => {}), sleep(CLOSE_WAIT_MS, undefined, { ref: false })])
  }
}
