import type { CodePlanExecutorContext, UiCallable } from '../plans/executor.js'
import { withAdvice } from '../script/advice.js'
import { type EncodeRules, encode, encodeList } from './encode.js'
import { Command, Guest, Kind, type Limits, type Message } from './guest.js'
import type { SandboxPool } from './pool.js'

const BODY = 0
const LEVELS = ['debug', 'log', 'info', 'warn', 'error'] as const

/** The plan's body, or one call of a closure: P3 of sandbox/plan/plan.h. */
interface Entry {
  /** Ids of the host functions among its arguments. */
  readonly lent: number[]
  /** Present if the guest gave a promise. */
  promise?: Promise<unknown>
  resolve?: (value: unknown) => void
  reject?: (error: Error) => void
  outcome?: { value: unknown } | { error: Error }
}

/** A guest's function, as the host holds it. */
class Closure implements UiCallable {
  /** Only a closure that is the plan's whole result renders. */
  command: number = Command.handle
  readonly #session: PlanSession
  #id: number | undefined

  constructor(session: PlanSession, id: number) {
    this.#session = session
    this.#id = id
  }

  call(_thisArg: unknown, ...args: unknown[]): unknown {
    if (this.#id === undefined) throw new Error('A later render has replaced this handler')
    return this.#session.invoke(this.command, this.#id, args)
  }

  release(): void {
    if (this.#id !== undefined) this.#session.release(this.#id)
    this.#id = undefined
  }
}

/** Connects one plan to its tools, console and UI, from its start until `onClose`. */
export class PlanSession {
  readonly #guest: Guest
  readonly #context: CodePlanExecutorContext
  readonly #maxBytes: number
  readonly #entries = new Map<number, Entry>()
  readonly #lent = new Map<number, () => unknown>()
  /** Closures to free before the next entry. */
  #released: number[] = []
  #lastId = BODY
  /** Why the guest can run no more. Made only if asked for, since an Error is costly. */
  #ended: (() => Error) | undefined

  constructor(pool: SandboxPool, limits: Limits, context: CodePlanExecutorContext) {
    this.#context = context
    this.#maxBytes = limits.memoryLimitBytes
    this.#guest = new Guest(pool, limits, {
      function: (id) => new Closure(this, id),
      template: (strings, values) => context.globals.html?.(strings, ...values),
    })
    context.onClose(() => this.#end(() => new Error('The UI session was destroyed')))
  }

  run(source: string): unknown {
    const { globals, toolNames } = this.#context
    const start = [source, globals.input, toolNames.join('\n'), globals.html !== undefined]
    const payload = encodeList(start, this.#rules('input'))
    try {
      return this.#enter(Command.start, BODY, { lent: [] }, payload)
    } catch (error) {
      // A body that compiles gives a promise, whatever it goes on to throw.
      if (!(error instanceof Error) || !error.message.startsWith('SyntaxError')) throw error
      throw new Error(withAdvice(error.message, source))
    }
  }

  invoke(command: number, closure: number, args: unknown[]): unknown {
    if (this.#released.length > 0) {
      const payload = encodeList(this.#released, this.#rules('handlers'))
      this.#released = []
      this.#step(Command.release, 0, payload)
    }
    const entry: Entry = { lent: [] }
    const keepFunction = (fn: () => unknown) => {
      this.#lent.set(++this.#lastId, fn)
      entry.lent.push(this.#lastId)
      return this.#lastId
    }
    const payload = encodeList([closure, ...args], { ...this.#rules('event'), keepFunction })
    return this.#enter(command, ++this.#lastId, entry, payload)
  }

  release(closure: number): void {
    this.#released.push(closure)
  }

  #rules(name: string): EncodeRules {
    return { name, maxBytes: this.#maxBytes }
  }

  /** Gives what the guest's function did: a value, a promise or a throw. */
  #enter(command: number, id: number, entry: Entry, payload: Uint8Array): unknown {
    if (this.#ended) throw this.#ended()
    this.#entries.set(id, entry)
    this.#step(command, id, payload)
    const { promise, outcome } = entry
    if (promise) return promise
    if (outcome && 'error' in outcome) throw outcome.error
    return outcome?.value
  }

  #step(command: number, id: number, payload: Uint8Array): void {
    if (this.#ended) return
    const { messages, failure } = this.#guest.step(command, id, payload)
    // Ended first, so that nothing below can start another step.
    if (failure) this.#end(() => failure)
    for (const message of messages) {
      // What a stopped plan logged helps to find the fault. What it asked for is not done.
      if (!this.#ended || (failure && message.kind === Kind.log)) this.#handle(message)
    }
  }

  #handle({ kind, id, name, value }: Message): void {
    switch (kind) {
      case Kind.tool:
        this.#context.callTool(name, value).then(
          (result) => this.#answer(Command.resolve, id, result, 'result'),
          (error) => this.#answer(Command.reject, id, error, 'error'),
        )
        break
      case Kind.log:
        this.#context.globals.console[LEVELS[id] ?? 'log'](...(value as unknown[]))
        break
      case Kind.notify:
        this.#lent.get(id)?.()
        break
      case Kind.deferred:
        this.#defer(id)
        break
      case Kind.returned:
        if (id === BODY && value instanceof Closure) value.command = Command.render
        this.#settle(id, { value })
        break
      default:
        this.#settle(id, { error: new Error(String(value)) })
    }
  }

  #answer(command: number, id: number, value: unknown, name: string): void {
    if (this.#ended) return
    let payload: Uint8Array
    try {
      payload = encode(value, this.#rules(name))
    } catch (error) {
      // Only the message crosses, since a getter may have thrown anything.
      const message = error instanceof Error ? error.message : `Cannot copy ${name}`
      this.#step(Command.reject, id, encode(new TypeError(message), this.#rules(name)))
      return
    }
    this.#step(command, id, payload)
  }

  #defer(id: number): void {
    const entry = this.#entries.get(id)
    if (!entry) return
    entry.promise = new Promise((resolve, reject) => {
      entry.resolve = resolve
      entry.reject = reject
    })
  }

  #settle(id: number, outcome: NonNullable<Entry['outcome']>): void {
    const entry = this.#entries.get(id)
    if (!entry) return
    this.#entries.delete(id)
    for (const lent of entry.lent) this.#lent.delete(lent)
    entry.outcome = outcome
    if ('error' in outcome) entry.reject?.(outcome.error)
    else entry.resolve?.(outcome.value)
  }

  #end(reason: () => Error): void {
    if (this.#ended) return
    this.#ended = reason
    this.#guest.close()
    for (const id of this.#entries.keys()) this.#settle(id, { error: reason() })
  }
}
