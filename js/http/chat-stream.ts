/**
 * The frames of a chat's stream, as they are made beside the session.
 *
 * What should follow when a turn waits depends on who reads, and only the router can ask `authorize`. So
 * the stream goes on as if somebody else were to answer, and tells the router of the wait in a comment.
 */
import { follow, PAGE_EVENTS } from '../agent/follow.js'
import type { SessionService } from '../agent/service.js'
import type { TurnView } from '../runtime/events.js'
import type { Question } from './access.js'
import { turnOfReply } from './chat-request.js'
import { questionsOf } from './commands.js'
import { UiMessage } from './ui-message.js'

export const WAIT_COMMENT = ': wait '
export const LAST_FRAME = 'data: [DONE]\n\n'

export interface Wait {
  request_id: string
  /** The turn is not the one that is streamed, but holds that up. */
  is_ahead: boolean
  /** Whether a new message may cancel it. */
  is_chat: boolean
  questions: Question[]
}

export function frames(chunks: readonly object[]): string {
  return chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join('')
}

/** Without those for later. */
export async function unfinishedTurns(session: SessionService): Promise<TurnView[]> {
  return (await session.pending()).filter(({ at }) => at === undefined)
}

/** The ids of the conversation's last turns. */
export async function latestShown(session: SessionService, limit: number): Promise<string[]> {
  const replies = (await session.messages({ limit })).filter(({ role }) => role === 'assistant')
  return replies.flatMap(({ id }) => turnOfReply(id) ?? [])
}

/** Whether a call that somebody approved is under way. A cancel would undo their decision, or cut it in half. */
export async function runsApprovedCall(session: SessionService, turn: TurnView): Promise<boolean> {
  const running = new Set<string>()
  for (let cursor = turn.first_seq, hasMore = true; hasMore; ) {
    const page = await session.page(cursor, PAGE_EVENTS, turn.report.request_id)
    for (const { event } of page.events) {
      if (event.type === 'approval.resolved' && event.approved) running.add(event.call_id)
      if (
        event.type === 'tool.result' ||
        event.type === 'tool.suspended' ||
        event.type === 'approval.requested'
      )
        running.delete(event.call_id)
    }
    cursor = page.next_cursor
    hasMore = page.has_more
  }
  return running.size > 0
}

/** An answer is recorded before its event, so the log may show a wait that has ended. */
async function confirmWait(session: SessionService, request_id: string, waiting: string[]) {
  const turn = await session.turn(request_id)
  const questions = turn && !turn.cancel_requested ? questionsOf(turn) : []
  const isCurrent = waiting.every((id) => questions.some(({ call_id }) => call_id === id))
  return isCurrent ? questions : undefined
}

/** Through the turn's result. Without a `message` it gives only the waits of a turn that is ahead. */
export async function* turnFrames(
  session: SessionService,
  turn: TurnView,
  signal: AbortSignal,
  message?: UiMessage,
): AsyncGenerator<string, void> {
  const { request_id } = turn.report
  const reply = message ?? new UiMessage(request_id, { isLegacy: false })
  let isChecked = true
  for await (const batch of follow(session, turn.first_seq - 1, { request_id, signal })) {
    for (const event of batch.events) reply.add(event)
    const isDue: boolean = batch.events.length > 0 || !isChecked
    isChecked = !batch.has_more
    const waiting = isDue && isChecked ? reply.waiting() : []
    const questions = waiting.length > 0 && (await confirmWait(session, request_id, waiting))
    if (questions) reply.ask()
    const chunks = reply.take()
    yield message ? frames(chunks) : ''
    if (!questions) continue
    const is_chat = turn.metadata.chat === true
    const wait: Wait = { request_id, is_ahead: !message, is_chat, questions }
    yield `${WAIT_COMMENT}${JSON.stringify(wait)}\n\n`
  }
}
