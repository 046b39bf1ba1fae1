// Writes a reply as Chat Completions chunks.
import { isMistral } from '../requests/chat.mjs'
import { digest, sign } from '../signatures.mjs'
import { citationsOf } from './search.mjs'

const FINISH_REASONS = {
  end: 'stop',
  calls: 'tool_calls',
  refusal: 'stop',
  pause: 'stop',
  context: 'length',
}

export const ping = { bytes: new TextEncoder().encode(': keep-alive\n\n') }
export const errorEvent = (body) => ({ data: JSON.stringify(body) })

function writeThinking(events, block, delta, { field, index }) {
  if (field !== 'reasoning_details') {
    events.stream(block.deltas, 'thinking', (text) => delta({ [field]: text }))
    events.mark('signature')
    return
  }
  const signature = sign('chat', block.text)
  const details = (fields) => ({
    reasoning_details: [{ type: 'reasoning.text', index, ...fields }],
  })
  events.stream(block.deltas, 'thinking', (text) =>
    delta({ reasoning: text, ...details({ text }) }),
  )
  events.mark('signature')
  if (block.redacted) delta(details({ type: 'reasoning.encrypted', data: signature }))
  else if (!block.unsigned) delta(details({ signature }))
}

function writeCall(events, block, delta, { id, index }) {
  const fragment = (fields) => delta({ tool_calls: [{ index: block.index ?? index, ...fields }] })
  fragment({ id: block.id ?? id, type: 'function', function: { name: block.name, arguments: '' } })
  events.stream(block.deltas, 'call', (text) => fragment({ function: { arguments: text } }))
}

function usageOf(usage, style) {
  return {
    prompt_tokens: usage.input,
    completion_tokens: usage.output - (style === 'reasoning_apart' ? usage.reasoning : 0),
    total_tokens: usage.input + usage.output,
    prompt_tokens_details: { cached_tokens: usage.cacheRead },
    completion_tokens_details: { reasoning_tokens: usage.reasoning },
  }
}

export function write(
  events,
  { blocks, stop, usage },
  { model, seed, body, chatReasoning = 'reasoning_content', usageStyle, chunkFields },
) {
  const chunk = (fields) =>
    events.add({
      id: `chatcmpl-${seed}`,
      object: 'chat.completion.chunk',
      created: 1,
      model,
      ...chunkFields,
      ...fields,
    })
  const delta = (fields, finish_reason = null) =>
    chunk({ choices: [{ index: 0, delta: fields, finish_reason }] })
  const reasoned = blocks.some((block) => block.kind === 'thinking' && block.text)
  const callId = (index) =>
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
