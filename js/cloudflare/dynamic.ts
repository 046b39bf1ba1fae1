/** Runs each cell in a Dynamic Worker of its own, which has no network and no bindings. */
import { CELL_FRAME_PREFIX, type HandLink } from '../remote/hand.js'
import { readMessages } from '../remote/instance.js'
import { type LocalChannel, LocalHand } from '../remote/local.js'
import { describeError } from '../runtime/failure.js'

/** The part of a Worker Loader binding that cairn uses. */
export interface WorkerLoader {
  load(code: {
    compatibilityDate: string
    mainModule: string
    modules: Record<string, string | WebAssembly.Module>
    globalOutbound: null
  }): { getEntrypoint(): unknown }
}

interface CellStub extends Disposable {
  step(frame: string): Promise<{ outbox: Uint8Array; ended: boolean }>
}

/** An RPC message holds 32 MiB, and text may take two bytes a character in one. */
const FRAME_BYTES = 12 * 1024 * 1024

/**
 * The cell still runs in sandbox.wasm, so that it replays as on any other host. This is text because
 * a bundler would rewrite a function. The stub of a `Cell` keeps its Worker alive between steps.
 */
const CELL_WORKER = `
import { RpcTarget, WorkerEntrypoint } from 'cloudflare:workers'
import module from './sandbox.wasm'

class Cell extends RpcTarget {
  #sandbox = new WebAssembly.Instance(module, { host: { now: () => performance.now() } }).exports

  step(frame) {
    const sandbox = this.#sandbox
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

export default class extends WorkerEntrypoint {
  open() {
    return new Cell()
  }
}
`

/** The core then runs the cell again from its journal, unless the run has ended or is lost too often. */
function answerLost(channel: LocalChannel, run: number): void {
  channel.send(JSON.stringify({ type: 'cell.step', run, end: 'lost' }))
  channel.flush()
}

/** One run of one cell. Its steps are taken in order, one at a time. */
class CellWorker {
  readonly run: number
  stopped = false
  readonly #channel: LocalChannel
  readonly #stub: Promise<CellStub>
  #steps = Promise.resolve()

  constructor(run: number, stub: Promise<CellStub>, channel: LocalChannel) {
    this.run = run
    this.#stub = stub
    this.#channel = channel
  }

  send(frame: string): void {
    this.#steps = this.#steps
      .then(() => (this.stopped ? answerLost(this.#channel, this.run) : this.#step(frame)))
      .catch((error) => {
        if (!this.stopped) console.error(`cairn: a cell's Worker failed: ${describeError(error)}`)
        this.stop()
        answerLost(this.#channel, this.run)
      })
  }

  stop(): void {
    this.stopped = true
    this.#stub.then((stub) => stub[Symbol.dispose]()).catch(() => {})
  }

  async #step(frame: string): Promise<void> {
    const { outbox, ended } = await (await this.#stub).step(frame)
    for (const { text } of readMessages(outbox)) {
      // Code that took a Worker over could still speak only for its own run.
      const isOwn = text.startsWith(CELL_FRAME_PREFIX) && JSON.parse(text).run === this.run
      if (!isOwn) throw new Error('it sent a frame that is not of its cell')
      this.#channel.send(text)
    }
    if (ended) this.stop()
    this.#channel.flush()
  }
}

/** A `LocalHand` whose cells use neither the object's thread nor its memory. */
export class DynamicWorkerHand extends LocalHand {
  readonly #loader: WorkerLoader
  readonly #module: WebAssembly.Module
  /** By the id of their cell. */
  readonly #workers = new Map<string, CellWorker>()

  constructor(sandboxModule: WebAssembly.Module, loader: WorkerLoader) {
    super(sandboxModule, { max_frame_bytes: FRAME_BYTES })
    this.#loader = loader
    this.#module = sandboxModule
  }

  /** Ends the Workers, which keep an object from hibernating. A cell that goes on later is replayed. */
  release(): void {
    for (const worker of this.#workers.values()) worker.stop()
    this.#workers.clear()
  }

  protected override link(channel: LocalChannel): HandLink {
    const local = super.link(channel)
    return {
      receive: (frame) =>
        frame.startsWith(CELL_FRAME_PREFIX) ? this.#route(frame, channel) : local.receive(frame),
      close: () => {
        this.release()
        local.close()
      },
    }
  }

  #route(frame: string, channel: LocalChannel): void {
    const { type, cell, run } = JSON.parse(frame)
    const workers = this.#workers
    workers.get(cell)?.stop()
    for (const [id, { stopped }] of workers) if (stopped) workers.delete(id)
    if (type === 'cell.stop') return
    if (type === 'cell.start') workers.set(cell, new CellWorker(run, this.#open(), channel))
    const worker = [...workers.values()].find((each) => each.run === run)
    if (worker) worker.send(frame)
    else answerLost(channel, run)
  }

  async #open(): Promise<CellStub> {
    const worker = this.#loader.load({
      compatibilityDate: '2026-01-01',
      mainModule: 'cell.js',
      modules: { 'cell.js': CELL_WORKER, 'sandbox.wasm': this.#module },
      globalOutbound: null,
    })
    return (worker.getEntrypoint() as { open(): Promise<CellStub> }).open()
  }
}
