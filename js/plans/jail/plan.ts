import { Decoder } from '../../sandbox/decode.js'
import { encode } from '../../sandbox/encode.js'
import { consoleExtras } from '../../script/console.js'
import { type CodePlanExecutorContext, planBody } from '../executor.js'
import { UiTemplate } from '../markup/template.js'
import { consoleOf } from '../run/console.js'
import { toolNamespace } from '../run/namespace.js'
import { toEs5 } from './es5.js'
import { TEMPORARY } from './expressions.js'
import { Machine } from './machine.js'
import { lowerProgram } from './statements.js'

type Callable = (...args: unknown[]) => unknown

const MAX_VALUE_BYTES = 256 * 1024 * 1024

/** Goes through the sandbox's encoding, so that both executors have one rule for values. */
function copy(value: unknown, name: string, adopt?: (fn: Callable) => unknown): unknown {
  if (typeof value !== 'symbol' && Object(value) !== value) return value
  const functions: Callable[] = []
  const keepFunction = adopt && ((fn: Callable) => functions.push(fn) - 1)
  const bytes = encode(value, { name, maxBytes: MAX_VALUE_BYTES, keepFunction })
  return new Decoder(bytes, new DataView(bytes.buffer), 0, bytes.length, {
    function: (id) => adopt?.(functions[id] as Callable),
    template: () => undefined,
  }).value()
}

/** A handler's result is often an accident, as of `() => map.set(key, item)`, so it never fails. */
function copyIfData(value: unknown): unknown {
  try {
    return copy(value, 'result')
  } catch {
    return undefined
  }
}

/** The array that a tagged template passes is frozen, and one copied from data never is. */
function templateTag(strings: readonly string[], ...values: unknown[]): UiTemplate {
  return new UiTemplate(Object.isFrozen(strings) ? strings : [], values)
}

/** One plan on JailJS, and the closures that it gives out. */
export class JailPlan {
  readonly #context: CodePlanExecutorContext
  readonly #globals: Record<string, unknown>
  readonly #machine: Machine
  #openCalls = 0
  #isBodyRunning = true
  #idleCheck: ReturnType<typeof setTimeout> | undefined
  /** Set once the body has returned, and waits only for what it started. */
  #onIdle: (() => void) | undefined

  constructor(context: CodePlanExecutorContext) {
    const { input, console, html } = context.globals
    const writers = consoleOf((level, args) => console[level](...args))
    this.#context = context
    this.#globals = {
      input: copy(input, 'input'),
      tools: toolNamespace(
        context.toolNames,
        (name, value) =>
          this.#machine.promises.adopt(this.#callTool(name, value)) as Promise<unknown>,
      ),
      console: { ...writers, ...consoleExtras(writers) },
      ...(html && { html: templateTag }),
    }
    this.#machine = new Machine({ ...this.#globals, [TEMPORARY.name]: undefined }, context.maxOps)
  }

  async run(): Promise<unknown> {
    const machine = this.#machine
    const program = toEs5(planBody(this.#context.code))
    const lowered = lowerProgram(machine, program, Object.keys(this.#globals))
    this.#context.onClose(() => machine.stop(new Error('The UI session was destroyed.')))
    this.#expectProgress()
    try {
      const body = () => (machine.evaluate(lowered) as () => () => Promise<unknown>)()()
      return await this.#enter(() => this.#finishWork(body()), this.#export)
    } finally {
      this.#isBodyRunning = false
      clearTimeout(this.#idleCheck)
    }
  }

  /** A body that returns is not done while anything that it started is. */
  async #finishWork(body: Promise<unknown>): Promise<unknown> {
    const result = await body
    await new Promise<void>((resolve) => {
      this.#onIdle = resolve
    })
    for (const reason of this.#machine.promises.unhandled.values()) throw reason
    return result
  }

  /** Runs the body, a render or a handler on a budget of its own, and copies out its result. */
  #enter(entry: () => unknown, copyOut: (result: unknown) => unknown): unknown {
    const machine = this.#machine
    const finish = (result: unknown) => {
      if (machine.failure) throw machine.failure
      return copyOut(result)
    }
    const fail = (thrown: unknown): never => {
      throw machine.describe(thrown)
    }
    try {
      machine.renewBudget()
      machine.promises.unhandled.clear()
      const result = entry()
      return result instanceof Promise
        ? machine.follow(result.then(finish)).catch(fail)
        : finish(result)
    } catch (thrown) {
      return fail(thrown)
    }
  }

  readonly #export = (value: unknown, isInSlot = false): unknown => {
    const { html } = this.#context.globals
    if (!html) return copy(value, 'result')
    if (Array.isArray(value)) return value.map((item) => this.#export(item, isInSlot))
    if (UiTemplate.is(value)) {
      return html(value.strings, ...value.values.map((slot) => this.#export(slot, true)))
    }
    return copy(value, 'result', (closure) => (...args: unknown[]) => {
      const copies = copy(args, 'arguments', (notify) => () => void notify()) as unknown[]
      return this.#enter(() => closure(...copies), isInSlot ? copyIfData : this.#export)
    })
  }

  async #callTool(name: string, input: unknown): Promise<unknown> {
    const { line } = this.#machine
    this.#openCalls++
    try {
      this.#machine.integers.check(input)
      const result = await this.#context.callTool(name, copy(input, 'input')).catch((error) => {
        throw copy(error, 'error')
      })
      return copy(result, 'result')
    } catch (error) {
      throw this.#machine.locate(error, line)
    } finally {
      this.#openCalls--
      this.#expectProgress()
    }
  }

  /** A plan has no timers, so once its promise jobs have run only a tool call can wake it. */
  #expectProgress(): void {
    if (!this.#isBodyRunning || this.#idleCheck !== undefined) return
    this.#idleCheck = setTimeout(() => {
      this.#idleCheck = undefined
      if (this.#openCalls > 0) return
      if (this.#onIdle) return this.#onIdle()
      this.#machine.stop(new Error('The plan awaits a promise that nothing can settle'))
    })
  }
}
