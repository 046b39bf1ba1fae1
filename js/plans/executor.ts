/**
 * What runCodePlan asks of an executor. conformance.ts checks it.
 *
 * X1. One `execute` runs one whole plan, and shares no state with another.
 * X2. Values cross as copies, by the rule in docs/code-plans.md.
 * X3. A plan that fails or passes a limit rejects, and the executor runs the next one.
 * X4. A plan that returns is done once its calls are, and fails if it left a rejection unhandled.
 * X5. The plan's code may run until `onClose` fires, and never after.
 */

export { scriptBody as planBody } from '../script/body.js'

export type CodePlanExecutorTrust = 'controlled' | 'isolated'

export interface CodePlanExecutorProfile {
  /** Appears in events and failures, so keep it stable. */
  readonly id: string
  readonly trust: CodePlanExecutorTrust
  readonly supportsGeneratedUi: boolean
}

export type CodePlanConsoleLevel = 'debug' | 'log' | 'info' | 'warn' | 'error'
export type CodePlanConsole = Record<CodePlanConsoleLevel, (...args: unknown[]) => void>

/** Every path is callable: `tools.a.b(input)` is `tools['a.b'](input)`. */
export interface CodePlanTools {
  (input?: unknown): Promise<unknown>
  readonly [name: string]: CodePlanTools
}

export type HtmlTag = (strings: readonly string[], ...values: unknown[]) => unknown

/** A render or event closure that an executor gives out. A plain function is one. */
export interface UiCallable {
  call(thisArg: unknown, ...args: unknown[]): unknown
  /** Called on each closure in a rendered template once a later render has replaced it. */
  release?(): void
  /** Called on the plan's render closure when its UI is destroyed. */
  destroy?(): void
}

export interface CodePlanExecutorContext {
  /** As the caller gave it. `planBody` gives the function body that it means. */
  readonly code: string
  readonly globals: {
    readonly input: unknown
    readonly tools: CodePlanTools
    readonly console: CodePlanConsole
    /** Present in UI mode. */
    readonly html?: HtmlTag
  }
  readonly maxOps: number
  /** The caller's own. `onClose` covers it, and also the deadline and the cap on tool calls. */
  readonly signal: AbortSignal | undefined
  readonly toolNames: readonly string[]
  /** `globals.tools` without the paths. It takes any name. After `onClose` it never settles. */
  callTool(name: string, input: unknown): Promise<unknown>
  /**
   * `close` is called once: when the plan fails or is aborted; when it has returned data and its
   * tool calls have settled; or when the UI that it returned is destroyed.
   */
  onClose(close: () => void): void
}

export interface CodePlanExecutor {
  readonly profile: CodePlanExecutorProfile
  /** Applies when neither the run nor the client gives one. */
  readonly maxOps?: number | undefined
  execute(context: CodePlanExecutorContext): unknown
}

export type CodePlanExecutorErrorCode =
  | 'executor_unsupported_generated_ui'
  | 'executor_aborted'
  | 'executor_execution_failed'
  | 'executor_initialization_failed'
  | 'executor_unavailable'

/** Thrown by an executor to choose the `errorCode` of the failed result. */
export class CodePlanExecutorError extends Error {
  override readonly name = 'CodePlanExecutorError'
  readonly code: CodePlanExecutorErrorCode

  constructor(code: CodePlanExecutorErrorCode, message: string, options?: ErrorOptions) {
    super(message, options)
    this.code = code
  }
}

export function executorError(
  code: CodePlanExecutorErrorCode,
  message: string,
  options?: ErrorOptions,
): CodePlanExecutorError {
  return new CodePlanExecutorError(code, message, options)
}

export function isCodePlanExecutorError(value: unknown): value is CodePlanExecutorError {
  return value instanceof CodePlanExecutorError
}
