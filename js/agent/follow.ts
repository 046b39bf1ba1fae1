import type { EventPage, LoggedEvent } from '../runtime/events.js'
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

/** The events after a cursor, as they come. A page is read only when the one before has been taken. */
export async function* follow(
  session: SessionService,
  after: number,
  { request_id, signal }: FollowOptions = {},
): AsyncGenerator<Batch, void> {
  let cursor = after
  let quietAt = Date.now() + QUIET_MS
  while (!signal?.aborted) {
    const { version } = session
    const { events, next_cursor, has_more } = await readPage(session, cursor, request_id)
    cursor = next_cursor
    if (events.length > 0 || Date.now() >= quietAt) {
      yield { events, has_more }
      if (request_id !== undefined && (await hasEnded(session, request_id, events, cursor))) return
      quietAt = Date.now() + QUIET_MS
    }
    if (has_more) continue
    // So long as every event would be announced, silence needs no look at the log.
    while (await session.wait(Math.max(quietAt - Date.now(), 1), version, signal)) {
      yield { events: [], has_more: false }
      quietAt = Date.now() + QUIET_MS
    }
  }
}

/** A turn that is driven here outlasts an outage of the database, and so do its readers. */
function readPage(
  session: SessionService,
  cursor: number,
  request_id?: string,
): Promise<EventPage> {
  return session.page(cursor, PAGE_EVENTS, request_id).catch((error) => {
    if (!session.isDriven || !(error instanceof HostFailure) || error.kind !== 'storage')
      throw error
    return { events: [], next_cursor: cursor, has_more: false }
  })
}

/** A cursor may lie beyond the result, which then never comes. */
async function hasEnded(
  session: SessionService,
  request_id: string,
  events: LoggedEvent[],
  cursor: number,
): Promise<boolean> {
  if (events.length > 0 || session.isDriven)
    return events.some(({ event }) => event.type === 'result')
  const turn = await session.turn(request_id)
  return !turn || (turn.last_seq !== null && turn.last_seq <= cursor)
}
