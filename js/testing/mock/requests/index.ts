/** Admits a request as its provider would, and describes it in provider-neutral terms. */
import type { Provider } from '../../../runtime/contracts.js'
import { demand, Rejection } from '../errors.js'
import { serverOf } from '../servers/index.js'
import type { MockOptions, MockRequest, RequestView } from '../types.js'
import type { Body } from '../wire.js'
import * as chat from './chat.js'
import * as claude from './claude.js'
import * as codex from './codex.js'
import { checkUnicode, matches } from './common.js'
import { checkFeatures, checkMedia } from './features.js'
import { checkLimits, countTokens, windowOf } from './limits.js'
import { checkOutput, outputOf } from './output.js'

const APIS = { claude, codex, chat }

function describe(provider: Provider, body: Body): RequestView {
  const view = APIS[provider].view(body)
  const { messages } = view
  const calls = messages.flatMap((message) => message.calls)
  const names = new Map(calls.map((call) => [call.id, call.name]))
  for (const message of messages) {
    message.text = message.texts.join('')
    if (message.role === 'tool') message.name = names.get(message.id ?? '')
  }

  const withRole = (role: string, from = 0) =>
    messages.slice(from).filter((message) => message.role === role)
  const prompts = withRole('user').flatMap((message) => message.texts)
  const lastPrompt = messages.findLastIndex(
    (message) => message.role === 'user' && message.texts.length > 0,
  )
  const lastReply = messages.findLastIndex((message) => message.role === 'assistant')
  const images = messages.flatMap((message) => message.images)
  const files = messages.flatMap((message) => message.files)
  return {
    ...view,
    model: body.model,
    maxOutput: body.max_tokens ?? body.max_completion_tokens ?? body.max_output_tokens,
    tokens: countTokens(body, [...images, ...files]),
    output: outputOf(body),
    texts: messages.flatMap((message) => message.texts),
    images,
    files,
    thinking: messages.flatMap((message) => message.thinking),
    prompts,
    prompt: prompts.at(-1),
    calls,
    results: withRole('tool'),
    newResults: withRole('tool', lastReply + 1),
    step: withRole('assistant', lastPrompt + 1).length,
  }
}

/** Describes what is left once the oldest messages make way. System messages and the last one stay. */
function describeWithin(window: number, { provider, body }: MockRequest): RequestView {
  const field = provider === 'codex' ? 'input' : 'messages'
  const all: { role: string }[] = provider === 'codex' ? codex.itemsOf(body.input) : body.messages
  for (let start = 0; ; start++) {
    const kept = all.filter((entry, index) => index >= start || entry.role === 'system')
    const view = describe(provider, { ...body, [field]: kept })
    if (view.tokens <= window || start >= all.length - 1)
      return { ...view, tokens: Math.min(view.tokens, window), dropped: all.length - kept.length }
  }
}

/** Adds the neutral view to `request`, whose `body` is parsed, or throws a Rejection. */
export function admit(request: MockRequest, options: MockOptions): void {
  try {
    checkFeatures(request, options)
    if (options.strict !== false) {
      checkUnicode(request.body)
      demand(matches(/./, request.body.model), 'model: Field required')
      APIS[request.provider].check(request, options)
      checkOutput(request)
    }
    Object.assign(
      request,
      serverOf(options).dropsHistory
        ? describeWithin(windowOf(options), request)
        : describe(request.provider, request.body),
    )
  } catch (error) {
    // A missing or mistyped field surfaces where it is first used, which spares a schema for each API.
    throw error instanceof TypeError
      ? new Rejection(`The request is malformed: ${error.message}`)
      : error
  }
  checkMedia(request, options)
  checkLimits(request, options)
}
