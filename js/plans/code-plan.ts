import type {
  CodePlanConsole,
  CodePlanExecutor,
  CodePlanExecutorErrorCode,
  HtmlTag,
} from './executor.js'
import type { ToolRegistry } from './registry.js'
import { PlanRun, type RunLimits } from './run/run.js'
import type { RetryPolicy, RuntimeEvent, ToolRunErrors } from './runtime.js'
import type { Tool, ToolHandlerMapFor } from './tool.js'

export type {
  CodePlanConsole,
  CodePlanExecutor,
  CodePlanExecutorContext,
  CodePlanExecutorErrorCode,
  CodePlanExecutorProfile,
  CodePlanExecutorTrust,
} from './executor.js'
export { createSafeCodePlanConsole } from './run/console.js'

export const defaultCodePlanMaxOps = 100_000
const DEFAULT_MAX_TOOL_CALLS = 10_000
const DEFAULT_DEADLINE_MS = 300_000
/** setTimeout fires at once when given more. */
const MAX_TIMER_MS = 2 ** 31 - 1

export interface CodePlanUiRuntimeOptions {
  /** From `createHtmlTag()`. */
  readonly html: HtmlTag
}

/** What a client may set for all of its runs. */
export interface CodePlanSettings {
  readonly executor: CodePlanExecutor
  /** For executors that count operations, as JailJS does. */
  readonly maxOps?: number | undefined
  /** For the plan's body, and anew for each render or event. */
  readonly maxToolCalls?: number | undefined
  /** For the whole run by the wall clock, tools included. `Infinity` turns it off. */
  readonly deadlineMs?: number | undefined
  readonly retry?: RetryPolicy | undefined
  /** Takes the place of `plan.console` events. */
  readonly console?: CodePlanConsole | undefined
}

export interface CodePlanRunOptions<Tools extends readonly Tool[] = readonly Tool[]>
  extends CodePlanSettings {
  /** The body of an async function. */
  readonly code: string
  readonly registry: ToolRegistry<Tools>
  readonly handlers?: NoInfer<ToolHandlerMapFor<Tools>> | undefined
  readonly input?: unknown
  /** The `planId` of events. */
  readonly id?: string | undefined
  readonly signal?: AbortSignal | undefined
  readonly ui?: CodePlanUiRuntimeOptions | undefined
  readonly onEvent?: ((event: RuntimeEvent) => void) | undefined
}

export type CodePlanRunResult =
  | { readonly status: 'done'; readonly result: unknown; readonly errors: ToolRunErrors }
  | {
      readonly status: 'failed'
      readonly errors: ToolRunErrors
      readonly error: string
      readonly errorCode: CodePlanExecutorErrorCode
      readonly executorId: string
    }

function count(name: string, value: number, least: number): number {
  if ((Number.isInteger(value) || value === Infinity) && value >= least) return value
  throw new RangeError(`${name} must be a whole number from ${least}, not ${value}.`)
}

function duration(name: string, value: number): number {
  if (typeof value === 'number' && value >= 0 && value <= MAX_TIMER_MS) return value
  throw new RangeError(`${name} must be from 0 to ${MAX_TIMER_MS} ms, not ${value}.`)
}

function limitsOf(settings: CodePlanSettings): RunLimits {
  const { executor, maxOps, maxToolCalls, deadlineMs = DEFAULT_DEADLINE_MS, retry } = settings
  const maxAttempts = count('retry.maxAttempts', retry?.maxAttempts ?? 1, 1)
  if (maxAttempts === Infinity) throw new RangeError('retry.maxAttempts must be finite.')
  return {
    maxOps: count('maxOps', maxOps ?? executor.maxOps ?? defaultCodePlanMaxOps, 1),
    maxToolCalls: count('maxToolCalls', maxToolCalls ?? DEFAULT_MAX_TOOL_CALLS, 0),
    deadlineMs: deadlineMs === Infinity ? deadlineMs : duration('deadlineMs', deadlineMs),
    maxAttempts,
    delayMs: duration('retry.delayMs', retry?.delayMs ?? 0),
  }
}

/** Runs one plan on one executor. Whatever the plan does it resolves; only bad options reject. */
export function runCodePlan<Tools extends readonly Tool[]>(
  options: CodePlanRunOptions<Tools>,
): Promise<CodePlanRunResult> {
  return new Promise((resolve) => {
    const { code, executor, registry, ui } = options
    if (typeof code !== 'string') throw new TypeError("A plan's code must be a string.")
    if (typeof executor?.execute !== 'function' || typeof executor.profile?.id !== 'string') {
      const hint = executor instanceof Promise ? ' This is a promise of one: await it.' : ''
      throw new TypeError(`A plan needs an executor, with a profile and execute().${hint}`)
    }
    if (typeof registry?.tools !== 'function') {
      throw new TypeError('A plan needs a registry, from createToolRegistry(tools).')
    }
    if (ui && typeof ui.html !== 'function') {
      throw new TypeError('UI mode needs ui: { html: createHtmlTag() }.')
    }
    void new PlanRun(options as CodePlanRunOptions, limitsOf(options), resolve).start()
  })
}
