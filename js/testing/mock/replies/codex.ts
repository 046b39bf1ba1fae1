/** Writes a reply as OpenAI Responses events. */

import type { ErrorBody } from '../errors.js'
import { sign } from '../signatures.js'
import type { TokenCounts } from '../types.js'
import type { Fields } from '../wire.js'
import type { EventList } from './events.js'
import type { ReplyBlock, ReplyContext, WrittenReply } from './plan.js'
import { citationsOf } from './search.js'

const INCOMPLETE_REASONS: Record<string, string> = {
  length: 'max_output_tokens',
  context: 'max_output_tokens',
}
const COMPLETE = ['end', 'calls', 'refusal', 'pause']

export const ping = { name: 'keepalive', data: '{"type":"keepalive"}' }

const event = (data: Fields & { type: string }) => ({ name: data.type, data: JSON.stringify(data) })

/** With `lateError`, as on Azure, the failure has no cause and an `error` event follows it. */
export function errorEvent({ error }: ErrorBody, { seed, lateError }: ReplyContext) {
  const { code, type, message } = error
  const response = {
    id: `resp_${seed}`,
    object: 'response',
    status: 'failed',
    output: [],
    error: lateError ? null : { code: code ?? type, message },
    usage: null,
  }
  const failed = event({ type: 'response.failed', response })
  if (!lateError) return failed
  const limited = code === 'rate_limit_exceeded' && { type: 'too_many_requests' }
  return [failed, event({ type: 'error', error: { ...error, ...limited } })]
}

interface ItemContext {
  events: EventList
  id: string
  callId: string
  hidesCuts: boolean | undefined
  refused: boolean
  emit(type: string, fields: Fields): void
  add(started: Fields): Fields
}

// Each item writer sends `output_item.added` and the deltas, and gives the finished item.

function writeReasoning(block: ReplyBlock, { events, add, emit, id }: ItemContext): Fields {
  const item = add({ id, type: 'reasoning', summary: [] })
  const part = { type: 'summary_text', text: block.text }
  if (block.text) {
    const at = { summary_index: 0 }
    emit('reasoning_summary_part.added', { ...at, part: { ...part, text: '' } })
    events.stream(block.deltas, 'thinking', (delta) =>
      emit('reasoning_summary_text.delta', { ...at, delta }),
    )
    emit('reasoning_summary_text.done', { ...at, text: block.text })
    emit('reasoning_summary_part.done', { ...at, part })
  }
  events.mark('signature')
  const encrypted_content = block.unsigned ? undefined : sign('codex', block.text)
  return { ...item, summary: block.text ? [part] : [], encrypted_content }
}

function writeMessage(block: ReplyBlock, { events, add, emit, id, refused }: ItemContext): Fields {
  const item = add({
    id,
    type: 'message',
    status: 'in_progress',
    role: 'assistant',
    content: [],
    phase: block.phase,
  })
  const [type, field] = refused ? ['refusal', 'refusal'] : ['output_text', 'text']
  const cited = citationsOf(block, 'codex')
  const part = (text: string, annotations = cited) => ({
    type,
    [field]: text,
    ...(!refused && { annotations }),
  })
  const at = { content_index: 0 }
  emit('content_part.added', { ...at, part: part('', []) })
  events.stream(block.deltas, 'text', (delta) => emit(`${type}.delta`, { ...at, delta }))
  for (const [annotation_index, annotation] of cited.entries())
    emit('output_text.annotation.added', { ...at, annotation_index, annotation })
  emit(`${type}.done`, { ...at, [field]: block.text })
  emit('content_part.done', { ...at, part: part(block.text) })
  return { ...item, status: 'completed', content: [part(block.text)] }
}

function writeCall(
  block: ReplyBlock,
  { events, add, emit, id, callId, hidesCuts }: ItemContext,
): Fields {
  const [type, field] = block.custom
    ? ['custom_tool_call', 'input']
    : ['function_call', 'arguments']
  const item = add({
    id,
    type,
    status: 'in_progress',
    call_id: block.id ?? callId,
    name: block.name,
    [field]: '',
  })
  events.stream(block.deltas, 'call', (delta) => emit(`${type}_${field}.delta`, { delta }))
  if (!block.truncated) emit(`${type}_${field}.done`, { [field]: block.text })
  return {
    ...item,
    status: block.truncated && !hidesCuts ? 'incomplete' : 'completed',
    [field]: block.text,
  }
}

const WRITERS: Record<ReplyBlock['kind'], [string, typeof writeCall]> = {
  thinking: ['rs', writeReasoning],
  text: ['msg', writeMessage],
  call: ['fc', writeCall],
  native: ['item', (block, { add }) => add({ ...block.native })],
}

function usageOf(usage: TokenCounts) {
  return {
    input_tokens: usage.input,
    input_tokens_details: { cached_tokens: usage.cacheRead, cache_write_tokens: usage.cacheWrite },
    output_tokens: usage.output,
    output_tokens_details: { reasoning_tokens: usage.reasoning },
    total_tokens: usage.input + usage.output,
  }
}

export function write(
  events: EventList,
  { blocks, stop, usage }: WrittenReply,
  { model, seed, lateCiphertext, hidesCuts }: ReplyContext,
): void {
  let sequence = 0
  const send = (type: string, fields: Fields) =>
    events.add({ type: `response.${type}`, sequence_number: sequence++, ...fields })
  const response = {
    id: `resp_${seed}`,
    object: 'response',
    created_at: 1,
    model,
    error: null,
    incomplete_details: null,
  }
  send('created', { response: { ...response, status: 'in_progress', output: [], usage: null } })
  events.mark('start')

  const output: Fields[] = []
  for (const [output_index, block] of blocks.entries()) {
    const [idPrefix, writer] = WRITERS[block.kind]
    const previous = output.at(-1)
    const link =
      previous?.encrypted_content && block.kind !== 'thinking' ? `_after_${previous.id}` : ''
    const id = `${idPrefix}_${seed}${output_index}${link}`
    const item = writer(block, {
      events,
      id,
      callId: `call_${seed}${output_index}`,
      hidesCuts,
      refused: stop === 'refusal',
      emit: (type, fields) => send(type, { item_id: id, output_index, ...fields }),
      add(started) {
        send('output_item.added', { output_index, item: started })
        return started
      },
    })
    send('output_item.done', {
      output_index,
      item: lateCiphertext ? { ...item, encrypted_content: undefined } : item,
    })
    output.push(item)
  }

  events.mark('end')
  const status = COMPLETE.includes(stop) || hidesCuts ? 'completed' : 'incomplete'
  const incomplete_details =
    status === 'completed' ? null : { reason: INCOMPLETE_REASONS[stop] ?? stop }
  const paused = stop === 'pause' && { end_turn: false }
  send(status, {
    response: { ...response, status, incomplete_details, output, usage: usageOf(usage), ...paused },
  })
}
