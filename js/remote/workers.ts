/** Runs cells away from this thread, each in a worker of its own: a thread, or a Dynamic Worker. */
import { describeError } from '../runtime/failure.js'
import type { HandChannel } from './hand.js'
import { CELL_FRAME_PREFIX, readMessages } from './instance.js'

export interface CellStep {
  outbox: Uint8Array
  ended: boolean
}

export interface CellStub {
  step(frame: string): Promise<CellStep>
  /** May be called during a step, which must still settle. */
  close(): void
}

/**
 * What a worker runs: `openCell(module)` gives a function from a frame to its `CellStep`. The cell
 * still runs in sandbox.wasm, so that it replays as on any other host. This is text because a bundler
 * would rewrite a function.
 */
export const OPEN_CELL = `
function openCell(module) {
  const sandbox = new WebAssembly.Instance(module, { host: { now: () => performance.now() } }).exports
  return (frame) => {
    const bytes = new TextEncoder().encode(frame)
    const inbox = sandbox.mailbox_inbox(bytes.length) >>> 0
    if (inbox === 0) throw new Error('the sandbox is out of memory')
    new Uint8Array(sandbox.memory.buffer).set(bytes, inbox)
    const stackTop = sandbox.__stack_pointer.value
    try {
      sandbox.cells_receive()
    } catch (trap) {
      sandbox.__stack_pointer.value = stackTop
      sandbox.cells_recover(!(trap instanceof WebAssembly.RuntimeError))
    }
    const start = sandbox.mailbox_outbox() >>> 0
    const outbox = new Uint8Array(sandbox.memory.buffer).slice(start, start + sandbox.mailbox_outbox_size())
    return { outbox, ended: sandbox.cells_idle() !== 0 }
  }
}
`

/** While others queue, a cell that waits through one whole period gives up its worker. */
const EVICTION_PERIOD_MS = 500

/** The core then runs the cell again from its journal, unless the run has ended or is lost too often. */
export function answerLost(channel: HandChannel, run: number): void {
  channel.send(JSON.stringify({ type: 'cell.step', run, end: 'lost' }))
  channel.flush?.()
}

/** A malformed frame is for no worker's cell, and the sandbox will refuse it. */
function headOf(frame: string): { type: string; cell: string; run: number } {
  try {
    return JSON.parse(frame)
  } catch {
    return { type: '', cell: '', run: 0 }
  }
}

/** Bounds how many workers live at once. A cell may wait for one that is queued, hence evictions. */
export class WorkerSlots {
  readonly #limit: number
  readonly #holders = new Set<CellWorker>()
  readonly #queue = new Map<CellWorker, () => void>()
  #evictions: ReturnType<typeof setInterval> | undefined

  constructor(limit: number) {
    this.#limit = limit
  }

  /** Resolves when `worker` has a slot, or has left the queue. */
  take(worker: CellWorker): Promise<void> {
    return new Promise((resolve) => {
      this.#queue.set(worker, resolve)
      this.#admit()
    })
  }

  leaveQueue(worker: CellWorker): void {
    this.#queue.get(worker)?.()
    this.#queue.delete(worker)
  }

  giveBack(worker: CellWorker): void {
    this.#holders.delete(worker)
    this.#admit()
  }

  #admit(): void {
    for (const worker of this.#queue.keys()) {
      if (this.#holders.size >= this.#limit) break
      this.#holders.add(worker)
      this.leaveQueue(worker)
    }
    if (this.#queue.size > 0) this.#evictions ??= setInterval(this.#evict, EVICTION_PERIOD_MS)
    else {
      clearInterval(this.#evictions)
      this.#evictions = undefined
    }
  }

  readonly #evict = (): void => {
    const idle = [...this.#holders].filter((worker) => worker.hasRested())
    for (const worker of idle.slice(0, this.#queue.size)) worker.stop()
  }
}

/** One run of one cell. Its steps are taken in order, one at a time. */
class CellWorker {
  readonly run: number
  /** Whether the cell is over, and will not be run again. */
  ended = false
  readonly #slots: WorkerSlots
  readonly #channel: HandChannel
  #stub: CellStub | undefined
  #stopped = false
  #steps: Promise<void>
  #unanswered = 0
  #wasIdle = false

  constructor(
    run: number,
    slots: WorkerSlots,
    open: () => Promise<CellStub>,
    channel: HandChannel,
  ) {
    this.run = run
    this.#slots = slots
    this.#channel = channel
    this.#steps = slots
      .take(this)
      .then(async () => {
        if (!this.#stopped) this.#stub = await open()
        if (this.#stopped) this.#stub?.close()
      })
      .catch(this.#fail)
  }

  send(frame: string): void {
    this.#unanswered++
    this.#wasIdle = false
    this.#steps = this.#steps
      .then(async () => {
        const isAnswered = !this.#stopped && (await this.#step(frame).catch(this.#fail))
        if (!isAnswered) answerLost(this.#channel, this.run)
        this.#unanswered--
      })
      .catch(this.#fail)
  }

  /** Whether it has had nothing to do since this was last asked. */
  hasRested(): boolean {
    const wasIdle = this.#wasIdle
    this.#wasIdle = this.#unanswered === 0
    return wasIdle
  }

  stop(): void {
    if (this.#stopped) return
    this.#stopped = true
    this.#stub?.close()
    this.#slots.leaveQueue(this)
    // A worker counts for as long as a step runs in it.
    void this.#steps.then(() => this.#slots.giveBack(this))
  }

  async #step(frame: string): Promise<boolean> {
    const { outbox, ended } = await (this.#stub as CellStub).step(frame)
    for (const { text } of readMessages(outbox)) {
      // Code that took a worker over could still speak only for its own run.
      const isOwn = text.startsWith(CELL_FRAME_PREFIX) && JSON.parse(text).run === this.run
      if (!isOwn) throw new Error('it sent a frame that is not of its cell')
      this.#channel.send(text)
    }
    this.ended = ended
    if (ended) this.stop()
    this.#channel.flush?.()
    return true
  }

  readonly #fail = (error: unknown): void => {
    if (!this.#stopped) console.error(`cairn: a cell's Worker failed: ${describeError(error)}`)
    this.stop()
  }
}

export class CellWorkers {
  readonly #slots: WorkerSlots
  readonly #open: () => Promise<CellStub>
  /** By the id of their cell. Undefined for one that is expected. */
  readonly #workers = new Map<string, CellWorker | undefined>()

  constructor(slots: WorkerSlots, open: () => Promise<CellStub>) {
    this.#slots = slots
    this.#open = open
  }

  /** Makes the next start of `cell` one of ours. */
  expect(cell: string): void {
    this.#workers.set(cell, undefined)
  }

  /** Takes a frame for a cell of ours, or with `takesAll` for any, and says whether it did. */
  receive(frame: string, channel: HandChannel, takesAll: boolean): boolean {
    const workers = this.#workers
    for (const [id, worker] of workers) if (worker?.ended) workers.delete(id)
    if (workers.size === 0 && !takesAll) return false
    const { type, cell, run } = headOf(frame)
    if (type !== 'cell.input') {
      if (!takesAll && !workers.has(cell)) return false
      workers.get(cell)?.stop()
      workers.delete(cell)
      if (type !== 'cell.start') return true
      workers.set(cell, new CellWorker(run, this.#slots, this.#open, channel))
    }
    const worker = [...workers.values()].find((each) => each?.run === run)
    if (worker) worker.send(frame)
    else if (takesAll) answerLost(channel, run)
    return takesAll || worker !== undefined
  }

  /** Ends the workers. A cell that goes on later is replayed. */
  release(): void {
    for (const worker of this.#workers.values()) worker?.stop()
    this.#workers.clear()
  }
}
