import type { DatabaseSync, StatementSync } from 'node:sqlite'
import type { SqlHost, SqlKind, SqlStatement, SqlValue } from '../runtime/contracts.js'
import { describeError, HostFailure } from '../runtime/failure.js'

// An `import` of a built-in module loads everything that it exports lazily, which slows the start.
const fs = process.getBuiltinModule('node:fs')
const paths = process.getBuiltinModule('node:path')

const BUSY_TIMEOUT_MS = 10_000
const SMALLEST_DATABASE_BYTES = 512
const CACHED_STATEMENTS = 256
const SQLITE_BUSY = 5
/** Half of SQLite's default. Most commits are smaller still, and each connection reserves twenty pages. */
const SET_PAGE_SIZE = 'PRAGMA page_size = 2048'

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

function openDatabase(path: string, timeout: number): DatabaseSync {
  const sqlite = process.getBuiltinModule('node:sqlite')
  if (!sqlite)
    throw new HostFailure(
      `cairn needs Node 22.16 or later, not ${process.version}`,
      'configuration',
    )
  return new sqlite.DatabaseSync(path, { timeout })
}

function isBusy(error: unknown): boolean {
  return ((error as { errcode?: number }).errcode ?? 0) % 256 === SQLITE_BUSY
}

/** Makes an empty file for its owner alone, unless there is one. SQLite gives its side files the same mode. */
function createPrivateFile(path: string): void {
  if (fs.existsSync(path)) return
  fs.mkdirSync(paths.dirname(path), { recursive: true, mode: 0o700 })
  try {
    // An existing file is not opened: closing it would drop the locks that this process holds on it.
    fs.closeSync(fs.openSync(path, 'wx', 0o600))
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'EEXIST') throw error
  }
}

/** SQLite does not wait when two connections switch a new file at once; one is refused. */
function switchToWal(database: DatabaseSync): void {
  const deadline = Date.now() + BUSY_TIMEOUT_MS
  for (;;) {
    try {
      database.exec('PRAGMA journal_mode = WAL')
      return
    } catch (error) {
      if (!isBusy(error) || Date.now() > deadline) throw error
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 5)
    }
  }
}

function openFile(path: string): DatabaseSync {
  let database: DatabaseSync | undefined
  try {
    createPrivateFile(path)
    const file = fs.statSync(path)
    if (file.isDirectory()) throw new Error('it is a directory')
    // SQLite takes a file of one byte for an empty one, and would overwrite it.
    if (file.size > 0 && file.size < SMALLEST_DATABASE_BYTES)
      throw new Error('file is not a database')
    database = openDatabase(path, BUSY_TIMEOUT_MS)
    database.exec(SET_PAGE_SIZE)
    switchToWal(database)
    database.exec('PRAGMA synchronous = NORMAL')
    return database
  } catch (cause) {
    database?.close()
    throw new HostFailure(`cannot open ${path}: ${describeError(cause)}`, 'storage', { cause })
  }
}

/** The file goes while it is still held, so whoever gets its lock next sees that it has gone. */
function unlockFile(path: string, holder: DatabaseSync): void {
  try {
    fs.unlinkSync(path)
  } catch {
    // Windows deletes no open file. One that stays is used again.
  }
  holder.close()
}

/** The `cairn` program takes the same locks. The system frees them when a process dies. */
function lockFile(database: string, scope: string): (() => void) | undefined {
  const name = process.getBuiltinModule('node:crypto').hash('sha256', scope).slice(0, 32)
  const path = `${fs.realpathSync.native(database)}-locks/${name}`
  const identify = () => fs.statSync(path, { bigint: true, throwIfNoEntry: false })?.ino
  createPrivateFile(path)
  const opened = identify()
  const holder = openDatabase(path, 0)
  try {
    holder.exec('PRAGMA journal_mode = OFF; BEGIN EXCLUSIVE')
    if (opened !== undefined && identify() === opened) return () => unlockFile(path, holder)
    // The last holder deleted the file as it let go, so it was busy just now.
    holder.close()
    return undefined
  } catch (cause) {
    holder.close()
    if (isBusy(cause)) return undefined
    throw new HostFailure(`cannot lock ${path}: ${describeError(cause)}`, 'storage', { cause })
  }
}

/** The `SqlHost` over node:sqlite. Any number of runtimes can share one. */
export class NodeSql implements SqlHost {
  /** Absolute, or `:memory:`. */
  readonly path: string
  readonly shared: boolean
  readonly #database: DatabaseSync
  readonly #statements = new Map<string, StatementSync>()
  readonly #syncsStores: boolean
  readonly #locked = new Set<string>()
  readonly #group: Member[] = []
  #syncing = false

  constructor(path: string, options: NodeSqlOptions = {}) {
    if (typeof path !== 'string' || path === '') {
      throw new HostFailure("a database needs a file path, or ':memory:'", 'configuration')
    }
    this.shared = path !== ':memory:'
    this.path = this.shared ? paths.resolve(path) : path
    this.#database = this.shared ? openFile(this.path) : openDatabase(path, 0)
    if (!this.shared) this.#database.exec(SET_PAGE_SIZE)
    this.#syncsStores = this.shared && options.sync !== false
  }

  transaction(kind: SqlKind, _operation: string, statements: Statements): Rows | Promise<Rows> {
    const syncs = this.#syncsStores && kind === 'store'
    if (syncs && this.#locked.size > 1) return this.#joinGroup(statements)
    this.#setSyncing(syncs)
    if (statements.length === 1) return statements.map(this.#run)

    // A deferred transaction that turns to writing fails at once if another has written, instead of waiting.
    const onlyReads = statements.every(([sql]) => sql.startsWith('SELECT'))
    return this.#atomically(onlyReads ? 'BEGIN' : 'BEGIN IMMEDIATE', () =>
      statements.map(this.#run),
    )
  }

  lock(scope: string): (() => void) | undefined {
    if (this.#locked.has(scope)) return undefined
    const unlock = this.shared ? lockFile(this.path, scope) : () => {}
    if (!unlock) return undefined
    this.#locked.add(scope)
    return () => {
      this.#locked.delete(scope)
      unlock()
    }
  }

  close(): void {
    this.#statements.clear()
    if (this.#database.isOpen) this.#database.close()
  }

  #atomically<Result>(begin: string, work: () => Result): Result {
    this.#prepare(begin).run()
    try {
      const result = work()
      this.#prepare('COMMIT').run()
      return result
    } catch (error) {
      if (this.#database.isTransaction) this.#database.exec('ROLLBACK')
      throw error
    }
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
      this.#setSyncing(true)
      const answers = this.#atomically('BEGIN IMMEDIATE', () => group.map(this.#runMember))
      for (const answer of answers) answer()
    } catch (error) {
      for (const { reject } of group) reject(error)
    }
  }

  /** Gives the function that answers it. A failure undoes this member alone, if SQLite lets the rest stand. */
  readonly #runMember = ({ statements, resolve, reject }: Member): (() => void) => {
    this.#prepare('SAVEPOINT member').run()
    try {
      const rows = statements.map(this.#run)
      this.#prepare('RELEASE member').run()
      return () => resolve(rows)
    } catch (error) {
      if (!this.#database.isTransaction) throw error
      this.#database.exec('ROLLBACK TO member; RELEASE member')
      return () => reject(error)
    }
  }

  readonly #run = ([sql, ...values]: SqlStatement): SqlValue[][] =>
    this.#prepare(sql).all(...values) as unknown as SqlValue[][]

  /** In WAL mode FULL syncs the log once at each commit, and with it all the commits before. */
  #setSyncing(syncing: boolean): void {
    if (syncing === this.#syncing) return
    this.#database.exec(syncing ? 'PRAGMA synchronous = FULL' : 'PRAGMA synchronous = NORMAL')
    this.#syncing = syncing
  }

  #prepare(sql: string): StatementSync {
    let statement = this.#statements.get(sql)
    if (!statement) {
      if (this.#statements.size >= CACHED_STATEMENTS) this.#statements.clear()
      statement = this.#database.prepare(sql)
      statement.setReturnArrays(true)
      if (sql.startsWith('CREATE')) return statement
      // The key is a copy. `sql` is a slice of the whole request, which it would keep alive.
      this.#statements.set(statement.sourceSQL === sql ? statement.sourceSQL : sql, statement)
    }
    return statement
  }
}
