import type { Awaitable, SqlHost, SqlKind, SqlRows, SqlStatement } from '../runtime/contracts.js'
import { describeError, HostFailure, refuseUnknown } from '../runtime/failure.js'
import { Connection } from './connection.js'
import { StoredDatabase } from './stored.js'

const MEMORY = ':memory:'
/** A name becomes a folder, and sqlite-wasm owns every file below it, so names must not nest. */
const NAME = /^[\p{L}\p{N}_][\p{L}\p{M}\p{N}_. -]{0,63}$/u

export interface BrowserSqlOptions {
  /** How long to wait for another tab to close the database. By default 5,000; may be `Infinity`. */
  wait_ms?: number | undefined
}

interface Storage {
  transaction(kind: SqlKind, statements: readonly SqlStatement[]): Awaitable<SqlRows>
  close(): Awaitable<void>
}

let loading: ReturnType<typeof import('@sqlite.org/sqlite-wasm').default> | undefined

async function openMemory(): Promise<Storage> {
  // Loaded on demand, since a named database has its SQLite in a worker.
  loading ??= import('@sqlite.org/sqlite-wasm').then((module) => module.default())
  try {
    const sqlite = await loading
    return new Connection(sqlite, new sqlite.oo1.DB(MEMORY))
  } catch (error) {
    loading = undefined
    throw error
  }
}

/** The `SqlHost` over sqlite-wasm. Any number of runtimes in a page can share one. */
export class BrowserSql implements SqlHost {
  readonly name: string
  readonly shared = false
  readonly #storage: Storage
  readonly #locked = new Set<string>()
  #closing: Promise<void> | undefined

  private constructor(name: string, storage: Storage) {
    this.name = name
    this.#storage = storage
  }

  /** A named database outlives the page. `':memory:'` opens a new one that does not. */
  static async open(name: string, options: BrowserSqlOptions = {}): Promise<BrowserSql> {
    if (typeof options !== 'object' || options === null) {
      throw new HostFailure('the options of BrowserSql.open must be an object', 'configuration')
    }
    refuseUnknown('BrowserSql.open', options, ['wait_ms'])
    const { wait_ms = 5000 } = options
    if (typeof name !== 'string' || (name !== MEMORY && !NAME.test(name))) {
      throw new HostFailure(
        `a database needs a name of up to 64 letters, digits, spaces, _ . and -, or '${MEMORY}'`,
        'configuration',
      )
    }
    if (typeof wait_ms !== 'number' || !(wait_ms >= 0)) {
      throw new HostFailure('wait_ms must be a number from 0 up', 'configuration')
    }
    try {
      const opening = name === MEMORY ? openMemory() : StoredDatabase.open(name, wait_ms)
      return new BrowserSql(name, await opening)
    } catch (cause) {
      throw new HostFailure(`cannot open ${name}: ${describeError(cause)}`, 'storage', { cause })
    }
  }

  transaction(
    kind: SqlKind,
    _operation: string,
    statements: readonly SqlStatement[],
  ): Awaitable<SqlRows> {
    if (this.#closing) throw new HostFailure(`the database ${this.name} is closed`, 'storage')
    return this.#storage.transaction(kind, statements)
  }

  /** Only this page has the database, but a second agent in it must know that the first still drives. */
  lock(name: string): (() => void) | undefined {
    if (this.#locked.has(name)) return undefined
    this.#locked.add(name)
    return () => this.#locked.delete(name)
  }

  get closed(): boolean {
    return this.#closing !== undefined
  }

  /** Finishes the transactions under way, and lets another tab open the database. */
  close(): Promise<void> {
    this.#closing ??= Promise.resolve(this.#storage.close())
    return this.#closing
  }
}
