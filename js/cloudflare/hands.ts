/** The sockets of hands. A hand sends its catalog only once, so that is stored for after hibernation. */
import { HAND_POLICY } from '../agent/hands.js'
import type { SessionDirectory } from '../agent/service.js'
import type { HandIntent } from '../http/socket.js'
import { RemoteExecutor } from '../remote/executor.js'
import { exceeds } from '../remote/socket.js'
import { acceptSocket, isOpen, type ObjectSocket, type ObjectState } from './platform.js'
import { storedValue, storeValue } from './socket-store.js'

/** Cloudflare documents 2 MB for a row. */
const CATALOG_BYTES = 1024 * 1024

function attachmentOf(socket: ObjectSocket): HandIntent {
  return socket.deserializeAttachment() as HandIntent
}

export class HandSockets {
  readonly #state: ObjectState
  readonly #sessions: SessionDirectory
  readonly #hands = new WeakMap<ObjectSocket, RemoteExecutor>()

  constructor(state: ObjectState, sessions: SessionDirectory) {
    this.#state = state
    this.#sessions = sessions
  }

  accept(intent: HandIntent): Response {
    const { socket, response } = acceptSocket(this.#state, intent)
    void this.#attach(socket, RemoteExecutor.accept(socket, HAND_POLICY))
    return response
  }

  /** Attaches the hands that an earlier life of the object accepted. */
  async restore(): Promise<void> {
    for (const socket of this.#state.getWebSockets('hand').filter(isOpen)) {
      const catalog = storedValue(this.#state, socket)
      if (catalog !== undefined) {
        await this.#attach(socket, RemoteExecutor.restore(socket, HAND_POLICY, catalog))
      } else {
        void this.#attach(socket, RemoteExecutor.accept(socket, HAND_POLICY))
      }
    }
  }

  receive(socket: ObjectSocket, frame: unknown): void {
    const hand = this.#hands.get(socket)
    if (!hand || hand.failed()) return
    if (hand.catalog === undefined && typeof frame === 'string') {
      if (exceeds(frame, CATALOG_BYTES)) hand.refuse(`the catalog is over ${CATALOG_BYTES} bytes`)
      else this.#store(socket, frame)
    }
    hand.receive(frame)
  }

  closed(socket: ObjectSocket): void {
    this.#hands.get(socket)?.disconnected()
  }

  async #attach(socket: ObjectSocket, hand: RemoteExecutor): Promise<void> {
    const { session, name } = attachmentOf(socket)
    const { hands } = this.#sessions.session(session)
    this.#hands.set(socket, hand)
    if (!hands) return hand.refuse('this agent takes no hands')
    // A hand that is turned away reads why in its close frame.
    await hands.attach(hand, name).catch(() => {})
  }

  #store(socket: ObjectSocket, catalog: string): void {
    const stored_id = storeValue(this.#state, catalog)
    socket.serializeAttachment({ ...attachmentOf(socket), stored_id })
  }
}
