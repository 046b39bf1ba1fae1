// The provider itself: it records each request, judges it, and answers from the script.
import { demand, providerError, Rejection } from './errors.mjs'
import { lookUp } from './lookups.mjs'
import { bodyStream, ConnectionReset, deferred, pause, play, startExchange } from './playback.mjs'
import { normalizeReply, planReply } from './replies/index.mjs'
import { checkAccess } from './requests/access.mjs'
import { parseBody } from './requests/common.mjs'
import { admit } from './requests/index.mjs'
import { roomOf } from './requests/limits.mjs'
import { serverOf } from './servers/index.mjs'
import { digest } from './signatures.mjs'
import { openSocket } from './socket.mjs'

export const PROVIDERS = ['claude', 'codex', 'chat']

const PATHS = { claude: '/messages', codex: '/responses', chat: '/chat/completions' }
const MODELS = { claude: 'claude-opus-5-5', codex: 'gpt-6.1-sol', chat: 'mock-chat' }

/** The part of a cairn config that points at a mock. */
export function endpointConfig(provider, origin = 'https://mock.invalid') {
  const endpoint = provider === 'claude' ? `${origin}/v1/messages` : `${origin}/v1`
  return { provider, endpoint, model: MODELS[provider], subscription: false }
}

function parseHttp(request, options) {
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

class Mock {
  requests = []
  lookups = []
  sockets = []
  #script
  #nextReply = 0
  #arrival = deferred()

  constructor(script, options) {
    serverOf(options)
    this.#script = script
    this.options = options
  }

  get last() {
    return this.requests.at(-1)
  }

  get rejections() {
    return this.requests.filter((request) => request.rejection).map((request) => request.rejection)
  }

  /** Replaces the script, from its first reply on. */
  script(script) {
    this.#script = script
    this.#nextReply = 0
  }

  /** Resolves with request number `count`, counted from 1, once it has come. */
  async received(count = 1) {
    while (this.requests.length < count) await this.#arrival.promise
    return this.requests[count - 1]
  }

  config = (provider) => endpointConfig(provider)

  dispatch = ({ endpoint, headers, body, method = 'POST' }, signal) => {
    const bytes =
      typeof body === 'string' ? new TextEncoder().encode(body) : new Uint8Array(body ?? 0)
    const { pathname } = new URL(endpoint)
    const request = { method, url: endpoint, headers: Object.fromEntries(new Headers(headers)) }
    if (method === 'GET') return this.#lookUp({ ...request, path: pathname }, signal)
    const provider = PROVIDERS.find((name) => pathname.endsWith(PATHS[name]))
    return this.#respond({ ...request, provider, transport: 'http', bytes }, signal)
  }

  fetch = async (input, init) => {
    const request = new Request(input, init)
    const { url: endpoint, method, headers } = request
    // A Request that is collected stops following its signal, so the caller's own is used.
    return this.dispatch(
      { endpoint, method, headers, body: await request.arrayBuffer() },
      init?.signal ?? input.signal,
    )
  }

  socket = { open: async (handshake) => openSocket(this, handshake), admit() {} }

  dropSockets() {
    for (const socket of this.sockets) socket.drop()
  }

  /**
   * What both transports do up to a response's head. `parse` sets `request.body`, and may give a reply to use in
   * place of the script's. Gives `{reply, plan}` for a stream, or `{reply, failure}`.
   */
  async answer(request, parse, signal) {
    Object.assign(request, { index: this.requests.length, time: Date.now() })
    this.requests.push(request)
    this.#arrival.resolve()
    this.#arrival = deferred()

    const { reply, plan, failure } = await this.#prepare(request, parse)
    if (reply.delay) await pause({ ms: reply.delay }, signal)
    for await (const step of play(plan?.head ?? [], {}, undefined, signal)) {
      if (step.cut) throw new ConnectionReset()
    }
    signal.throwIfAborted()
    request.status = failure?.status ?? 200
    return { reply, plan, failure }
  }

  async #prepare(request, parse) {
    try {
      const fixed = parse(request, this.options)
      admit(request, this.options)
      const reply = normalizeReply(fixed ?? (await this.#scripted(request)))
      // Ids follow from the request, so that a restarted mock does not repeat those of its first life.
      const seed = digest(request.index + JSON.stringify(request.body))
      const plan = planReply(reply, { ...request, seed, ...this.#habits(request) })
      if (reply.http === undefined) return { reply, plan }
      const { status, body } = this.#error(request, reply.http)
      return { reply, plan, failure: { status, body: reply.http.body ?? body } }
    } catch (error) {
      // A broken script also gets a 400, which no client retries, so that its test fails at once.
      const failure =
        error instanceof Rejection ? error.failure : { message: `mock script: ${error.message}` }
      request.rejection = failure.message
      return { reply: {}, failure: this.#error(request, failure) }
    }
  }

  /** How this server writes its reply to `request`. */
  #habits(request) {
    const { stream } = serverOf(this.options)
    const { chatReasoning, usageStyle } = { ...stream, ...this.options }
    return { ...stream, chatReasoning, usageStyle, room: roomOf(request, this.options) }
  }

  #error({ provider }, failure) {
    return providerError(provider, failure, serverOf(this.options).envelope)
  }

  async #lookUp(lookup, signal) {
    signal?.throwIfAborted()
    lookup.provider = 'anthropic-version' in lookup.headers ? 'claude' : 'chat'
    const { headers } = serverOf(this.options)
    this.lookups.push(Object.assign(lookup, { status: 200 }))
    try {
      return Response.json(lookUp(lookup, this), { headers })
    } catch (error) {
      if (!(error instanceof Rejection)) throw error
      const { status, body } = this.#error(lookup, error.failure)
      lookup.status = status
      return Response.json(body, { status, headers })
    }
  }

  #scripted(request) {
    const entry = Array.isArray(this.#script) ? this.#script[this.#nextReply++] : this.#script
    return typeof entry === 'function' ? entry(request, this) : entry
  }

  async #respond(request, signal) {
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

export function createMock(script = [], options = {}) {
  return new Mock(script, options)
}
