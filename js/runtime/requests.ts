/** Carries out the core's requests with what the host supplied. */
import {
  Bridge,
  type BridgeHost,
  type CoreRequest,
  type ForCall,
  type ForSession,
  type ForTurn,
  type Work,
} from './bridge.js'
import type {
  Counters,
  InstanceOptions,
  ModelRequest,
  ModelTiming,
  ModelTurn,
  RemoteHost,
  RemoteRequest,
  RuntimeOptions,
  SocketHandshake,
  SqlHost,
  SqlKind,
  SqlRows,
  SqlStatement,
  ToolHost,
  TurnInfo,
} from './contracts.js'
import { callHook, HostFailure, isThenable, missingOption } from './failure.js'
import { ModelResponse, ModelSocket } from './streams.js'
import { redact, suspendableValue, toolJson, Yielded } from './tool-value.js'

/** For work that cannot be stopped, only ignored. */
export const UNSTOPPABLE: Work = { abort() {} }

function zeroCounters(): Counters {
  return {
    initializations: 0,
    runs: 0,
    completed: 0,
    failed: 0,
    cancelled: 0,
    retries: 0,
    waits: 0,
    rejected_runs: 0,
    cancellations: 0,
    host_calls: 0,
    store_calls: 0,
    log_calls: 0,
    model_requests: 0,
    model_sockets: 0,
    socket_sends: 0,
    socket_frames: 0,
    tool_calls: 0,
    body_reads: 0,
    event_batches: 0,
    events: 0,
    host_cancellations: 0,
    dropped_replies: 0,
    disposals: 0,
    bridge_request_bytes: 0,
    bridge_reply_bytes: 0,
  }
}

function printFaultOf(listener: string): (error: unknown) => void {
  return (error) => console.error(`cairn: \`${listener}\` threw`, error)
}

/** As JSON, a function would pass for no answer. */
async function textOrNull(answer: unknown): Promise<string | null> {
  const text = (await answer) ?? null
  if (text === null || typeof text === 'string') return text
  throw new TypeError('its value is not a string')
}

function splitStatement(text: string): SqlStatement {
  return text.split('\x1f') as unknown as SqlStatement
}

function onlyCell(rows: SqlRows): string {
  return String(rows[0]?.[0]?.[0] ?? '')
}

/** A host may pass it on whole, so it holds nothing of the turn. */
function handshakeOf({ endpoint, headers }: SocketHandshake): SocketHandshake {
  return { endpoint, headers }
}

export class Requests implements BridgeHost {
  readonly bridge: Bridge
  readonly counters = zeroCounters()
  readonly timings: ModelTiming[] = []
  readonly sockets = new Map<number, ModelSocket>()
  /** Those of `open`. */
  options: RuntimeOptions = {}
  /** The one that `open` was given. Its requests do not name it. */
  scope = ''
  readonly crashed: () => void
  readonly #sql: SqlHost
  readonly #listeners: InstanceOptions
  readonly #began = performance.now()

  constructor(
    module: WebAssembly.Module,
    sql: SqlHost,
    listeners: InstanceOptions,
    crashed: () => void,
  ) {
    this.#sql = sql
    this.#listeners = listeners

    this.crashed = crashed
    this.bridge = new Bridge(module, this, this.counters)
  }

  /** The instance's first command. On Postgres it gives the channel of notices. */
  async configure(fields: object): Promise<string | undefined> {
    const { value_limit, postgres_schema, overview } = this.#sql
    const configure = {
      value_limit,
      postgres_schema,
      overview,
      spans: true,
      all_spans: true,
      http_get: true,
      doubles: true,
      fallbacks: true,
      ...fields,
    }
    const { prompt_bytes, channel } = await this.bridge.command<{
      prompt_bytes: number
      channel?: string
    }>({ configure })
    this.bridge.promptBytes = prompt_bytes
    return channel
  }

  elapsed(): number {
    return performance.now() - this.#began
  }

  redact(text: string): string {
    return redact(text, this.options.tools)
  }

  start(id: number, request: CoreRequest): void {
    switch (request.op) {
      case 'store':
      case 'log':
        this.#transact(id, request)
        break
      case 'events':
        this.#publish(request.scope, request.bytes, request.body)
        break
      case 'sleep':
        this.#sleep(id, request.milliseconds, request.idle)
        break
      case 'tool_call':
        this.#callTool(id, request)
        break
      case 'tool_check':
        this.#checkTool(id, request)
        break
      case 'instructions':
        this.#askInstructions(id, request)
        break
      case 'output_check':
        this.#checkOutput(id, request)
        break
      case 'http_start':
        this.#post(id, { ...handshakeOf(request), body: request.body }, this.#modelTurn(request))
        break
      case 'http_get':
        this.#get(id, handshakeOf(request), this.#modelTurn(request))
        break
      case 'socket_open':
        this.#openSocket(id, handshakeOf(request), this.#modelTurn(request))
        break
      case 'socket_send':
        this.#sendFrame(id, request.socket, request.body)
        break
      default:
        this.#relay(id, request)
    }
  }

  protected sessionOf(_scope: string): string {
    return this.scope
  }

  /** Sends a command on behalf of a tool that is running. */
  protected commandForTool(command: object): Promise<unknown> {
    return this.bridge.command(command)
  }

  protected reportProgressFault(error: unknown, _scope: string): void {
    printFaultOf('progress')(error)
  }

  protected toolsOf(_session: string): ToolHost | undefined {
    return this.options.tools
  }

  protected remoteOf(_session: string): RemoteHost | undefined {
    return this.options.remote
  }

  protected runTool(id: number, _call: ForCall, run: (signal: AbortSignal) => unknown): void {
    const controller = new AbortController()
    this.answerWith(id, run(controller.signal), controller, 'answerTool')
  }

  /** Answers `id` with `result`, at once unless it is a promise. */
  protected answerWith(
    id: number,
    result: unknown,
    work: Work,
    form: 'answer' | 'answerRows' | 'answerText' | 'answerTool' = 'answer',
  ): void {
    const { bridge } = this
    if (!isThenable(result)) {
      bridge[form](id, result as never)
      return
    }
    bridge.hold(id, work)
    result.then(
      (value) => {
        if (work !== UNSTOPPABLE) bridge.gather()
        try {
          if (bridge.release(id)) bridge[form](id, value as never)
        } catch (error) {
          bridge.refuse(id, error)
        }
      },
      (error) => {
        if (bridge.release(id)) bridge.refuse(id, error)
      },
    )
  }

  #turnOf({ scope, context }: ForTurn): TurnInfo {
    return { session: this.sessionOf(scope), context }
  }

  #modelTurn(request: ForTurn): ModelTurn {
    const { fallback } = request
    return { ...this.#turnOf(request), ...(fallback && { fallback }) }
  }

  #transact(id: number, request: Extract<CoreRequest, { op: SqlKind }>): void {
    const { op, operation, query, body } = request
    if (op === 'store') this.counters.store_calls++
    else this.counters.log_calls++
    if (query === undefined) {
      const rows = this.#sql.transaction(op, operation, body.split('\x1e').map(splitStatement))
      this.answerWith(id, rows, UNSTOPPABLE, 'answerRows')
    } else {
      const rows = this.#sql.transaction(op, operation, [body ? [query, body] : [query]])
      this.answerWith(id, Promise.resolve(rows).then(onlyCell), UNSTOPPABLE, 'answerText')
    }
  }

  #publish(scope: string, bytes: number[], json: string): void {
    this.counters.event_batches++
    this.counters.events += bytes.length
    callHook(
      () => this.#listeners.published?.(JSON.parse(json), bytes, scope),
      printFaultOf('published'),
    )
  }

  #sleep(id: number, milliseconds: number, isIdle: boolean | undefined): void {
    const { bridge } = this
    const timer = setTimeout(() => bridge.release(id) && bridge.answer(id, null), milliseconds)
    if (isIdle) (timer as { unref?(): void }).unref?.()
    bridge.hold(id, { abort: () => clearTimeout(timer) })
  }

  #callTool(id: number, request: Extract<CoreRequest, { op: 'tool_call' }>): void {
    const { name, input, call_id, request_id, unchecked_input } = request
    const tools = this.toolsOf(request.scope)
    if (!tools) throw missingOption('tools')
    this.counters.tool_calls++
    const progress = (data: unknown) => void this.#sendProgress(request, data)
    const context = { ...this.#turnOf(request), request_id, call_id, progress }
    if (unchecked_input) Object.assign(context, { unchecked_input })
    this.runTool(id, request, (signal) =>
      suspendableValue(
        (suspend) => tools.call(name, input, signal, { ...context, suspend }),
        signal,
        progress,
      ),
    )
  }

  /** Progress that cannot be shown is no reason to stop a tool half way. */
  async #sendProgress({ scope = this.scope, call_id }: ForCall, given: unknown): Promise<void> {
    const mayBeResult = given instanceof Yielded
    try {
      const data: unknown = JSON.parse(this.redact(toolJson(mayBeResult ? given.value : given)))
      await this.commandForTool({ progress: { scope, call_id, data } })
    } catch (error) {
      const isRefusal = !(error instanceof HostFailure) || error.kind === 'invalid'
      if (isRefusal && !mayBeResult) this.reportProgressFault(error, scope)
    }
  }

  #checkTool(id: number, request: Extract<CoreRequest, { op: 'tool_check' }>): void {
    const { name, input, call_id, request_id, hand = false } = request
    const context = { ...this.#turnOf(request), request_id, call_id, hand }
    const tools = this.toolsOf(request.scope)
    if (!tools?.check) throw missingOption('tools.check')
    const controller = new AbortController()
    this.answerWith(id, tools.check(name, input, controller.signal, context), controller)
  }

  #askInstructions(id: number, request: ForTurn): void {
    const { instructions } = this.options
    if (!instructions) throw missingOption('instructions')
    this.answerWith(id, textOrNull(instructions(this.#turnOf(request))), UNSTOPPABLE)
  }

  #checkOutput(id: number, request: Extract<CoreRequest, { op: 'output_check' }>): void {
    const { checkOutput } = this.options
    if (!checkOutput) throw missingOption('checkOutput')
    const turn = { ...this.#turnOf(request), request_id: request.request_id }
    this.answerWith(id, textOrNull(checkOutput(request.output, turn, request.schema)), UNSTOPPABLE)
  }

  #post(id: number, request: ModelRequest, turn: ModelTurn): void {
    const { dispatch } = this.options
    if (!dispatch) throw missingOption('dispatch')
    this.counters.model_requests++
    void new ModelResponse(this, id, request).run((...rest) => dispatch(request, ...rest, turn))
  }

  #get(id: number, request: SocketHandshake, turn: ModelTurn): void {
    const { lookup } = this.options
    if (!lookup) throw missingOption('lookup')
    void new ModelResponse(this, id, request).run((signal) => lookup(request, signal, turn))
  }

  #openSocket(id: number, handshake: SocketHandshake, turn: ModelTurn): void {
    this.counters.model_sockets++
    const socket = new ModelSocket(this, id, handshake)
    this.sockets.set(id, socket)
    void socket.run(turn)
  }

  #sendFrame(id: number, socketId: number, frame: string): void {
    const socket = this.sockets.get(socketId)
    if (!socket) throw new Error('the socket is closed')
    this.counters.socket_sends++
    this.answerWith(id, socket.send(frame), UNSTOPPABLE)
  }

  #relay(id: number, request: RemoteRequest & ForSession): void {
    const remote = this.remoteOf(request.scope)
    if (!request.op.startsWith('remote_'))
      throw new Error(`this host does not know the request ${request.op}`)
    if (!remote) throw missingOption('remote')
    const result = remote.execute(request, id)
    this.answerWith(id, result, { abort: () => remote.cancel(id) })
    const { wake } = this.#listeners
    if (!wake || request.op !== 'remote_poll' || !isThenable(result)) return
    const tell = () => callHook(wake, printFaultOf('wake'))
    result.then(tell, tell)
  }
}
