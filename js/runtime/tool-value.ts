/** What a tool's function returned, once all of its work is done. */
import type { ToolHost } from './contracts.js'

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

/** A generator does nothing until it is iterated. Its value is what it returns, or else yields last. */
export function toolValue(returned: unknown, signal: AbortSignal): unknown {
  if (isGenerator(returned)) return runToEnd(returned, signal)
  if (!(returned instanceof Promise)) return returned
  return returned.then((value) => toolValue(value, signal))
}

/** Takes the host's credentials out of a text that will be stored. */
export function redact(text: string, tools: ToolHost | undefined): string {
  return (tools?.secrets?.() ?? [])
    .filter((secret) => secret.length >= SHORTEST_SECRET)
    .reduce((rest, secret) => rest.replaceAll(secret, '[redacted]'), text)
}
