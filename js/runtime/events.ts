/** What the runtime says: turns, events and the results of commands. Types only. */

export type ContentPart =
  | { type: 'text'; text: string }
  | { type: 'image'; data: string; mimeType: string }
  | { type: 'file'; data: string; mimeType: string; name?: string | undefined }

export type Prompt = string | readonly ContentPart[]

export type Metadata = Record<string, unknown>

/** Give it a member `context` in `declare module 'cairn-agent'`, and every context has that type. */
// biome-ignore lint/suspicious/noEmptyInterface: applications add to it
export interface Register {}

/** JSON that says who and what a turn is for. It is in no event, report, export or model request. */
export type TurnContext = Register extends { context: infer Context } ? Context : unknown

/** In the spelling of any of the three APIs. */
export type ToolChoice =
  | 'auto'
  | 'none'
  | 'required'
  | 'any'
  | {
      type: string
      name?: string
      function?: { name: string }
      disable_parallel_tool_use?: boolean
    }

/** A session has these, and one turn may override them. */
export interface RequestSettings {
  temperature?: number | undefined
  /** A forced tool applies to a turn's first request. */
  tool_choice?: ToolChoice | undefined
  /** Replaces or adds top-level fields of each request's body. `null` leaves a field out. */
  extra_body?: Readonly<Record<string, unknown>> | undefined
  /** Tools that the provider runs, in its own format. */
  provider_tools?: readonly object[] | undefined
}

export type Submission = RequestSettings & {
  /** Submitting the same id and prompt again changes nothing. */
  request_id: string
  metadata?: Metadata | undefined
  hand?: string | undefined
  /** Who is to finish it, where several kinds of agent share a database. */
  owner?: string | undefined
  context?: TurnContext | undefined
  /** The names of the tools that the turn may use. */
  tools?: readonly string[] | undefined
  /** The JSON Schema of the answer. */
  output?: object | undefined
  /** When the turn joins the queue, in epoch milliseconds. */
  at?: number | undefined
  /** The submitter's span, as in W3C Trace Context. */
  traceparent?: string | undefined
} & ({ prompt: Prompt } | { compact: true })

export interface Usage {
  input_tokens: number
  cache_read_tokens: number
  cache_write_tokens: number
  output_tokens: number
  reasoning_tokens: number
  /** In US dollars, or null if a price is unknown. */
  cost: number | null
}

export type UsageByModel = Record<string, Usage>

export interface Answer {
  session_id: string
  model: string
  message: string
  stop_reason: string
  usage: Usage
  /** The answer as JSON, if the turn has an `output`. */
  output?: unknown
}

export type FinalReport = { request_id: string } & (
  | { status: 'completed'; ok: Answer }
  | { status: 'failed'; error: string; kind: string; usage?: Usage }
  | { status: 'cancelled'; cancelled: true; usage?: Usage }
)

/** The optional fields are there while the turn waits to try again. */
export interface OpenReport {
  request_id: string
  status: 'queued' | 'running'
  error?: string
  kind?: string
  attempts?: number
  retry_at?: number
  give_up_at?: number
}

export type Report = OpenReport | FinalReport

export interface ToolCall {
  call_id: string
  tool: string
  input: unknown
}

/** A call that has no result yet. */
export interface OpenCall extends ToolCall {
  /** When it stops waiting for `resolve`, in epoch milliseconds. */
  deadline?: number
  /** The subagent that made it. */
  agent?: string
}

export interface AskingCall extends ToolCall {
  input: Record<string, unknown>
  /** Why the last answer's `input` was refused, if it was. */
  error?: string
}

export interface PendingApproval extends AskingCall {
  session: string
  request_id: string
  created_at: number
}

export interface ApprovalsOptions {
  /** The default is 100, and the most 1,000. A page may be shorter, and an empty one is the end. */
  limit?: number | undefined
  /** The last entry of the page before. */
  after?: Pick<PendingApproval, 'session' | 'call_id' | 'created_at'> | undefined
}

export interface MessagesOptions {
  /** How many of the latest turns. The default is all. */
  limit?: number | undefined
  /** Only the turns before that of this `request_id`. */
  before?: string | undefined
}

export interface RetryOptions {
  /** In place of the failed turn's own. */
  context?: TurnContext | undefined
  tools?: readonly string[] | undefined
  traceparent?: string | undefined
  /** Leaves it to the agents that the failed turn was for, and not to this one's. */
  same_owner?: boolean | undefined
}

export interface PruneOptions {
  /** A `Date`, or epoch milliseconds. */
  before: Date | number
}

export interface TurnView<R extends Report = Report> {
  report: R
  first_seq: number
  /** The `seq` of the turn's result, once it has one. */
  last_seq: number | null
  cancel_requested: boolean
  metadata: Metadata
  /** The calls that wait for `approve`. */
  approvals: (OpenCall & AskingCall)[]
  /** The calls that wait for `resolve`, if there are any. */
  suspended?: OpenCall[]
  /** When it will join the queue, while it is for later. */
  at?: number
  /** It is unfinished and came from `import`, so its `metadata` is somebody else's word. */
  imported?: true
  /** As it was submitted, while it is unfinished. */
  owner?: string
}

export type SubmitResult =
  | { submitted: 'accepted' | 'existing' | 'conflict'; turn: TurnView }
  | { submitted: 'too_large'; bytes: number; limit: number }

export type WaitReason = 'retry' | 'approval' | 'hand' | 'result' | 'time'

export type DriveResult =
  | { finished: TurnView<FinalReport> }
  | { idle: true }
  | { waiting: true; busy: true }
  | { waiting: true; request_id: string; reason: WaitReason; retry_at?: number }
  | { retry: true; request_id?: string; error: string; kind: string }

export interface CancelResult {
  turn: TurnView | null
  dequeued?: boolean
}

export interface Decision {
  approved: boolean
  reason?: string | undefined
  /** Runs in place of the model's input, once it has passed the same checks. */
  input?: object | undefined
  /** Who answered, for the log. */
  by?: string | undefined
}

/** The result of a suspended call. */
export type Resolution =
  { output: unknown; error?: undefined } | { error: string; output?: undefined }

export interface NextTurn {
  request_id: string
  owner?: string
  /** It can go on, and nobody has taken it up. */
  due: boolean
  /** The host's tools that it has calls open for. */
  tools: string[]
}

export interface ScopeSummary {
  scope: string
  session_id: string | null
  title: string
  used_at: number
  unfinished: boolean
}

export interface ExportPage {
  /** JSON lines. */
  lines: string
  /** The `after` of the next page. */
  next_cursor: string
  has_more: boolean
}

export type ToolStatus = 'completed' | 'failed' | 'cancelled' | 'denied' | 'unknown'

/** The events of a subagent carry `agent`, and a call made in a cell names its `exec` as `parent`. */
export type AgentEvent = { agent?: string } & (
  | {
      type: 'queued'
      request_id: string
      prompt?: Prompt
      metadata: Metadata
      at?: number
      retry_of?: string
    }
  | { type: 'due' }
  | { type: 'running'; request_id: string }
  | { type: 'assistant.delta'; attempt: number; text: string }
  | { type: 'reasoning.delta'; attempt: number; text: string }
  | { type: 'attempt.retracted'; attempt: number }
  | { type: 'assistant.message'; attempt: number; text: string }
  | { type: 'usage'; attempt: number; model: string; usage: Usage; context_window?: number }
  | { type: 'model.switched'; model: string; error: string; kind: string }
  | { type: 'output.rejected'; error: string }
  | {
      type: 'retrying'
      request_id: string
      error: string
      kind: string
      attempts: number
      retry_at: number
      /** When the turn will stop waiting, if this is an outage. */
      give_up_at?: number
    }
  | { type: 'request.adapted'; detail: string }
  | { type: 'provider_tool.call'; attempt: number; id: string; tool: string; input: unknown }
  | { type: 'provider_tool.result'; attempt: number; id: string; output: unknown }
  | { type: 'citation'; attempt: number; citation: Record<string, unknown> }
  | ({ type: 'tool.call'; parent?: string } & ToolCall)
  | {
      type: 'tool.result'
      call_id: string
      tool: string
      status: ToolStatus
      output: unknown
      parent?: string
    }
  | { type: 'tool.progress'; call_id: string; tool: string; parent?: string; data: unknown }
  | ({ type: 'tool.suspended'; parent?: string; deadline?: number } & ToolCall)
  | ({ type: 'approval.requested'; parent?: string } & AskingCall)
  | ({ type: 'approval.resolved'; call_id: string } & Decision)
  | { type: 'steer.queued'; id: string; prompt: Prompt }
  | { type: 'steer.taken' | 'steer.withdrawn'; id: string }
  | { type: 'cancel.requested' }
  | {
      type: 'context.rewritten'
      reason: 'summary' | 'trim' | 'settings' | 'refused' | 'rewind'
      detail: string
    }
  | { type: 'input.withdrawn' }
  | { type: 'omitted'; request_id: string; event_type: string; bytes: number }
  | ({ type: 'result' } & FinalReport)
  | { type: 'agent.queued'; prompt?: Prompt }
  | { type: 'agent.running' }
  | ({ type: 'agent.result' } & FinalReport)
)

export interface LoggedEvent {
  /** Rises within a scope, with gaps after a crash. */
  seq: number
  request_id: string | null
  /** Epoch milliseconds. */
  created_at: number
  event: AgentEvent
}

export interface EventPage {
  events: LoggedEvent[]
  next_cursor: number
  has_more: boolean
}
