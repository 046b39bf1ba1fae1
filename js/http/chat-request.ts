/** Reads what the AI SDK's `useChat` posts. The journal has the history, so the client's copy is ignored. */
import type { AnswerAction } from './access.js'
import { type Call, checkNames, type Fields, isFields } from './call.js'
import { invalid } from './errors.js'
import { MESSAGE_ID_PREFIX, type Seen } from './ui-message.js'

export type ChatMessage = {
  kind: 'new' | 'edit' | 'regenerate'
  request_id: string
  parts: Fields[]
  /** A regeneration that names no message, and so means the conversation's last. */
  means_last: boolean
  /** The turn whose reply is to be regenerated, if the client named it. */
  replaces?: string | undefined
  /** The waiting calls that the sender may answer. The router fills it in. */
  answerable: string[]
}

export type ChatAnswers = {
  request_id: string
  seen: Seen
  /** The client has seen nothing of the reply, so the answers are in an earlier one. */
  is_queued: boolean
  answers: { action: AnswerAction; fields: Fields; by?: string | undefined }[]
}

export type ChatRequest = ChatMessage | ChatAnswers

const BODY_FIELDS = ['id', 'messages', 'trigger', 'messageId']
const IGNORE_HINT = ", and the handler's option `ignore` lets your own through"
const TRIGGERS = ['submit-message', 'regenerate-message']

function isListOfFields(list: unknown): list is Fields[] {
  return Array.isArray(list) && list.every(isFields)
}

export function turnOfReply(id: unknown): string | undefined {
  const isReply = typeof id === 'string' && id.startsWith(MESSAGE_ID_PREFIX)
  return isReply ? id.slice(MESSAGE_ID_PREFIX.length) : undefined
}

/** Any output may be an answer. The router keeps those whose calls wait for one. */
function answersOf(part: Fields): ChatAnswers['answers'] {
  const { state, approval, toolCallId: call_id, output = null, errorText, preliminary } = part
  if (state === 'approval-responded' && isFields(approval)) {
    const { id, approved, reason } = approval
    return [{ action: 'approve', fields: { call_id: id, approved, reason } }]
  }
  if (state === 'output-error')
    return [{ action: 'resolve', fields: { call_id, error: errorText } }]
  const isOutput = state === 'output-available' && !preliminary
  return isOutput ? [{ action: 'resolve', fields: { call_id, output } }] : []
}

function readAnswers(
  { id, role, metadata }: Fields,
  parts: Fields[],
  messages: Fields[],
): ChatAnswers {
  const request_id = turnOfReply(id)
  const cursor = isFields(metadata) && metadata.cursor
  if (role !== 'assistant' || !request_id || typeof cursor !== 'number') {
    throw invalid("the message must be the user's, or a reply that waits for answers")
  }
  const callsIn = (some: Fields[]) => some.flatMap(({ toolCallId }) => toolCallId ?? []).map(String)
  const stepAt = parts.findLastIndex(({ type }) => type === 'step-start')
  const seen = { cursor, calls: callsIn(parts), last_step: callsIn(parts.slice(stepAt + 1)) }
  const is_queued = (metadata as Fields).status === 'queued'
  const allParts = messages.flatMap((each) => (isListOfFields(each.parts) ? each.parts : []))
  return { request_id, seen, is_queued, answers: allParts.flatMap(answersOf) }
}

/** It runs before `authorize`, so it leaves the decoding of files for later. */
export function readChatCall(call: Call, body: Fields, ignore: readonly string[]): Call {
  checkNames('a chat has no field', Object.keys(body), [...BODY_FIELDS, ...ignore], IGNORE_HINT)
  const { id: session, trigger = 'submit-message', messageId } = body
  checkNames('a chat has no trigger', [String(trigger)], TRIGGERS)
  const messages = isListOfFields(body.messages) ? body.messages : []
  const regenerates = trigger === 'regenerate-message'
  const named = regenerates
    ? messages.findLast(({ role }) => role === 'user')
    : messages.find(({ id }) => id === messageId)
  const message = named ?? messages.at(-1)
  if (typeof session !== 'string' || !message) throw invalid('a chat needs an `id` and `messages`')
  const { id, role, parts } = message
  if (typeof id !== 'string' || !isListOfFields(parts)) {
    throw invalid('a message needs an `id` and `parts`')
  }
  if (role !== 'user')
    return { ...call, session, action: 'read', body: readAnswers(message, parts, messages) }
  const kind = regenerates ? 'regenerate' : named ? 'edit' : 'new'
  const replaces = turnOfReply(messageId)
  const means_last = regenerates && typeof messageId !== 'string'
  const request: ChatMessage = { kind, request_id: id, parts, means_last, replaces, answerable: [] }
  return { ...call, session, body: request }
}
