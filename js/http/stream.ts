import { EVENT_STREAM_HEADERS, KEEPALIVE_FRAME } from '../runtime/hub.js'
import { failureOutcome } from './errors.js'

const encoder = new TextEncoder()

type Frames = (signal: AbortSignal) => AsyncGenerator<string | Uint8Array, void>

/**
 * The next text is asked for only when the client has taken the last, and `signal` aborts when the client
 * leaves. A failure breaks the connection, so that the client does not take a part for the whole.
 */
export function pulledBody(first: string, frames: Frames): ReadableStream<Uint8Array> {
  const left = new AbortController()
  const source = frames(left.signal)
  return new ReadableStream<Uint8Array>(
    {
      start: (controller) => controller.enqueue(encoder.encode(first)),
      async pull(controller) {
        try {
          const { done, value } = await source.next()
          if (left.signal.aborted) return
          if (done) controller.close()
          else if (typeof value === 'object') controller.enqueue(value)
          else controller.enqueue(encoder.encode(value || KEEPALIVE_FRAME))
        } catch (error) {
          controller.error(new Error(JSON.stringify(failureOutcome(error).body)))
        }
      },
      cancel: () => left.abort(),
    },
    { highWaterMark: 0 },
  )
}

/** A response of server-sent events. */
export function streamResponse(frames: Frames, headers?: Record<string, string>): Response {
  // Some servers and proxies hold the head back until the body begins.
  const body = pulledBody(KEEPALIVE_FRAME, frames)
  return new Response(body, { headers: { ...EVENT_STREAM_HEADERS, ...headers } })
}
