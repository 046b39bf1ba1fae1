/** A session's database, in memory, rebuilt from its snapshot and batches. */
import { NodeSql } from '../node/sql.js'
import type { SqlHost, SqlKind, SqlRows, SqlStatement } from '../runtime/contracts.js'
import type { Ledger } from './ledger.js'

/** Of a snapshot's part, before compression. */
const PART_CHARACTERS = 4 << 20

export function isWrite([sql]: SqlStatement): boolean {
  return !sql.startsWith('SELECT')
}

export class Replica implements SqlHost {
  readonly overview = false
  /** How many batches it holds. */
  length = 0
  /** Whether it has had a write that came from no batch. */
  wasWritten = false
  #sql = new NodeSql(':memory:')

  transaction(kind: SqlKind, operation: string, statements: readonly SqlStatement[]): SqlRows {
    this.wasWritten ||= statements.some(isWrite)
    // In memory nothing is synced, so the answer is never a promise.
    return this.#sql.transaction(kind, operation, statements) as SqlRows
  }

  catchUp({ snapshot, base, batches }: Ledger): void {
    if (this.length < base) {
      this.reset()
      for (const part of snapshot) this.#replay(part)
      this.length = base
    }
    for (const batch of batches.slice(this.length - base)) {
      this.#replay(batch)
      this.length++
    }
  }

  reset(): void {
    this.#sql.close()
    this.#sql = new NodeSql(':memory:')
    this.length = 0
  }

  /** Statements that make this database from nothing, in parts of bounded size. */
  snapshot(): SqlStatement[][] {
    const parts: SqlStatement[][] = []
    let room = 0
    for (const statement of this.#dump()) {
      if (room <= 0) {
        parts.push([])
        room = PART_CHARACTERS
      }
      parts.at(-1)?.push(statement)
      for (const value of statement) room -= String(value).length
    }
    return parts
  }

  *#dump(): Generator<SqlStatement> {
    const schema = 'SELECT type, name, sql FROM sqlite_master WHERE sql IS NOT NULL ORDER BY rowid'
    for (const [type, name, definition] of this.#select(schema)) {
      yield [String(definition)]
      if (type !== 'table') continue
      for (const row of this.#select(`SELECT * FROM "${name}"`)) {
        // The core stores text, integers and null, which JSON carries and SQLite binds as they are.
        yield [`INSERT INTO "${name}" VALUES (${row.map(() => '?')})`, ...(row as string[])]
      }
    }
  }

  #select(query: string) {
    return this.transaction('log', 'snapshot', [[query]]).flat()
  }

  #replay(statements: SqlStatement[]): void {
    this.#sql.transaction('log', 'replay', statements)
  }
}
