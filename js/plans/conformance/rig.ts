import { type CodePlanRunOptions, type CodePlanRunResult, runCodePlan } from '../code-plan.js'
import type { CodePlanExecutor } from '../executor.js'
import { createToolRegistry } from '../registry.js'
import type { RuntimeEvent } from '../runtime.js'
import { defineTools, type StandardSchemaV1, type ToolHandlerMap } from '../tool.js'
import { createGeneratedUi, createHtmlTag, type GeneratedUi } from '../ui.js'

export type Checks = Record<string, (rig: Rig) => Promise<void>>
type Options = Partial<CodePlanRunOptions>

const DEADLINE_MS = 30_000

function schema(accepts: (value: unknown) => boolean): StandardSchemaV1 {
  const issues = [{ message: 'Expected a number', path: ['n'] }]
  const validate = (value: unknown) => (accepts(value) ? { value } : { issues })
  return { '~standard': { version: 1, vendor: 'cairn', validate } }
}

const open = { description: 'For tests', input: schema(() => true), output: schema(() => true) }
const registry = createToolRegistry(
  defineTools({
    echo: open,
    fail: open,
    give: open,
    hang: open,
    slow: open,
    strict: { ...open, input: schema((value) => typeof Object(value).n === 'number') },
    'my-app': { items: { list: open } },
  }),
)

/** Text that differs wherever two values do. */
function show(value: unknown): string {
  if (typeof value === 'string') return JSON.stringify(value)
  if (typeof value === 'bigint') return `${value}n`
  if (typeof value !== 'object' || value === null) return Object.is(value, -0) ? '-0' : `${value}`
  if (value instanceof Date) return `Date(${value.getTime()})`
  if (value instanceof RegExp || value instanceof Error) return String(value)
  const type = Object.getPrototypeOf(value)?.constructor?.name
  if (Symbol.iterator in value) return `${type}[${[...(value as unknown[])].map(show).join(', ')}]`
  return `${type}{${Object.entries(value)
    .map(([key, part]) => `${key}: ${show(part)}`)
    .join(', ')}}`
}

export function same(actual: unknown, expected: unknown): void {
  if (show(actual) !== show(expected)) {
    throw new Error(`Expected ${show(expected)}, but got ${show(actual)}`)
  }
}

export function matches(text: string, pattern: RegExp): void {
  if (!pattern.test(text)) throw new Error(`Expected ${pattern}, but got ${show(text)}`)
}

/** The message with which `action` throws or rejects. */
export async function failureOf(action: () => unknown): Promise<string> {
  try {
    await action()
  } catch (error) {
    return (error as Error).message
  }
  throw new Error('Expected a failure')
}

export function turn(): Promise<void> {
  return new Promise((resolve) => setTimeout(resolve))
}

/** Runs plans on one executor with a few tools, and records what they do. */
export class Rig {
  readonly events: RuntimeEvent[] = []
  /** The inputs that `tools.echo` has had. */
  readonly echoed: unknown[] = []
  /** What `tools.give` returns. */
  gift: unknown
  /** Settles once `tools.hang` has been called, with the function that lets it return. */
  readonly hanging: Promise<() => void>
  readonly #executor: CodePlanExecutor
  readonly #handlers: ToolHandlerMap

  constructor(executor: CodePlanExecutor) {
    let onHang: (finish: () => void) => void
    this.hanging = new Promise((resolve) => {
      onHang = resolve
    })
    this.#executor = executor
    this.#handlers = {
      echo: ({ input, ok }) => {
        this.echoed.push(input)
        return ok(input)
      },
      fail: ({ err }) => err({ code: 'sold_out', message: 'None left', details: { left: 0 } }),
      give: ({ ok }) => ok(this.gift),
      hang: ({ ok }) => new Promise((resolve) => onHang(() => resolve(ok(undefined)))),
      slow: ({ input, ok }) => turn().then(() => ok(input)),
      strict: ({ ok }) => ok(true),
      'my-app.items.list': ({ ok }) => ok('listed'),
    }
  }

  run(code: string, options: Options = {}): Promise<CodePlanRunResult> {
    return runCodePlan({
      code,
      registry,
      executor: this.#executor,
      handlers: this.#handlers,
      deadlineMs: DEADLINE_MS,
      onEvent: (event) => this.events.push(event),
      ...options,
    })
  }

  async result(code: string, options?: Options): Promise<unknown> {
    const outcome = await this.run(code, options)
    if (outcome.status === 'done') return outcome.result
    throw new Error(`Expected a result, but got "${outcome.error}" from: ${code}`)
  }

  async gives(code: string, expected: unknown, options?: Options): Promise<void> {
    same(await this.result(code, options), expected)
  }

  /** The executor itself must fail the plan, once, without the help of the deadline. */
  async fails(code: string, pattern = /./, options?: Options): Promise<void> {
    this.events.length = 0
    const outcome = await this.run(code, options)
    if (outcome.status === 'done') throw new Error(`Expected a failure from: ${code}`)
    matches(outcome.error, /^(?!.*deadlineMs)/)
    matches(outcome.error, pattern)
    same(outcome.errorCode, 'executor_execution_failed')
    await turn()
    same(
      this.events.findIndex(({ type }) => type === 'plan.failed'),
      this.events.length - 1,
    )
  }

  async ui(code: string, options?: Options): Promise<GeneratedUi> {
    const result = await this.result(code, { ...options, ui: { html: createHtmlTag() } })
    return createGeneratedUi(result).unwrap()
  }
}
