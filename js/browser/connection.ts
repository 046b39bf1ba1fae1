import type { Database, PreparedStatement, Sqlite3Static } from '@sqlite.org/sqlite-wasm'
import { checkPeer } from '../peers.js'
import type { SqlKind, SqlStatement } from '../runtime/contracts.js'

const CACHED_STATEMENTS = 256
const encoder = new TextEncoder()

export type Cell = Uint8Array | null

/** Runs the core's transactions on a sqlite-wasm database, in the thread that holds it. */
export class Connection {
  readonly #sqlite: Sqlite3Static
  readonly #database: Database
  readonly #statements = new Map<string, PreparedStatement>()
  #kind: SqlKind | undefined

  constructor(sqlite: Sqlite3Static, database: Database) {
    checkPeer('@sqlite.org/sqlite-wasm', sqlite.version.libVersion)
    this.#sqlite = sqlite
    this.#database = database
  }

  transaction(kind: SqlKind, statements: readonly SqlStatement[]): Cell[][][] {
    if (kind !== this.#kind) {
      // In WAL mode FULL syncs the log at each commit, and with it all the commits before.
      this.#database.exec(`PRAGMA synchronous = ${kind === 'store' ? 'FULL' : 'NORMAL'}`)
      this.#kind = kind
    }
    if (statements.length === 1) return statements.map(this.#run)

    this.#run(['BEGIN'])
    try {
      const rows = statements.map(this.#run)
      this.#run(['COMMIT'])
      return rows
    } catch (error) {
      // After a full disk or an I/O error, SQLite may have rolled back already.
      if (!this.#sqlite.capi.sqlite3_get_autocommit(this.#database)) this.#run(['ROLLBACK'])
      throw error
    }
  }

  close(): void {
    this.#statements.clear()
    this.#database.close()
  }

  readonly #run = ([sql, ...values]: SqlStatement): Cell[][] => {
    const statement = this.#prepare(sql)
    try {
      for (const [index, value] of values.entries()) this.#bind(statement, index + 1, value)
      const rows: Cell[][] = []
      while (statement.step()) rows.push(this.#row(statement))
      return rows
    } finally {
      this.#sqlite.capi.sqlite3_reset(statement)
      statement.clearBindings()
    }
  }

  /** sqlite-wasm would encode the text itself, a character at a time. */
  #bind(statement: PreparedStatement, position: number, text: string): void {
    const { capi, wasm } = this.#sqlite
    const bytes = encoder.encode(text)
    const copy = wasm.allocFromTypedArray(bytes)
    this.#database.checkRc(
      capi.sqlite3_bind_text(statement, position, copy, bytes.length, capi.SQLITE_WASM_DEALLOC),
    )
  }

  /** Text is read as bytes too: the core wants those, and decoding would drop a leading U+FEFF. */
  #row(statement: PreparedStatement): Cell[] {
    const { capi } = this.#sqlite
    return Array.from({ length: statement.columnCount }, (_, column) =>
      capi.sqlite3_column_type(statement, column) === capi.SQLITE_NULL
        ? null
        : (statement.getBlob(column) ?? new Uint8Array()),
    )
  }

  #prepare(sql: string): PreparedStatement {
    let statement = this.#statements.get(sql)
    if (!statement) {
      if (this.#statements.size >= CACHED_STATEMENTS) {
        for (const old of this.#statements.values()) old.finalize()
        this.#statements.clear()
      }
      statement = this.#database.prepare(sql)
      // The key is a copy. `sql` is a slice of the whole request, which it would keep alive.
      this.#statements.set(structuredClone(sql), statement)
    }
    return statement
  }
}
