/** The errors that cross the boundary, and how any error becomes text. */

const PERMANENT_KINDS = ['configuration', 'auth', 'invalid', 'format', 'too_large', 'conflict']

export class HostFailure extends Error {
  override name = 'HostFailure'
  /** The core's kind of error, `panic`, or from a host that will not send a request `auth` or `configuration`. */
  readonly kind: string
  /** Whether trying the same again is pointless. */
  readonly permanent: boolean

  constructor(message: string, kind: string, options?: ErrorOptions) {
    super(message, options)
    this.kind = kind
    this.permanent = PERMANENT_KINDS.includes(kind)
  }
}

/** What `suspend()` gives. It travels as an error does, since the call has no result. */
export class Suspension extends HostFailure {
  override name = 'Suspension'
  readonly timeout_ms: number | undefined

  constructor(timeout_ms?: number) {
    super('the call waits for its answer', 'suspended')
    this.timeout_ms = timeout_ms
  }
}

/** Marks a batch of remote frames of which none was sent, so it is safe to send again. */
export class RemoteRefusal extends Error {
  override name = 'RemoteRefusal'
}

/** Many libraries throw plain objects, of which `String` says nothing. */
function describeThrown(value: unknown): string {
  try {
    const json = typeof value === 'object' ? JSON.stringify(value) : undefined
    return json === undefined || json === '{}' ? String(value) : json
  } catch {
    return 'an object was thrown that cannot be shown'
  }
}

/** An error's message followed by those of its causes, where `fetch` keeps the real reason. */
export function describeError(error: unknown, depth = 0): string {
  if (!(error instanceof Error)) return describeThrown(error)
  const inner = error instanceof AggregateError ? error.errors[0] : error.cause
  const cause = inner instanceof Error && depth < 4 ? describeError(inner, depth + 1) : ''
  if (error.message.includes(cause)) return error.message || error.name
  return error.message ? `${error.message}: ${cause}` : cause
}

const SHORTAGES: unknown[] = ['EMFILE', 'ENFILE', 'ENOMEM', 'ENOBUFS']

/** What the core is told of an error, beside its text. */
export function kindOf(error: unknown, depth = 0): string | undefined {
  if (error instanceof HostFailure) return error.kind
  if (!(error instanceof Error) || depth > 4) return undefined
  if (SHORTAGES.includes((error as { code?: unknown }).code)) return 'shortage'
  return kindOf(error instanceof AggregateError ? error.errors[0] : error.cause, depth + 1)
}

export function missingOption(name: string): HostFailure {
  return new HostFailure(`open() was given no \`${name}\` option`, 'configuration')
}

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === 'function'
}

/** Calls a user's hook, whose throw or rejection must stop neither the turn nor the process. */
export function callHook(hook: () => unknown, onFault: (error: unknown) => void): void {
  try {
    const result = hook()
    if (isThenable(result)) result.then(undefined, onFault)
  } catch (error) {
    onFault(error)
  }
}

/** A misspelt option would otherwise leave its default in force. */
export function refuseUnknown(owner: string, options: object, known: readonly string[]): void {
  for (const [name, value] of Object.entries(options)) {
    if (value === undefined || known.includes(name)) continue
    const message = `${owner} has no option \`${name}\`: it takes ${known.join(', ')}`
    throw new HostFailure(message, 'configuration')
  }
}
