/** A reply on its way from the script to the wire. Types only. */
import type { Provider } from '../../../runtime/contracts.js'
import type { ErrorBody } from '../errors.js'
import type { Gate, MockOptions, Page, TokenCounts } from '../types.js'
import type { Body, Fields } from '../wire.js'
import type { EventList } from './events.js'

/** One server-sent event. A recorded one keeps its `bytes`. */
export interface WireEvent {
  name?: string | undefined
  data?: string
  bytes?: Uint8Array
}

/** An event, or one of the things that happen between events. */
export interface Step extends WireEvent {
  gate?: Gate
  stall?: true
  cut?: true
}

export interface Plan {
  /** Before the response's head. */
  head: Step[]
  body: Step[]
  ping: WireEvent
}

export interface ReplyBlock {
  kind: 'thinking' | 'text' | 'call' | 'native'
  deltas: readonly (string | Gate)[]
  text: string
  truncated?: boolean
  unsigned?: boolean | undefined
  redacted?: boolean | undefined
  phase?: string | undefined
  citations?: readonly Page[] | undefined
  id?: string | undefined
  name?: string
  input?: unknown
  index?: number | undefined
  custom?: boolean
  native?: Fields | undefined
  /** The native block's `input` comes as a delta. */
  streamsInput?: boolean
}

export interface WrittenReply {
  blocks: ReplyBlock[]
  stop: string
  usage: TokenCounts
}

/** How a server's replies differ. */
export interface StreamHabits extends Pick<MockOptions, 'chatReasoning' | 'usageStyle'> {
  chunkFields?: Fields
  lateCiphertext?: boolean
  lateError?: boolean
  hidesCuts?: boolean
  dropsCutCalls?: boolean
}

export interface ReplyContext extends StreamHabits {
  provider: Provider
  model: string
  /** Makes the reply's ids distinct. */
  seed: string
  body?: Body
  bytes?: Uint8Array
  tokens?: number
  prefix?: string
  /** The tokens after which the server cuts the reply. */
  room?: number | undefined
}

export interface Writer {
  ping: WireEvent
  errorEvent(body: ErrorBody, context: ReplyContext): WireEvent | WireEvent[]
  write(events: EventList, reply: WrittenReply, context: ReplyContext): void
}
