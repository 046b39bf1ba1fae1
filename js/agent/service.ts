/**
 * Sessions as the HTTP handler and `Reply` see them, on any platform. Types only.
 *
 * S1. A command resolves once it is durable, and the platform then sees to it that the turn is driven.
 *     A read made after that shows its effect.
 * S2. Only `submit` creates a session. One that does not exist reads as empty and takes no command.
 * S3. A reader notes `version`, reads a page and, if that was the last, waits on the version it noted.
 *     So it misses nothing, holds one page at a time, and delays nobody.
 *
 * A refusal is a `HostFailure`, whose `kind` decides the HTTP status.
 */
import type { RemoteExecutor } from '../remote/executor.js'
import type {
  ApprovalsOptions,
  CancelResult,
  Decision,
  EventPage,
  MessagesOptions,
  OpenCall,
  PendingApproval,
  Prompt,
  Resolution,
  RetryOptions,
  Submission,
  SubmitResult,
  TurnView,
  UsageByModel,
} from '../runtime/events.js'
import type { UiMessage } from '../runtime/ui-messages.js'

export interface SessionDirectory {
  /** Cheap, and touches no storage. */
  session(name: string): SessionService
  /** Rejects with the kind `unsupported` where a platform cannot list across sessions. */
  approvals(options?: ApprovalsOptions): Promise<PendingApproval[]>
  /** For the inspector's routes: gives the core a command that drives nothing. docs/bridge.md has them. */
  inspect?<Result extends object | null>(command: InspectorCommand, fields: object): Promise<Result>
}

export type InspectorCommand =
  'overview' | 'approvals' | 'daily_usage' | 'timeline' | 'export' | 'fork'

/** Commands and reads answer as those of `AgentRuntime` do. */
export interface SessionService {
  submit(turn: Submission): Promise<SubmitResult>
  cancel(request_id: string): Promise<CancelResult>
  steer(id: string, prompt: Prompt): Promise<boolean>
  approve(call_id: string, decision: Decision): Promise<boolean>
  resolve(call_id: string, resolution: Resolution): Promise<boolean>
  /** The command `retry`. */
  submitRetry(request_id: string, options?: RetryOptions): Promise<SubmitResult>
  rewind(request_id: string): Promise<boolean>

  call(call_id: string): Promise<OpenCall | null>
  messages(options?: MessagesOptions): Promise<UiMessage[]>
  usage(): Promise<UsageByModel>
  turn(request_id: string): Promise<TurnView | null>
  /** The turn that was submitted last. */
  latest(): Promise<TurnView | null>
  pending(): Promise<TurnView[]>
  page(after: number, limit: number, request_id?: string): Promise<EventPage>

  /** Of the agent's own tools. */
  readonly toolNames?: readonly string[] | undefined

  /** Whether this process drives it now, and so knows that its turn goes on. */
  readonly isDriven?: boolean
  /** Changes when the session may have been removed. A new one of its name counts `seq` from the start. */
  readonly resets?: number | undefined
  /** Changes when there may be new events. */
  readonly version: number
  /**
   * Ends when `version` is no longer current, at the timeout or at an abort. It may end sooner. It gives
   * `true` only if it has lasted its time, and knows that no event has come.
   */
  wait(milliseconds: number, version: number, signal?: AbortSignal): Promise<unknown>

  /** Absent if the session takes no hands. */
  readonly hands?: HandService | undefined
}

export interface HandService {
  /**
   * Lends the hand to the session until its connection closes, and resolves with its name: `name`, or
   * else the one in its catalog. It takes that name over from an older hand.
   */
  attach(hand: RemoteExecutor, name?: string): Promise<string>
  /** Of the hands that are attached now. */
  names(): string[]
}
