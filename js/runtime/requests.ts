/** Carries out the core's requests with what the host supplied. */
import { Bridge, type BridgeHost, type CoreRequest, HostFailure, type Work } from './bridge.js'
import type {
  Counters,
  InstanceOptions,
  MessageSocket,
  ModelRequest,
  ModelTiming,
  RemoteRequest,
  RuntimeOptions,
  SocketHandshake,
  SqlHost,
  SqlKind,
  SqlRows,
  SqlStatement,
} from './contracts.js'

const KEPT_TIMINGS = 64
/** How long a response that the core has finished with may take to end before it is aborted. */
const LINGER_MS = 100
/** For work that cannot be stopped, only ignored. */
const UNSTOPPABLE: Work = { abort() {} }

function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === 'function'
}

function missingOption(name: string): HostFailure {
  return new HostFailure(`open() was given no \`${name}\` option`, 'configuration')
}

/** The events are committed, so a listener's fault must not stop the turn. */
function reportListenerFault(error: unknown): void {
  console.error('cairn: `published` threw', error)
}

function splitStatement(text: string): SqlStatement {
  return text.split('\x1f') as unknown as SqlStatement
}

/** A response or a socket: the one kind of request that is answered many times. */
abstract class ModelStream implements Work {
  readonly timing: ModelTiming
  protected readonly requests: Requests
  protected readonly id: number
  protected readonly controller = new AbortController()

  constructor(requests: Requests, id: number) {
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
    this.requests.bridge.answer(this.id, { status, headers: pairs })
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
    if (this.requests.bridge.release(this.id)) this.requests.bridge.refuse(this.id, error)
  }
}

class ModelResponse extends ModelStream {
  #reader: ReadableStreamDefaultReader<Uint8Array> | undefined
  #delivering = false

  async run(request: ModelRequest): Promise<void> {
    const { bridge, counters, options } = this.requests
    try {
      if (!options.dispatch) throw missingOption('dispatch')
      const response = await options.dispatch(request, this.controller.signal, this.timing)
      if (typeof response?.status !== 'number' || (response.body && !response.body.getReader)) {
        throw new HostFailure('`dispatch` must return a fetch Response', 'configuration')
      }
      const reader = response.body?.getReader()
      this.#reader = reader
      if (!this.isOpen()) return this.#hangUp()
      this.begin(response.status, response.headers)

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

class ModelSocket extends ModelStream {
  #socket: MessageSocket | undefined
  #idleMs: number | undefined
  #idleTimer: ReturnType<typeof setTimeout> | undefined

  async run(handshake: SocketHandshake): Promise<void> {
    const { bridge, options } = this.requests
    try {
      if (!options.socket) throw missingOption('socket')
      const response = await options.socket.open(handshake, this.controller.signal, this.timing)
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

export class Requests implements BridgeHost {
  readonly bridge: Bridge
  readonly counters: Counters
  readonly timings: ModelTiming[] = []
  readonly sockets = new Map<number, ModelSocket>()
  /** Those of `open`. */
  options: RuntimeOptions = {}
  readonly crashed: () => void
  readonly #sql: SqlHost
  readonly #listeners: InstanceOptions
  readonly #began = performance.now()

  constructor(
    module: WebAssembly.Module,
    sql: SqlHost,
    listeners: InstanceOptions,
    counters: Counters,
    crashed: () => void,
  ) {
    this.#sql = sql
    this.#listeners = listeners
    this.counters = counters
    this.crashed = crashed
    this.bridge = new Bridge(module, this, counters)
  }

  elapsed(): number {
    return performance.now() - this.#began
  }

  start(id: number, request: CoreRequest): void {
    switch (request.op) {
      case 'store':
      case 'log':
        this.#transact(id, request.op, request.operation, request.body)
        break
      case 'events':
        this.#publish(request.scope, request.bytes, request.body)
        break
      case 'sleep':
        this.#sleep(id, request.milliseconds)
        break
      case 'tool_call':
        this.#callTool(id, request.name, request.input, request.call_id)
        break
      case 'http_start':
        this.counters.model_requests++
        void new ModelResponse(this, id).run({
          endpoint: request.endpoint,
          headers: request.headers,
          body: request.body,
        })
        break
      case 'socket_open':
        this.#openSocket(id, { endpoint: request.endpoint, headers: request.headers })
        break
      case 'socket_send':
        this.#sendFrame(id, request.socket, request.body)
        break
      default:
        this.#relay(id, request)
    }
  }

  /** Answers `id` with `result`, at once unless it is a promise. */
  #answerWith(
    id: number,
    result: unknown,
    work: Work,
    form: 'answer' | 'answerRows' | 'answerTool' = 'answer',
  ): void {
    const { bridge } = this
    if (!isThenable(result)) {
      bridge[form](id, result as SqlRows)
      return
    }
    bridge.hold(id, work)
    result.then(
      (value) => {
        if (work !== UNSTOPPABLE) bridge.gather()
        try {
          if (bridge.release(id)) bridge[form](id, value as SqlRows)
        } catch (error) {
          bridge.refuse(id, error)
        }
      },
      (error) => {
        if (bridge.release(id)) bridge.refuse(id, error)
      },
    )
  }

  #transact(id: number, kind: SqlKind, operation: string, body: string): void {
    if (kind === 'store') this.counters.store_calls++
    else this.counters.log_calls++
    const rows = this.#sql.transaction(kind, operation, body.split('\x1e').map(splitStatement))
    this.#answerWith(id, rows, UNSTOPPABLE, 'answerRows')
  }

  #publish(scope: string, bytes: number[], json: string): void {
    this.counters.event_batches++
    this.counters.events += bytes.length
    try {
      const result = this.#listeners.published?.(JSON.parse(json), bytes, scope)
      if (isThenable(result)) result.then(undefined, reportListenerFault)
    } catch (error) {
      reportListenerFault(error)
    }
  }

  #sleep(id: number, milliseconds: number): void {
    const { bridge } = this
    const timer = setTimeout(() => bridge.release(id) && bridge.answer(id, null), milliseconds)
    bridge.hold(id, { abort: () => clearTimeout(timer) })
  }

  #callTool(id: number, name: string, input: unknown, call_id: string): void {
    if (!this.options.tools) throw missingOption('tools')
    this.counters.tool_calls++
    const controller = new AbortController()
    this.#answerWith(
      id,
      this.options.tools.call(name, input, controller.signal, { call_id }),
      controller,
      'answerTool',
    )
  }

  #openSocket(id: number, handshake: SocketHandshake): void {
    this.counters.model_sockets++
    const socket = new ModelSocket(this, id)
    this.sockets.set(id, socket)
    void socket.run(handshake)
  }

  #sendFrame(id: number, socketId: number, frame: string): void {
    const socket = this.sockets.get(socketId)
    if (!socket) throw new Error('the socket is closed')
    this.counters.socket_sends++
    this.#answerWith(id, socket.send(frame), UNSTOPPABLE)
  }

  #relay(id: number, request: RemoteRequest): void {
    const { remote } = this.options
    if (!request.op.startsWith('remote_'))
      throw new Error(`this host does not know the request ${request.op}`)
    if (!remote) throw missingOption('remote')
    const result = remote.execute(request, id)
    this.#answerWith(id, result, { abort: () => remote.cancel(id) })
    const { wake } = this.#listeners
    if (wake && request.op === 'remote_poll' && isThenable(result)) result.then(wake, wake)
  }
}
