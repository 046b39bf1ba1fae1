/** Sockets that follow a session's events. Each carries its own cursor through hibernation. */
import { PAGE_EVENTS } from '../agent/follow.js'
import type { SessionDirectory, SessionService } from '../agent/service.js'
import { sessionFor } from '../http/plain-errors.js'
import { answerFrame, eventFrame, type WatchIntent } from '../http/socket.js'
import { closeSocket, exceeds } from '../remote/socket.js'
import { describeError } from '../runtime/failure.js'
import { acceptSocket, isOpen, type ObjectSocket, type ObjectState } from './platform.js'
import { storedValue, storeValue } from './socket-store.js'

/** An attachment may have only 2 KiB, and a context has up to 64. */
const ATTACHED_BYTES = 1024
/** A reader that is this far behind gets no further page until it has caught up. */
const BUFFERED_BYTES = 1024 * 1024
/** workerd does not say when a socket has drained. */
const DRAIN_POLL_MS = 50
/** A reader that stays behind for longer would keep the object awake. It can come back with its cursor. */
const DRAIN_MS = 30_000

interface View {
  /** Its `after` is out of date. The attachment has the cursor. */
  intent: WatchIntent
  session: SessionService
}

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
  readonly #views = new WeakMap<ObjectSocket, View>()

  constructor(state: ObjectState, sessions: SessionDirectory) {
    this.#state = state
    this.#sessions = sessions
  }

  accept(intent: WatchIntent): Response {
    const { kind, after, protocol } = intent
    const json = JSON.stringify(intent)
    const attachment = exceeds(json, ATTACHED_BYTES)
      ? { kind, after, protocol, stored_id: storeValue(this.#state, json) }
      : intent
    const { socket, response } = acceptSocket(this.#state, attachment)
    void this.#catchUp(socket)
    return response
  }

  /** There are new events. */
  notify(): void {
    for (const socket of this.#state.getWebSockets('watch')) void this.#catchUp(socket)
  }

  /** A new session of the same name would count its events from the start, so the cursors mean nothing now. */
  closeAll(): void {
    for (const socket of this.#state.getWebSockets('watch')) {
      closeSocket(socket, 1001, 'the session was removed')
    }
  }

  async receive(socket: ObjectSocket, frame: unknown): Promise<void> {
    const { intent, session } = this.#viewOf(socket)
    if (typeof frame === 'string' && exceeds(frame, intent.frame_bytes)) {
      return closeSocket(socket, 1009, `a frame is larger than ${intent.frame_bytes} bytes`)
    }
    const reply = await answerFrame(session, intent, frame)
    if (isOpen(socket)) socket.send(reply)
  }

  #viewOf(socket: ObjectSocket): View {
    const known = this.#views.get(socket)
    if (known) return known
    const stored = storedValue(this.#state, socket)
    const intent: WatchIntent = stored ? JSON.parse(stored) : socket.deserializeAttachment()
    const view = { intent, session: sessionFor(intent, this.#sessions.session(intent.session)) }
    this.#views.set(socket, view)
    return view
  }

  async #catchUp(socket: ObjectSocket): Promise<void> {
    if (this.#sending.has(socket)) return
    this.#sending.add(socket)
    try {
      const attachment = socket.deserializeAttachment() as Pick<WatchIntent, 'after'>
      const { session } = this.#viewOf(socket)
      for (;;) {
        await drain(socket)
        const { version } = session
        const page = await session.page(attachment.after, PAGE_EVENTS)
        if (!isOpen(socket)) return
        for (const event of page.events) socket.send(eventFrame(event))
        attachment.after = page.next_cursor
        socket.serializeAttachment(attachment)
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
