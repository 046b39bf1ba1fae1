/** Writes a reply as Chat Completions chunks. */

import type { ErrorBody } from '../errors.js'
import { isMistral } from '../requests/chat.js'
import { digest, sign } from '../signatures.js'
import type { TokenCounts } from '../types.js'
import type { Fields } from '../wire.js'
import type { EventList } from './events.js'
import type { ReplyBlock, ReplyContext, WrittenReply } from './plan.js'
import { citationsOf } from './search.js'

type Delta = (fields: Fields) => void

const FINISH_REASONS: Record<string, string> = {
  end: 'stop',
  calls: 'tool_calls',
  refusal: 'stop',
  pause: 'stop',
  context: 'length',
}

export const ping = { bytes: new TextEncoder().encode(': keep-alive\n\n') }
export const errorEvent = (body: ErrorBody) => ({ data: JSON.stringify(body) })

function writeThinking(
  events: EventList,
  block: ReplyBlock,
  delta: Delta,
  { field, index }: { field: string; index: number },
) {
  if (field !== 'reasoning_details') {
    events.stream(block.deltas, 'thinking', (text) => delta({ [field]: text }))
    events.mark('signature')
    return
  }
  const signature = sign('chat', block.text)
  const details = (fields: Fields) => ({
    reasoning_details: [{ type: 'reasoning.text', index, ...fields }],
  })
  events.stream(block.deltas, 'thinking', (text) =>
    delta({ reasoning: text, ...details({ text }) }),
  )
  events.mark('signature')
  if (block.redacted) delta(details({ type: 'reasoning.encrypted', data: signature }))
  else if (!block.unsigned) delta(details({ signature }))
}

function writeCall(
  events: EventList,
  block: ReplyBlock,
  delta: Delta,
  { id, index }: { id: string; index: number },
) {
  const fragment = (fields: Fields) =>
    delta({ tool_calls: [{ index: block.index ?? index, ...fields }] })
  fragment({ id: block.id ?? id, type: 'function', function: { name: block.name, arguments: '' } })
  events.stream(block.deltas, 'call', (text) => fragment({ function: { arguments: text } }))
}

function usageOf(usage: TokenCounts, style: ReplyContext['usageStyle']) {
  return {
    prompt_tokens: usage.input,
    completion_tokens: usage.output - (style === 'reasoning_apart' ? usage.reasoning : 0),
    total_tokens: usage.input + usage.output,
    prompt_tokens_details: { cached_tokens: usage.cacheRead },
    completion_tokens_details: { reasoning_tokens: usage.reasoning },
  }
}

export function write(
  events: EventList,
  { blocks, stop, usage }: WrittenReply,
  { model, seed, body, chatReasoning = 'reasoning_content', usageStyle, chunkFields }: ReplyContext,
): void {
  const chunk = (fields: Fields) =>
    events.add({
      id: `chatcmpl-${seed}`,
      object: 'chat.completion.chunk',
      created: 1,
      model,
      ...chunkFields,
      ...fields,
    })
  const delta = (fields: Fields | undefined) =>
    chunk({ choices: [{ index: 0, delta: fields, finish_reason: null }] })
  const reasoned = blocks.some((block) => block.kind === 'thinking' && block.text)
  const callId = (index: number) =>
    isMistral(model) ? digest(seed + index).slice(-9) : `call_${reasoned ? 'r' : ''}${seed}${index}`

  delta({ role: 'assistant', content: '' })
  events.mark('start')
  let calls = 0
  for (const [index, block] of blocks.entries()) {
    if (block.kind === 'thinking')
      writeThinking(events, block, delta, { field: chatReasoning, index })
    if (block.kind === 'call')
      writeCall(events, block, delta, { id: callId(index), index: calls++ })
    if (block.kind === 'native') delta(block.native)
    if (block.kind === 'text') {
      events.stream(block.deltas, 'text', (text) =>
        delta(stop === 'refusal' ? { refusal: text } : { content: text }),
      )
      if (block.citations) delta({ annotations: citationsOf(block, 'chat') })
    }
  }

  events.mark('end')
  const choice = { index: 0, delta: {}, finish_reason: FINISH_REASONS[stop] ?? stop }
  const counts = { usage: usageOf(usage, usageStyle) }
  if (usageStyle === 'in_choice') {
    chunk({ choices: [{ ...choice, ...counts }] })
  } else if (usageStyle === 'x_groq') {
    chunk({ choices: [choice], x_groq: counts })
  } else {
    chunk({ choices: [choice] })
    if (!body || body.stream_options?.include_usage) chunk({ choices: [], ...counts })
  }
  events.add('[DONE]')
}
