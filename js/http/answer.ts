/** The half of the handler that runs beside the session. */
import { follow } from '../agent/follow.js'
import type { HandService, SessionService } from '../agent/service.js'
import type { Awaitable } from '../runtime/contracts.js'
import type { Question } from './access.js'
import { type Call, checkNames, type Fields, isInspection } from './call.js'
import { chatMessages, passOver, resumeChat, sendChat, stopChat } from './chat.js'
import {
  describeTurn,
  orNotFound,
  perform,
  questionsOf,
  submit,
  turnOf,
  turnOutcome,
} from './commands.js'
import { errorResponse, HttpError, invalid, respond } from './errors.js'
import { eventChunks } from './event-frames.js'
import { noInspector } from './inspection.js'
import { sessionFor } from './plain-errors.js'
import type { SocketIntent } from './socket.js'
import { streamResponse } from './stream.js'

/** What a platform lends to one request. */
export interface RequestContext {
  /** Accepts the WebSocket, and gives the response that the platform wants for that. */
  upgrade?: ((intent: SocketIntent, session: SessionService) => Awaitable<Response>) | undefined
}

const NO_LIST =
  'this platform cannot list across sessions; GET /sessions/<name>/turns has the approvals of one'

function ok(body: object): Response {
  return respond({ status: 200, body })
}

function streamEvents(session: SessionService, after: number, request_id?: string): Response {
  return streamResponse(async function* (signal) {
    for await (const { events } of follow(session, after, { request_id, signal })) {
      yield* eventChunks(events)
    }
  })
}

async function events(session: SessionService, call: Call): Promise<Response> {
  const { id, after, limit, form } = call
  const turn = id === undefined ? undefined : orNotFound(await session.turn(id))
  if (form !== 'stream') return ok(await session.page(after, limit, id))
  // This status stops an EventSource from coming back.
  if (turn?.last_seq && after >= turn.last_seq) return new Response(null, { status: 204 })
  return streamEvents(session, after, id)
}

function handsOf({ hands }: SessionService): HandService {
  if (!hands) throw new HttpError(501, 'unsupported', 'this agent takes no hands')
  return hands
}

function upgrade(session: SessionService, call: Call, context: RequestContext | undefined) {
  if (call.operation === 'hand') handsOf(session)
  if (call.form !== 'socket') throw new HttpError(426, 'invalid', 'this route is a WebSocket')
  if (typeof context?.upgrade !== 'function') {
    throw new HttpError(501, 'unsupported', 'this server has no WebSockets')
  }
  const { session: name, after, body_bytes: frame_bytes, show_errors, protocol } = call
  const rights = { may: call.may, may_answer: call.may_answer, grant: call.grant }
  const intent: SocketIntent =
    call.operation === 'hand'
      ? { kind: 'hand', session: name, name: call.id, protocol }
      : { kind: 'watch', session: name, after, ...rights, frame_bytes, show_errors, protocol }
  return context.upgrade(intent, session)
}

function withPathId({ body, id }: Call, field: string): Fields {
  if (field in body && body[field] !== id) throw invalid(`the body's ${field} is not the path's`)
  return { ...body, [field]: id }
}

/** Those that wait. A result may also come for a call that has yet to suspend. */
async function openCalls(session: SessionService, { action, id }: Call): Promise<Question[]> {
  if (action !== 'resolve') return (await session.pending()).flatMap(questionsOf)
  const call = await session.call(id as string)
  return call ? [{ ...call, action }] : []
}

/** The turn that a command with no fields is about. */
async function namedTurn(session: SessionService, { operation, id, body }: Call): Promise<string> {
  checkNames(`${operation} has no field`, Object.keys(body), [])
  return orNotFound(await session.turn(id as string)).report.request_id
}

async function answer(session: SessionService, call: Call, context: RequestContext | undefined) {
  const { operation, id, body, grant } = call
  if (isInspection(operation)) throw noInspector()
  switch (operation) {
    case 'submit':
    case 'retry': {
      const { context, tools } = grant
      const turn =
        operation === 'submit'
          ? await submit(session, body, grant)
          : turnOf(await session.submitRetry(await namedTurn(session, call), { context, tools }))
      if (call.form !== 'stream') return respond(turnOutcome(turn))
      const after = Math.max(call.after, turn.first_seq - 1)
      return streamEvents(session, after, turn.report.request_id)
    }
    case 'cancel':
      return respond(await perform(session, operation, withPathId(call, 'request_id'), grant))
    case 'steer':
      return respond(await perform(session, operation, body, grant))
    case 'approve':
    case 'resolve':
      return respond(await perform(session, operation, withPathId(call, 'call_id'), grant))
    case 'rewind':
      return ok({ rewound: await session.rewind(await namedTurn(session, call)) })
    case 'usage':
      return ok(await session.usage())
    case 'call':
      return ok({ calls: await openCalls(session, call) })
    case 'tools':
      return ok(session.toolNames ?? [])
    case 'approvals':
      throw new HttpError(501, 'unsupported', NO_LIST)
    case 'report':
      return respond(turnOutcome(orNotFound(await session.turn(id as string))))
    case 'pending':
      return ok({ turns: (await session.pending()).map(describeTurn) })
    case 'events':
      return events(session, call)
    case 'hands':
      return ok({ hands: handsOf(session).names() })
    case 'watch':
    case 'hand':
      return upgrade(session, call, context)
    case 'chat.send':
      return sendChat(session, call)
    case 'chat.resume':
      return resumeChat(session, call)
    case 'chat.messages':
      return chatMessages(session, call)
    case 'chat.pass':
      return passOver(session, call)
    case 'chat.stop':
      return stopChat(session)
  }
}

/** Carries out a call that a router has authorized. It never rejects. */
export function answerCall(
  session: SessionService,
  call: Call,
  context?: RequestContext,
): Promise<Response> {
  return answer(sessionFor(call, session), call, context).catch(errorResponse)
}
