import { EVENT_STREAM_HEADERS, KEEPALIVE_FRAME } from '../runtime/hub.js'
import { failureOutcome } from './errors.js'

const encoder = new TextEncoder()

/**
 * A response of server-sent events. The next text is asked for only when the client has taken the last, and
 * `signal` aborts when the client leaves. A failure breaks the connection, which tells it to come back.
 */
export function streamResponse(
  frames: (signal: AbortSignal) => AsyncGenerator<string | Uint8Array, void>,
  headers?: Record<string, string>,
): Response {
  const left = new AbortController()
  const source = frames(left.signal)
  const body = new ReadableStream<Uint8Array>(
    {
      // Some servers and proxies hold the head back until the body begins.
      start: (controller) => controller.enqueue(encoder.encode(KEEPALIVE_FRAME)),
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
  return new Response(body, { headers: { ...EVENT_STREAM_HEADERS, ...headers } })
}
