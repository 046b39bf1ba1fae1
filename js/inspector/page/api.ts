/** The page's requests to the HTTP API, which is one folder above its scripts. */

const BASE = new URL('..', import.meta.url)
const TOKEN_KEY = `cairn token ${BASE.pathname}`
const READ_TIMEOUT_MS = 30_000
/** The `Date` header has whole seconds, so a smaller difference means nothing. */
const LEAST_SKEW_MS = 2000

export class ApiError extends Error {
  /** 0 if there was no answer. */
  readonly status: number

  constructor(status: number, message: string) {
    super(message)
    this.status = status
  }

  get isRefusal(): boolean {
    return this.status === 401 || this.status === 403
  }

  /** Whether asking again may help. */
  get isPassing(): boolean {
    return this.status === 0 || this.status === 429 || (this.status >= 500 && this.status !== 501)
  }
}

let token: string | null = null
let skew_ms = 0

try {
  token = sessionStorage.getItem(TOKEN_KEY)
} catch {
  // With storage turned off, a token lasts until the page is loaded again.
}

/** It is kept for this tab alone. */
export function setToken(given: string): void {
  if (!/^[!-~]+$/.test(given)) throw new Error('A token is printable ASCII, with no spaces.')
  token = given
  try {
    sessionStorage.setItem(TOKEN_KEY, given)
  } catch {
    // As above.
  }
}

/** By the server's clock, which stamps the journal. */
export function now(): number {
  return Date.now() + skew_ms
}

/** A tag for paths, which escapes each value. */
export function path(parts: TemplateStringsArray, ...values: string[]): string {
  // A URL loses a segment of dots even when it is escaped. The server takes the prefix off.
  const segments = values.map((value) => encodeURIComponent(value).replace(/^\.\.?$/, '%1F$&'))
  return String.raw(parts, ...segments)
}

export type Query = Record<string, string | number | null | undefined>

export function withQuery(start: string, query: Query): string {
  const given = Object.entries(query).filter(([, value]) => (value ?? '') !== '')
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)]))
  return search.size > 0 ? `${start}?${search}` : start
}

async function failureOf(response: Response): Promise<ApiError> {
  const body = await response.json().catch(() => null)
  const text = typeof body?.error === 'string' ? body.error : `status ${response.status}`
  return new ApiError(response.status, `The server answered: ${text}.`.replace(/\.\.$/, '.'))
}

async function send<Result>(
  route: string,
  init: RequestInit,
  take: (response: Response) => Promise<Result>,
): Promise<Result> {
  const headers = new Headers(init.headers)
  if (token) headers.set('authorization', `Bearer ${token}`)
  // A redirect is to a page for signing in, whose 200 must not pass for a success.
  const response = await fetch(new URL(route, BASE), {
    ...init,
    headers,
    redirect: 'manual',
  }).catch(() => {
    throw new ApiError(0, 'The server does not answer.')
  })
  if (response.type === 'opaqueredirect') throw new ApiError(401, 'The server asks you to sign in.')
  const skew = Date.parse(response.headers.get('date') ?? '') - Date.now()
  skew_ms = Math.abs(skew) > LEAST_SKEW_MS ? skew : 0
  if (!response.ok) throw await failureOf(response)
  return take(response).catch(() => {
    throw new ApiError(0, "The server's answer was cut short or malformed.")
  })
}

export function read<Result>(route: string, signal: AbortSignal, query: Query = {}) {
  const init = { signal: AbortSignal.any([signal, AbortSignal.timeout(READ_TIMEOUT_MS)]) }
  return send<Result>(withQuery(route, query), init, (response) => response.json())
}

export function post<Result>(route: string, body: object = {}) {
  const headers = { 'content-type': 'application/json' }
  const init = { method: 'POST', headers, body: JSON.stringify(body) }
  return send<Result>(route, init, (response) => response.json())
}

/** A plain link could not send the token. */
export async function download(route: string, name: string): Promise<void> {
  const link = document.createElement('a')
  link.href = URL.createObjectURL(await send(route, {}, (response) => response.blob()))
  link.download = name
  link.click()
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000)
}

export function messageOf(error: unknown): string {
  const message = error instanceof Error ? error.message : String(error)
  return error instanceof ApiError && error.isRefusal ? `Not allowed. ${message}` : message
}
