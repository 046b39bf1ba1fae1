import type { SqlHost, SqlKind, SqlStatement, SqlValue } from '../runtime/contracts.js'
import { describeError, HostFailure, refuseUnknown } from '../runtime/failure.js'
import { copyNow } from './sqlite/backup.js'
import { Connection } from './sqlite/connection.js'
import { type Access, DatabaseFile } from './sqlite/database-file.js'
import { lockSession } from './sqlite/session-lock.js'
import { paths } from './sqlite/system.js'

type Statements = readonly SqlStatement[]
type Rows = SqlValue[][][]

/** A transaction that waits to be committed with others. */
interface Member {
  statements: Statements
  resolve(rows: Rows): void
  reject(error: unknown): void
}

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

/** Gives the function that answers it. A failure undoes this member alone, if SQLite lets the rest stand. */
function runMember(connection: Connection, { statements, resolve, reject }: Member): () => void {
  connection.control('SAVEPOINT member')
  try {
    const rows = statements.map(connection.run)
    connection.control('RELEASE member')
    return () => resolve(rows)
  } catch (error) {
    if (!connection.database.isTransaction) throw error
    connection.database.exec('ROLLBACK TO member; RELEASE member')
    return () => reject(error)
  }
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
  readonly #group: Member[] = []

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
    if (syncs && this.#locked.size > 1) return this.#joinGroup(statements)
    const onlyReads = statements.every(([sql]) => sql.startsWith('SELECT'))
    return this.#use(onlyReads ? 'read' : kind, (connection) => {
      connection.setSyncing(syncs)
      const run = () => statements.map(connection.run)
      if (statements.length === 1) return run()
      // A deferred transaction that turns to writing fails at once if another has written, instead of waiting.
      return connection.atomically(onlyReads ? 'BEGIN' : 'BEGIN IMMEDIATE', run)
    })
  }

  lock(scope: string): (() => void) | undefined {
    if (this.#locked.has(scope)) return undefined
    const storage = this.#requireOpen()
    const unlock = storage instanceof DatabaseFile ? lockSession(storage.path, scope) : () => {}
    if (!unlock) return undefined
    this.#locked.set(scope, unlock)
    return () => {
      this.#locked.delete(scope)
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

  /** While several sessions are driven, the stores of one turn of the event loop share a sync. */
  #joinGroup(statements: Statements): Promise<Rows> {
    return new Promise((resolve, reject) => {
      if (this.#group.push({ statements, resolve, reject }) === 1) setImmediate(this.#commitGroup)
    })
  }

  readonly #commitGroup = (): void => {
    const group = this.#group.splice(0)
    try {
      const answers = this.#use('store', (connection) => {
        connection.setSyncing(true)
        return connection.atomically('BEGIN IMMEDIATE', () =>
          group.map((member) => runMember(connection, member)),
        )
      })
      for (const answer of answers) answer()
    } catch (error) {
      for (const { reject } of group) reject(error)
    }
  }
}
