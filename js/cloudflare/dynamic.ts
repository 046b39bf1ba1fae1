/** Runs each cell in a Dynamic Worker of its own, which has no network and no bindings. */
import { CELL_FRAME_PREFIX, type HandLink } from '../remote/hand.js'
import { readMessages } from '../remote/instance.js'
import { type LocalChannel, LocalHand } from '../remote/local.js'
import { describeError } from '../runtime/bridge.js'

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

/** One run of one cell. Its steps are taken in order, one at a time. */
class CellWorker {
  readonly run: number
  readonly #channel: LocalChannel
  readonly #stub: Promise<CellStub>
  #steps = Promise.resolve()
  #stopped = false

  constructor(run: number, stub: Promise<CellStub>, channel: LocalChannel) {
    this.run = run
    this.#stub = stub
    this.#channel = channel
  }

  get stopped(): boolean {
    return this.#stopped
  }

  send(frame: string): void {
    this.#steps = this.#steps.then(() => this.#step(frame))
  }

  stop(): void {
    this.#stopped = true
    this.#stub.then((stub) => stub[Symbol.dispose]()).catch(() => {})
  }

  async #step(frame: string): Promise<void> {
    if (this.#stopped) return
    try {
      const { outbox, ended } = await (await this.#stub).step(frame)
      if (this.#stopped) return
      for (const { kind, text } of readMessages(outbox)) {
        if (kind === 'reject') this.#channel.reject(text)
        // Whatever has taken over a Worker can speak for its own run and no other.
        else if (text.startsWith(CELL_FRAME_PREFIX) && JSON.parse(text).run === this.run)
          this.#channel.send(text)
      }
      if (ended) this.stop()
    } catch (error) {
      if (this.#stopped) return
      console.error(`cairn: a cell's Worker failed: ${describeError(error)}`)
      // The core runs the cell again from its journal, and gives up if it is lost again and again.
      this.#channel.send(JSON.stringify({ type: 'cell.step', run: this.run, end: 'lost' }))
      this.stop()
    }
    this.#channel.flush()
  }
}

/** A `LocalHand` whose cells use neither the object's thread nor its memory. */
export class DynamicWorkerHand extends LocalHand {
  readonly #loader: WorkerLoader
  readonly #module: WebAssembly.Module

  constructor(sandboxModule: WebAssembly.Module, loader: WorkerLoader) {
    super(sandboxModule, { max_frame_bytes: FRAME_BYTES })
    this.#loader = loader
    this.#module = sandboxModule
  }

  protected override link(channel: LocalChannel): HandLink {
    const local = super.link(channel)
    const workers = new Map<string, CellWorker>()
    const route = (frame: string) => {
      const { type, cell, run } = JSON.parse(frame)
      workers.get(cell)?.stop()
      if (type === 'cell.start') workers.set(cell, new CellWorker(run, this.#open(), channel))
      for (const [id, worker] of workers) {
        if (worker.stopped) workers.delete(id)
        else if (worker.run === run) worker.send(frame)
      }
    }
    return {
      receive: (frame) => (frame.startsWith(CELL_FRAME_PREFIX) ? route : local.receive)(frame),
      close() {
        for (const worker of workers.values()) worker.stop()
        local.close()
      },
    }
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
