/** Failures by provider-neutral kind, and the shape each API gives them. */
import type { Provider } from '../../runtime/contracts.js'
import type { Sizes } from './requests/limits.js'
import type { Failure, FailureKind } from './types.js'

/** A failure, with what some servers' envelopes show of it. */
export interface Refusal extends Failure {
  detail?: unknown
  sizes?: Sizes
}

export interface ErrorBody {
  error: { type: string; message: string; code?: Failure['code'] }
}

export interface ErrorResponse {
  status: number
  body: unknown
}

/** A server's own shape for a failure, if it has one for it. */
export type Envelope = (failure: Refusal & { status: number }) => ErrorResponse | false

interface Kind {
  anthropic: [number, string]
  openai: [number, string, string | null]
  message: string
}

/** Per kind: [status, type] for Anthropic, [status, type, code] for OpenAI, and the default message. */
export const KINDS: Record<FailureKind, Kind> = {
  invalid: {
    anthropic: [400, 'invalid_request_error'],
    openai: [400, 'invalid_request_error', null],
    message: 'The request is not valid.',
  },
  auth: {
    anthropic: [401, 'authentication_error'],
    openai: [401, 'invalid_request_error', 'invalid_api_key'],
    message: 'Invalid API key.',
  },
  not_found: {
    anthropic: [404, 'not_found_error'],
    openai: [404, 'invalid_request_error', 'model_not_found'],
    message: 'Not found.',
  },
  too_large: {
    anthropic: [413, 'request_too_large'],
    openai: [413, 'invalid_request_error', 'request_too_large'],
    message: 'Request exceeds the maximum allowed number of bytes.',
  },
  context: {
    anthropic: [400, 'invalid_request_error'],
    openai: [400, 'invalid_request_error', 'context_length_exceeded'],
    message: 'prompt is too long',
  },
  policy: {
    anthropic: [400, 'invalid_request_error'],
    openai: [400, 'invalid_request_error', 'invalid_prompt'],
    message: 'The prompt was flagged as violating the usage policy.',
  },
  rate_limit: {
    anthropic: [429, 'rate_limit_error'],
    openai: [429, 'requests', 'rate_limit_exceeded'],
    message: 'Rate limit reached.',
  },
  quota: {
    anthropic: [402, 'billing_error'],
    openai: [429, 'insufficient_quota', 'insufficient_quota'],
    message: 'Your credit balance is too low.',
  },
  server: {
    anthropic: [500, 'api_error'],
    openai: [500, 'server_error', 'server_error'],
    message: 'Internal server error.',
  },
  overloaded: {
    anthropic: [529, 'overloaded_error'],
    openai: [503, 'service_unavailable_error', 'server_is_overloaded'],
    message: 'Overloaded.',
  },
}

function kindOfStatus(status = 0): FailureKind {
  const known: Record<number, FailureKind> = {
    401: 'auth',
    404: 'not_found',
    413: 'too_large',
    429: 'rate_limit',
    529: 'overloaded',
  }
  return known[status] ?? (status >= 500 ? 'server' : 'invalid')
}

const detailsOf = (failure: FailureKind | number | Refusal): Refusal =>
  typeof failure === 'object'
    ? failure
    : typeof failure === 'string'
      ? { kind: failure }
      : { status: failure }

/**
 * Takes a kind, a status or `{kind, status, type, code, param, message}`; gives `{status, body}`, in the server's own
 * `envelope` if that gives one.
 */
export function providerError(
  provider: Provider,
  given: FailureKind | number | Refusal,
  envelope?: Envelope,
): ErrorResponse {
  const failure = detailsOf(given)
  const kind = KINDS[failure.kind ?? kindOfStatus(failure.status)]
  const [usual, type, code] = provider === 'claude' ? kind.anthropic : kind.openai
  const status = failure.status ?? usual
  const error = { type: failure.type ?? type, message: failure.message ?? kind.message }
  const full = { ...error, param: failure.param ?? null, code: failure.code ?? code }
  const body =
    provider === 'claude' ? { type: 'error', error, request_id: 'req_mock' } : { error: full }
  return envelope?.({ ...failure, ...full, status }) || { status, body }
}

/** A request that the real API would refuse. */
export class Rejection extends Error {
  readonly failure: Refusal

  constructor(message: string, details: Refusal = {}) {
    super(message)
    this.failure = { kind: 'invalid', ...details, message }
  }
}

export function demand(condition: unknown, message: string, details?: Refusal): asserts condition {
  if (!condition) throw new Rejection(message, details)
}
