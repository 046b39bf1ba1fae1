/** Reads a request into a `Call`: plain JSON that says all there is to do. */
import { PAGE_EVENTS } from '../agent/follow.js'
import { readBytes } from '../runtime/bytes.js'
import type { Action, AnswerAction, Grant } from './access.js'
import { HttpError, invalid, notFound } from './errors.js'

export type Fields = Record<string, unknown>

/** `{session}` is a session's name, and `{id}` that of a turn, a call or a hand. */
const ROUTES = [
  ['POST', 'sessions/{session}/turns', 'submit', 'submit'],
  ['GET', 'sessions/{session}/turns', 'pending', 'read'],
  ['GET', 'sessions/{session}/turns/{id}', 'report', 'read'],
  ['GET', 'sessions/{session}/turns/{id}/events', 'events', 'read'],
  ['POST', 'sessions/{session}/turns/{id}/cancel', 'cancel', 'cancel'],
  ['POST', 'sessions/{session}/turns/{id}/retry', 'retry', 'submit'],
  ['POST', 'sessions/{session}/turns/{id}/rewind', 'rewind', 'rewind'],
  ['POST', 'sessions/{session}/steer', 'steer', 'steer'],
  ['POST', 'sessions/{session}/approvals/{id}', 'approve', 'approve'],
  ['POST', 'sessions/{session}/results/{id}', 'resolve', 'resolve'],
  ['GET', 'sessions/{session}/usage', 'usage', 'read'],
  ['GET', 'sessions/{session}/events', 'events', 'read'],
  ['GET', 'sessions/{session}/socket', 'watch', 'read'],
  ['GET', 'sessions/{session}/hands', 'hands', 'read'],
  ['GET', 'sessions/{session}/hands/{id}', 'hand', 'hand'],
  ['GET', 'approvals', 'approvals', 'list'],
  ['GET', 'chat/{session}/messages', 'chat.messages', 'read'],
  ['POST', 'chat', 'chat.send', 'submit'],
  ['GET', 'chat/{session}/stream', 'chat.resume', 'read'],
  ['DELETE', 'chat/{session}/stream', 'chat.stop', 'cancel'],
] as const

/** These exist only with `inspector: true`. */
const INSPECTOR_ROUTES = [
  ['GET', 'sessions', 'sessions', 'list'],
  ['GET', 'inbox', 'inbox', 'list'],
  ['GET', 'usage', 'daily_usage', 'usage'],
  ['GET', 'sessions/{session}/timeline', 'timeline', 'read'],
  ['GET', 'sessions/{session}/timeline/{id}', 'timeline.item', 'read'],
  ['GET', 'sessions/{session}/timeline/{id}/request', 'timeline.request', 'read'],
  ['GET', 'sessions/{session}/export', 'export', 'export'],
  ['POST', 'sessions/{session}/fork', 'fork', 'fork'],
  ['POST', 'sessions/{session}/retries/{id}', 'retry_as_sent', 'submit'],
] as const

type Inspection = (typeof INSPECTOR_ROUTES)[number][2]

export function isInspection(operation: Call['operation']): operation is Inspection {
  return INSPECTOR_ROUTES.some((route) => route[2] === operation)
}

/** What only the router asks for: a session's open calls, its agent's tools, and the end of a wait. */
type Internal = 'call' | 'tools' | 'chat.pass'

export interface Call {
  operation: (typeof ROUTES)[number][2] | Inspection | Internal
  session: string
  action: Action
  id?: string | undefined
  body: Fields
  body_bytes: number
  after: number
  limit: number
  /** Where a page of a list or of messages begins. */
  mark?: string | undefined
  /** The other parameters of an inspector's route. */
  query?: Fields | undefined
  /** `stream` is server-sent events. */
  form: 'json' | 'stream' | 'socket'
  /** What else the client may do: the commands of a watcher's socket, or what a chat message implies. */
  may: Action[]
  /** The tools whose calls a socket may answer, where `may` does not allow all. */
  may_answer?: Partial<Record<AnswerAction, string[]>> | undefined
  /** It may hold a private context, so keep a call out of URLs and logs. */
  grant: Grant
  /** Whether it gets the text of failures, and not a plain message. */
  show_errors: boolean
  legacy_chat: boolean
  /** The WebSocket subprotocol to answer with. */
  protocol?: string | undefined
}

/** Has the session carry out a call for the router itself, and gives the JSON of its answer. */
export type Lookup = <Result>(call: Call) => Promise<Result>

/** The handler's settings that bear on reading a request. */
export interface ReadSettings {
  /** With no slash at either end. */
  base: string
  body_bytes: number
  ignore: readonly string[]
  legacy_chat: boolean
  inspector: boolean
}

const PARAMETERS: Partial<Record<Call['operation'], string[]>> = {
  submit: ['after'],
  events: ['after', 'limit'],
  watch: ['after'],
  approvals: ['after', 'limit'],
  'chat.messages': ['before', 'limit'],
  sessions: ['search', 'state', 'after', 'limit'],
  inbox: ['after', 'limit'],
  daily_usage: ['days'],
  timeline: ['before', 'limit'],
}

const DEFAULT_LIMITS: Partial<Record<Call['operation'], number>> = {
  sessions: 50,
  inbox: 50,
  timeline: 30,
}

const MAX_PAGE_EVENTS = 1000

/** Refuses the first of `names` that is not `known`. `problem` leads up to it. */
export function checkNames(
  problem: string,
  names: string[],
  known: readonly string[],
  hint = '',
): void {
  const unknown = names.find((name) => !known.includes(name))
  if (unknown === undefined) return
  throw invalid(`${problem} "${unknown.slice(0, 64)}"; it has ${known.join(', ') || 'none'}${hint}`)
}

export function isFields(value: unknown): value is Fields {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

export function parseFields(text: string): Fields {
  let value: unknown
  try {
    value = JSON.parse(text)
  } catch (error) {
    throw invalid(`the body is not JSON: ${(error as Error).message}`)
  }
  if (!isFields(value)) throw invalid('the body must be a JSON object')
  return value
}

/** A browser cannot set a WebSocket's headers, so it offers the subprotocols `bearer` and the token. */
export function offeredProtocols(request: Request): string[] {
  const offer = request.headers.get('sec-websocket-protocol') ?? ''
  return offer.split(',').map((protocol) => protocol.trim())
}

/** A URL cannot hold the names `.` and `..`, so they come after a control character, which no name has. */
function decodeSegment(segment: string): string {
  try {
    return decodeURIComponent(segment.replace(/^%1F(?=\.\.?$)/i, ''))
  } catch {
    throw invalid('the path has a malformed escape')
  }
}

function findRoute(method: string, path: string, inspector: boolean) {
  const segments = path.split('/').map(decodeSegment)
  const routes = inspector ? [...ROUTES, ...INSPECTOR_ROUTES] : ROUTES
  const matches = routes
    .map((route) => ({ route, parts: route[1].split('/') }))
    .filter(
      ({ parts }) =>
        parts.length === segments.length &&
        parts.every((part, at) => (part[0] === '{' ? segments[at] !== '' : part === segments[at])),
    )
  if (matches.length === 0) throw notFound('there is no such route')
  const match = matches.find(({ route }) => route[0] === method)
  if (!match) {
    const methods = matches.map(({ route }) => route[0]).join(' or ')
    throw new HttpError(405, 'invalid', `this route takes ${methods}`)
  }
  const [, , operation, action] = match.route
  const session = segments[match.parts.indexOf('{session}')] ?? ''
  return { operation, action, session, id: segments[match.parts.indexOf('{id}')] }
}

function wholeNumber(name: string, text: string | null): number | undefined {
  if (text === null || text === '') return undefined
  if (!/^\d{1,15}$/.test(text)) throw invalid(`${name} must be a whole number`)
  return Number(text)
}

function formOf({ headers }: Request): Call['form'] {
  if (headers.get('upgrade')?.toLowerCase() === 'websocket') return 'socket'
  return headers.get('accept')?.includes('text/event-stream') ? 'stream' : 'json'
}

function checkQuery({ pathname, searchParams }: URL, known: string[], ignore: readonly string[]) {
  const segments = pathname.split('/').filter(Boolean).map(decodeSegment)
  // A rewrite or a catch-all route may repeat the part of the path that it matched as a parameter.
  const isFromPath = (value: string) => `/${segments.join('/')}/`.includes(`/${value}/`)
  const names = [...searchParams].flatMap(([name, value]) => (isFromPath(value) ? [] : name))
  checkNames('this route has no parameter', names, [...known, ...ignore])
  const repeated = known.find((name) => searchParams.getAll(name).length > 1)
  if (repeated) throw invalid(`${repeated} is given more than once`)
}

function inspectorQuery(operation: Inspection, parameters: URLSearchParams): Fields {
  const names = (PARAMETERS[operation] ?? []).filter((name) => name !== 'after' && name !== 'limit')
  const read = (name: string, text: string | null) =>
    name === 'days' || name === 'before' ? wholeNumber(name, text) : text || undefined
  return Object.fromEntries(names.map((name) => [name, read(name, parameters.get(name))]))
}

/** All but the body. */
export function readHead(request: Request, settings: ReadSettings): Call {
  const { base, body_bytes, ignore, legacy_chat } = settings
  const url = new URL(request.url)
  const { pathname, searchParams } = url
  const prefix = base ? `/${base}/` : '/'
  if (!pathname.startsWith(prefix)) throw notFound('there is no such route')
  const path = pathname.slice(prefix.length).replace(/\/$/, '')
  const route = findRoute(request.method, path, settings.inspector)
  const { operation } = route
  checkQuery(url, PARAMETERS[operation] ?? [], ignore)

  const limit =
    wholeNumber('limit', searchParams.get('limit')) ?? DEFAULT_LIMITS[operation] ?? PAGE_EVENTS
  const isListing = route.action === 'list'
  const call: Call = {
    ...route,
    body: {},
    body_bytes,
    // An EventSource that reconnects keeps its first URL, and adds the header.
    after: Math.max(
      wholeNumber('after', isListing ? null : searchParams.get('after')) ?? 0,
      wholeNumber('Last-Event-ID', request.headers.get('last-event-id')) ?? 0,
    ),
    limit: Math.min(limit, MAX_PAGE_EVENTS),
    mark: searchParams.get(isListing ? 'after' : 'before') || undefined,
    query: isInspection(operation) ? inspectorQuery(operation, searchParams) : undefined,
    form: formOf(request),
    may: [],
    grant: {},
    show_errors: false,
    legacy_chat,
    protocol: offeredProtocols(request)[0] === 'bearer' ? 'bearer' : undefined,
  }
  const isHand = call.operation === 'hands' && call.form === 'socket'
  return isHand ? { ...call, operation: 'hand', action: 'hand' } : call
}

function decodeBody(bytes: Uint8Array): string {
  try {
    return new TextDecoder('utf-8', { fatal: true }).decode(bytes)
  } catch {
    throw invalid('the body is not UTF-8')
  }
}

export async function readBody(request: Request, limit: number): Promise<Fields> {
  const isDeclaredLarger = Number(request.headers.get('content-length')) > limit
  const read = isDeclaredLarger
    ? undefined
    : await readBytes(request.body, limit).catch(() => {
        throw invalid('the body was cut short')
      })
  if (!read?.isWhole) throw new HttpError(413, 'too_large', `the body is over ${limit} bytes`)
  const text = decodeBody(read.bytes)
  return text === '' ? {} : parseFields(text)
}
