import { describeError, HostFailure } from '../runtime/failure.js'

/** What a request or a frame is answered with. */
export interface Outcome {
  status: number
  body: object
}

export class HttpError extends Error {
  readonly status: number
  readonly kind: string

  constructor(status: number, kind: string, message: string) {
    super(message)
    this.status = status
    this.kind = kind
  }
}

export function invalid(message: string): HttpError {
  return new HttpError(400, 'invalid', message)
}

export function notFound(message: string): HttpError {
  return new HttpError(404, 'not_found', message)
}

export function conflict(message: string): HttpError {
  return new HttpError(409, 'conflict', message)
}

const STATUS_OF_KIND: Record<string, number> = {
  invalid: 400,
  conflict: 409,
  limit: 429,
  too_large: 413,
  unsupported: 501,
  closed: 503,
}

/** The text of a fault on our side may name paths or hosts, so it goes to the log instead. */
export function failureOutcome(error: unknown): Outcome {
  if (error instanceof HttpError || error instanceof HostFailure) {
    const status = error instanceof HttpError ? error.status : STATUS_OF_KIND[error.kind]
    if (status) return { status, body: { error: error.message, kind: error.kind } }
  }
  console.error(`cairn: a request failed: ${describeError(error)}`)
  const kind = error instanceof HostFailure ? error.kind : 'internal'
  const body = { error: 'the server failed, and its log says why', kind }
  return { status: kind === 'storage' ? 503 : 500, body }
}

export function respond({ status, body }: Outcome): Response {
  return Response.json(body, { status, headers: { 'cache-control': 'no-store' } })
}

export function errorResponse(error: unknown): Response {
  return respond(failureOutcome(error))
}
