/** The router's half of a chat's stream: it passes frames on, and decides what follows from each wait. */
import type { Guard } from './access.js'
import type { Call, Lookup } from './call.js'
import { frames, LAST_FRAME, WAIT_COMMENT, type Wait } from './chat-stream.js'
import { streamResponse } from './stream.js'
import { PAUSE, QUEUED_NOTICE } from './ui-message.js'

const STREAM_HEADERS = { 'x-vercel-ai-ui-message-stream': 'v1' }

/** The whole frames of each chunk. */
async function* readFrames(reader: ReadableStreamDefaultReader<Uint8Array>) {
  const decoder = new TextDecoder()
  let rest = ''
  for (let read = await reader.read(); !read.done; read = await reader.read()) {
    const text = decoder.decode(read.value, { stream: true })
    rest += text
    if (!text.includes('\n')) continue
    const whole = rest.split(/(?<=\n\n)/)
    rest = rest.endsWith('\n\n') ? '' : (whole.pop() ?? '')
    yield whole
  }
}

export function relayChat(response: Response, call: Call, guard: Guard, lookUp: Lookup): Response {
  const { body, status } = response
  if (status !== 200 || !body) return response
  const { session } = call
  let isTold = false

  /**
   * The user has written on in place of an answer, so the question would hold the chat up for ever. A message
   * that was queued behind someone else's wait replaces no answer, and cancels nothing.
   */
  async function passOver({ request_id, is_chat, questions }: Wait): Promise<boolean> {
    const mayCancel = !isTold && is_chat && (await guard.ask({ session, action: 'cancel' }))
    if (!mayCancel || !(await guard.mayAnswer(session, questions))) return false
    const answerable = questions.map(({ call_id }) => call_id)
    await lookUp({ ...call, operation: 'chat.pass', id: request_id, body: { answerable } })
    return true
  }

  async function asksReader({ questions }: Wait): Promise<boolean> {
    for (const question of questions) if (await guard.mayAnswer(session, [question])) return true
    return false
  }

  const reader = body.getReader()
  const hangUp = () => void reader.cancel().catch(() => {})

  async function* relay(): AsyncGenerator<string, void> {
    try {
      for await (const batch of readFrames(reader)) {
        let text = ''
        for (const frame of batch) {
          const isWait = frame.startsWith(WAIT_COMMENT)
          const wait: Wait | false = isWait && JSON.parse(frame.slice(WAIT_COMMENT.length))
          if (!wait) text += frame
          if (!wait || (wait.is_ahead && (await passOver(wait)))) continue
          if (wait.is_ahead && !isTold) text += frames(QUEUED_NOTICE)
          isTold ||= wait.is_ahead
          if (await asksReader(wait)) {
            // The SDK sends answers only while no stream is open.
            hangUp()
            yield text + frames(PAUSE) + LAST_FRAME
            return
          }
        }
        yield text
      }
    } finally {
      hangUp()
    }
  }

  return streamResponse((signal) => {
    signal.addEventListener('abort', hangUp)
    return relay()
  }, STREAM_HEADERS)
}
