/** Runs cells in this thread, in the sandbox. Every tool that they call is the host's. */

import type { RemoteHost, RemoteRequest } from '../runtime/contracts.js'
import { describeError, RemoteRefusal } from '../runtime/failure.js'
import { checkPolicy, type RemotePolicy } from './executor.js'
import { DEFAULT_FRAME_BYTES, Hand, type HandChannel, type HandLink } from './hand.js'
import { FrameQueue, MOVED } from './queue.js'

/** Cells, tools and storage may all answer at once. After this long, the event loop gets a turn. */
const BUSY_MS = 20

export class LocalHand implements RemoteHost {
  readonly #module: WebAssembly.Module
  readonly #policy: RemotePolicy
  #queue = new FrameQueue()
  #link: HandLink | undefined
  #waiting: string[] = []
  #busySince: number | undefined
  #disposed = false

  constructor(sandboxModule: WebAssembly.Module, policy: Partial<RemotePolicy> = {}) {
    this.#module = sandboxModule
    this.#policy = checkPolicy({
      max_frame_bytes: DEFAULT_FRAME_BYTES,
      timeout_ms: 300_000,
      ...policy,
    })
  }

  execute(request: RemoteRequest, id: number): unknown {
    switch (request.op) {
      case 'remote_catalog':
        return { frame: this.#connect(), ...this.#policy }
      case 'remote_send':
        if (!this.#link) throw new RemoteRefusal('the local hand is closed')
        if (this.#waiting.length === 0) queueMicrotask(this.#work)
        this.#waiting = this.#waiting.concat(request.frames)
        return null
      case 'remote_poll':
        return this.#queue.poll(id)
      case 'remote_close':
        this.#disconnect(request.reason)
        return null
    }
  }

  cancel(id: number): void {
    this.#queue.cancel(id)
  }

  dispose(): void {
    this.#disposed = true
    this.#disconnect('the local hand is disposed')
  }

  failed(): boolean {
    return this.#disposed
  }

  /** Makes the far end of a connection, which sends its catalog at once. */
  protected link(channel: HandChannel): HandLink {
    const { max_frame_bytes } = this.#policy
    return new Hand(this.#module, { max_frame_bytes }).link(channel)
  }

  /** Begins afresh, and returns the catalog frame. */
  #connect(): string | undefined {
    if (this.#disposed) throw new Error('the local hand is disposed')
    this.#disconnect(MOVED)
    const queue = new FrameQueue()
    let catalog: string | undefined
    this.#queue = queue
    this.#link = this.link({
      send(frame) {
        if (catalog === undefined) catalog = frame
        else queue.push(frame)
      },
      flush: () => queue.flush(),
      reject: (reason) => this.#disconnect(reason),
    })
    return catalog
  }

  #disconnect(reason: string): void {
    this.#link?.close()
    this.#link = undefined
    this.#waiting = []
    this.#queue.close(reason)
  }

  readonly #work = (): void => {
    if (this.#busySince === undefined) {
      this.#busySince = performance.now()
      setTimeout(this.#rest)
    }
    let done = 0
    try {
      while (done < this.#waiting.length && performance.now() - this.#busySince < BUSY_MS)
        this.#link?.receive(this.#waiting[done++] as string)
    } catch (error) {
      this.#disconnect(describeError(error))
    }
    this.#waiting = this.#waiting.slice(done)
    this.#queue.flush()
  }

  readonly #rest = (): void => {
    this.#busySince = undefined
    if (this.#waiting.length > 0) this.#work()
  }
}
