/** The half of the handler that needs no session: it reads a request and decides whether it may pass. */
import { checkSessionName } from '../agent/directory.js'
import type { Awaitable } from '../runtime/contracts.js'
import { type Access, type Authorize, Guard, isTexts, Refusal } from './access.js'
import { admit } from './admit.js'
import { type Call, type Lookup, offeredProtocols, readBody, readHead } from './call.js'
import { relayChat } from './chat-relay.js'
import { readChatCall } from './chat-request.js'
import { errorResponse, HttpError } from './errors.js'
import { isListing, visibleEntries } from './listing.js'

export interface HandlerOptions {
  authorize: Authorize
  /** The path that the routes are under, such as `/api`. */
  base?: string | undefined
  /** The origins of other sites whose pages may use the API. */
  origins?: readonly string[] | undefined
  /** The largest body, and the largest frame from a watcher. */
  body_bytes?: number | undefined
  /** Who gets the text of a tool's or a provider's failure. By default all get a plain message. */
  show_errors?: boolean | ((request: Request, access: Access) => Awaitable<boolean>) | undefined
  /** Query parameters and fields of a chat's body that are your own. Other unknown ones are refused. */
  ignore?: readonly string[] | undefined
  /** Streams chats as `ai` before 7.0.187 can read them. */
  legacy_chat?: boolean | undefined
  /** Serves the inspector, to whoever `authorize` allows the action `inspect`. */
  inspector?: boolean | undefined
}

const DEFAULT_BODY_BYTES = 8 * 1024 * 1024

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
export function bearer(token: string | undefined): (request: Request, access?: Access) => boolean {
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

function demand(condition: boolean, problem: string): void {
  if (!condition) throw new TypeError(problem)
}

/** A mistake in one of these would open the API wider than was meant, so it is refused. */
function settingsOf(options: HandlerOptions) {
  const hasAuthorize = typeof options?.authorize === 'function'
  demand(hasAuthorize, 'the handler needs `authorize`, such as bearer(token)')
  const { authorize, base = '', origins = [], body_bytes = DEFAULT_BODY_BYTES, ...more } = options
  const { show_errors = false, ignore = [], legacy_chat = false, inspector = false, ...rest } = more
  const [unknown] = Object.keys(rest)
  demand(!unknown, `the handler has no option \`${unknown}\``)
  demand(
    typeof base === 'string' && !/[?#]|:\/\//.test(base),
    '`base` must be a path, such as /api',
  )
  demand(isTexts(origins), '`origins` must be a list of sites')
  demand(isTexts(ignore), '`ignore` must be a list of names')
  demand(typeof legacy_chat === 'boolean', '`legacy_chat` must be true or false')
  demand(typeof inspector === 'boolean', '`inspector` must be true or false')
  const isRule = ['boolean', 'function'].includes(typeof show_errors)
  demand(isRule, '`show_errors` must be true, false or a function')
  const isSize = Number.isSafeInteger(body_bytes) && body_bytes > 0
  demand(isSize, '`body_bytes` must be a whole number above 0')
  return {
    authorize,
    base: base.replace(/^\/+|\/+$/g, ''),
    origins: origins.map(originOf),
    body_bytes,
    showsErrors: typeof show_errors === 'function' ? show_errors : () => show_errors,
    ignore,
    legacy_chat,
    inspector,
  }
}

type Settings = ReturnType<typeof settingsOf>

type Forward = (call: Call) => Awaitable<Response>

function lookupThrough(forward: Forward): Lookup {
  return async (call) => {
    const response = await forward({ ...call, form: 'json', grant: {} })
    if (!response.ok) throw new Refusal(response)
    return response.json()
  }
}

async function serveRequest(request: Request, settings: Settings, forward: Forward) {
  const { authorize, showsErrors, body_bytes, ignore } = settings
  const guard = new Guard(authorize, request)
  const lookUp = lookupThrough(forward)
  const body = async () => (request.method === 'POST' ? readBody(request, body_bytes) : {})
  let call = readHead(request, settings)
  const { operation } = call
  // Only a chat has its session's name in the body. Other bodies are not read for a stranger.
  if (operation === 'chat.send') call = readChatCall(call, await body(), ignore)
  if (call.action !== 'list' && call.action !== 'usage') checkSessionName(call.session)

  call = await admit(call, { guard, lookUp, readBody: body })
  if (isListing(call)) return visibleEntries(call, guard, lookUp)
  const { session, action } = call
  call.show_errors = (await showsErrors(request, { session, action })) === true
  const response = await forward(call)
  const isChat = operation === 'chat.send' || operation === 'chat.resume'
  return isChat ? relayChat(response, call, guard, lookUp) : response
}

/**
 * A handler that gives each authorized call to `answer`, which may send it to another machine. To tell
 * `authorize` what an answer is for, it first gives it the operation `call`, which only reads.
 */
export function createRouter<Context = void>(
  options: HandlerOptions,
  answer: (call: Call, request: Request, context: Context) => Awaitable<Response>,
): (request: Request, context: Context) => Promise<Response> {
  const settings = settingsOf(options)
  const route = (request: Request, context: Context) =>
    serveRequest(request, settings, (call) => answer(call, request, context)).catch((error) =>
      error instanceof Refusal ? error.response : errorResponse(error),
    )

  return async (request, context) => {
    const origin = request.headers.get('origin')
    if (origin === null || !isForeign(request, origin)) {
      return route(request, context)
    }
    if (!settings.origins.includes(origin)) {
      return errorResponse(new HttpError(403, 'forbidden', `${origin} is not among \`origins\``))
    }
    if (request.method === 'OPTIONS') return shareWith(origin, preflight(request))
    const response = await route(request, context)
    return request.headers.has('upgrade') ? response : shareWith(origin, response)
  }
}
