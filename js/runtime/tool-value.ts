/** What a tool's function returned, once all of its work is done. */
import type { SuspendOptions, ToolContext, ToolHost } from './contracts.js'
import { HostFailure, isThenable, refuseUnknown, Suspension } from './failure.js'
import { typeName } from './json.js'

/** A shorter key is a placeholder such as `lm-studio`, which a result may hold for other reasons. */
const SHORTEST_SECRET = 20

type Steps = Generator<unknown, unknown> | AsyncGenerator<unknown, unknown>

function isGenerator(value: unknown): value is Steps {
  return /Generator$/.test(String((value as Steps | undefined)?.[Symbol.toStringTag as never]))
}

/** Progress that may turn out to be the result, and so need not keep to the limits of progress. */
export class Yielded {
  readonly value: unknown

  constructor(value: unknown) {
    this.value = value
  }
}

type Progress = ToolContext['progress']

async function runToEnd(steps: Steps, signal: AbortSignal, progress?: Progress): Promise<unknown> {
  try {
    for (let last: unknown; ; ) {
      signal.throwIfAborted()
      const { done, value } = await steps.next()
      if (done) return toolValue(value === undefined ? last : value, signal)
      if (value !== undefined && !(value instanceof Error)) progress?.(new Yielded(value))
      last = value
    }
  } finally {
    await steps.return(undefined)
  }
}

/**
 * A generator does nothing until it is iterated. What it yields is progress, and its value is what it
 * returns, or else yields last. A returned error is a failure.
 */
export function toolValue(returned: unknown, signal: AbortSignal, progress?: Progress): unknown {
  if (returned instanceof Error) throw returned
  if (isGenerator(returned)) return runToEnd(returned, signal, progress)
  if (!(returned instanceof Promise)) return returned
  return returned.then((value) => toolValue(value, signal, progress))
}

function suspension(options: SuspendOptions = {}): Suspension {
  if (typeof options !== 'object' || options === null) {
    throw new HostFailure('suspend() takes an object, such as {timeout_ms: 60_000}', 'invalid')
  }
  refuseUnknown('suspend()', options, ['timeout_ms'])
  const { timeout_ms } = options
  if (timeout_ms === undefined) return new Suspension()
  if (typeof timeout_ms === 'number' && timeout_ms > 0)
    return new Suspension(Math.ceil(Math.min(timeout_ms, 2 ** 47)))
  throw new HostFailure('suspend(): `timeout_ms` must be a number above 0', 'invalid')
}

/** The `toolValue` of a function that is given `suspend`. A suspension is thrown. */
export function suspendableValue(
  run: (suspend: ToolContext['suspend']) => unknown,
  signal: AbortSignal,
  progress: Progress,
): unknown {
  let hasSuspended = false
  const suspend = (options?: SuspendOptions) => {
    hasSuspended = true
    return suspension(options)
  }
  // The code after `suspend()` has run, which its author meant to prevent.
  const unlessSuspended = (result: unknown) => {
    if (!hasSuspended) return result
    const doubt =
      'The tool called suspend() but did not return its value, so it may or may not have taken effect'
    throw new HostFailure(doubt, 'unknown')
  }
  const value = toolValue(run(suspend), signal, progress)
  return isThenable(value) ? value.then(unlessSuspended) : unlessSuspended(value)
}

function showContents(key: string, value: unknown): unknown {
  if (value instanceof Map || value instanceof Set) return [...value]
  if (value instanceof Error) return { ...value, name: value.name, message: value.message }
  const type = typeName(value)
  if (!['Promise', 'Response', 'ReadableStream', 'Blob', 'File', 'ArrayBuffer'].includes(type))
    return value
  throw new TypeError(`${key ? `\`${key}\`` : 'it'} is of type ${type}: await or read it first`)
}

/** Throws if the value is not JSON. Only one that has `{}` in it can have lost some contents. */
export function toolJson(value: unknown): string {
  const json = JSON.stringify(value) ?? 'null'
  return json.includes('{}') ? JSON.stringify(value, showContents) : json
}

/** In JSON, the base64 of a file or of an MCP resource, unless it is a PDF, a PNG or a JPEG. */
const FILE_DATA = /("(?:data|blob)":")(?!JVBER|iVBOR|\/9j\/)([A-Za-z0-9+/]+={0,2})"/g

/** Takes the host's credentials out of a text that will be stored, and out of the text files in it. */
export function redact(text: string, tools: ToolHost | undefined): string {
  const secrets = (tools?.secrets?.() ?? []).filter((secret) => secret.length >= SHORTEST_SECRET)
  if (secrets.length === 0) return text
  const without = (text: string, encode = (plain: string) => plain) =>
    secrets.reduce((rest, secret) => rest.replaceAll(encode(secret), encode('[redacted]')), text)
  return without(text).replace(FILE_DATA, (member, start: string, data: string) => {
    if (data.length % 4 === 1 || (data.length % 4 !== 0 && data.endsWith('='))) return member
    const bytes = atob(data)
    const asUtf16 = (plain: string) => [...plain].join('\0')
    const kept = without(without(bytes), asUtf16)
    return kept === bytes ? member : `${start}${btoa(kept)}"`
  })
}
