// Where the agent's scenarios keep their sessions. tests/postgres replaces these, and runs them again.
import { NodeSql } from 'cairn-agent/node'
import { temporaryFolder } from './session.mjs'

export const storage = {
  /** A `SqlHost` on an empty database, for the test `t`. */
  open: async (_t) => new NodeSql(':memory:'),
  /** A function that gives a new `SqlHost` on one such database, as each process would have. */
  async share(t) {
    const path = `${temporaryFolder(t)}/a.db`
    return () => new NodeSql(path)
  },
}
