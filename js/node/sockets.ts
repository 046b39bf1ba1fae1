/** The WebSockets of watchers and hands, on the `ws` package. */
import type { IncomingMessage } from 'node:http'
import type { Socket } from 'node:net'
import type { WebSocket } from 'ws'
import { follow } from '../agent/follow.js'
import { HAND_POLICY } from '../agent/hands.js'
import type { SessionService } from '../agent/service.js'
import { failureOutcome, HttpError } from '../http/errors.js'
import {
  answerFrame,
  eventFrame,
  type HandIntent,
  type SocketIntent,
  type WatchIntent,
} from '../http/socket.js'
import { peerProblem } from '../peers.js'
import { RemoteExecutor } from '../remote/executor.js'
import type { MessageSocket } from '../runtime/contracts.js'

interface Handshake {
  incoming: IncomingMessage
  socket: Socket
  head: Buffer
}

/** Keeps proxies from closing a quiet socket, and lets TCP find a dead one. */
const PING_MS = 25_000

async function loadWs() {
  let ws: typeof import('ws') | undefined
  try {
    ws = await import('ws')
  } catch {
    // Bundlers take an import in a `try` to be optional.
  }
  if (typeof ws?.WebSocket?.prototype.pause === 'function') return ws
  throw new HttpError(501, 'unsupported', `for WebSockets, ${peerProblem('ws')}`)
}

/** Resolves when the frame has left this process, or with an error if the socket has closed. */
function deliver(socket: WebSocket, frame: string): Promise<unknown> {
  return new Promise((resolve) => socket.send(frame, resolve))
}

async function serveWatcher(socket: WebSocket, intent: WatchIntent, session: SessionService) {
  const left = new AbortController()
  socket.once('close', () => left.abort())

  // One command at a time. The socket is not read meanwhile, which bounds the queue.
  let answered: Promise<unknown> = Promise.resolve()
  let waiting = 0
  socket.on('message', (data, isBinary) => {
    if (waiting++ === 0) socket.pause()
    answered = answered.then(async () => {
      await deliver(socket, await answerFrame(session, intent, isBinary ? data : String(data)))
      if (--waiting === 0) socket.resume()
    })
  })

  try {
    for await (const { events } of follow(session, intent.after, { signal: left.signal })) {
      const errors = await Promise.all(events.map((event) => deliver(socket, eventFrame(event))))
      if (errors.some(Boolean)) break
    }
  } catch (error) {
    socket.close(failureOutcome(error).status === 503 ? 1012 : 1011)
  }
}

function serveHand(socket: WebSocket, intent: HandIntent, session: SessionService): void {
  const hand = RemoteExecutor.accept(socket as MessageSocket, HAND_POLICY)
  socket.on('message', (data, isBinary) => hand.receive(isBinary ? data : String(data)))
  socket.once('close', () => hand.disconnected())
  // A hand that is turned away reads why in the close frame.
  session.hands?.attach(hand, intent.name).catch(() => {})
}

export class Sockets {
  readonly #open = new Set<WebSocket>()

  async accept(handshake: Handshake, intent: SocketIntent, session: SessionService): Promise<void> {
    const { WebSocketServer } = await loadWs()
    const server = new WebSocketServer({
      noServer: true,
      clientTracking: false,
      maxPayload: intent.kind === 'hand' ? HAND_POLICY.max_frame_bytes : intent.frame_bytes,
      handleProtocols: () => intent.protocol ?? false,
    })
    server.handleUpgrade(handshake.incoming, handshake.socket, handshake.head, (socket) => {
      const pinger = setInterval(() => socket.ping(), PING_MS)
      this.#open.add(socket)
      // `close` follows every error.
      socket.on('error', () => {})
      socket.once('close', () => {
        clearInterval(pinger)
        this.#open.delete(socket)
      })
      if (intent.kind === 'hand') serveHand(socket, intent, session)
      else void serveWatcher(socket, intent, session)
    })
  }

  close(): void {
    for (const socket of this.#open) socket.terminate()
  }
}
