import type { SqlHost, SqlKind, SqlStatement, SqlValue } from '../runtime/contracts.js'
import { describeError, HostFailure, refuseUnknown } from '../runtime/failure.js'
import { copyNow } from './sqlite/backup.js'
import { Connection } from './sqlite/connection.js'
import { type Access, DatabaseFile } from './sqlite/database-file.js'
import { LockQueue } from './sqlite/lock-queue.js'
import { takeLock } from './sqlite/named-lock.js'
import { paths } from './sqlite/system.js'

type Statements = readonly SqlStatement[]
type Rows = SqlValue[][][]

export interface NodeSqlOptions {
  /** `false` syncs no commit: a power cut may then undo steps whose effects happened. A crash still cannot. */
  sync?: boolean | undefined
}

function checkOptions(options: NodeSqlOptions): void {
  refuseUnknown('NodeSql', options, ['sync'])
  const { sync } = options
  if (sync !== undefined && typeof sync !== 'boolean')
    throw new HostFailure('`sync` must be true or false', 'configuration')
}

/** The `SqlHost` over node:sqlite. Any number of runtimes can share one. */
export class NodeSql implements SqlHost {
  /** Absolute, or `:memory:`. */
  readonly path: string
  readonly shared: boolean
  #storage: DatabaseFile | Connection | undefined
  readonly #syncsStores: boolean
  /** It keeps each lock alive, which the garbage collector would otherwise release. */
  readonly #locked = new Map<string, () => void>()
  readonly #waiting = new LockQueue<Rows>()

  constructor(path: string, options: NodeSqlOptions = {}) {
    if (typeof path !== 'string' || path === '') {
      throw new HostFailure("a database needs a file path, or ':memory:'", 'configuration')
    }
    checkOptions(options)
    this.shared = path !== ':memory:'
    this.path = this.shared ? paths.resolve(path) : path
    this.#storage = this.shared ? DatabaseFile.open(this.path) : Connection.inMemory()
    this.#syncsStores = this.shared && options.sync !== false
  }

  transaction(kind: SqlKind, _operation: string, statements: Statements): Rows | Promise<Rows> {
    const syncs = this.#syncsStores && kind === 'store'
    const onlyReads = statements.every(([sql]) => sql.startsWith('SELECT'))
    const work = (connection: Connection) => {
      connection.setSyncing(syncs)
      const run = () => statements.map(connection.run)
      if (statements.length === 1) return run()
      // A deferred transaction that turns to writing fails at once if another has written, instead of waiting.
      return connection.atomically(onlyReads ? 'BEGIN' : 'BEGIN IMMEDIATE', run)
    }
    return this.#waiting.run(() => this.#use(onlyReads ? 'read' : kind, work), !onlyReads)
  }

  lock(name: string): (() => void) | undefined {
    if (this.#locked.has(name)) return undefined
    const storage = this.#requireOpen()
    const unlock = storage instanceof DatabaseFile ? takeLock(storage.path, name) : () => {}
    if (!unlock) return undefined
    this.#locked.set(name, unlock)
    return () => {
      this.#locked.delete(name)
      unlock()
    }
  }

  /** Writes a consistent copy to a new file, for its owner alone. Commits go on meanwhile. */
  async backup(path: string): Promise<void> {
    if (typeof path !== 'string' || path === '' || path === ':memory:' || path.endsWith('/')) {
      throw new HostFailure('a backup needs the path of a new file', 'configuration')
    }
    const target = paths.resolve(path)
    try {
      const storage = this.#requireOpen()
      if (storage instanceof Connection) copyNow(storage.database, target)
      else await storage.backUp(target)
    } catch (cause) {
      const message = `cannot back up to ${target}: ${describeError(cause)}`
      throw new HostFailure(message, 'storage', { cause })
    }
  }

  get closed(): boolean {
    return this.#storage === undefined
  }

  close(): void {
    const storage = this.#storage
    this.#storage = undefined
    storage?.close()
  }

  #requireOpen(): DatabaseFile | Connection {
    if (this.#storage) return this.#storage
    throw new HostFailure('the database is not open', 'storage')
  }

  #use<Result>(access: Access, work: (connection: Connection) => Result): Result {
    const storage = this.#requireOpen()
    return storage instanceof Connection ? work(storage) : storage.use(access, work)
  }
}
