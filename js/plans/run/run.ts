import type { CodePlanRunOptions, CodePlanRunResult } from '../code-plan.js'
import {
  type CodePlanExecutorContext,
  type CodePlanExecutorErrorCode,
  isCodePlanExecutorError,
} from '../executor.js'
import { UiTemplate } from '../markup/template.js'
import type { RuntimeEvent } from '../runtime.js'
import { never, ToolCalls } from './calls.js'
import { clipArguments, consoleOf } from './console.js'
import { guarded, messageOf } from './foreign.js'
import { toolNamespace } from './namespace.js'
import { isUiCallable, uiSessions } from './ui-session.js'

export interface RunLimits {
  maxOps: number
  maxToolCalls: number
  deadlineMs: number
  maxAttempts: number
  delayMs: number
}

function ignore(): void {}

/**
 * One plan, from `plan.started` to its one terminal event.
 *
 *   running --returned, calls settled--> closed, or showing --UI destroyed--> closed
 *      `--threw, aborted, past a limit--> closed
 */
export class PlanRun {
  readonly #options: CodePlanRunOptions
  readonly #limits: RunLimits
  readonly #resolve: (result: CodePlanRunResult) => void
  readonly #planId: string
  readonly #emit: ((event: RuntimeEvent) => void) | undefined
  readonly #calls: ToolCalls
  readonly #closers: (() => void)[] = []
  #state: 'running' | 'showing' | 'closed' = 'running'
  #callsLeft: number
  #deadline: ReturnType<typeof setTimeout> | undefined

  constructor(
    options: CodePlanRunOptions,
    limits: RunLimits,
    resolve: (result: CodePlanRunResult) => void,
  ) {
    this.#options = options
    this.#limits = limits
    this.#resolve = resolve
    this.#planId = options.id ?? 'code-plan'
    this.#emit = options.onEvent && guarded(options.onEvent)
    this.#callsLeft = limits.maxToolCalls
    this.#calls = new ToolCalls({
      planId: this.#planId,
      registry: options.registry,
      handlers: options.handlers ?? {},
      maxAttempts: limits.maxAttempts,
      delayMs: limits.delayMs,
      emit: this.#emit,
    })
  }

  async start(): Promise<void> {
    const { executor, signal, ui } = this.#options
    const { id, supportsGeneratedUi } = executor.profile
    if (ui && !supportsGeneratedUi) {
      const error = `Executor "${id}" does not support generated UI.`
      return this.#fail('executor_unsupported_generated_ui', error)
    }
    if (signal?.aborted) return this.#abort()
    signal?.addEventListener('abort', this.#abort)
    const { deadlineMs } = this.#limits
    if (deadlineMs !== Infinity) {
      const error = `The plan passed its deadline of ${deadlineMs} ms (deadlineMs).`
      this.#deadline = setTimeout(() => this.#fail('executor_execution_failed', error), deadlineMs)
    }
    this.#emit?.({ type: 'plan.started', planId: this.#planId, executorId: id })
    if (this.#state !== 'running') return
    try {
      const result = await executor.execute(this.#context())
      while (!this.#calls.isIdle) await this.#settleCalls()
      this.#complete(result)
    } catch (error) {
      const code = isCodePlanExecutorError(error) ? error.code : 'executor_execution_failed'
      this.#fail(code, messageOf(error))
    }
  }

  #context(): CodePlanExecutorContext {
    const { code, input = {}, registry, signal, ui, console: custom } = this.#options
    const toolNames = registry.tools().map((tool) => tool.name)
    const planConsole = consoleOf((level, args) => {
      if (this.#state === 'closed') return
      if (custom) guarded(() => custom[level](...args))()
      else
        this.#emit?.({
          type: 'plan.console',
          planId: this.#planId,
          level,
          args: clipArguments(args),
        })
    })
    const tools = toolNamespace(toolNames, this.#callTool)
    return {
      code,
      globals: { input, tools, console: planConsole, ...(ui && { html: ui.html }) },
      maxOps: this.#limits.maxOps,
      signal,
      toolNames,
      callTool: this.#callTool,
      onClose: (close) => {
        if (this.#state === 'closed') close()
        else this.#closers.push(close)
      },
    }
  }

  readonly #callTool = (name: string, input: unknown): Promise<unknown> => {
    if (this.#state === 'closed') return never()
    const call = this.#callsLeft-- > 0 ? this.#calls.start(name, input) : this.#refuseCall()
    // A call that the plan does not await must not be the host's unhandled rejection.
    call.catch(ignore)
    return call
  }

  #refuseCall(): Promise<never> {
    const error = `The plan passed its limit of ${this.#limits.maxToolCalls} tool calls (maxToolCalls).`
    if (this.#state === 'showing') return Promise.reject(new RangeError(error))
    this.#fail('executor_execution_failed', error)
    return never()
  }

  /** Waits for the open calls, then a turn more, in which the plan may start further ones. */
  #settleCalls(): Promise<void> {
    return new Promise((resolve) => {
      this.#calls.onIdle = () => {
        this.#calls.onIdle = undefined
        setTimeout(resolve)
      }
    })
  }

  readonly #abort = (): void => this.#fail('executor_aborted', 'The plan was aborted.')

  #complete(result: unknown): void {
    if (this.#state !== 'running') return
    this.#stopWatching()
    if (this.#options.ui && (UiTemplate.is(result) || isUiCallable(result))) {
      this.#state = 'showing'
      uiSessions.set(result, {
        enter: () => {
          this.#callsLeft = this.#limits.maxToolCalls
        },
        close: () => this.#close(),
      })
    } else this.#close()
    const errors = Object.freeze({ ...this.#calls.errors })
    const executorId = this.#options.executor.profile.id
    this.#emit?.({ type: 'plan.completed', planId: this.#planId, executorId, result })
    this.#resolve(Object.freeze({ status: 'done', result, errors }))
  }

  #fail(errorCode: CodePlanExecutorErrorCode, error: string): void {
    if (this.#state !== 'running') return
    this.#stopWatching()
    this.#close()
    const errors = Object.freeze({ ...this.#calls.errors })
    const failure = { errors, error, errorCode, executorId: this.#options.executor.profile.id }
    this.#emit?.({ type: 'plan.failed', planId: this.#planId, ...failure })
    this.#resolve(Object.freeze({ status: 'failed', ...failure }))
  }

  #stopWatching(): void {
    clearTimeout(this.#deadline)
    this.#options.signal?.removeEventListener('abort', this.#abort)
  }

  #close(): void {
    if (this.#state === 'closed') return
    this.#state = 'closed'
    this.#calls.cancel(this.#options.signal?.reason)
    for (const close of this.#closers.splice(0)) guarded(close)()
  }
}
