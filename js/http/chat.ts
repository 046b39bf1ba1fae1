/** The routes of the AI SDK's `useChat`. A chat is a session, and a user's message is a turn with its id. */
import { follow } from '../agent/follow.js'
import type { SessionService } from '../agent/service.js'
import type { TurnView } from '../runtime/events.js'
import type { Call } from './call.js'
import { type ChatRequest, promptParts } from './chat-request.js'
import { describeTurn, orNotFound, submit } from './commands.js'
import { invalid, respond } from './errors.js'
import { streamResponse } from './stream.js'
import { type Seen, UiMessage } from './ui-message.js'

const MAX_REGENERATIONS = 100
const STREAM_HEADERS = { 'x-vercel-ai-ui-message-stream': 'v1' }

function frames(chunks: readonly object[]): string {
  return chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join('')
}

/** Through the turn's result, or until only the user can move it on. */
async function* messageFrames(
  session: SessionService,
  turn: TurnView,
  message: UiMessage,
  signal: AbortSignal,
): AsyncGenerator<string, void> {
  const { request_id } = turn.report
  for await (const batch of follow(session, turn.first_seq - 1, { request_id, signal })) {
    for (const event of batch.events) message.add(event)
    if (!batch.has_more) message.pauseIfAsking()
    yield frames(message.take())
    if (message.hasEnded) break
  }
  yield 'data: [DONE]\n\n'
}

function streamMessage(session: SessionService, turn: TurnView, call: Call, seen?: Seen): Response {
  const message = new UiMessage(turn.report.request_id, call.legacy_chat, seen)
  return streamResponse((signal) => messageFrames(session, turn, message, signal), STREAM_HEADERS)
}

/**
 * The user has written on, so `turn` would wait for ever behind an earlier one that asks for an approval.
 * Cancels those, and tells whether others are ahead that may yet ask.
 */
async function cancelPassedOver(session: SessionService, turn: TurnView): Promise<boolean> {
  const ahead = (await session.pending()).filter(
    ({ first_seq, metadata }) => first_seq < turn.first_seq && metadata.chat,
  )
  const asking = ahead.filter(({ approvals }) => approvals.length > 0)
  for (const { report } of asking) await session.cancel(report.request_id)
  return asking.length < ahead.length
}

/** Keeps the connection open until no turn is ahead that may yet ask. */
async function* awaitTurn(session: SessionService, turn: TurnView, signal: AbortSignal) {
  for await (const { events } of follow(session, turn.first_seq - 1, { signal })) {
    const isNews = events.some(({ event }) => ['approval.requested', 'result'].includes(event.type))
    if (isNews && !(await cancelPassedOver(session, turn))) return
    yield ''
  }
}

/** The journal only grows, so the prompt is asked again under a new id, unless that is under way. */
async function regenerationId(session: SessionService, original: string): Promise<string> {
  for (let count = 0; count <= MAX_REGENERATIONS; count++) {
    const request_id = count === 0 ? original : `${original}~${count}`
    if (!(await session.turn(request_id))?.last_seq) return request_id
  }
  throw invalid(`a message can be regenerated ${MAX_REGENERATIONS} times`)
}

export async function sendChat(session: SessionService, call: Call): Promise<Response> {
  const request = call.body as ChatRequest
  if ('decisions' in request) {
    const turn = orNotFound(await session.turn(request.request_id))
    // A call that was answered elsewhere keeps that answer, which the stream then shows.
    const asking = new Set(turn.approvals.map(({ call_id }) => call_id))
    for (const { call_id, ...decision } of request.decisions) {
      if (asking.delete(call_id)) await session.approve(call_id, decision)
    }
    return streamMessage(session, turn, call, request.seen)
  }

  const prompt = request.parts.flatMap(promptParts)
  const request_id = request.regenerate
    ? await regenerationId(session, request.request_id)
    : request.request_id
  const turn = await submit(session, { request_id, prompt, metadata: { chat: true } })
  // A question that somebody else must answer is not the user's to pass over.
  const mayPassOver = call.may.includes('approve') && call.may.includes('cancel')
  const isBehind = mayPassOver && (await cancelPassedOver(session, turn))
  return streamResponse(async function* (signal) {
    if (isBehind) yield* awaitTurn(session, turn, signal)
    yield* messageFrames(session, turn, new UiMessage(request_id, call.legacy_chat), signal)
  }, STREAM_HEADERS)
}

/** A finished turn is replayed too, since the client may hold only half of it. It replaces by id. */
export async function resumeChat(session: SessionService, call: Call): Promise<Response> {
  const turn = (await session.pending())[0] ?? (await session.latest())
  return turn ? streamMessage(session, turn, call) : new Response(null, { status: 204 })
}

export async function stopChat(session: SessionService): Promise<Response> {
  const turns = []
  // The newest first, so that none starts when the one before it ends.
  for (const { report } of (await session.pending()).reverse()) {
    turns.push(describeTurn(orNotFound((await session.cancel(report.request_id)).turn)))
  }
  return respond({ status: 200, body: { turns } })
}
