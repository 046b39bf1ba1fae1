/** Counts a request's tokens, and holds it to the limits on its size, its output and the window. */
import type { Provider } from '../../../runtime/contracts.js'
import type { Refusal } from '../errors.js'
import { demand, Rejection } from '../errors.js'
import { serverOf } from '../servers/index.js'
import type { Medium, MockOptions, MockRequest } from '../types.js'
import type { Body } from '../wire.js'
import { chatOutputLimit } from './openai-models.js'

export interface Sizes {
  provider: Provider
  tokens: number
  output: number
  window: number
}

export const BYTES_PER_TOKEN = 4
const TOKENS_PER_MEDIUM = 1500
const ANTHROPIC_MAX_BYTES = 32 * 1024 * 1024

export function countTokens(body: Body, media: Medium[]): number {
  const mediaBytes = media.reduce((sum, { data }) => sum + (data?.length ?? 0), 0)
  const bytes = new TextEncoder().encode(JSON.stringify(body)).length - mediaBytes
  return Math.ceil(bytes / BYTES_PER_TOKEN) + media.length * TOKENS_PER_MEDIUM
}

export const windowOf = (options: MockOptions) =>
  options.contextWindow ?? serverOf(options).window ?? Infinity

export function outputRefusal(
  { provider, model, maxOutput }: Pick<MockRequest, 'provider' | 'model' | 'maxOutput'>,
  limit: number,
): Refusal & { message: string } {
  if (provider === 'claude') {
    return {
      message: `max_tokens: ${maxOutput} > ${limit}, which is the maximum allowed number of output tokens for ${model}`,
    }
  }
  if (provider === 'codex') {
    return {
      message: `Invalid 'max_output_tokens': integer above maximum value. Expected a value <= ${limit}, but got ${maxOutput} instead.`,
      param: 'max_output_tokens',
    }
  }
  if (model.startsWith('deepseek'))
    return { message: `Invalid max_tokens value, the valid range of max_tokens is [1, ${limit}]` }
  return {
    message: `max_tokens is too large: ${maxOutput}. This model supports at most ${limit} completion tokens, whereas you provided ${maxOutput}.`,
    param: 'max_tokens',
    code: 'invalid_value',
  }
}

function checkOutput(request: MockRequest, options: MockOptions) {
  const known = request.provider === 'chat' && options.strict !== false
  const limit = options.outputLimit ?? (known ? chatOutputLimit(request.model) : undefined)
  if (limit === undefined || (request.maxOutput ?? 0) <= limit) return
  const { message, ...details } = (serverOf(options).outputRefusal ?? outputRefusal)(request, limit)
  throw new Rejection(message, details)
}

function overflow({ provider, tokens, output, window }: Sizes): string {
  if (provider === 'claude') {
    return tokens > window
      ? `prompt is too long: ${tokens} tokens > ${window} maximum`
      : `input length and \`max_tokens\` exceed context limit: ${tokens} + ${output} > ${window}, decrease input length or \`max_tokens\` and try again`
  }
  return tokens > window
    ? `This model's maximum context length is ${window} tokens. However, you sent ${tokens} tokens.`
    : `This model's maximum context length is ${window} tokens, however you requested ${tokens + output} tokens (${tokens} in your prompt; ${output} for the completion). Please reduce your prompt; or completion length.`
}

function checkWindow({ provider, tokens, maxOutput = 0 }: MockRequest, options: MockOptions) {
  const server = serverOf(options)
  const window = windowOf(options)
  const output = (options.reserveOutput ?? server.reserveOutput) ? maxOutput : 0
  if (tokens + output <= window) return
  const sizes = { provider, tokens, output, window }
  throw new Rejection((server.overflow ?? overflow)(sizes), { kind: 'context', sizes })
}

export function checkLimits(request: MockRequest, options: MockOptions): void {
  const limit =
    options.maxRequestBytes ?? (request.provider === 'claude' ? ANTHROPIC_MAX_BYTES : Infinity)
  demand(request.bytes.length <= limit, `Request exceeds the maximum size of ${limit} bytes.`, {
    kind: 'too_large',
  })
  checkOutput(request, options)
  checkWindow(request, options)
}

/** The tokens that a reply may take, on a server that cuts replies. */
export const roomOf = (request: MockRequest, options: MockOptions) =>
  serverOf(options).room?.(request, windowOf(options))
