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

export interface AlarmMethods {
  getAlarm(): Promise<number | null>
  setAlarm(time: number | Date): Promise<void>
  deleteAlarm(): Promise<void>
}

/** An `AlarmInvocationInfo`. */
export interface AlarmInfo {
  readonly isRetry: boolean
  readonly retryCount: number
  readonly scheduledTime: number
}

export interface ObjectStorage extends ObjectSqlStorage, AlarmMethods {
  transaction<T>(body: (transaction: AlarmMethods) => Promise<T>): Promise<T>
  deleteAll(): Promise<void>
}

/** A `DurableObjectState`. */
export interface ObjectState {
  readonly id: { readonly name?: string | undefined }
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

export function hasTable(state: ObjectState, name: string): boolean {
  const [row] = state.storage.sql.exec('SELECT 1 FROM sqlite_master WHERE name = ?', name).raw()
  return row !== undefined
}

/** Accepts a socket that stays connected while the object hibernates, and attaches `intent` to it. */
export function acceptSocket(state: ObjectState, intent: Pick<SocketIntent, 'kind' | 'protocol'>) {
  const { 0: webSocket, 1: socket } = new WebSocketPair()
  socket.serializeAttachment(intent)
  state.acceptWebSocket(socket, [intent.kind])
  const headers: HeadersInit = intent.protocol ? { 'sec-websocket-protocol': intent.protocol } : {}
  const switching = { status: 101, headers, webSocket }
  return { socket, response: new Response(null, switching as ResponseInit) }
}
