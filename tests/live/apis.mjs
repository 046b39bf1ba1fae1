// The three APIs without cairn: a plain request to each, and what its stream says.
import { MODEL } from './servers.mjs'

const WEATHER = { name: 'weather', description: 'The weather in a city.' }
const CITY = { type: 'object', properties: { city: { type: 'string' } }, required: ['city'] }

const joined = (events, pick) => events.map((event) => pick(event) ?? '').join('')
const tokens = (whole, cached, output) => ({ input: whole, cache_read: cached ?? 0, output })

export const APIS = {
  chat: {
    path: '/v1/chat/completions',
    env: (url) => ({ OPENAI_BASE_URL: url }),
    body: (messages, tools, limit) => ({
      messages,
      tools: tools && [{ type: 'function', function: { ...WEATHER, parameters: CITY } }],
      max_tokens: limit,
      stream_options: { include_usage: true },
    }),
    read(events) {
      const deltas = events.map((event) => event.choices[0]?.delta ?? {})
      const parts = deltas.flatMap((delta) => delta.tool_calls ?? [])
      const { usage } = events.at(-1)
      return {
        text: joined(deltas, (delta) => delta.content),
        call: parts[0] && {
          id: parts[0].id,
          name: parts[0].function.name,
          input: joined(parts, (part) => part.function.arguments),
        },
        tokens: tokens(
          usage.prompt_tokens,
          usage.prompt_tokens_details?.cached_tokens,
          usage.completion_tokens,
        ),
      }
    },
  },
  messages: {
    path: '/v1/messages',
    env: (url) => ({ ANTHROPIC_BASE_URL: url, ANTHROPIC_API_KEY: 'none' }),
    body: (messages, tools, limit) => ({
      messages,
      tools: tools && [{ ...WEATHER, input_schema: CITY }],
      max_tokens: limit,
    }),
    read(events) {
      const use = events.find((event) => event.content_block?.type === 'tool_use')?.content_block
      // Ollama's first count is an estimate, which its last one corrects.
      const usage = { ...events[0].message.usage, ...events.findLast((event) => event.usage).usage }
      const cached = usage.cache_read_input_tokens ?? 0
      return {
        text: joined(events, (event) => event.delta?.text),
        call: use && {
          id: use.id,
          name: use.name,
          input: joined(events, (event) => event.delta?.partial_json),
        },
        tokens: tokens(usage.input_tokens + cached, cached, usage.output_tokens),
      }
    },
  },
  responses: {
    path: '/v1/responses',
    env: (url) => ({ OPENAI_BASE_URL: url, OPENAI_API_KEY: 'none' }),
    body: (messages, tools, limit) => ({
      input: messages,
      tools: tools && [{ type: 'function', ...WEATHER, parameters: CITY }],
      max_output_tokens: limit,
    }),
    read(events) {
      const { output, usage } = events.at(-1).response
      const call = output?.find((item) => item.type === 'function_call')
      return {
        text: joined(output ?? [], (item) => item.content?.[0].text),
        call: call && { id: call.call_id, name: call.name, input: call.arguments },
        tokens: tokens(
          usage.input_tokens,
          usage.input_tokens_details.cached_tokens,
          usage.output_tokens,
        ),
      }
    },
  },
}

/** `{text, call?, tokens}` of a whole stream. `tokens.input` includes the cached part. */
export function readStream(api, body) {
  const lines = body.split('\n').filter((line) => line.startsWith('data: {'))
  return APIS[api].read(lines.map((line) => JSON.parse(line.slice('data: '.length))))
}

/** Sends `texts`, which are the user's and the assistant's by turns. */
export async function ask(url, api, texts, { tools, limit = 64 } = {}) {
  const messages = texts.map((content, at) => ({ role: at % 2 ? 'assistant' : 'user', content }))
  const response = await fetch(url + APIS[api].path, {
    method: 'POST',
    headers: { 'content-type': 'application/json' },
    body: JSON.stringify({ model: MODEL, stream: true, ...APIS[api].body(messages, tools, limit) }),
  })
  return { status: response.status, body: await response.text() }
}

const WORDS = 'the old dog ran up a hill and sat by the red barn in the sun all day'.split(' ')

/** Text of `count` tokens: each of these words is one. */
export const filler = (count) =>
  Array.from({ length: count }, (_, at) => WORDS[at % WORDS.length]).join(' ')
