import type { Program, Statement } from '@babel/types'
import { Interpreter } from '@mariozechner/jailjs'
import { checkToolArguments, isTool } from '../run/namespace.js'
import { BUILT_INS, checkCall } from './builtins.js'
import { PlanIntegers } from './integers.js'
import { PlanPromises } from './promises.js'

type Callable = (...args: unknown[]) => unknown

const BUDGET_MESSAGE = 'Execution timeout: maximum operations exceeded'
const JUMPS = new Set<unknown>(['break', 'continue', 'return'])

/** JailJS throws objects with a `type` to jump, and takes a thrown null for no exception. */
class Disguised {
  readonly value: unknown

  constructor(value: unknown) {
    this.value = value
  }
}

export function undisguise(thrown: unknown): unknown {
  return thrown instanceof Disguised ? thrown.value : thrown
}

function programOf(body: Statement[]): Program {
  return { type: 'Program', body, directives: [], sourceType: 'script' }
}

/** One plan's interpreter, with what the lowered code needs of the host while it runs. */
export class Machine {
  /** Why the plan's code can run no more. */
  failure: Error | undefined
  /** The line of the latest call that the plan made. */
  line: number | undefined
  readonly promises = new PlanPromises()
  readonly integers = new PlanIntegers()
  readonly #interpreter: Interpreter
  readonly #maxOps: number
  readonly #waiting = new Set<(failure: Error) => void>()
  readonly #lines = new WeakMap<Error, number>()

  constructor(globals: Record<string, unknown>, maxOps: number) {
    this.#interpreter = new Interpreter(globals, { maxOps })
    this.#maxOps = maxOps
  }

  evaluate(statement: Statement): unknown {
    return this.#interpreter.evaluate(programOf([statement]))
  }

  builtIn(name: string): unknown {
    const { Promise: Own } = this.promises
    if (name === 'Promise') return Own
    // What a job of the host's throws would be the host's uncaught error.
    if (name === 'queueMicrotask') return (job: () => void) => void Own.resolve().then(() => job())
    return BUILT_INS.get(name)
  }

  /** JailJS counts operations from its last `evaluate`. */
  renewBudget(): void {
    if (this.failure) throw this.failure
    this.#interpreter.evaluate(programOf([]))
  }

  stop(failure: Error): void {
    this.failure ??= failure
    for (const reject of this.#waiting) reject(this.failure)
    this.#waiting.clear()
  }

  /** Settles as `promise` does, or fails when the machine stops, after which it never would. */
  follow(promise: Promise<unknown>): Promise<unknown> {
    return new Promise((resolve, reject) => {
      if (this.failure) reject(this.failure)
      this.#waiting.add(reject)
      promise.then(resolve, reject).finally(() => this.#waiting.delete(reject))
    })
  }

  /** Gives an error the first line at which the plan met it. */
  locate<Value>(value: Value, line: number | undefined): Value {
    if (line && value instanceof Error && !this.#lines.has(value)) this.#lines.set(value, line)
    return value
  }

  /** What to throw into the interpreter. */
  disguise(thrown: unknown, line: number | undefined): unknown {
    this.locate(thrown, line)
    const isMistaken = thrown === null || JUMPS.has((thrown as { type?: unknown })?.type)
    return isMistaken ? new Disguised(thrown) : thrown
  }

  /** One line of text for whatever the plan threw. */
  describe(thrown: unknown): Error {
    if (this.failure) return this.failure
    if (thrown instanceof Error) {
      const line = this.#lines.get(thrown)
      return new Error(Error.prototype.toString.call(thrown) + (line ? ` (line ${line})` : ''))
    }
    try {
      return new Error(
        `Uncaught ${typeof thrown === 'object' ? JSON.stringify(thrown) : String(thrown)}`,
      )
    } catch {
      return new Error('Uncaught object that has no JSON form')
    }
  }

  /** JailJS's functions are plain objects, which built-ins cannot call or construct. */
  realFunction(interpreted: Callable, name: string, length: number): Callable {
    const machine = this
    function real(this: unknown, ...args: unknown[]): unknown {
      if (machine.failure) throw machine.failure
      try {
        // biome-ignore lint/complexity/noArguments: it becomes the plan's own `arguments`
        return interpreted(this, arguments, real, ...args)
      } catch (thrown) {
        throw machine.#escape(thrown)
      }
    }
    return Object.defineProperties(real, { name: { value: name }, length: { value: length } })
  }

  call(callee: unknown, self: unknown, args: unknown[], name: string): unknown {
    if (typeof callee !== 'function') throw new TypeError(`${name} is not a function`)
    checkCall(callee, args)
    const { exact } = this.integers
    if (callee === Array.prototype.map) args[0] = exact(args[0])
    // Babel writes `f(await x)` as `f.call(self, x)`.
    const isIndirect = callee === Function.prototype.call || callee === Function.prototype.apply
    if (isTool(callee)) checkToolArguments(args, true)
    else if (isIndirect && isTool(self)) {
      const isCall = callee === Function.prototype.call
      checkToolArguments(isCall ? args.slice(1) : Array.from((args[1] ?? []) as unknown[]), true)
    }
    const result = Reflect.apply(exact(callee) as Callable, isIndirect ? exact(self) : self, args)
    return this.promises.adopt(result)
  }

  construct(callee: unknown, args: unknown[], name: string): unknown {
    if (typeof callee !== 'function') throw new TypeError(`${name} is not a constructor`)
    checkCall(callee, args)
    return this.locate(Reflect.construct(callee, args), this.line)
  }

  #escape(thrown: unknown): unknown {
    if (thrown instanceof Error && thrown.message === BUDGET_MESSAGE) {
      const limit = `its limit is ${this.#maxOps} (maxOps)`
      this.stop(new Error(`The plan was interrupted: maximum operations exceeded; ${limit}`))
    }
    return undisguise(thrown)
  }
}
