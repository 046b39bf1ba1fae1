/** The parts of workerd that a session object uses, so that nobody needs Cloudflare's types. */
import type { SocketIntent } from '../http/socket.js'
import type { MessageSocket } from '../runtime/contracts.js'
import type { ObjectSqlStorage } from './sql.js'

export interface ObjectSocket extends MessageSocket {
  readonly readyState: number
  readonly bufferedAmount: number
  /** What is attached outlives the object's memory. */
  serializeAttachment(attachment: unknown): void
  deserializeAttachment(): unknown
}

export interface ObjectStorage extends ObjectSqlStorage {
  setAlarm(time: number): Promise<void>
}

/** A `DurableObjectState`. */
export interface ObjectState {
  readonly storage: ObjectStorage
  acceptWebSocket(socket: ObjectSocket, tags: string[]): void
  getWebSockets(tag: string): ObjectSocket[]
}

/** A `DurableObjectNamespace`. */
export interface ObjectNamespace {
  getByName(name: string): { fetch(url: string, init: RequestInit): Promise<Response> }
}

declare const WebSocketPair: new () => { 0: ObjectSocket; 1: ObjectSocket }

export function isOpen(socket: ObjectSocket): boolean {
  return socket.readyState === WebSocket.OPEN
}

/** Accepts a socket that stays connected while the object hibernates, and attaches `intent` to it. */
export function acceptSocket(state: ObjectState, intent: SocketIntent) {
  const { 0: webSocket, 1: socket } = new WebSocketPair()
  socket.serializeAttachment(intent)
  state.acceptWebSocket(socket, [intent.kind])
  const headers: HeadersInit = intent.protocol ? { 'sec-websocket-protocol': intent.protocol } : {}
  const switching = { status: 101, headers, webSocket }
  return { socket, response: new Response(null, switching as ResponseInit) }
}
