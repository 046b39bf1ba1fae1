/** The part of `pg` that cairn uses. The pool is the caller's, so nothing here imports `pg`. */
import { describeError, HostFailure } from '../runtime/failure.js'

/** In place of the parsers that the application may have given `pg`. */
export const AS_TEXT = { getTypeParser: () => String }

export interface PostgresQuery {
  text: string
  values: string[]
  rowMode: 'array'
  query_timeout: number
  types: typeof AS_TEXT
}

export interface PostgresClient {
  query(query: PostgresQuery): Promise<{ rows: unknown[] }>
  on(event: 'error', listener: (error: Error) => void): unknown
  off(event: 'error', listener: (error: Error) => void): unknown
}

/** A `Pool` of `pg`. */
export interface PostgresPool {
  connect(): Promise<PostgresClient & { release(destroy?: boolean): void }>
  on(event: 'error', listener: (error: Error) => void): unknown
  readonly totalCount: number
  readonly ending?: boolean
  readonly options?: {
    connectionString?: string | undefined
    password?: unknown
    max?: number | undefined
  }
}

export function ignore(): void {}

/** The code of an error that the server sent. Those of the system, such as EPIPE, have no severity. */
export function sqlStateOf(error: unknown): string | undefined {
  const { code, severity } = Object(error) as { code?: string; severity?: string }
  return severity === undefined ? undefined : code
}

function passwordsOf({ options = {} }: PostgresPool): string[] {
  const { connectionString = '', password } = options
  // Not `new URL`, since it matters most for a URL that is malformed.
  const written = [/^[^:]*:\/*[^:/]*:(.+)@/s, /[?&\s]password=([^&\s]+)/].map(
    (place) => place.exec(connectionString)?.[1],
  )
  return [...written, password].filter((text): text is string => typeof text === 'string' && !!text)
}

/** An error for the core, which reads the state at its end. It has no cause, since that may hold the URL. */
export function failureOf(error: unknown, pool: PostgresPool): HostFailure {
  if (pool.ending) return new HostFailure('the pool has been ended', 'closed')
  const state = sqlStateOf(error)
  let message = describeError(error)
  // The server never repeats a password, and a short one may well be a word of its message.
  for (const password of state ? [] : passwordsOf(pool)) {
    if (!/^(postgres|password)$/.test(password))
      message = message.replaceAll(password, '[redacted]')
  }
  return new HostFailure(state ? `${message} (SQLSTATE ${state})` : message, 'storage')
}
