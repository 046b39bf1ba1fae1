/** What a script says, what it is shown, and the mock's options. docs/scripted-model.md explains each. Types only. */
import type { Awaitable, Provider } from '../../runtime/contracts.js'
import type { ScriptedModel } from './provider.js'
import type { Body, Declaration, Fields, Schema } from './wire.js'

/** Holds a reply until `release()`. */
export interface Gate {
  /** Resolves once a reply waits there. */
  reached: Promise<void>
  released: Promise<void>
  release(): void
  arrive(): void
}

/** Text, or the pieces in which it streams. */
export type Deltas = string | Gate | readonly (string | Gate)[]

/** A place in a reply's stream: a count of events, from the end if negative, or a name. */
export type Point = number | 'head' | 'start' | 'thinking' | 'signature' | 'text' | 'call' | 'end'

export interface ScriptedCall {
  name: string
  input?: unknown
  id?: string | undefined
  /** The input as text, valid or not. */
  json?: Deltas | undefined
  /** A custom call on Responses, and `{code: raw}` elsewhere. */
  raw?: Deltas | undefined
  index?: number | undefined
}

export interface Page {
  url: string
  title: string
}

export interface Search {
  query: string
  results?: readonly Page[] | undefined
}

export interface ScriptedBlock {
  thinking?: Deltas | undefined
  unsigned?: boolean | undefined
  redacted?: boolean | undefined
  text?: Deltas | undefined
  phase?: string | undefined
  citations?: readonly Page[] | undefined
  search?: Search | undefined
  call?: ScriptedCall | undefined
  /** The provider's own block, item or delta. */
  native?: Fields | undefined
}

export type FailureKind =
  | 'invalid'
  | 'auth'
  | 'not_found'
  | 'too_large'
  | 'context'
  | 'policy'
  | 'rate_limit'
  | 'quota'
  | 'server'
  | 'overloaded'

export interface Failure {
  kind?: FailureKind | undefined
  status?: number | undefined
  type?: string | undefined
  code?: string | number | null | undefined
  param?: string | null | undefined
  message?: string | undefined
}

export interface TokenCounts {
  /** With the cached part. */
  input: number
  output: number
  cacheRead: number
  cacheWrite: number
  reasoning: number
}

export interface ScriptedReply
  extends Pick<ScriptedBlock, 'thinking' | 'search' | 'text' | 'citations'> {
  calls?: readonly ScriptedCall[] | undefined
  /** In place of the fields above, in any order. */
  blocks?: readonly ScriptedBlock[] | undefined
  /** `length`, `refusal`, `pause`, `context`, or the provider's own reason. */
  stop?: string | undefined
  usage?: Partial<TokenCounts> | undefined
  /** A whole body. */
  raw?: string | Uint8Array | undefined
  /** Fails the request. */
  http?: FailureKind | number | (Failure & { body?: unknown }) | undefined
  headers?: Readonly<Record<string, string>> | undefined
  /** Fails inside the stream. */
  error?: FailureKind | number | (Failure & { at?: Point }) | undefined
  cut?: Point | undefined
  cutBytes?: number | undefined
  reset?: boolean | undefined
  stall?: Point | undefined
  ping?: number | undefined
  hold?: { gate: Gate; at?: Point | undefined } | undefined
  delay?: number | undefined
  pace?: number | undefined
  chunk?: 'event' | 'whole' | number | (() => number) | undefined
}

/** A string is short for `{text}`. */
export type ScriptEntry =
  | string
  | ScriptedReply
  | ((request: MockRequest, mock: ScriptedModel) => Awaitable<string | ScriptedReply>)

/** Each request takes the next entry of a list. A single entry answers every request. */
export type Script = ScriptEntry | readonly ScriptEntry[]

export interface Medium {
  mimeType?: string | undefined
  data?: string | undefined
  url?: string | undefined
  name?: string | undefined
}

export interface SeenCall {
  id: string
  name: string
  input: unknown
  raw?: string
}

export interface SeenMessage {
  role: string
  text: string
  texts: string[]
  images: Medium[]
  files: Medium[]
  thinking: string[]
  calls: SeenCall[]
  /** Of the call that a result answers. */
  id?: string
  name?: string | undefined
  /** Only Anthropic's API says so. */
  isError?: boolean
}

/** What each API's module reads from a body. */
export interface ApiView {
  system: string
  tools: Declaration[]
  providerTools: Fields[]
  effort: string | undefined
  messages: SeenMessage[]
  /** The digest to which Claude's next thinking is bound. */
  prefix?: string
}

/** A request in the same terms for every provider. */
export interface RequestView extends ApiView {
  model: string
  maxOutput: number | undefined
  tokens: number
  /** The schema of a typed answer. */
  output: Schema | undefined
  texts: string[]
  images: Medium[]
  files: Medium[]
  thinking: string[]
  prompts: string[]
  /** The last of `prompts`. */
  prompt: string | undefined
  calls: SeenCall[]
  results: SeenMessage[]
  /** The results since the last reply. */
  newResults: SeenMessage[]
  /** The number of replies since the last prompt. */
  step: number
  /** How many messages a server that shortens prompts left out. */
  dropped?: number
}

/** Who asks, and where. */
export interface Caller {
  provider: Provider
  url?: string | undefined
  headers: Record<string, string>
}

/** The fields of `RequestView` are there unless the request broke a rule. */
export interface MockRequest extends Caller, RequestView {
  transport: 'http' | 'socket'
  method?: string
  bytes: Uint8Array
  body: Body
  /** On a socket: what was sent, and an index into `sockets`. */
  frame?: Body
  connection?: number
  index: number
  time: number
  status?: number
  rejection?: string | undefined
  /** The client left before the end. */
  aborted: boolean
  done: Promise<MockRequest>
}

export interface MockLookup extends Caller {
  method: string
  path: string
  status: number
}

export interface MockOptions {
  /** The API and the model that `settings` name. */
  provider?: Provider | undefined
  model?: string | undefined
  key?: string | undefined
  contextWindow?: number | undefined
  maxRequestBytes?: number | undefined
  foreignSignatures?: boolean | undefined
  strict?: boolean | undefined
  chatReasoning?: 'reasoning_content' | 'reasoning' | 'reasoning_details' | undefined
  refuseUpgrade?: number | undefined
  server?: string | undefined
  models?: readonly string[] | undefined
  outputLimit?: number | undefined
  reserveOutput?: boolean | undefined
  unknownFields?: readonly string[] | undefined
  noTools?: boolean | undefined
  noImages?: boolean | undefined
  noFiles?: boolean | undefined
  noThinking?: boolean | undefined
  unverified?: boolean | undefined
  workspace?: string | undefined
  usageStyle?:
    | 'in_choice'
    | 'x_groq'
    | 'reasoning_apart'
    | 'zero_start'
    | 'guessed_start'
    | 'zero_end'
    | undefined
}
