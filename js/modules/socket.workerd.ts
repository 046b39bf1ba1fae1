import type { HeaderPairs, MessageSocket } from '../runtime/contracts.js'

type Upgraded = Response & { webSocket?: (MessageSocket & { accept(): void }) | null }

/** Opens a WebSocket with headers, which in workerd only `fetch` can. It follows no redirect. */
export async function connect(
  url: string,
  headers: HeaderPairs,
  signal: AbortSignal,
): Promise<MessageSocket> {
  const { webSocket, status, body }: Upgraded = await fetch(url.replace(/^ws/, 'http'), {
    headers: [...headers, ['upgrade', 'websocket']],
    redirect: 'manual',
    signal,
  })
  if (!webSocket) {
    await body?.cancel()
    throw new Error(`the upgrade was answered with ${status}`)
  }
  webSocket.accept()
  return webSocket
}
