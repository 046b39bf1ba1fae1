import { once } from 'node:events'
import type { HeaderPairs, MessageSocket } from '../runtime/contracts.js'

/** Opens a WebSocket with headers, which Node's own takes. It follows no redirect. */
export async function connect(
  url: string,
  headers: HeaderPairs,
  signal: AbortSignal,
): Promise<MessageSocket> {
  const socket = new WebSocket(url, { headers } as never)
  const failed = new AbortController()
  socket.addEventListener('error', (event) => failed.abort((event as ErrorEvent).error))
  try {
    await once(socket, 'open', { signal: AbortSignal.any([signal, failed.signal]) })
    return socket
  } catch (error) {
    socket.close()
    throw error
  }
}
