import type { LoggedEvent } from '../runtime/events.js'
import { HostFailure } from '../runtime/failure.js'
import type { SessionService } from './service.js'

export const PAGE_EVENTS = 256
const QUIET_MS = 5000

export interface FollowOptions {
  /** Only this turn's events, through its result. */
  request_id?: string | undefined
  signal?: AbortSignal | undefined
}

export interface Batch {
  /** None if the session has been quiet for a few seconds. */
  events: LoggedEvent[]
  /** Whether the log holds more already. */
  has_more: boolean
}

/**
 * The events after a cursor, as they come. A page is read only when the one before has been taken. If the
 * session is removed, a turn's events end, and a session's go on with the first of its successor.
 */
export async function* follow(
  session: SessionService,
  after: number,
  { request_id, signal }: FollowOptions = {},
): AsyncGenerator<Batch, void> {
  let cursor = after
  let quietAt = Date.now() + QUIET_MS
  let { resets } = session
  let last: LoggedEvent | undefined
  while (!signal?.aborted) {
    const { version } = session
    if (resets !== session.resets) {
      resets = session.resets
      if (await wasRemoved(session, last).catch(inOutage(session, false))) {
        if (request_id !== undefined) return
        cursor = 0
        last = undefined
      }
    }
    const empty = { events: [], next_cursor: cursor, has_more: false }
    const page = await session.page(cursor, PAGE_EVENTS, request_id).catch(inOutage(session, empty))
    const { events, has_more } = page
    cursor = page.next_cursor
    last = events.at(-1) ?? last
    const isQuiet = events.length === 0 && Date.now() >= quietAt
    if (events.length > 0 || isQuiet) {
      yield { events, has_more }
      if (request_id !== undefined && (await hasEnded(session, request_id, events, cursor))) return
      quietAt = Date.now() + QUIET_MS
    }
    if (has_more) continue
    // Once that has been checked, a silence in which any event would be announced needs no look at the log.
    while ((await session.wait(Math.max(quietAt - Date.now(), 1), version, signal)) && isQuiet) {
      yield { events: [], has_more: false }
      quietAt = Date.now() + QUIET_MS
    }
  }
}

/** A turn that is driven here outlasts an outage of the database, and so do its readers. */
function inOutage<Value>(session: SessionService, value: Value): (error: unknown) => Value {
  return (error) => {
    if (session.isDriven && error instanceof HostFailure && error.kind === 'storage') return value
    throw error
  }
}

/** A new session of the same name has other events under the same numbers. */
async function wasRemoved(
  session: SessionService,
  last: LoggedEvent | undefined,
): Promise<boolean> {
  if (!last) return (await session.latest()) === null
  const [now] = (await session.page(last.seq - 1, 1)).events
  return now?.created_at !== last.created_at || now.request_id !== last.request_id
}

/** A cursor may lie beyond the result, which then never comes. */
async function hasEnded(
  session: SessionService,
  request_id: string,
  events: LoggedEvent[],
  cursor: number,
): Promise<boolean> {
  if (events.length > 0) return events.some(({ event }) => event.type === 'result')
  const turn = await session.turn(request_id).catch(inOutage(session, { last_seq: null }))
  return !turn || (turn.last_seq !== null && turn.last_seq <= cursor)
}
