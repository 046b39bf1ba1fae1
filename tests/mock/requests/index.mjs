// Admits a request as its provider would, and describes it in provider-neutral terms.
import { demand, Rejection } from '../errors.mjs'
import * as chat from './chat.mjs'
import * as claude from './claude.mjs'
import * as codex from './codex.mjs'
import { checkUnicode, matches } from './common.mjs'

const APIS = { claude, codex, chat }
const BYTES_PER_TOKEN = 4
const TOKENS_PER_IMAGE = 1500
const ANTHROPIC_MAX_BYTES = 32 * 1024 * 1024

export function checkKey({ provider, headers }, key) {
  if (key === undefined) return
  const given =
    headers.authorization === `Bearer ${key}` ||
    (provider === 'claude' && headers['x-api-key'] === key)
  demand(given, 'Invalid API key.', { kind: 'auth' })
}

function describe(request) {
  const view = APIS[request.provider].view(request.body)
  const { messages } = view
  const calls = messages.flatMap((message) => message.calls)
  const names = new Map(calls.map((call) => [call.id, call.name]))
  for (const message of messages) {
    message.text = message.texts.join('')
    if (message.role === 'tool') message.name = names.get(message.id)
  }

  const withRole = (role, from = 0) =>
    messages.slice(from).filter((message) => message.role === role)
  const prompts = withRole('user').flatMap((message) => message.texts)
  const lastPrompt = messages.findLastIndex(
    (message) => message.role === 'user' && message.texts.length > 0,
  )
  const lastReply = messages.findLastIndex((message) => message.role === 'assistant')
  return {
    ...view,
    model: request.body.model,
    texts: messages.flatMap((message) => message.texts),
    images: messages.flatMap((message) => message.images),
    thinking: messages.flatMap((message) => message.thinking),
    prompts,
    prompt: prompts.at(-1),
    calls,
    results: withRole('tool'),
    newResults: withRole('tool', lastReply + 1),
    step: withRole('assistant', lastPrompt + 1).length,
  }
}

function countTokens({ body, images }) {
  const imageBytes = images.reduce((sum, image) => sum + (image.data?.length ?? 0), 0)
  const bytes = new TextEncoder().encode(JSON.stringify(body)).length - imageBytes
  return Math.ceil(bytes / BYTES_PER_TOKEN) + images.length * TOKENS_PER_IMAGE
}

function checkLimits({ provider, bytes, tokens }, { contextWindow = Infinity, maxRequestBytes }) {
  const limit = maxRequestBytes ?? (provider === 'claude' ? ANTHROPIC_MAX_BYTES : Infinity)
  demand(bytes.length <= limit, `Request exceeds the maximum size of ${limit} bytes.`, {
    kind: 'too_large',
  })
  const overflow =
    provider === 'claude'
      ? `prompt is too long: ${tokens} tokens > ${contextWindow} maximum`
      : `This model's maximum context length is ${contextWindow} tokens. However, you sent ${tokens} tokens.`
  demand(tokens <= contextWindow, overflow, { kind: 'context' })
}

/** Adds the neutral view to `request`, whose `body` is parsed, or throws a Rejection. */
export function admit(request, options) {
  try {
    if (options.strict !== false) {
      checkUnicode(request.body)
      demand(matches(/./, request.body.model), 'model: Field required')
      APIS[request.provider].check(request, options)
    }
    Object.assign(request, describe(request))
  } catch (error) {
    // A missing or mistyped field surfaces where it is first used, which spares a schema for each API.
    throw error instanceof TypeError
      ? new Rejection(`The request is malformed: ${error.message}`)
      : error
  }
  request.tokens = countTokens(request)
  checkLimits(request, options)
}
