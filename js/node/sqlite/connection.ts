/** One connection of node:sqlite, with its prepared statements. */
import type { DatabaseSync, StatementSync } from 'node:sqlite'
import type { SqlStatement, SqlValue } from '../../runtime/contracts.js'
import { HostFailure } from '../../runtime/failure.js'
import { block, fs, isReadOnly, paths } from './system.js'

export const BUSY_TIMEOUT_MS = 10_000
const CACHED_STATEMENTS = 256
const SQLITE_BUSY = 5
/** Half of SQLite's default. Most commits are smaller still, and each connection reserves twenty pages. */
const SET_PAGE_SIZE = 'PRAGMA page_size = 2048'

export function loadSqlite(): typeof import('node:sqlite') {
  const sqlite = process.getBuiltinModule('node:sqlite')
  if (sqlite) return sqlite
  throw new HostFailure(`cairn needs Node 22.16 or later, not ${process.version}`, 'configuration')
}

export function resultCode(error: unknown): number {
  return ((error as { errcode?: number }).errcode ?? 0) % 256
}

export function isBusy(error: unknown): boolean {
  return resultCode(error) === SQLITE_BUSY
}

/** The first of a database's files that keeps this process from writing to it. */
export function findReadOnlyFile(path: string): string | undefined {
  const sideFiles = [`${path}-wal`, `${path}-shm`]
  const folder = sideFiles.every(fs.existsSync) ? [] : [paths.dirname(path)]
  return [path, ...sideFiles, ...folder].find(isReadOnly)
}

/** SQLite does not wait when two connections switch a new file at once; one is refused. */
function switchToWal(database: DatabaseSync): void {
  const deadline = Date.now() + BUSY_TIMEOUT_MS
  for (;;) {
    try {
      // The read makes SQLite open its side files.
      database.exec('PRAGMA journal_mode = WAL; PRAGMA schema_version')
      return
    } catch (error) {
      if (!isBusy(error) || Date.now() > deadline) throw error
      block(5)
    }
  }
}

export class Connection {
  readonly database: DatabaseSync
  readonly #statements = new Map<string, StatementSync>()
  #syncing = false

  private constructor(path: string, readOnly: boolean, setUp: (database: DatabaseSync) => void) {
    this.database = new (loadSqlite().DatabaseSync)(path, { readOnly, timeout: BUSY_TIMEOUT_MS })
    try {
      setUp(this.database)
    } catch (error) {
      this.database.close()
      throw error
    }
  }

  static inMemory(): Connection {
    return new Connection(':memory:', false, (database) => database.exec(SET_PAGE_SIZE))
  }

  static forWriting(path: string): Connection {
    return new Connection(path, false, (database) => {
      // On macOS a plain sync leaves the data in the drive's cache.
      database.exec(`${SET_PAGE_SIZE}; PRAGMA fullfsync = ON`)
      // What is deleted is zeroed, which leaves `cairn rm` few pages to clear.
      database.exec('PRAGMA secure_delete = ON')
      switchToWal(database)
      // A transaction that finds the database locked waits in a LockQueue instead.
      database.exec('PRAGMA synchronous = NORMAL; PRAGMA busy_timeout = 0')
    })
  }

  /** Makes no side file. One that a reader made would be read-only too, and block later writers. */
  static forReading(path: string): Connection {
    const url = process.getBuiltinModule('node:url').pathToFileURL(path).href
    const read = (database: DatabaseSync) => database.exec('PRAGMA schema_version')
    if (!fs.existsSync(`${path}-wal`)) return new Connection(`${url}?immutable=1`, true, read)
    if (fs.existsSync(`${path}-shm`)) return new Connection(path, true, read)
    // In this mode SQLite keeps the log's index in memory.
    return new Connection(`${url}?vfs=unix-none`, true, (database) =>
      database.exec('PRAGMA locking_mode = EXCLUSIVE; PRAGMA schema_version'),
    )
  }

  readonly run = ([sql, ...values]: SqlStatement): SqlValue[][] =>
    this.#prepare(sql).all(...values) as unknown as SqlValue[][]

  control(sql: string): void {
    this.#prepare(sql).run()
  }

  atomically<Result>(begin: string, work: () => Result): Result {
    this.control(begin)
    try {
      const result = work()
      this.control('COMMIT')
      return result
    } catch (error) {
      if (this.database.isTransaction) this.database.exec('ROLLBACK')
      throw error
    }
  }

  /** For the rare work that cannot be put off, and so waits for locks in this thread. */
  patiently<Result>(work: () => Result): Result {
    this.database.exec(`PRAGMA busy_timeout = ${BUSY_TIMEOUT_MS}`)
    try {
      return work()
    } finally {
      this.database.exec('PRAGMA busy_timeout = 0')
    }
  }

  /** In WAL mode FULL syncs the log once at each commit, and with it all the commits before. */
  setSyncing(syncing: boolean): void {
    if (syncing === this.#syncing) return
    this.database.exec(syncing ? 'PRAGMA synchronous = FULL' : 'PRAGMA synchronous = NORMAL')
    this.#syncing = syncing
  }

  /** Changes when another connection commits. */
  dataVersion(): unknown {
    return this.run(['PRAGMA data_version'])[0]?.[0]
  }

  close(): void {
    this.#statements.clear()
    this.database.close()
  }

  #prepare(sql: string): StatementSync {
    let statement = this.#statements.get(sql)
    if (!statement) {
      if (this.#statements.size >= CACHED_STATEMENTS) this.#statements.clear()
      statement = this.database.prepare(sql)
      statement.setReturnArrays(true)
      if (sql.startsWith('CREATE')) return statement
      // The key is a copy. `sql` is a slice of the whole request, which it would keep alive.
      this.#statements.set(statement.sourceSQL === sql ? statement.sourceSQL : sql, statement)
    }
    return statement
  }
}
