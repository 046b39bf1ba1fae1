import type { MessageSocket } from '../runtime/contracts.js'

const encoder = new TextEncoder()
const CLOSE_REASON_BYTES = 123

/** Whether `text` takes more than `limit` bytes in UTF-8. */
export function exceeds(text: string, limit: number): boolean {
  return text.length > limit || (text.length * 3 > limit && encoder.encode(text).length > limit)
}

/**
 * The WebSocket of a browser, and Node's own, may send only 1000 and codes from 3000. There 1008
 * becomes 4008, and so on.
 */
export function closeSocket(socket: MessageSocket, code: number, reason: string): void {
  const { read } = encoder.encodeInto(reason, new Uint8Array(CLOSE_REASON_BYTES))
  for (const attempt of [code, code + 3000]) {
    try {
      socket.close(attempt, reason.slice(0, read))
      return
    } catch {
      // Either the code is refused, or the socket is closed already.
    }
  }
}
