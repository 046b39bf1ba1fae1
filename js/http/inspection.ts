/** The routes that the inspector reads and acts through, once the router has authorized them. */
import type { SessionDirectory } from '../agent/service.js'
import { exportLines } from '../runtime/commands.js'
import { HostFailure } from '../runtime/failure.js'
import type { Call } from './call.js'
import { orNotFound, turnOf, turnOutcome } from './commands.js'
import { conflict, HttpError, notFound, respond } from './errors.js'
import { isListing, placeOf } from './listing.js'
import { pulledBody } from './stream.js'

type Inspect = NonNullable<SessionDirectory['inspect']>

export function noInspector(): HttpError {
  return new HttpError(501, 'unsupported', 'this platform has no inspector')
}

function ok(body: object): Response {
  return respond({ status: 200, body })
}

async function item(inspect: Inspect, { operation, session, id }: Call): Promise<Response> {
  const request = operation === 'timeline.request'
  const fields = { scope: session, item: id, request }
  const found = await inspect<{ body?: string | null } | null>('timeline', fields)
  if (!found) throw notFound(`there is no such ${request ? 'request' : 'item'}`)
  return ok(found.body ? { ...found, body: JSON.parse(found.body) } : found)
}

/** The core calls these mistakes `invalid`, and HTTP has a status for each. */
function withStatus(error: unknown): never {
  const message = error instanceof HostFailure && error.kind === 'invalid' ? error.message : ''
  if (message.startsWith('there is no session')) throw notFound(message)
  if (/^there is already|^session .* has no finished turn/.test(message)) throw conflict(message)
  throw error
}

async function exported(inspect: Inspect, scope: string): Promise<Response> {
  const pages = exportLines((fields) => inspect('export', { ...fields, scope }))
  const first = await pages.next().catch(withStatus)
  const name = encodeURIComponent(scope).replace(/['()*]/g, '_')
  const headers = {
    'content-type': 'application/jsonl; charset=utf-8',
    'content-disposition': `attachment; filename*=UTF-8''${name}.jsonl`,
    'cache-control': 'no-store',
  }
  return new Response(
    pulledBody(first.value ?? '', () => pages),
    { headers },
  )
}

/** A list comes with everybody's entries, and is for `visibleEntries` alone. */
export async function answerInspection(agent: SessionDirectory, call: Call): Promise<Response> {
  const inspect = agent.inspect?.bind(agent) as Inspect | undefined
  if (!inspect) throw noInspector()
  const { operation, session: scope, limit, query = {}, body } = call
  const after = isListing(call) ? placeOf(call) : undefined
  switch (operation) {
    case 'sessions':
      return ok(await inspect('overview', { ...query, limit, after }))
    case 'inbox':
      return ok(await inspect('approvals', { suspended: true, limit, after }))
    case 'daily_usage':
      return ok({ usage: await inspect('daily_usage', query) })
    case 'timeline':
      return ok(await inspect('timeline', { ...query, scope, limit }))
    case 'export':
      return exported(inspect, scope)
    case 'retry_as_sent': {
      // Staff act here, and a user's prompt must not run with their context or their tools.
      const session = agent.session(scope)
      const { request_id } = orNotFound(await session.turn(call.id as string)).report
      const result = await session.submitRetry(request_id, { same_owner: true })
      const turn = turnOf(result)
      if (result.submitted === 'accepted') return respond(turnOutcome(turn))
      throw conflict(`that turn has been retried already, as ${turn.report.request_id}`)
    }
    case 'fork':
      await inspect('fork', { ...body, scope }).catch(withStatus)
      return respond({ status: 201, body: { session: body.to } })
    default:
      return item(inspect, call)
  }
}
