/** What a host supplies to the runtime, and the settings of a session. Types only. */
/// <reference path="../modules/webassembly.ts" preserve="true" />
import type { LoggedEvent, RequestSettings, TurnContext } from './events.js'

import type { Suspension } from './failure.js'

export type Awaitable<T> = T | PromiseLike<T>

/** A cell. The core asks only for text, blobs and null. */
export type SqlValue = string | number | bigint | Uint8Array | ArrayBuffer | null

/** One statement and its parameters, which are all bound as text. */
export type SqlStatement = readonly [sql: string, ...values: string[]]

/** For each statement its rows, and for each row its cells. */
export type SqlRows = readonly (readonly (readonly SqlValue[])[])[]

/** An effect rests on a `store`, so it must be on disk when answered. A power cut may lose a `log`. */
export type SqlKind = 'store' | 'log'

export interface SqlHost {
  /** Runs the statements all or nothing. Some are meant to fail: that is how the core finds another writer. */
  transaction(
    kind: SqlKind,
    operation: string,
    statements: readonly SqlStatement[],
  ): Awaitable<SqlRows>
  /** The largest value that this SQLite stores, in bytes. */
  readonly value_limit?: number | undefined
  /** `false` if nothing else writes to the database while a runtime drives, which then need not look. */
  readonly shared?: boolean | undefined
  /** `false` spares the rows that only the inspector's lists and chart need. */
  readonly overview?: boolean | undefined
  /** For `createAgent`: `true` once it has been closed for good. The agent then closes too. */
  readonly closed?: boolean | undefined
  /**
   * For `createAgent`: takes the lock of that name, which ends with the process, and gives the function that
   * frees it. Gives nothing if another has it.
   */
  lock?(name: string): Awaitable<(() => void) | undefined>
  /** For `createAgent`, where there is no `lock`: how soon the turns of a worker that has died move to another. */
  readonly lease_ms?: number | undefined
  /** Given by a host for Postgres. Its transactions are then one query each, which gives one cell. */
  readonly postgres_schema?: string | undefined
  /** For `createAgent` on Postgres: passes on what the channel carries, until the function that it gives is called. */
  listen?(channel: string, listener: NoticeListener): () => void
}

export interface NoticeListener {
  hear(news: { notice: string } | { listening: boolean }): void
  /** Whether the process should stay for what may come. */
  readonly keepsAlive: boolean
}

/** Bounds on the commands that need no open session. */
export interface LogLimits {
  prompt_bytes?: number | undefined
  queued_turns?: number | undefined
  page_bytes?: number | undefined
}

export interface InstanceOptions {
  /** Receives each batch of events after its commit, in order, with the size of each as JSON. */
  published?: ((events: LoggedEvent[], bytes: number[], scope: string) => unknown) | undefined
  /** Something came from an executor or a hand, so `settle` may now answer differently. */
  wake?: (() => unknown) | undefined
  limits?: LogLimits | undefined
}

export type HeaderPairs = [name: string, value: string][]

export interface ModelRequest extends SocketHandshake {
  body: Uint8Array<ArrayBuffer>
}

/** One model request or socket, with times in milliseconds since the runtime began. */
export interface ModelTiming {
  started_ms: number
  head_ms: number | null
  ended_ms: number | null
  /** Received so far. */
  bytes: number
  status: number | null
  outcome: 'open' | 'completed' | 'failed' | 'cancelled'
}

/** Whom a turn is for. */
export interface TurnInfo {
  /** The session's name. */
  session: string
  context: TurnContext
}

export interface ModelTurn extends TurnInfo {
  /** Which of `fallbacks` is asked, from 1. Absent for the first model. */
  fallback?: number | undefined
}

export type Dispatch = (
  request: ModelRequest,
  signal: AbortSignal,
  timing: ModelTiming,
  turn: ModelTurn,
) => Awaitable<Response>

/** Like `Dispatch`, for a GET. */
export type Lookup = (
  request: SocketHandshake,
  signal: AbortSignal,
  turn: ModelTurn,
) => Awaitable<Response>

/** The part of a WebSocket that cairn uses. */
export interface MessageSocket {
  send(data: string): void
  close(code?: number, reason?: string): void
  addEventListener(type: 'message', listener: (event: { data: unknown }) => void): void
  addEventListener(type: 'close' | 'error', listener: (event: unknown) => void): void
}

export interface SocketHandshake {
  endpoint: string
  headers: HeaderPairs
  /** Set this to the credentials that you add, and no error that repeats one is stored with it. */
  secrets?: string[] | undefined
}

export interface SocketResponse {
  /** 101 is success. */
  status: number
  headers: Iterable<[string, string]>
  socket?: MessageSocket | undefined
  /** Close the socket after this long without a frame. */
  idle_ms?: number | undefined
  /** The body of a refusal. */
  text(): Awaitable<string>
}

export interface SocketHost {
  open(
    handshake: SocketHandshake,
    signal: AbortSignal,
    timing: ModelTiming,
    turn: ModelTurn,
  ): Awaitable<SocketResponse>
  /** Runs before each frame is sent, and refuses it by throwing. */
  admit?(): unknown
}

export interface SuspendOptions {
  /** The call fails if no answer has come by then. By default it waits for ever. */
  timeout_ms?: number | undefined
}

export interface ToolContext extends TurnInfo {
  request_id: string
  /** Unique across sessions and the same when the call is replayed, so it can serve as an idempotency key. */
  call_id: string
  /** What the model wrote, if `check` changed it. */
  unchecked_input?: unknown
  /** Publishes a `tool.progress` event. Of values that come close together, the last is kept. */
  progress(data: unknown): void
  /** Return its value, and the call waits for `resolve`, with no process. */
  suspend(options?: SuspendOptions): Suspension
}

export interface CheckContext extends TurnInfo {
  request_id: string
  call_id: string
  /** A hand will run its own tool of this name, with the input as it is. */
  hand: boolean
}

export interface CheckedCall {
  /** What will be shown and run, in place of the model's input. */
  input?: object | undefined
  /** Ask a person first. */
  approval?: boolean | undefined
}

export interface ToolHost {
  /** Credentials. Where a result or an error repeats one, `[redacted]` takes its place. */
  secrets?(): readonly string[]
  /** For tools defined with `check`. It has no effect, and a throw is a tool error. */
  check?(
    name: string,
    input: unknown,
    signal: AbortSignal,
    context: CheckContext,
  ): Awaitable<CheckedCall>
  /** A string is text, `{content}` is a list of parts, anything else is JSON, and a throw is a tool error. */
  call(name: string, input: unknown, signal: AbortSignal, context: ToolContext): unknown
}

/** A `connection` of null is the standing executor. */
export type RemoteRequest = { connection: string | null } & (
  | { op: 'remote_catalog' }
  | { op: 'remote_send'; frames: string[]; durable: boolean; dispatches: boolean }
  | { op: 'remote_poll' }
  | { op: 'remote_close'; reason: string }
)

export interface RemoteHost {
  /** Throws `RemoteRefusal` only if no frame was written. */
  execute(request: RemoteRequest, id: number): unknown
  cancel(id: number): void
  dispose(): unknown
  failed(): boolean
}

export interface RuntimeOptions {
  /** Sends a model request. It adds the credentials and follows no redirect. */
  dispatch?: Dispatch | undefined
  /** Lets the core ask a server for the size of its window. */
  lookup?: Lookup | undefined
  /** Opens the Responses WebSocket, for `subscription: true`. */
  socket?: SocketHost | undefined
  tools?: ToolHost | undefined
  remote?: RemoteHost | undefined
  /** For `ask_instructions`: gives a turn's instructions. It is asked once, and a throw fails the turn. */
  instructions?: ((turn: TurnInfo) => Awaitable<string | null | undefined>) | undefined
  /** For `check_output`: says what is wrong with an answer that fits its JSON Schema, if anything. */
  checkOutput?: OutputCheck | undefined
}

export type OutputCheck = (
  output: unknown,
  turn: TurnInfo & { request_id: string },
  schema: object,
) => Awaitable<string | null | undefined>

export type Provider = 'claude' | 'codex' | 'chat'

export type Thinking = 'none' | 'low' | 'medium' | 'high' | 'xhigh' | 'max'

export interface ToolDefinition {
  name: string
  description: string
  /** A JSON Schema of type object. */
  parameters: object
  /** Run it again if a crash came while it ran. Otherwise the model is told that its outcome is unknown. */
  replay?: 'safe' | undefined
  /** Wait for `approve` before each call. */
  approval?: boolean | undefined
  /** Have the host's `check` see each input first. */
  check?: boolean | undefined
  /** The same for a check that looks only at the input, and so need not wait for earlier calls. */
  check_early?: boolean | undefined
  /** Refuse an input that fails `parameters`. The default is so with `approval`, unless with `check`. */
  validate?: boolean | undefined
  /** Run after the earlier calls of a reply or cell have ended, and before the later ones begin. */
  serial?: boolean | undefined
  /** Nothing runs it: each call waits for `resolve`. */
  suspend?: boolean | undefined
  /** With `suspend`: how long a call waits. */
  timeout_ms?: number | undefined
}

/** docs/configuration.md gives the meaning and default of each. */
export interface Limits {
  first_byte_ms?: number
  stall_ms?: number
  attempts?: number
  outage_ms?: number
  backoff_ms?: number
  retry_after_ms?: number
  wait_ms?: number
  recoveries?: number
  tool_ms?: number
  parallel_calls?: number
  steps?: number
  repeats?: number
  repairs?: number
  tokens?: number
  cost?: number
  output_tokens?: number
  reply_bytes?: number
  request_bytes?: number
  result_bytes?: number
  tool_output_bytes?: number
  image_bytes?: number
  nesting?: number
  cells?: number
  cell_ms?: number
  cell_run_ms?: number
  cell_memory_bytes?: number
  cell_calls?: number
  cell_bytes?: number
  store_bytes?: number
  subagent_depth?: number
  subagents?: number
}

/** US dollars for a million tokens. */
export interface Price {
  input: number
  output: number
  cache_read?: number | undefined
  cache_write?: number | undefined
}

export interface FallbackConfig extends Pick<SessionConfig, 'provider' | 'endpoint' | 'gateway'> {
  model: string
  /** The key depends on the turn, so one turn's rate limit does not pace the others. */
  keys_by_context?: boolean | undefined
}

export interface SessionConfig extends RequestSettings {
  /** The log that `drive` serves. */
  scope: string
  /** A known id restores that conversation. Without one, the scope's latest goes on. */
  session_id?: string | undefined
  provider?: Provider | undefined
  /** The whole Messages URL for `claude`, and the API base for the others. */
  endpoint: string
  /** Use the Responses WebSocket. */
  subscription?: boolean | undefined
  model?: string | undefined
  thinking?: Thinking | undefined
  instructions?: string | undefined
  /** Ask the option `instructions` for each turn's own. */
  ask_instructions?: boolean | undefined
  /** Have the option `checkOutput` see each typed answer. */
  check_output?: boolean | undefined
  gateway?: 'vercel' | undefined
  /** As a fallback's. */
  keys_by_context?: boolean | undefined
  /** Tried in order when a model is down, limited or out of quota. */
  fallbacks?: readonly FallbackConfig[] | undefined
  /** By model, over those of the model table. */
  prices?: Readonly<Record<string, Price>> | undefined
  tools?: readonly ToolDefinition[] | undefined
  /** Ask a model that takes no tools without them, instead of failing. */
  optional_tools?: boolean | undefined
  subagents?: boolean | undefined
  code_mode?: boolean | undefined
  remote?: boolean | undefined
  executor?: string | undefined
  hands?: boolean | undefined
  context_window?: number | undefined
  event_coalesce_ms?: number | undefined
  limits?: Limits | undefined
}

export interface Counters {
  initializations: number
  runs: number
  completed: number
  failed: number
  cancelled: number
  retries: number
  waits: number
  rejected_runs: number
  cancellations: number
  host_calls: number
  store_calls: number
  log_calls: number
  model_requests: number
  model_sockets: number
  socket_sends: number
  socket_frames: number
  tool_calls: number
  body_reads: number
  event_batches: number
  events: number
  host_cancellations: number
  dropped_replies: number
  disposals: number
  bridge_request_bytes: number
  bridge_reply_bytes: number
}

export interface Metrics extends Counters {
  wasm_memory_bytes: number
  timing: { runtime_id: string; started_at: number; elapsed_ms: number; models: ModelTiming[] }
}
