/** Carries out the core's requests with what the host supplied. */
import { Bridge, type BridgeHost, type CoreRequest, type Work } from './bridge.js'
import type {
  Counters,
  InstanceOptions,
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
import { missingOption } from './failure.js'
import { ModelResponse, ModelSocket } from './streams.js'

/** For work that cannot be stopped, only ignored. */
const UNSTOPPABLE: Work = { abort() {} }

function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === 'function'
}

/** The events are committed, so a listener's fault must not stop the turn. */
function reportListenerFault(error: unknown): void {
  console.error('cairn: `published` threw', error)
}

function splitStatement(text: string): SqlStatement {
  return text.split('\x1f') as unknown as SqlStatement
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
        this.#post(id, { endpoint: request.endpoint, headers: request.headers, body: request.body })
        break
      case 'http_get':
        this.#get(id, { endpoint: request.endpoint, headers: request.headers })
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

  #post(id: number, request: ModelRequest): void {
    const { dispatch } = this.options
    if (!dispatch) throw missingOption('dispatch')
    this.counters.model_requests++
    void new ModelResponse(this, id, request).run((...rest) => dispatch(request, ...rest))
  }

  #get(id: number, request: SocketHandshake): void {
    const { lookup } = this.options
    if (!lookup) throw missingOption('lookup')
    void new ModelResponse(this, id, request).run((signal) => lookup(request, signal))
  }

  #openSocket(id: number, handshake: SocketHandshake): void {
    this.counters.model_sockets++
    const socket = new ModelSocket(this, id, handshake)
    this.sockets.set(id, socket)
    void socket.run()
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
