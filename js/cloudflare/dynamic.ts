/** Runs each cell in a Dynamic Worker of its own, which has no network and no bindings. */
import type { HandChannel, HandLink } from '../remote/hand.js'
import { CELL_FRAME_PREFIX } from '../remote/instance.js'
import { LocalHand } from '../remote/local.js'
import { type CellStub, CellWorkers, OPEN_CELL, WorkerSlots } from '../remote/workers.js'

/** The part of a Worker Loader binding that cairn uses. */
export interface WorkerLoader {
  load(code: {
    compatibilityDate: string
    mainModule: string
    modules: Record<string, string | WebAssembly.Module>
    globalOutbound: null
  }): { getEntrypoint(): unknown }
}

interface CellEntrypoint {
  open(): Promise<Pick<CellStub, 'step'> & Disposable>
}

/** An RPC message holds 32 MiB, and text may take two bytes a character in one. */
const FRAME_BYTES = 12 * 1024 * 1024
/** What Cloudflare lets one Durable Object have in flight. */
const MAX_WORKERS = 10

/** The stub of a `Cell` keeps its Worker alive, and in flight, between steps. */
const CELL_WORKER = `
import { RpcTarget, WorkerEntrypoint } from 'cloudflare:workers'
import module from './sandbox.wasm'
${OPEN_CELL}
class Cell extends RpcTarget {
  #step = openCell(module)

  step(frame) {
    return this.#step(frame)
  }
}

export default class extends WorkerEntrypoint {
  open() {
    return new Cell()
  }
}
`

async function openWorker(loader: WorkerLoader, module: WebAssembly.Module): Promise<CellStub> {
  const worker = loader.load({
    compatibilityDate: '2026-01-01',
    mainModule: 'cell.js',
    modules: { 'cell.js': CELL_WORKER, 'sandbox.wasm': module },
    globalOutbound: null,
  })
  const cell = await (worker.getEntrypoint() as CellEntrypoint).open()
  return { step: (frame) => cell.step(frame), close: () => cell[Symbol.dispose]() }
}

/** A `LocalHand` whose cells use neither the object's thread nor its memory. */
export class DynamicWorkerHand extends LocalHand {
  readonly #workers: CellWorkers

  constructor(sandboxModule: WebAssembly.Module, loader: WorkerLoader) {
    super(sandboxModule, { max_frame_bytes: FRAME_BYTES })
    const open = () => openWorker(loader, sandboxModule)
    this.#workers = new CellWorkers(new WorkerSlots(MAX_WORKERS), open)
  }

  /** Ends the Workers, which keep an object from hibernating. A cell that goes on later is replayed. */
  release(): void {
    this.#workers.release()
  }

  protected override link(channel: HandChannel): HandLink {
    const local = super.link(channel)
    return {
      receive: (frame) => {
        if (frame.startsWith(CELL_FRAME_PREFIX)) this.#workers.receive(frame, channel, true)
        else local.receive(frame)
      },
      close: () => {
        this.release()
        local.close()
      },
    }
  }
}
