/** The routes of the AI SDK's `useChat`. A chat is a session, and a user's message is a turn with its id. */
import { follow } from '../agent/follow.js'
import type { SessionService } from '../agent/service.js'
import type { ContentPart, Decision, TurnView } from '../runtime/events.js'
import { type Call, type Fields, isFields } from './call.js'
import { describeTurn, orNotFound, submit } from './commands.js'
import { invalid, respond } from './errors.js'
import { streamResponse } from './stream.js'
import { MESSAGE_ID_PREFIX, type Seen, UiMessage } from './ui-message.js'

/** What we take from a POST. The journal has the history, so the client's copy of it is ignored. */
type ChatRequest =
  | { request_id: string; parts: Fields[]; regenerate: boolean }
  | { request_id: string; seen: Seen; decisions: (Decision & { call_id: string })[] }

const MAX_REGENERATIONS = 100
const STREAM_HEADERS = { 'x-vercel-ai-ui-message-stream': 'v1' }

function decodeText(base64: string): string {
  try {
    const binary = atob(base64)
    return new TextDecoder().decode(
      new Uint8Array(binary.length).map((_, at) => binary.charCodeAt(at)),
    )
  } catch {
    throw invalid("a file's data is not base64")
  }
}

function promptParts(part: Fields): ContentPart[] {
  if (part.type === 'text') return part.text ? [{ type: 'text', text: part.text as string }] : []
  if (part.type !== 'file') return []
  const url = String(part.url)
  const [head, mimeType = ''] = /^data:([^;,]*)[^,]{0,200};base64,/.exec(url.slice(0, 500)) ?? []
  const data = url.slice(head?.length)
  if (mimeType.startsWith('image/')) return [{ type: 'image', data, mimeType }]
  if (mimeType.startsWith('text/')) return [{ type: 'text', text: decodeText(data) }]
  throw invalid('a file must be an image or text, in a base64 data: URL')
}

function decisionOf({ state, approval }: Fields) {
  if (state !== 'approval-responded' || !isFields(approval)) return []
  const { id, approved, reason } = approval
  return [{ call_id: id, approved, reason } as Decision & { call_id: string }]
}

function readMessage(message: Fields, trigger: unknown): ChatRequest {
  const { id, role, metadata } = message
  if (typeof id !== 'string' || !Array.isArray(message.parts)) {
    throw invalid('a message needs an `id` and `parts`')
  }
  const parts = message.parts.filter(isFields)
  if (role === 'user') {
    const regenerate = trigger === 'regenerate-message'
    return { request_id: id, parts, regenerate }
  }
  const cursor = isFields(metadata) && metadata.cursor
  if (role !== 'assistant' || !id.startsWith(MESSAGE_ID_PREFIX) || typeof cursor !== 'number') {
    throw invalid("the message must be the user's, or a reply that waits for approvals")
  }
  const request_id = id.slice(MESSAGE_ID_PREFIX.length)
  const asked = parts.flatMap(({ approval }) => (isFields(approval) ? String(approval.id) : []))
  return { request_id, seen: { cursor, asked }, decisions: parts.flatMap(decisionOf) }
}

/** It runs before `authorize`, so it leaves the decoding of files for later. */
export function readChatCall(call: Call, body: Fields): Call {
  const { id, trigger, messageId } = body
  const messages = Array.isArray(body.messages) ? body.messages.filter(isFields) : []
  const named = trigger === 'submit-message' && messages.find((each) => each.id === messageId)
  const message = named || messages.at(-1)
  if (typeof id !== 'string' || !message) throw invalid('a chat needs an `id` and `messages`')
  const request = readMessage(message, trigger)
  return { ...call, session: id, action: 'parts' in request ? 'submit' : 'approve', body: request }
}

function frames(chunks: readonly object[]): string {
  return chunks.map((chunk) => `data: ${JSON.stringify(chunk)}\n\n`).join('')
}

/** Through the turn's result, or until only the user can move it on. */
async function* messageFrames(
  session: SessionService,
  turn: TurnView,
  signal: AbortSignal,
  seen?: Seen,
): AsyncGenerator<string, void> {
  const { request_id } = turn.report
  const message = new UiMessage(request_id, seen)
  for await (const batch of follow(session, turn.first_seq - 1, { request_id, signal })) {
    for (const event of batch.events) message.add(event)
    if (!batch.has_more) message.pauseIfAsking()
    yield frames(message.take())
    if (message.hasEnded) break
  }
  yield 'data: [DONE]\n\n'
}

function streamMessage(session: SessionService, turn: TurnView, seen?: Seen): Response {
  return streamResponse((signal) => messageFrames(session, turn, signal, seen), STREAM_HEADERS)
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
    return streamMessage(session, turn, request.seen)
  }

  const prompt = request.parts.flatMap(promptParts)
  const request_id = request.regenerate
    ? await regenerationId(session, request.request_id)
    : request.request_id
  const turn = await submit(session, { request_id, prompt, metadata: { chat: true } })
  const isBehind = await cancelPassedOver(session, turn)
  return streamResponse(async function* (signal) {
    if (isBehind) yield* awaitTurn(session, turn, signal)
    yield* messageFrames(session, turn, signal)
  }, STREAM_HEADERS)
}

/** A finished turn is replayed too, since the client may hold only half of it. It replaces by id. */
export async function resumeChat(session: SessionService): Promise<Response> {
  const turn = (await session.pending())[0] ?? (await session.latest())
  return turn ? streamMessage(session, turn) : new Response(null, { status: 204 })
}

export async function stopChat(session: SessionService): Promise<Response> {
  const turns = []
  // The newest first, so that none starts when the one before it ends.
  for (const { report } of (await session.pending()).reverse()) {
    turns.push(describeTurn(orNotFound((await session.cancel(report.request_id)).turn)))
  }
  return respond({ status: 200, body: { turns } })
}
