import type { PlainIssue } from '../schema.js'
import type { CodePlanConsoleLevel, CodePlanExecutorErrorCode } from './executor.js'
import type { ToolResult } from './tool.js'

/** Applies to each call, when its handler throws or returns a `retryable` error. */
export interface RetryPolicy {
  readonly maxAttempts?: number
  readonly delayMs?: number
}

export interface ToolRunError {
  readonly type:
    | 'unknown_tool'
    | 'missing_handler'
    | 'invalid_input'
    | 'invalid_output'
    | 'handler_error'
    | 'cancelled'
  readonly callId: string
  readonly tool: string
  readonly message: string
  readonly code?: string
  readonly retryable?: boolean
  readonly details?: unknown
  readonly issues?: readonly PlainIssue[]
}

/** By call id: `call1`, `call2` and so on. */
export type ToolRunErrors = Readonly<Record<string, ToolRunError>>

type ToolEvent =
  | { type: 'tool.started'; input: unknown }
  | { type: 'tool.completed'; output: ToolResult }
  | { type: 'tool.failed'; error: ToolRunError }
  | {
      type: 'tool.retrying'
      attempt: number
      maxAttempts: number
      nextAttempt: number
      error: ToolRunError
    }

type PlanEvent =
  | { type: 'plan.started'; executorId: string }
  | { type: 'plan.console'; level: CodePlanConsoleLevel; args: unknown[] }
  | { type: 'plan.completed'; executorId: string; result: unknown }
  | {
      type: 'plan.failed'
      executorId: string
      errorCode: CodePlanExecutorErrorCode
      error: string
      errors: ToolRunErrors
    }

export type RuntimeEvent = { planId: string } & (
  | PlanEvent
  | (ToolEvent & { callId: string; tool: string })
)
