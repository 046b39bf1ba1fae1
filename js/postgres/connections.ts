/**
 * Connections from the caller's pool, and one more while that is exhausted. Requests that each hold a
 * connection and await a command would otherwise wait for ever.
 */
import { ignore, type PostgresPool } from './pool.js'

type Borrowed = ReturnType<PostgresPool['connect']>

const OVERDUE_MS = 250
const SPARE = { max: 1, min: 0, idleTimeoutMillis: 1000, allowExitOnIdle: true }

const guardedPools = new WeakSet<PostgresPool>()

/** With no listener, the loss of an idle connection would end the process. */
function guarded(pool: PostgresPool): PostgresPool {
  if (!guardedPools.has(pool)) pool.on('error', ignore)
  guardedPools.add(pool)
  return pool
}

export class Connections {
  readonly #pool: PostgresPool
  #spare: PostgresPool | undefined
  /** Requests to the pool that were given up, and that it has yet to answer. */
  #overdue = 0

  constructor(pool: PostgresPool) {
    this.#pool = guarded(pool)
  }

  borrow(): Borrowed {
    const pool = this.#pool
    if (this.#overdue > 0 && !pool.ending) return this.#borrowSpare()
    const isFull = pool.totalCount >= (pool.options?.max ?? Number.POSITIVE_INFINITY)
    const coming = pool.connect()
    if (!isFull) return coming
    return new Promise((resolve) => {
      const timer = setTimeout(() => {
        this.#overdue++
        coming.then((client) => client.release(), ignore).finally(() => this.#overdue--)
        resolve(this.#borrowSpare())
      }, OVERDUE_MS)
      const take = () => {
        clearTimeout(timer)
        resolve(coming)
      }
      coming.then(take, take)
    })
  }

  #borrowSpare(): Borrowed {
    const { constructor: Pool, options } = this.#pool
    // `pg` hides the password from a spread.
    const settings = { ...options, password: options?.password, ...SPARE }
    this.#spare ??= guarded(Reflect.construct(Pool, [settings]))
    return this.#spare.connect()
  }
}
