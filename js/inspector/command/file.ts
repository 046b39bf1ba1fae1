import { realpathSync, statSync } from 'node:fs'
import { NodeSql } from '../../node/sql.js'
import { Connection } from '../../node/sqlite/connection.js'
import { describeError } from '../../runtime/failure.js'

const FIND_TABLES = "SELECT name FROM sqlite_schema WHERE name IN ('cairn_journal', 'cairn_log')"

function tablesOf(path: string): unknown[] {
  const connection = Connection.forReading(path)
  try {
    return connection.run([FIND_TABLES]).flat()
  } finally {
    connection.close()
  }
}

/** An agent would create the file and its tables, or migrate them. So this first looks without writing. */
export function openFile(path: string) {
  let tables: unknown[]
  try {
    const file = statSync(path, { throwIfNoEntry: false })
    if (!file?.isFile()) throw new Error(file ? 'it is not a file' : 'there is no such file')
    tables = tablesOf(realpathSync(path))
  } catch (cause) {
    throw new Error(`cannot open ${path}: ${describeError(cause)}`)
  }
  if (tables.length === 0) throw new Error(`${path} is not a database of cairn's`)
  if (!tables.includes('cairn_journal')) {
    throw new Error(
      `${path} is from cairn 0.1.0. An agent of this release migrates it as it starts`,
    )
  }
  const sql = new NodeSql(path)
  return { sql, close: () => sql.close() }
}
