import type { SessionDirectory } from '../agent/service.js'
import { answerCall, type RequestContext } from './answer.js'
import { type Call, isInspection } from './call.js'
import { respond } from './errors.js'
import { answerInspection } from './inspection.js'
import { inspectorPage } from './inspector-page.js'
import { isListing, placeOf } from './listing.js'
import { createRouter, type HandlerOptions } from './router.js'

export type { Access, Action, Authorize, Grant } from './access.js'
export { answerCall, type RequestContext } from './answer.js'
export type { Call } from './call.js'
export { sessionFor } from './plain-errors.js'
export {
  bearer,
  bearerToken,
  createRouter,
  type HandlerOptions,
} from './router.js'
export {
  answerFrame,
  eventFrame,
  type HandIntent,
  type SocketIntent,
  type WatchIntent,
} from './socket.js'

/** A platform's own second argument, such as that of Next.js, does no harm. */
export type Handler = (request: Request, context?: RequestContext | object) => Promise<Response>

async function answerFor(agent: SessionDirectory, call: Call, context: RequestContext | undefined) {
  if (isInspection(call.operation)) return answerInspection(agent, call)
  if (!isListing(call)) return answerCall(agent.session(call.session), call, context)
  const body = await agent.approvals({ limit: call.limit, after: placeOf(call) })
  return respond({ status: 200, body })
}

/** The HTTP API of an agent's sessions. docs/http.md lists the routes. */
export function createHandler(agent: SessionDirectory, options: HandlerOptions): Handler {
  if (typeof agent?.session !== 'function') {
    throw new TypeError('createHandler needs an agent: await createAgent(...)')
  }
  const route: Handler = createRouter<RequestContext | undefined>(
    options,
    (call, _request, context) => answerFor(agent, call, context),
  )
  if (!options.inspector) return route
  return async (request, context) =>
    (await inspectorPage(request, options.base)) ?? route(request, context)
}
