/** `GET /approvals`: what waits in all sessions. */
import type { SessionDirectory } from '../agent/service.js'
import type { PendingApproval } from '../runtime/events.js'
import { accessTo, type Guard } from './access.js'
import type { Call, Lookup } from './call.js'
import { invalid, respond } from './errors.js'

type Place = Pick<PendingApproval, 'created_at' | 'session' | 'call_id'>

const LEAST_SCAN = 100

function cursorOf({ created_at, session, call_id }: Place): string {
  return JSON.stringify([created_at, session, call_id])
}

function placeOf(cursor: string): Place {
  try {
    const [created_at, session, call_id] = JSON.parse(cursor)
    const isPlace = [session, call_id].every((each) => typeof each === 'string')
    if (isPlace && Number.isSafeInteger(created_at)) return { created_at, session, call_id }
  } catch {
    // Refused below, like any other that is no cursor.
  }
  throw invalid('after must be the next_after of the page before')
}

/** One page, with everybody's entries. It is for `visibleApprovals` alone. */
export async function allApprovals(agent: SessionDirectory, { limit, mark }: Call) {
  const approvals = await agent.approvals({ limit, ...(mark && { after: placeOf(mark) }) })
  return respond({ status: 200, body: { approvals } })
}

/** It reads on past hidden entries, since a cursor that stopped at one would give away its session. */
export async function visibleApprovals(call: Call, guard: Guard, lookUp: Lookup) {
  const approvals: PendingApproval[] = []
  const page = (next_after: string | null) =>
    respond({ status: 200, body: { approvals, next_after } })
  if (call.limit === 0) throw invalid('limit must be at least 1')
  const limit = Math.max(call.limit, LEAST_SCAN)
  for (let { mark } = call; ; ) {
    const found = await lookUp<{ approvals: PendingApproval[] }>({ ...call, mark, limit })
    if (found.approvals.length === 0) return page(null)
    for (const entry of found.approvals) {
      const { session } = entry
      mark = cursorOf(entry)
      const grant =
        (await guard.ask({ session, action: 'read' })) ??
        (await guard.ask(accessTo(session, { ...entry, action: 'approve' })))
      if (grant && approvals.push(entry) >= call.limit) return page(mark)
    }
  }
}
