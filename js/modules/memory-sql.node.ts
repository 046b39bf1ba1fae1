import { NodeSql } from '../node/sql.js'

/** A new, empty database for a test. */
export function memorySql(): NodeSql {
  return new NodeSql(':memory:')
}
