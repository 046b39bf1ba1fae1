/** What a tool's function returned, once all of its work is done. */
import type { ToolHost } from './contracts.js'
import { typeName } from './json.js'

/** A shorter key is a placeholder such as `lm-studio`, which a result may hold for other reasons. */
const SHORTEST_SECRET = 20

type Steps = Generator<unknown, unknown> | AsyncGenerator<unknown, unknown>

function isGenerator(value: unknown): value is Steps {
  return /Generator$/.test(String((value as Steps | undefined)?.[Symbol.toStringTag as never]))
}

async function runToEnd(steps: Steps, signal: AbortSignal): Promise<unknown> {
  try {
    for (let last: unknown; ; ) {
      signal.throwIfAborted()
      const { done, value } = await steps.next()
      if (done) return value === undefined ? last : value
      last = value
    }
  } finally {
    await steps.return(undefined)
  }
}

/**
 * A generator does nothing until it is iterated. Its value is what it returns, or else yields last. A
 * returned error is a failure.
 */
export function toolValue(returned: unknown, signal: AbortSignal): unknown {
  if (returned instanceof Error) throw returned
  if (isGenerator(returned)) return runToEnd(returned, signal)
  if (!(returned instanceof Promise)) return returned
  return returned.then((value) => toolValue(value, signal))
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

/** Takes the host's credentials out of a text that will be stored. */
export function redact(text: string, tools: ToolHost | undefined): string {
  return (tools?.secrets?.() ?? [])
    .filter((secret) => secret.length >= SHORTEST_SECRET)
    .reduce((rest, secret) => rest.replaceAll(secret, '[redacted]'), text)
}
