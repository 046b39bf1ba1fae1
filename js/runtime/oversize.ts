/** Refusing a prompt that is far too large, before it is copied into the module. */

import { HostFailure } from './failure.js'

/** A smaller one costs little to copy, and the core then gives its exact size. */
const LARGE_PROMPT = 8 << 20

/** It takes at least so many bytes. */
function leastBytes(prompt: unknown): number {
  if (typeof prompt === 'string') return prompt.length
  if (!Array.isArray(prompt)) return 0
  return prompt.reduce(
    (sum, part) => sum + (part?.text?.length ?? 0) + (part?.data?.length ?? 0),
    0,
  )
}

/** The core's own answer to such a `submit`, or nothing. Throws for such a `steer`. */
export function answerOversized(command: object, limit: number): object | undefined {
  const { submit, steer } = command as Record<string, { prompt?: unknown } | undefined>
  const bytes = leastBytes((submit ?? steer)?.prompt)
  if (!(bytes > Math.max(limit, LARGE_PROMPT))) return undefined
  if (submit) return { submitted: 'too_large', bytes, limit }
  throw new HostFailure(`the steer is ${bytes} bytes, and the limit is ${limit}`, 'limit')
}
