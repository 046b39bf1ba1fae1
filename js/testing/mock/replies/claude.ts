/** Writes a reply as Anthropic Messages events. */

import type { ErrorBody } from '../errors.js'
import { extendPrefix, sign } from '../signatures.js'
import type { Fields } from '../wire.js'
import type { EventList } from './events.js'
import type { ReplyBlock, ReplyContext, WrittenReply } from './plan.js'
import { citationsOf } from './search.js'

const STOP_REASONS: Record<string, string> = {
  end: 'end_turn',
  calls: 'tool_use',
  length: 'max_tokens',
  pause: 'pause_turn',
  context: 'model_context_window_exceeded',
}

export const ping = { name: 'ping', data: '{"type":"ping"}' }
export const errorEvent = ({ error }: ErrorBody) => ({
  name: 'error',
  data: JSON.stringify({ type: 'error', error }),
})

/** Writes one block but for its stop event. Gives it as a client must send it back, if it may. */
function writeBlock(
  events: EventList,
  block: ReplyBlock,
  index: number,
  { prefix, seed }: { prefix: string; seed: string },
): Fields | undefined {
  const start = (content_block: Fields | undefined) => {
    events.add({ type: 'content_block_start', index, content_block })
    return content_block
  }
  const delta = (fields: Fields) =>
    events.add({ type: 'content_block_delta', index, delta: fields })

  switch (block.kind) {
    case 'thinking': {
      const signature = sign('claude', block.text, prefix)
      if (block.redacted) return start({ type: 'redacted_thinking', data: signature })
      start({ type: 'thinking', thinking: '', signature: '' })
      events.stream(block.deltas, 'thinking', (thinking) =>
        delta({ type: 'thinking_delta', thinking }),
      )
      events.mark('signature')
      if (block.unsigned) return undefined
      delta({ type: 'signature_delta', signature })
      return { type: 'thinking', thinking: block.text, signature }
    }
    case 'text': {
      const citations = citationsOf(block, 'claude')
      start({ type: 'text', text: '' })
      for (const citation of citations) delta({ type: 'citations_delta', citation })
      events.stream(block.deltas, 'text', (text) => delta({ type: 'text_delta', text }))
      const cited = citations.length > 0 && { citations }
      return block.text.trim() ? { type: 'text', text: block.text, ...cited } : undefined
    }
    case 'call': {
      const call = start({
        type: 'tool_use',
        id: block.id ?? `toolu_${seed}${index}`,
        name: block.name,
        input: {},
      })
      events.stream(block.deltas, 'call', (partial_json) =>
        delta({ type: 'input_json_delta', partial_json }),
      )
      return { ...call, input: block.input }
    }
    default:
      if (!block.streamsInput) return start(block.native)
      start({ ...block.native, input: {} })
      delta({ type: 'input_json_delta', partial_json: JSON.stringify(block.native?.input) })
      return block.native
  }
}

export function write(
  events: EventList,
  { blocks, stop, usage }: WrittenReply,
  { model, seed, prefix = '', usageStyle, bytes }: ReplyContext,
): void {
  const input = {
    input_tokens: usage.input - usage.cacheRead - usage.cacheWrite,
    cache_creation_input_tokens: usage.cacheWrite,
    cache_read_input_tokens: usage.cacheRead,
  }
  const zeros = Object.fromEntries(Object.keys(input).map((field) => [field, 0]))
  const starts: Record<string, Fields> = {
    zero_start: zeros,
    guessed_start: { input_tokens: Math.ceil((bytes?.length ?? 0) / 5) },
  }
  const message = { id: `msg_${seed}`, type: 'message', role: 'assistant', model, content: [] }
  events.add({
    type: 'message_start',
    message: {
      ...message,
      stop_reason: null,
      stop_sequence: null,
      usage: { ...input, ...(usageStyle && starts[usageStyle]), output_tokens: 1 },
    },
  })
  events.mark('start')

  const context = { prefix, seed }
  for (const [index, block] of blocks.entries()) {
    const kept = writeBlock(events, block, index, context)
    if (!block.truncated) events.add({ type: 'content_block_stop', index })
    if (kept) context.prefix = extendPrefix(context.prefix, 'assistant', kept)
  }

  events.mark('end')
  const details = stop === 'refusal' && {
    stop_details: { type: 'refusal', category: null, explanation: 'Refused.' },
  }
  events.add({
    type: 'message_delta',
    delta: { stop_reason: STOP_REASONS[stop] ?? stop, stop_sequence: null, ...details },
    usage: {
      ...(usageStyle === 'zero_end' ? zeros : input),
      output_tokens: usage.output,
      output_tokens_details: { thinking_tokens: usage.reasoning },
    },
  })
  events.add({ type: 'message_stop' })
}
