/** Sockets that follow a session's events. Each carries its own cursor through hibernation. */
import { PAGE_EVENTS } from '../agent/follow.js'
import type { SessionDirectory, SessionService } from '../agent/service.js'
import { sessionFor } from '../http/plain-errors.js'
import { answerFrame, eventFrame, type WatchIntent } from '../http/socket.js'
import { closeSocket, exceeds } from '../remote/socket.js'
import { describeError } from '../runtime/failure.js'
import { acceptSocket, isOpen, type ObjectSocket, type ObjectState } from './platform.js'

/** A reader that is this far behind gets no further page until it has caught up. */
const BUFFERED_BYTES = 1024 * 1024
/** workerd does not say when a socket has drained. */
const DRAIN_POLL_MS = 50
/** A reader that stays behind for longer would keep the object awake. It can come back with its cursor. */
const DRAIN_MS = 30_000

async function drain(socket: ObjectSocket): Promise<void> {
  const deadline = Date.now() + DRAIN_MS
  while (isOpen(socket) && socket.bufferedAmount > BUFFERED_BYTES) {
    if (Date.now() > deadline) return closeSocket(socket, 1013, 'the reader is too slow')
    await new Promise((resolve) => setTimeout(resolve, DRAIN_POLL_MS))
  }
}

export class Watchers {
  readonly #state: ObjectState
  readonly #sessions: SessionDirectory
  readonly #sending = new Set<ObjectSocket>()
  readonly #views = new WeakMap<ObjectSocket, SessionService>()

  constructor(state: ObjectState, sessions: SessionDirectory) {
    this.#state = state
    this.#sessions = sessions
  }

  accept(intent: WatchIntent): Response {
    const { socket, response } = acceptSocket(this.#state, intent)
    void this.#catchUp(socket)
    return response
  }

  /** There are new events. */
  notify(): void {
    for (const socket of this.#state.getWebSockets('watch')) void this.#catchUp(socket)
  }

  async receive(socket: ObjectSocket, intent: WatchIntent, frame: unknown): Promise<void> {
    if (typeof frame === 'string' && exceeds(frame, intent.frame_bytes)) {
      return closeSocket(socket, 1009, `a frame is larger than ${intent.frame_bytes} bytes`)
    }
    const reply = await answerFrame(this.#sessionOf(socket, intent), intent, frame)
    if (isOpen(socket)) socket.send(reply)
  }

  #sessionOf(socket: ObjectSocket, intent: WatchIntent): SessionService {
    const session =
      this.#views.get(socket) ?? sessionFor(intent, this.#sessions.session(intent.session))
    this.#views.set(socket, session)
    return session
  }

  async #catchUp(socket: ObjectSocket): Promise<void> {
    if (this.#sending.has(socket)) return
    this.#sending.add(socket)
    try {
      const intent = socket.deserializeAttachment() as WatchIntent
      const session = this.#sessionOf(socket, intent)
      for (;;) {
        await drain(socket)
        const { version } = session
        const page = await session.page(intent.after, PAGE_EVENTS)
        if (!isOpen(socket)) return
        for (const event of page.events) socket.send(eventFrame(event))
        intent.after = page.next_cursor
        socket.serializeAttachment(intent)
        if (!page.has_more && version === session.version) return
      }
    } catch (error) {
      console.error(`cairn: a watcher failed: ${describeError(error)}`)
      closeSocket(socket, 1011, 'the server failed, and its log says why')
    } finally {
      this.#sending.delete(socket)
    }
  }
}
