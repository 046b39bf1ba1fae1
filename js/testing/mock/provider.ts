/** The provider itself: it records each request, judges it, and answers from the script. */
import type { Dispatch, Provider, SocketHost } from '../../runtime/contracts.js'
import { describeError } from '../../runtime/failure.js'
import type { ErrorResponse, Refusal } from './errors.js'
import { demand, providerError, Rejection } from './errors.js'
import { lookUp } from './lookups.js'
import { bodyStream, ConnectionReset, deferred, pause, play, startExchange } from './playback.js'
import { planReply } from './replies/index.js'
import type { Plan } from './replies/plan.js'
import { checkAccess } from './requests/access.js'
import { parseBody } from './requests/common.js'
import { admit } from './requests/index.js'
import { roomOf } from './requests/limits.js'
import { checkOptions, checkReply, checkScript } from './script.js'
import { serverOf } from './servers/index.js'
import { digest } from './signatures.js'
import { type Handshake, type MockSocket, openSocket } from './socket.js'
import type {
  Caller,
  FailureKind,
  MockLookup,
  MockOptions,
  MockRequest,
  Script,
  ScriptedReply,
} from './types.js'

export const PROVIDERS: readonly Provider[] = ['claude', 'codex', 'chat']

const PATHS = { claude: '/messages', codex: '/responses', chat: '/chat/completions' }
const MODELS = { claude: 'claude-opus-5-5', codex: 'gpt-6.1-sol', chat: 'mock-chat' }

/** The part of a cairn config that points at a mock. */
export function endpointConfig(provider: Provider, origin = 'https://mock.invalid') {
  const endpoint = provider === 'claude' ? `${origin}/v1/messages` : `${origin}/v1`
  return { provider, endpoint, model: MODELS[provider], subscription: false }
}

function parseHttp(request: MockRequest, options: MockOptions): undefined {
  const { apis = PROVIDERS } = serverOf(options)
  demand(
    apis.includes(request.provider) && request.method === 'POST',
    `No route for ${request.method} ${request.url}`,
    {
      kind: 'not_found',
    },
  )
  checkAccess(request, options)
  demand(
    request.headers['content-type']?.startsWith('application/json'),
    'content-type: expected application/json',
  )
  request.body = parseBody(request.bytes)
  demand(request.body.stream === true, 'stream: the mock provider only streams')
}

type HeaderList = Record<string, string> | [string, string][]

interface Sent {
  endpoint: string
  headers: HeaderList
  body?: string | Uint8Array | ArrayBuffer | undefined
  method?: string | undefined
}

type Parse = (request: MockRequest, options: MockOptions) => ScriptedReply | undefined

export type Answer = { reply: ScriptedReply } & (
  | { plan: Plan; failure?: undefined }
  | { plan?: Plan; failure: ErrorResponse }
)

export interface ScriptedSettings {
  provider: Provider
  model: string
  endpoint: string
  env: Record<string, string>
  dispatch: Dispatch
  socket: SocketHost
  headers?: Record<string, string>
}

export class ScriptedModel {
  readonly requests: MockRequest[] = []
  readonly lookups: MockLookup[] = []
  readonly sockets: MockSocket[] = []
  options: MockOptions
  #script: Script
  #nextReply = 0
  #arrival = deferred()

  constructor(script: Script, options: MockOptions) {
    checkOptions(options)
    this.#script = checkScript(script)
    this.options = options
  }

  /** For `createAgent`. A `dispatch` also takes the requests of fallbacks, so none leaves the process. */
  get settings(): ScriptedSettings {
    const { provider = 'claude', model = MODELS[provider], key } = this.options
    const { endpoint } = endpointConfig(provider)
    const headers = key === undefined ? {} : { headers: { authorization: `Bearer ${key}` } }
    const { dispatch, socket } = this
    return { provider, model, endpoint, env: {}, dispatch, socket, ...headers }
  }

  get last(): MockRequest | undefined {
    return this.requests.at(-1)
  }

  get rejections(): string[] {
    return this.requests.flatMap((request) => request.rejection ?? [])
  }

  /** Replaces the script, from its first reply on. */
  script(script: Script): void {
    this.#script = checkScript(script)
    this.#nextReply = 0
  }

  /** Resolves with request number `count`, counted from 1, once it has come. */
  async received(count = 1): Promise<MockRequest> {
    while (this.requests.length < count) await this.#arrival.promise
    return this.requests[count - 1]
  }

  config = (provider: Provider) => endpointConfig(provider)

  dispatch = (
    { endpoint, headers, body, method = 'POST' }: Sent,
    signal?: AbortSignal | null,
  ): Promise<Response> => {
    const bytes =
      typeof body === 'string' ? new TextEncoder().encode(body) : new Uint8Array(body ?? [])
    const { pathname } = new URL(endpoint)
    const request = { method, url: endpoint, headers: Object.fromEntries(new Headers(headers)) }
    if (method === 'GET') {
      const provider = 'anthropic-version' in request.headers ? 'claude' : 'chat'
      return this.#lookUp({ ...request, provider, path: pathname, status: 200 }, signal)
    }
    const provider = PROVIDERS.find((name) => pathname.endsWith(PATHS[name]))
    return this.#respond({ ...request, provider, transport: 'http', bytes } as MockRequest, signal)
  }

  fetch = async (input: string | URL | Request, init?: RequestInit): Promise<Response> => {
    const request = new Request(input, init)
    const { url: endpoint, method, headers } = request
    // A Request that is collected stops following its signal, so the caller's own is used.
    return this.dispatch(
      { endpoint, method, headers: [...headers], body: await request.arrayBuffer() },
      init?.signal ?? (input as Request).signal,
    )
  }

  socket = { open: async (handshake?: Handshake) => openSocket(this, handshake), admit() {} }

  dropSockets(): void {
    for (const socket of this.sockets) socket.drop()
  }

  /**
   * What both transports do up to a response's head. `parse` sets `request.body`, and may give a reply to use in
   * place of the script's. Gives `{reply, plan}` for a stream, or `{reply, failure}`.
   */
  async answer(request: MockRequest, parse: Parse, signal: AbortSignal): Promise<Answer> {
    Object.assign(request, { index: this.requests.length, time: Date.now() })
    this.requests.push(request)
    this.#arrival.resolve()
    this.#arrival = deferred()

    const answer = await this.#prepare(request, parse)
    const { reply, plan, failure } = answer
    if (reply.delay) await pause({ ms: reply.delay }, signal)
    for await (const step of play(plan?.head ?? [], {}, undefined, signal)) {
      if (step.cut) throw new ConnectionReset()
    }
    signal.throwIfAborted()
    request.status = failure?.status ?? 200
    return answer
  }

  async #prepare(request: MockRequest, parse: Parse): Promise<Answer> {
    try {
      const fixed = parse(request, this.options)
      admit(request, this.options)
      const reply = fixed ?? checkReply(await this.#scripted(request))
      // Ids follow from the request, so that a restarted mock does not repeat those of its first life.
      const seed = digest(request.index + JSON.stringify(request.body))
      const plan = planReply(reply, { ...request, seed, ...this.#habits(request) })
      if (reply.http === undefined) return { reply, plan }
      const { status, body } = this.#error(request, reply.http)
      const own = typeof reply.http === 'object' ? reply.http.body : undefined
      return { reply, plan, failure: { status, body: own ?? body } }
    } catch (error) {
      // A broken script also gets a 400, which no client retries, so that its test fails at once.
      const failure =
        error instanceof Rejection
          ? error.failure
          : { message: `mock script: ${describeError(error)}` }
      request.rejection = failure.message
      return { reply: {}, failure: this.#error(request, failure) }
    }
  }

  /** How this server writes its reply to `request`. */
  #habits(request: MockRequest) {
    const { stream } = serverOf(this.options)
    const { chatReasoning, usageStyle } = { ...stream, ...this.options }
    return { ...stream, chatReasoning, usageStyle, room: roomOf(request, this.options) }
  }

  #error({ provider }: Caller, failure: FailureKind | number | Refusal): ErrorResponse {
    return providerError(provider, failure, serverOf(this.options).envelope)
  }

  async #lookUp(lookup: MockLookup, signal?: AbortSignal | null): Promise<Response> {
    signal?.throwIfAborted()
    const { headers } = serverOf(this.options)
    this.lookups.push(lookup)
    try {
      return Response.json(lookUp(lookup, this), { headers })
    } catch (error) {
      if (!(error instanceof Rejection)) throw error
      const { status, body } = this.#error(lookup, error.failure)
      lookup.status = status
      return Response.json(body, { status, headers })
    }
  }

  #scripted(request: MockRequest): unknown {
    const entry = Array.isArray(this.#script) ? this.#script[this.#nextReply++] : this.#script
    return typeof entry === 'function' ? entry(request, this) : entry
  }

  async #respond(request: MockRequest, signal?: AbortSignal | null): Promise<Response> {
    const exchange = startExchange(request, signal)
    const { reply, plan, failure } = await this.answer(request, parseHttp, exchange.signal).catch(
      (error) => {
        exchange.finish()
        throw error
      },
    )
    const headers = {
      'content-type': failure ? 'application/json' : 'text/event-stream',
      [request.provider === 'claude' ? 'request-id' : 'x-request-id']: `req_mock_${request.index}`,
      ...serverOf(this.options).headers,
      ...reply.headers,
    }
    if (!failure) return new Response(bodyStream(plan, reply, exchange), { headers })

    exchange.finish()
    const text = typeof failure.body === 'string' ? failure.body : JSON.stringify(failure.body)
    return new Response(text, { status: failure.status, headers })
  }
}

/** A model that answers from `script`, and refuses the requests that its provider would. */
export function scriptedModel(script: Script = [], options: MockOptions = {}): ScriptedModel {
  return new ScriptedModel(script, options)
}
