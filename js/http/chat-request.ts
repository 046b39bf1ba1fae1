/** Reads what the AI SDK's `useChat` posts. */
import type { ContentPart, Decision } from '../runtime/events.js'
import { type Call, checkNames, type Fields, isFields } from './call.js'
import { invalid } from './errors.js'
import { MESSAGE_ID_PREFIX, type Seen } from './ui-message.js'

/** What we take from a POST. The journal has the history, so the client's copy of it is ignored. */
export type ChatRequest =
  | { request_id: string; parts: Fields[]; regenerate: boolean }
  | { request_id: string; seen: Seen; decisions: (Decision & { call_id: string })[] }

const BODY_FIELDS = ['id', 'messages', 'trigger', 'messageId']
const TRIGGERS = ['submit-message', 'regenerate-message']

function decodeText(base64: string): string {
  try {
    const binary = atob(base64)
    return new TextDecoder('utf-8', { fatal: true }).decode(
      new Uint8Array(binary.length).map((_, at) => binary.charCodeAt(at)),
    )
  } catch {
    throw invalid('a text file must be UTF-8, in base64')
  }
}

export function promptParts(part: Fields): ContentPart[] {
  checkNames('a message has no kind of part', [String(part.type)], ['text', 'file'])
  if (part.type === 'text') {
    return part.text === '' ? [] : [{ type: 'text', text: part.text as string }]
  }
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

function isListOfFields(list: unknown): list is Fields[] {
  return Array.isArray(list) && list.every(isFields)
}

function readMessage(message: Fields, trigger: unknown): ChatRequest {
  const { id, role, metadata, parts } = message
  if (typeof id !== 'string' || !isListOfFields(parts)) {
    throw invalid('a message needs an `id` and `parts`')
  }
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
export function readChatCall(call: Call, body: Fields, ignore: readonly string[]): Call {
  checkNames('a chat has no field', Object.keys(body), [...BODY_FIELDS, ...ignore])
  const { id, trigger = 'submit-message', messageId } = body
  checkNames('a chat has no trigger', [String(trigger)], TRIGGERS)
  const messages = isListOfFields(body.messages) ? body.messages : []
  const named = trigger === 'submit-message' && messages.find((each) => each.id === messageId)
  const message = named || messages.at(-1)
  if (typeof id !== 'string' || !message) throw invalid('a chat needs an `id` and `messages`')
  const request = readMessage(message, trigger)
  return { ...call, session: id, action: 'parts' in request ? 'submit' : 'approve', body: request }
}
