/** Carries frames over one socket to an executor or a hand, without looking inside them. */

import type { MessageSocket, RemoteHost, RemoteRequest } from '../runtime/contracts.js'
import { RemoteRefusal } from '../runtime/failure.js'
import { FrameQueue, MOVED } from './queue.js'
import { closeSocket, frameFault } from './socket.js'

export interface RemotePolicy {
  /** The largest frame, in UTF-8 bytes. */
  max_frame_bytes: number
  /** How long the catalog may take to arrive, and a cell to answer beyond its own budget. */
  timeout_ms: number
}

const DISCONNECTED = 'runner disconnected'
/** How much a peer may send while no runtime polls, unless four frames are more. */
const QUEUED_BYTES = 64 * 1024 * 1024

export function checkPolicy(policy: RemotePolicy): RemotePolicy {
  const { max_frame_bytes, timeout_ms } = policy
  for (const [name, value] of Object.entries({ max_frame_bytes, timeout_ms })) {
    if (!Number.isSafeInteger(value) || value <= 0)
      throw new RangeError(`remote ${name} must be a positive integer`)
  }
  return { max_frame_bytes, timeout_ms }
}

/** Timers fire at once past 2^31 ms. */
function after(milliseconds: number, callback: () => void): ReturnType<typeof setTimeout> {
  return setTimeout(callback, Math.min(milliseconds, 2 ** 31 - 1))
}

export class RemoteExecutor<S extends MessageSocket = MessageSocket> implements RemoteHost {
  readonly socket: S
  /** Resolves with the reason when the connection fails. */
  readonly closed: Promise<string>
  readonly #policy: RemotePolicy
  readonly #queue = new FrameQueue()
  /** Resolves when the catalog arrives or the connection fails. */
  readonly #greeted: Promise<void>
  #onGreeted!: () => void
  #onClosed!: (reason: string) => void
  #catalog: string | undefined
  #failure: string | undefined
  #owner: unknown

  private constructor(socket: S, policy: RemotePolicy) {
    this.socket = socket
    this.#policy = checkPolicy(policy)
    this.closed = new Promise((resolve) => {
      this.#onClosed = resolve
    })
    this.#greeted = new Promise((resolve) => {
      this.#onGreeted = resolve
    })
  }

  /** Dials, listens, and waits for the catalog, all within `timeout_ms`. */
  static async connect<S extends MessageSocket>(
    open: (signal: AbortSignal) => Promise<S>,
    policy: RemotePolicy,
  ): Promise<RemoteExecutor<S>> {
    const { timeout_ms } = checkPolicy(policy)
    const controller = new AbortController()
    const { signal } = controller
    const late = new Error('remote executor connection deadline elapsed')
    const deadline = new Promise<never>((_, reject) => {
      signal.addEventListener('abort', () => reject(late))
    })
    const timer = after(timeout_ms, () => controller.abort(late))

    const listen = async () => {
      const executor = new RemoteExecutor(await open(signal), policy)
      const { socket } = executor
      socket.addEventListener('message', ({ data }) => executor.receive(data))
      socket.addEventListener('close', () => executor.disconnected())
      socket.addEventListener('error', () => executor.disconnected('runner socket failed'))
      if (signal.aborted) executor.disconnected(late.message)
      signal.addEventListener('abort', () => executor.disconnected(late.message))
      await executor.ready()
      return executor
    }
    try {
      return await Promise.race([deadline, listen()])
    } finally {
      clearTimeout(timer)
    }
  }

  /** Wraps a socket whose events the host forwards to `receive` and `disconnected`. */
  static accept<S extends MessageSocket>(socket: S, policy: RemotePolicy): RemoteExecutor<S> {
    return new RemoteExecutor(socket, policy)
  }

  /** As `accept`, with the catalog that an earlier executor received on this socket. */
  static restore<S extends MessageSocket>(
    socket: S,
    policy: RemotePolicy,
    catalog: string,
  ): RemoteExecutor<S> {
    const executor = new RemoteExecutor(socket, policy)
    executor.#catalog = catalog
    return executor
  }

  /** The first frame. */
  get catalog(): string | undefined {
    return this.#catalog
  }

  get failure(): string | undefined {
    return this.#failure
  }

  failed(): boolean {
    return this.#failure !== undefined
  }

  async ready(): Promise<void> {
    if (this.#catalog === undefined) {
      const timer = after(this.#policy.timeout_ms, () =>
        this.disconnected('hand catalog deadline elapsed'),
      )
      await this.#greeted
      clearTimeout(timer)
    }
    if (this.#catalog === undefined) throw new Error(this.#failure)
  }

  async execute(request: RemoteRequest, id: number): Promise<unknown> {
    switch (request.op) {
      case 'remote_catalog':
        await this.ready()
        if (this.failed()) throw new Error(this.#failure)
        return { frame: this.#catalog, ...this.#policy }
      case 'remote_send':
        return this.#send(request.frames)
      case 'remote_poll':
        return this.#queue.poll(id)
      case 'remote_close':
        this.reject(request.reason)
        return null
    }
  }

  cancel(id: number): void {
    this.#queue.cancel(id)
  }

  dispose(): void {
    this.#fail(1000, 'remote executor disposed')
  }

  receive(data: unknown): void {
    if (this.failed()) return
    const limit = this.#policy.max_frame_bytes
    const fault = frameFault(data, limit)
    if (fault) {
      this.#fail(...fault)
    } else if (this.#catalog === undefined) {
      this.#catalog = data as string
      this.#onGreeted()
    } else if (this.#queue.size > Math.max(QUEUED_BYTES, 4 * limit)) {
      this.#fail(1011, 'too many remote frames are waiting')
    } else {
      this.#queue.push(data as string)
      this.#queue.flush()
    }
  }

  disconnected(reason: string = DISCONNECTED): void {
    this.#fail(reason === DISCONNECTED ? 1000 : 1011, reason)
  }

  /** For a peer that broke the protocol. */
  reject(reason: string): void {
    this.#fail(1002, reason)
  }

  /** For a peer that is not welcome. A hand reads the reason and stops redialling. */
  refuse(reason: string): void {
    this.#fail(1008, reason)
  }

  claim(owner: unknown): void {
    if (this.#owner === owner) return
    this.#queue.interrupt({ closed: MOVED })
    this.#owner = owner
  }

  owns(owner: unknown): boolean {
    return this.#owner !== undefined && this.#owner === owner
  }

  release(): void {
    this.#owner = undefined
  }

  #send(frames: readonly string[]): null {
    if (this.failed()) throw new RemoteRefusal(this.#failure)
    for (const frame of frames) {
      const [, reason] = frameFault(frame, this.#policy.max_frame_bytes) ?? []
      if (reason) throw new RemoteRefusal(reason)
    }
    for (const [sent, frame] of frames.entries()) {
      try {
        this.socket.send(frame)
      } catch (cause) {
        this.disconnected('a remote frame could not be sent')
        throw new (sent === 0 ? RemoteRefusal : Error)(this.#failure, { cause })
      }
    }
    return null
  }

  #fail(code: number, reason: string): void {
    if (this.failed()) return
    this.#failure = reason
    closeSocket(this.socket, code, reason)
    this.#queue.close(reason)
    this.#onGreeted()
    this.#onClosed(reason)
  }
}
