/** Events as the chunks of a stream. Readers that stall on one large event share its bytes. */

import type { LoggedEvent } from '../runtime/events.js'
import { eventFrames, frameEnding } from '../runtime/hub.js'

const LARGE_CHARACTERS = 256 << 10

const encoder = new TextEncoder()
const beginnings = new WeakMap<LoggedEvent, Uint8Array>()

/** An event that is larger than a page has its page to itself. */
export function eventChunks(events: readonly LoggedEvent[]): (string | Uint8Array)[] {
  const [only] = events
  if (!only || events.length > 1) return [eventFrames(events)]
  const ending = frameEnding(Date.now())
  let beginning = beginnings.get(only)
  if (!beginning) {
    const frame = eventFrames(events)
    if (frame.length < LARGE_CHARACTERS) return [frame]
    beginning = encoder.encode(frame.slice(0, -ending.length))
    beginnings.set(only, beginning)
  }
  return [beginning, ending]
}
