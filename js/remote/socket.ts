import type { MessageSocket } from '../runtime/contracts.js'

const encoder = new TextEncoder()
const CLOSE_REASON_BYTES = 123

/** Whether `text` takes more than `limit` bytes in UTF-8. */
export function exceeds(text: string, limit: number): boolean {
  return text.length > limit || (text.length * 3 > limit && encoder.encode(text).length > limit)
}

/** The close code and the reason for a message that is no frame of at most `limit` bytes. */
export function frameFault(data: unknown, limit: number): [number, string] | undefined {
  if (typeof data !== 'string') return [1003, 'remote frames must be text']
  return exceeds(data, limit) ? [1009, `a remote frame is larger than ${limit} bytes`] : undefined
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
