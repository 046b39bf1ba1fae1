import type { HeaderPairs, MessageSocket } from '../runtime/contracts.js'

type Connect = (url: string, headers: HeaderPairs, signal: AbortSignal) => Promise<MessageSocket>

/** A page cannot set a WebSocket's headers. */
export const connect: Connect | undefined = undefined
