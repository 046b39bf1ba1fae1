import type { SqlHost, SqlKind, SqlRows, SqlStatement, SqlValue } from '../runtime/contracts.js'
import { callHook } from '../runtime/failure.js'

/** The part of a Durable Object's storage that holds the journal. */
export interface ObjectSqlStorage {
  sql: {
    exec(
      query: string,
      ...values: string[]
    ): { raw(): Iterable<SqlValue[]>; readonly rowsRead: number; readonly rowsWritten: number }
  }
  transactionSync<T>(body: () => T): T
  sync(): Promise<void>
}

/** One transaction, whether it succeeded or not. Rows are counted as Cloudflare bills them. */
export interface SqlObservation {
  kind: SqlKind
  operation: string
  statements: number
  rows_read: number
  rows_written: number
  /** Includes the sync of a `store`. A deployed Worker's clock stands still during the rest. */
  duration_ms: number
}

export type SqlObserver = (observation: SqlObservation) => unknown

/** The `SqlHost` over the storage of a SQLite-backed Durable Object. */
export class DurableObjectSql implements SqlHost {
  /** What workerd stores. The journal's rows stay far below the 2 MB that Cloudflare documents. */
  readonly value_limit = 8 * 1024 * 1024
  /** Set it to false if only one runtime at a time uses this storage. */
  shared = true
  /** Each row is billed. Set it to true for the inspector's lists, if one object holds many sessions. */
  overview = false
  readonly #storage: ObjectSqlStorage
  readonly #observer: SqlObserver | undefined

  constructor(storage: ObjectSqlStorage, observer?: SqlObserver) {
    this.#storage = storage
    this.#observer = observer
  }

  transaction(
    kind: SqlKind,
    operation: string,
    statements: readonly SqlStatement[],
  ): SqlRows | Promise<SqlRows> {
    const began = performance.now()
    let rows_read = 0
    let rows_written = 0
    const run = (statement: SqlStatement) => {
      const cursor = this.#storage.sql.exec(...statement)
      const rows = [...cursor.raw()]
      rows_read += cursor.rowsRead
      rows_written += cursor.rowsWritten
      return rows
    }
    const report = () =>
      this.#observe({
        kind,
        operation,
        statements: statements.length,
        rows_read,
        rows_written,
        duration_ms: performance.now() - began,
      })

    let rows: SqlRows
    try {
      rows = this.#storage.transactionSync(() => statements.map(run))
    } catch (error) {
      report()
      throw error
    }
    if (kind === 'log') {
      report()
      return rows
    }
    // The output gate holds back messages, but not what a tool does within the object.
    return this.#storage
      .sync()
      .finally(report)
      .then(() => rows)
  }

  #observe(observation: SqlObservation): void {
    callHook(
      () => this.#observer?.(observation),
      (error) => console.error('cairn: the SQL observer threw', error),
    )
  }
}
