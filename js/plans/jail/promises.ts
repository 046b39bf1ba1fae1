/**
 * A plan's own `Promise`. With the host's, a rejection that the plan never handles could not be
 * found, and in Node would end the process.
 */
export class PlanPromises {
  readonly Promise: PromiseConstructor
  /** The reasons of the rejected promises that have no handler yet, oldest first. */
  readonly unhandled = new Map<Promise<unknown>, unknown>()

  constructor() {
    const { unhandled } = this
    const handled = new WeakSet<Promise<unknown>>()
    let isWatching = false

    class PlanPromise<Value> extends Promise<Value> {
      /** Watching must not run the constructor of a plan's subclass. */
      static override get [Symbol.species](): PromiseConstructor {
        // biome-ignore lint/complexity/noThisInStatic: a subclass's promises are of that subclass
        return isWatching ? Promise : this
      }

      constructor(executor: ConstructorParameters<typeof Promise<Value>>[0]) {
        super(executor)
        if (isWatching) return
        isWatching = true
        try {
          super.then(undefined, (reason) => void (handled.has(this) || unhandled.set(this, reason)))
        } finally {
          isWatching = false
        }
      }

      // biome-ignore lint/suspicious/noThenProperty: it is a promise
      override then<Fulfilled = Value, Rejected = never>(
        onFulfilled?: ((value: Value) => Fulfilled | PromiseLike<Fulfilled>) | null,
        onRejected?: ((reason: unknown) => Rejected | PromiseLike<Rejected>) | null,
      ): Promise<Fulfilled | Rejected> {
        handled.add(this)
        unhandled.delete(this)
        return super.then(onFulfilled, onRejected)
      }

      /** Every conversion to a primitive comes here, since `valueOf` gives the promise itself. */
      override toString(): never {
        throw new TypeError('a promise is not a string or a number: await it first')
      }

      toJSON(): never {
        return this.toString()
      }
    }
    this.Promise = Object.defineProperty(PlanPromise, 'name', { value: 'Promise' })
  }

  /** Makes a promise of the host's one of the plan's, and leaves any other value alone. */
  adopt(value: unknown): unknown {
    const isOwn = value instanceof this.Promise || value === this.Promise.prototype
    return value instanceof Promise && !isOwn ? this.Promise.resolve(value) : value
  }
}
