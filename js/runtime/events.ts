/** What the runtime says: turns, events and the results of commands. Types only. */

export type ContentPart =
  { type: 'text'; text: string } | { type: 'image'; data: string; mimeType: string }

export type Prompt = string | readonly ContentPart[]

export type Metadata = Record<string, unknown>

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
} & ({ prompt: Prompt } | { compact: true })

export interface Usage {
  input_tokens: number
  cache_read_tokens: number
  cache_write_tokens: number
  output_tokens: number
  reasoning_tokens: number
}

export interface Answer {
  session_id: string
  model: string
  message: string
  stop_reason: string
  usage: Usage
}

export type FinalReport = { request_id: string } & (
  | { status: 'completed'; ok: Answer }
  | { status: 'failed'; error: string; kind: string }
  | { status: 'cancelled'; cancelled: true }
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

export interface TurnView<R extends Report = Report> {
  report: R
  first_seq: number
  /** The `seq` of the turn's result, once it has one. */
  last_seq: number | null
  cancel_requested: boolean
  metadata: Metadata
  /** The calls that wait for `approve`. */
  approvals: ToolCall[]
  /** It is unfinished and came from `import`, so its `metadata` is somebody else's word. */
  imported?: true
  /** As it was submitted, while it is unfinished. */
  owner?: string
}

export type SubmitResult =
  | { submitted: 'accepted' | 'existing' | 'conflict'; turn: TurnView }
  | { submitted: 'too_large'; bytes: number; limit: number }

export type DriveResult =
  | { finished: TurnView<FinalReport> }
  | { idle: true }
  | { waiting: true; busy: true }
  | { waiting: true; request_id: string; reason: 'retry' | 'approval' | 'hand'; retry_at?: number }
  | { retry: true; request_id?: string; error: string; kind: string }

export interface CancelResult {
  turn: TurnView | null
  dequeued?: boolean
}

export interface Decision {
  approved: boolean
  reason?: string | undefined
}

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
  | { type: 'queued'; request_id: string; prompt?: Prompt; metadata: Metadata }
  | { type: 'running'; request_id: string }
  | { type: 'assistant.delta'; attempt: number; text: string }
  | { type: 'reasoning.delta'; attempt: number; text: string }
  | { type: 'attempt.retracted'; attempt: number }
  | { type: 'assistant.message'; attempt: number; text: string }
  | { type: 'usage'; attempt: number; usage: Usage }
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
  | ({ type: 'approval.requested' } & ToolCall)
  | ({ type: 'approval.resolved'; call_id: string } & Decision)
  | { type: 'steer.queued'; id: string; prompt: Prompt }
  | { type: 'steer.taken' | 'steer.withdrawn'; id: string }
  | { type: 'cancel.requested' }
  | {
      type: 'context.rewritten'
      reason: 'summary' | 'trim' | 'settings' | 'refused'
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
