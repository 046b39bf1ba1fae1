/** The routes of the AI SDK's `useChat`. A chat is a session, and a user's message is a turn with its id. */
import type { SessionService } from '../agent/service.js'
import type { TurnView } from '../runtime/events.js'
import { isTexts } from './access.js'
import type { Call } from './call.js'
import { makeWayFor } from './chat-edit.js'
import { promptParts } from './chat-files.js'
import {
  type ChatAnswers,
  type ChatMessage,
  type ChatRequest,
  turnOfReply,
} from './chat-request.js'
import {
  frames,
  LAST_FRAME,
  latestShown,
  runsApprovedCall,
  turnFrames,
  unfinishedTurns,
} from './chat-stream.js'
import { answerOpenCall, describeTurn, orNotFound, questionsOf, submit } from './commands.js'
import { respond } from './errors.js'
import { streamResponse } from './stream.js'
import { opening, QUEUED_NOTICE, RESUME, UiMessage } from './ui-message.js'

const MAX_BEHIND = 16

const idOf = ({ report }: TurnView) => report.request_id

async function sendAnswers(session: SessionService, call: Call, request: ChatAnswers) {
  const { request_id, seen, is_queued, answers } = request
  const turn = orNotFound(await session.turn(request_id))
  const unfinished = await unfinishedTurns(session)
  const isFollowed = unfinished.some(({ first_seq }) => first_seq > turn.first_seq)
  for (const { action, fields, by } of answers) {
    await answerOpenCall(session, action, fields, { by })
  }
  const message = new UiMessage(request_id, { isLegacy: call.legacy_chat, seen, isFollowed })
  return streamResponse(async function* (signal) {
    // As a stream ends, the SDK names its last reply, whichever has the answers.
    if (!is_queued) yield* turnFrames(session, turn, signal, message)
    yield frames(is_queued || isFollowed ? RESUME : []) + LAST_FRAME
  })
}

async function sendMessage(session: SessionService, call: Call, request: ChatMessage) {
  const prompt = request.parts.flatMap(promptParts)
  const request_id =
    request.kind === 'new' ? request.request_id : await makeWayFor(session, call, request, prompt)
  const unfinished = await unfinishedTurns(session)
  const behind = unfinished.slice(-MAX_BEHIND).map(idOf)
  const metadata = { chat: true, ...(behind.length > 0 && { behind }) }
  const turn = await submit(session, { request_id, prompt, metadata }, call.grant)
  const isQueued = async () => (await session.turn(request_id))?.report.status === 'queued'
  const ahead = unfinished.filter(({ first_seq }) => first_seq < turn.first_seq)

  return streamResponse(async function* (signal) {
    if (ahead.length > 0) yield frames([opening(request_id, turn.first_seq)])
    for (const earlier of ahead) {
      for await (const frame of turnFrames(session, earlier, signal)) {
        // It may be cancelled while the earlier one goes on waiting.
        if (!(await isQueued())) break
        yield frame
      }
    }
    const message = new UiMessage(request_id, { isLegacy: call.legacy_chat })
    yield* turnFrames(session, turn, signal, message)
    yield LAST_FRAME
  })
}

export function sendChat(session: SessionService, call: Call): Promise<Response> {
  const request = call.body as ChatRequest
  return 'answers' in request
    ? sendAnswers(session, call, request)
    : sendMessage(session, call, request)
}

/** Cancels a turn for a later message, unless it has come to wait for other calls than were checked. */
export async function passOver(session: SessionService, { id, body }: Call): Promise<Response> {
  const turn = orNotFound(await session.turn(id as string))
  const questions = questionsOf(turn)
  const answerable = body.answerable as string[]
  const isChecked = questions.every(({ call_id }) => answerable.includes(call_id))
  if (questions.length > 0 && isChecked && !(await runsApprovedCall(session, turn))) {
    await session.cancel(idOf(turn))
  }
  return respond({ status: 200, body: {} })
}

/**
 * The replies that a client may hold only half of: the unfinished ones or else the last, and those that
 * were unfinished when the first of them was asked for.
 */
async function turnsToResume(session: SessionService): Promise<TurnView[]> {
  const viewsOf = async (ids: string[]) =>
    (await Promise.all(ids.map((id) => session.turn(id)))).flatMap((turn) => turn ?? [])
  const { length } = await unfinishedTurns(session)
  const latest = await viewsOf(await latestShown(session, Math.max(length, 1)))
  const behind = latest[0]?.metadata.behind
  return [...(await viewsOf(isTexts(behind) ? behind.slice(-MAX_BEHIND) : [])), ...latest]
}

/** A client replaces a message by its id, and on this route alone it takes several from one stream. */
export async function resumeChat(session: SessionService, call: Call): Promise<Response> {
  const { legacy_chat: isLegacy } = call
  const all = await turnsToResume(session)
  const current = all.find(({ last_seq }) => last_seq === null) ?? all.at(-1)
  if (!current) return new Response(null, { status: 204 })
  const turns = isLegacy ? [current] : all
  const isHeldUp = questionsOf(current).length > 0 && current !== turns.at(-1)

  return streamResponse(async function* (signal) {
    for (const turn of isHeldUp ? turns : []) {
      const notice = turn.report.status === 'queued' ? QUEUED_NOTICE : []
      yield frames([opening(idOf(turn), turn.first_seq), ...notice])
    }
    for (const turn of turns) {
      const message = new UiMessage(idOf(turn), { isLegacy, isFollowed: turn !== turns.at(-1) })
      yield* turnFrames(session, turn, signal, message)
    }
    yield LAST_FRAME
  })
}

export async function chatMessages(session: SessionService, { limit, mark }: Call) {
  const before = turnOfReply(mark) ?? mark
  return respond({
    status: 200,
    body: await session.messages({ limit, ...(before && { before }) }),
  })
}

export async function stopChat(session: SessionService): Promise<Response> {
  const turns = []
  // The newest first, so that none starts when the one before it ends.
  for (const turn of (await unfinishedTurns(session)).reverse()) {
    turns.push(describeTurn(orNotFound((await session.cancel(idOf(turn))).turn)))
  }
  return respond({ status: 200, body: { turns } })
}
