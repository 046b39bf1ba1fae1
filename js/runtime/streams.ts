/** A model's response or socket: the one kind of request that is answered many times. */
import type { Work } from './bridge.js'
import { fingerprint } from './bytes.js'
import type {
  Awaitable,
  MessageSocket,
  ModelTiming,
  ModelTurn,
  SocketHandshake,
} from './contracts.js'
import { describeError, HostFailure, kindOf, missingOption } from './failure.js'
import type { Requests } from './requests.js'

const KEPT_TIMINGS = 64
/** How long a response that the core has finished with may take to end before it is aborted. */
const LINGER_MS = 100
/** A shorter key is a placeholder, such as "ollama", that ordinary text may hold too. */
const SHORTEST_SECRET = 8

abstract class ModelStream implements Work {
  readonly timing: ModelTiming
  protected readonly requests: Requests
  protected readonly id: number
  protected readonly request: SocketHandshake
  protected readonly controller = new AbortController()

  constructor(requests: Requests, id: number, request: SocketHandshake) {
    this.request = request
    this.requests = requests
    this.id = id
    const started_ms = requests.elapsed()
    this.timing = {
      started_ms,
      head_ms: null,
      ended_ms: null,
      bytes: 0,
      status: null,
      outcome: 'open',
    }
    if (requests.timings.push(this.timing) > KEPT_TIMINGS) requests.timings.shift()
    requests.bridge.hold(id, this)
  }

  abstract abort(): void

  protected isOpen(): boolean {
    return this.timing.outcome === 'open'
  }

  protected begin(status: number, headers: Iterable<[string, string]>): void {
    this.timing.head_ms = this.requests.elapsed()
    this.timing.status = status
    const pairs = Array.from(headers, ([name, value]) => [name.toLowerCase(), value])
    const secrets = this.#secrets().map((secret) => [secret.length, fingerprint(secret)])
    this.requests.bridge.answer(this.id, { status, headers: pairs, secrets })
  }

  protected conclude(outcome: ModelTiming['outcome']): void {
    this.timing.outcome = outcome
    this.timing.ended_ms = this.requests.elapsed()
  }

  protected end(): void {
    if (!this.isOpen()) return
    this.conclude('completed')
    if (this.requests.bridge.release(this.id)) this.requests.bridge.answer(this.id, null)
  }

  protected fail(error: unknown): void {
    if (!this.isOpen()) return
    this.conclude('failed')
    const detail = this.#secrets().reduce(
      (text, secret) => text.replaceAll(secret, '[redacted]'),
      describeError(error),
    )
    const kind = kindOf(error)
    const cause = kind ? new HostFailure(detail, kind) : detail
    if (this.requests.bridge.release(this.id)) this.requests.bridge.refuse(this.id, cause)
  }

  #secrets(): string[] {
    return this.request.secrets?.filter((secret) => secret?.length >= SHORTEST_SECRET) ?? []
  }
}

/** Of a success, the core reads only the delay that an error inside it may go with. */
function usefulHeaders({ status, headers }: Response): Iterable<[string, string]> {
  const matter = status >= 300 || headers.has('retry-after') || headers.has('retry-after-ms')
  return matter ? headers : []
}

export class ModelResponse extends ModelStream {
  #reader: ReadableStreamDefaultReader<Uint8Array> | undefined
  #delivering = false

  async run(
    send: (signal: AbortSignal, timing: ModelTiming) => Awaitable<Response>,
  ): Promise<void> {
    const { bridge, counters } = this.requests
    try {
      const response = await send(this.controller.signal, this.timing)
      if (typeof response?.status !== 'number' || (response.body && !response.body.getReader)) {
        throw new HostFailure('`dispatch` must return a fetch Response', 'configuration')
      }
      const reader = response.body?.getReader()
      this.#reader = reader
      if (!this.isOpen()) return this.#hangUp()
      this.begin(response.status, usefulHeaders(response))

      while (reader && this.isOpen()) {
        const { done, value } = await reader.read()
        if (done || !this.isOpen()) break
        counters.body_reads++
        this.timing.bytes += value.length
        this.#delivering = true
        bridge.answerBytes(this.id, value)
        this.#delivering = false
      }
      if (reader && this.timing.outcome === 'completed') await this.#linger(reader)
      this.end()
    } catch (error) {
      this.fail(error)
    }
  }

  abort(): void {
    // The core also lets go of a response on seeing its last event. Aborting that one would close a
    // connection that the next request can use.
    const mayBeWhole = this.#delivering && !this.requests.bridge.stopped
    this.conclude(mayBeWhole ? 'completed' : 'cancelled')
    if (!mayBeWhole) this.#hangUp()
  }

  async #linger(reader: ReadableStreamDefaultReader<Uint8Array>): Promise<void> {
    const next = reader.read()
    // Most have ended already, and a timer costs more than the rest of a short response.
    if ((await Promise.race([next, undefined]))?.done) return
    const timer = setTimeout(() => this.#hangUp(), LINGER_MS)
    try {
      if (!(await next).done) this.#hangUp()
    } finally {
      clearTimeout(timer)
    }
  }

  #hangUp(): void {
    this.controller.abort()
    // For a `dispatch` that ignores its signal.
    this.#reader?.cancel().catch(() => {})
  }
}

export class ModelSocket extends ModelStream {
  #socket: MessageSocket | undefined
  #idleMs: number | undefined
  #idleTimer: ReturnType<typeof setTimeout> | undefined

  async run(turn: ModelTurn): Promise<void> {
    const { bridge, options } = this.requests
    try {
      if (!options.socket) throw missingOption('socket')
      const response = await options.socket.open(
        this.request,
        this.controller.signal,
        this.timing,
        turn,
      )
      if (response.socket) this.#listen(response.socket)
      this.#idleMs = response.idle_ms
      if (!this.isOpen()) return this.#hangUp()
      this.begin(response.status, response.headers)
      if (response.socket) return

      const refusal = await response.text()
      if (this.isOpen()) bridge.answerText(this.id, refusal)
      this.end()
    } catch (error) {
      this.fail(error)
    }
  }

  async send(frame: string): Promise<void> {
    await this.requests.options.socket?.admit?.()
    if (!this.#socket || !this.isOpen()) throw new Error('the socket is closed')
    this.#socket.send(frame)
    this.#resetIdleTimer()
  }

  abort(): void {
    this.conclude('cancelled')
    if (!this.#socket) this.controller.abort()
  }

  protected override conclude(outcome: ModelTiming['outcome']): void {
    super.conclude(outcome)
    this.requests.sockets.delete(this.id)
    this.#hangUp()
  }

  #listen(socket: MessageSocket): void {
    this.#socket = socket
    socket.addEventListener('message', ({ data }) => this.#receive(data))
    socket.addEventListener('close', () => this.end())
    socket.addEventListener('error', (event) => {
      this.fail(new Error('the socket failed', { cause: (event as { error?: unknown }).error }))
    })
  }

  #receive(frame: unknown): void {
    if (!this.isOpen()) return
    if (typeof frame !== 'string') {
      this.fail(new Error('the provider sent a binary frame'))
      return
    }
    this.requests.counters.socket_frames++
    this.timing.bytes += frame.length
    this.#resetIdleTimer()
    this.requests.bridge.answerText(this.id, frame)
  }

  #resetIdleTimer(): void {
    if (this.#idleMs === undefined) return
    clearTimeout(this.#idleTimer)
    this.#idleTimer = setTimeout(() => this.end(), this.#idleMs)
  }

  #hangUp(): void {
    clearTimeout(this.#idleTimer)
    try {
      this.#socket?.close(1000)
    } catch {
      // workerd throws if the socket is closed already.
    }
  }
}
