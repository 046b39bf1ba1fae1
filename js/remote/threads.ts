/**
 * Node's threads, for the cells that would hold up everything else. Ordinary ones never start any.
 * The thread's source is text and its module is not imported, so a bundler has nothing to find.
 */
import { type CellStep, type CellStub, CellWorkers, OPEN_CELL, WorkerSlots } from './workers.js'

/** The part of a `Worker` of node:worker_threads that we use. */
interface Thread {
  on(event: 'message' | 'error' | 'exit', listener: (value: never) => void): void
  postMessage(message: WebAssembly.Module | string): void
  ref(): void
  unref(): void
  terminate(): unknown
}

interface NodeProcess {
  getBuiltinModule(name: string): { Worker: new (source: string, options: object) => Thread }
}

const THREAD = `${OPEN_CELL}
const { parentPort } = process.getBuiltinModule('node:worker_threads')
let step
parentPort.on('message', (message) => {
  if (typeof message === 'string') parentPort.postMessage(step(message))
  else step = openCell(message)
})
`

/** What the program preloads is of no use there. The stack is about the main thread's. */
const THREAD_OPTIONS = { eval: true, execArgv: [], env: {}, resourceLimits: { stackSizeMb: 1.2 } }
/** How long a cell may compute on the program's own thread. */
const SLICE_MS = 50
const FEWEST_SLOTS = 4
/** How long a thread is kept for the next cell. */
const SPARE_MS = 10_000

/** Workers imitate Node's `process`, but have no threads. */
let hasThreads = globalThis.navigator?.userAgent?.startsWith('Node.js') === true
let slots: WorkerSlots | undefined
let spare: CellThread | undefined

class CellThread implements CellStub {
  readonly #thread: Thread
  #step: PromiseWithResolvers<CellStep> | undefined
  #failure: Error | undefined
  #expiry: ReturnType<typeof setTimeout> | undefined

  constructor() {
    const node = Reflect.get(globalThis, 'process') as NodeProcess
    try {
      const { Worker } = node.getBuiltinModule('node:worker_threads')
      this.#thread = new Worker(THREAD, THREAD_OPTIONS)
    } catch (error) {
      // As under `node --permission`. Cells stay on this thread from now on.
      hasThreads = false
      throw error
    }
    this.#thread.on('message', (step: CellStep) => {
      this.#thread.unref()
      this.#step?.resolve(step)
      this.#step = undefined
    })
    this.#thread.on('error', (error: Error) => this.#fail(error))
    this.#thread.on('exit', () => this.#fail(new Error('its thread has ended')))
    this.#thread.unref()
  }

  static async open(module: WebAssembly.Module): Promise<CellStub> {
    const thread = spare ?? new CellThread()
    spare = undefined
    clearTimeout(thread.#expiry)
    thread.#thread.postMessage(module)
    return thread
  }

  step(frame: string): Promise<CellStep> {
    if (this.#failure) return Promise.reject(this.#failure)
    this.#step = Promise.withResolvers()
    this.#thread.ref()
    this.#thread.postMessage(frame)
    return this.#step.promise
  }

  close(): void {
    if (this.#step || this.#failure || spare) this.#end()
    else {
      spare = this
      this.#expiry = setTimeout(() => this.#end(), SPARE_MS)
      ;(this.#expiry as unknown as Pick<Thread, 'unref'>).unref()
    }
  }

  #end(): void {
    if (spare === this) spare = undefined
    this.#thread.terminate()
  }

  #fail(error: Error): void {
    if (spare === this) spare = undefined
    this.#failure ??= error
    this.#step?.reject(error)
  }
}

/** How long a step may hold this thread: for ever, where there is no other. */
export function sliceMs(): number {
  return hasThreads ? SLICE_MS : Number.POSITIVE_INFINITY
}

export function cellThreads(module: WebAssembly.Module): CellWorkers {
  slots ??= new WorkerSlots(Math.max(FEWEST_SLOTS, navigator.hardwareConcurrency))
  return new CellWorkers(slots, () => CellThread.open(module))
}
