import { describeIssues, plainIssue, type StandardSchemaV1, type Validation } from '../../schema.js'
import type { ToolRegistry } from '../registry.js'
import type { RuntimeEvent, ToolRunError } from '../runtime.js'
import { err, ok, type Tool, type ToolHandlerMap, type ToolResult } from '../tool.js'
import { isThenable, messageOf } from './foreign.js'

export interface CallSettings {
  planId: string
  registry: ToolRegistry
  handlers: ToolHandlerMap
  maxAttempts: number
  delayMs: number
  /** Absent if nobody listens, so that no event is built. */
  emit: ((event: RuntimeEvent) => void) | undefined
}

interface Call {
  callId: string
  tool: string
}

/** Why a call or one attempt at it failed. Only this module throws or returns one. */
class Failure {
  readonly fields: Omit<ToolRunError, keyof Call>

  constructor(fields: Failure['fields']) {
    this.fields = fields
  }
}

/** Stops a plan for good where a rejection could be caught and tried again. */
export function never(): Promise<never> {
  return new Promise(() => {})
}

/** The parsed value or a Failure, and a promise of those only if the schema is asynchronous. */
function check(tool: Tool, side: 'input' | 'output', value: unknown): unknown {
  const failure = (reason: string, more?: object) =>
    new Failure({
      type: `invalid_${side}`,
      message: `Invalid ${side} for tool "${tool.name}": ${reason}`,
      ...more,
    })
  const read = (validation: Validation<unknown>) =>
    validation.issues
      ? failure(describeIssues(validation.issues), {
          issues: Array.from(validation.issues, plainIssue),
        })
      : validation.value
  try {
    const validation = (tool[side] as StandardSchemaV1)['~standard'].validate(value)
    if (!isThenable(validation)) return read(validation)
    return Promise.resolve(validation).then(read, (thrown) => failure(messageOf(thrown)))
  } catch (thrown) {
    return failure(messageOf(thrown))
  }
}

/** What a handler gave, as its data or a Failure. */
function readResult(name: string, result: ToolResult | undefined): unknown {
  if (result?.status === 'ok' && 'value' in result) return result.value
  if (result?.status === 'error' && result.error) {
    const { code, retryable = false, details } = result.error
    return new Failure({
      type: 'handler_error',
      message: messageOf(result.error),
      code,
      retryable,
      ...(details !== undefined && { details }),
    })
  }
  return new Failure({
    type: 'invalid_output',
    message: `The handler of tool "${name}" must return ok(data) or err({ code, message }).`,
  })
}

function sleep(ms: number, signal: AbortSignal): Promise<void> {
  return new Promise((resolve) => {
    const wake = () => {
      clearTimeout(timer)
      signal.removeEventListener('abort', wake)
      resolve()
    }
    const timer = setTimeout(wake, ms)
    signal.addEventListener('abort', wake)
  })
}

/** The tool calls of one plan. Each ends with one `tool.completed` or `tool.failed`. */
export class ToolCalls {
  readonly errors: Record<string, ToolRunError> = {}
  /** Called whenever the last open call ends. */
  onIdle: (() => void) | undefined
  readonly #settings: CallSettings
  readonly #open = new Set<Call>()
  #count = 0
  #controller: AbortController | undefined

  constructor(settings: CallSettings) {
    this.#settings = settings
  }

  get isIdle(): boolean {
    return this.#open.size === 0
  }

  start(tool: string, input: unknown): Promise<unknown> {
    const call = { callId: `call${++this.#count}`, tool }
    this.#open.add(call)
    return this.#run(call, input)
  }

  /** Ends the open calls now. Their promises never settle. */
  cancel(reason: unknown): void {
    if (this.isIdle) return
    const open = [...this.#open]
    this.#open.clear()
    this.#controller?.abort(reason)
    for (const call of open) {
      const message = `Tool "${call.tool}" was cancelled, and may or may not have taken effect.`
      this.#record(call, new Failure({ type: 'cancelled', message }))
    }
  }

  async #run(call: Call, rawInput: unknown): Promise<unknown> {
    const { planId, registry, handlers, maxAttempts, delayMs, emit } = this.#settings
    const name = call.tool
    const tool = registry.get(name)
    if (!tool) throw this.#fail(call, unknownTool(name))
    const handler = handlers[name]
    if (typeof handler !== 'function' || handler === Reflect.get(Object.prototype, name)) {
      throw this.#fail(call, missingHandler(name))
    }
    let input = check(tool, 'input', rawInput)
    if (input instanceof Promise) input = await input
    if (!this.#open.has(call)) return never()
    if (input instanceof Failure) throw this.#fail(call, input)

    this.#controller ??= new AbortController()
    const { signal } = this.#controller
    for (let attempt = 1; ; attempt++) {
      emit?.({ type: 'tool.started', planId, ...call, input })
      if (!this.#open.has(call)) return never()
      let output: unknown
      let isRetryable = true
      try {
        output = readResult(name, await handler({ input, signal, ok, err, attempt, maxAttempts }))
        isRetryable = output instanceof Failure && output.fields.retryable === true
      } catch (thrown) {
        output = new Failure({ type: 'handler_error', message: messageOf(thrown) })
      }
      if (!(output instanceof Failure)) output = check(tool, 'output', output)
      if (output instanceof Promise) output = await output
      if (!this.#open.has(call)) return never()
      if (!(output instanceof Failure)) {
        this.#end(call)
        emit?.({ type: 'tool.completed', planId, ...call, output: ok(output) })
        return output
      }
      if (!isRetryable || attempt >= maxAttempts) throw this.#fail(call, output)
      const error = { ...output.fields, ...call }
      const nextAttempt = attempt + 1
      emit?.({ type: 'tool.retrying', planId, ...call, attempt, maxAttempts, nextAttempt, error })
      if (delayMs > 0 && !signal.aborted) await sleep(delayMs, signal)
      if (!this.#open.has(call)) return never()
    }
  }

  #end(call: Call): void {
    this.#open.delete(call)
    if (this.isIdle) this.onIdle?.()
  }

  #record(call: Call, failure: Failure): ToolRunError {
    const error = Object.freeze({ ...failure.fields, ...call })
    this.errors[call.callId] = error
    this.#settings.emit?.({ type: 'tool.failed', planId: this.#settings.planId, ...call, error })
    return error
  }

  /** Ends the call, and returns what the plan may catch. */
  #fail(call: Call, failure: Failure): Error {
    this.#end(call)
    const { message, ...fields } = this.#record(call, failure)
    const error = Object.assign(new Error(message), fields)
    return Object.defineProperty(error, 'name', { value: 'ToolError' })
  }
}

function unknownTool(name: string): Failure {
  return new Failure({ type: 'unknown_tool', message: `There is no tool "${name}".` })
}

function missingHandler(name: string): Failure {
  return new Failure({ type: 'missing_handler', message: `Tool "${name}" has no handler.` })
}
