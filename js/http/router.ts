/** The half of the handler that needs no session: it reads a request and decides whether it may pass. */
import { checkSessionName } from '../agent/directory.js'
import type { Awaitable } from '../runtime/contracts.js'
import { type Action, type Call, offeredProtocols, readBody, readHead } from './call.js'
import { readChatCall } from './chat.js'
import { errorResponse, HttpError } from './errors.js'

export interface Access {
  session: string
  action: Action
}

/** Only `true` lets a request through. A `Response` is sent as it is. */
export type Authorize = (request: Request, access: Access) => Awaitable<boolean | Response>

export interface HandlerOptions {
  authorize: Authorize
  /** The path that the routes are under, such as `/api`. */
  base?: string | undefined
  /** The origins of other sites whose pages may use the API. */
  origins?: readonly string[] | undefined
  /** The largest body, and the largest frame from a watcher. */
  body_bytes?: number | undefined
}

const DEFAULT_BODY_BYTES = 8 * 1024 * 1024
const SOCKET_ACTIONS = ['submit', 'cancel', 'steer', 'approve'] as const

/** Takes the same time wherever the texts differ. */
function isSameSecret(given: string, secret: string): boolean {
  let difference = given.length ^ secret.length
  for (let at = 0; at < secret.length; at++) {
    difference |= (given.charCodeAt(at) || 0) ^ secret.charCodeAt(at)
  }
  return difference === 0
}

/** The token of `Authorization: Bearer`, or of a WebSocket that offers the subprotocol `bearer`. */
export function bearerToken(request: Request): string | undefined {
  const [protocol, token] = offeredProtocols(request)
  if (protocol === 'bearer') return token
  return /^bearer +(\S+)$/i.exec(request.headers.get('authorization') ?? '')?.[1]
}

/** An `authorize` that gives every session to whoever has the token. */
export function bearer(token: string | undefined): Authorize {
  const secret = token?.trim()
  if (!secret) throw new TypeError('bearer() was given no token')
  return (request) => isSameSecret(bearerToken(request) ?? '', secret)
}

/** Browsers send cookies with another site's forms and WebSockets, which `authorize` would then trust. */
function isForeign({ headers, url }: Request, origin: string): boolean {
  if (headers.get('sec-fetch-site') === 'same-origin') return false
  const hosts = [new URL(url).host, headers.get('x-forwarded-host')]
  return !URL.canParse(origin) || !hosts.includes(new URL(origin).host)
}

function preflight({ headers }: Request): Response {
  const allowed = {
    'access-control-allow-methods': 'GET, POST, DELETE',
    'access-control-allow-headers': headers.get('access-control-request-headers') ?? '',
    'access-control-max-age': '600',
  }
  return new Response(null, { status: 204, headers: allowed })
}

function shareWith(origin: string, response: Response): Response {
  const shared = new Response(response.body, response)
  shared.headers.set('access-control-allow-origin', origin)
  shared.headers.set('access-control-allow-credentials', 'true')
  shared.headers.append('vary', 'origin')
  return shared
}

/** As a browser sends it: no slash at the end, no default port, and a host in lower case. */
function originOf(site: string): string {
  const url = URL.canParse(site) ? new URL(site) : undefined
  if (url?.host && !url.host.includes('*')) return `${url.protocol}//${url.host}`
  throw new TypeError(`\`origins\` has "${site}", where a site such as https://app.example belongs`)
}

/** A mistake in one of these would open the API wider than was meant, so it is refused. */
function settingsOf(options: HandlerOptions) {
  if (typeof options?.authorize !== 'function') {
    throw new TypeError('the handler needs `authorize`, such as bearer(token)')
  }
  const { authorize, base = '', origins = [], body_bytes = DEFAULT_BODY_BYTES, ...rest } = options
  const [unknown] = Object.keys(rest)
  if (unknown) throw new TypeError(`the handler has no option \`${unknown}\``)
  if (!Array.isArray(origins)) throw new TypeError('`origins` must be a list')
  if (!Number.isSafeInteger(body_bytes) || body_bytes < 1) {
    throw new TypeError('`body_bytes` must be a whole number above 0')
  }
  const path = base.replace(/^\/+|\/+$/g, '')
  return { authorize, base: path, origins: origins.map(originOf), body_bytes }
}

type Settings = ReturnType<typeof settingsOf>

/** Gives the call, or the response that `authorize` refused it with. */
async function admit(request: Request, settings: Settings): Promise<Call | Response> {
  const { authorize, base, body_bytes } = settings
  let call = readHead(request, base, body_bytes)
  // Only a chat has its session's name in the body. Other bodies are not read for a stranger.
  const isChat = call.operation === 'chat.send'
  if (isChat) call = readChatCall(call, await readBody(request, body_bytes))
  const session = checkSessionName(call.session)

  const verdict = await authorize(request, { session, action: call.action })
  if (verdict instanceof Response) return verdict
  if (verdict !== true) throw new HttpError(401, 'unauthorized', 'the request is not authorized')

  if (request.method === 'POST' && !isChat) call.body = await readBody(request, body_bytes)
  for (const action of call.operation === 'watch' ? SOCKET_ACTIONS : []) {
    if ((await authorize(request, { session, action })) === true) call.may.push(action)
  }
  return call
}

/** A handler that gives each authorized call to `answer`, which may send it to another machine. */
export function createRouter<Context = void>(
  options: HandlerOptions,
  answer: (call: Call, request: Request, context: Context) => Awaitable<Response>,
): (request: Request, context: Context) => Promise<Response> {
  const settings = settingsOf(options)
  const route = async (request: Request, context: Context) => {
    const admitted = await admit(request, settings)
    return admitted instanceof Response ? admitted : answer(admitted, request, context)
  }

  return async (request, context) => {
    const origin = request.headers.get('origin')
    if (origin === null || !isForeign(request, origin)) {
      return route(request, context).catch(errorResponse)
    }
    if (!settings.origins.includes(origin)) {
      return errorResponse(new HttpError(403, 'forbidden', `${origin} is not among \`origins\``))
    }
    if (request.method === 'OPTIONS') return shareWith(origin, preflight(request))
    const response = await route(request, context).catch(errorResponse)
    return request.headers.has('upgrade') ? response : shareWith(origin, response)
  }
}
