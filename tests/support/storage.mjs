// Where the agent's and the HTTP API's scenarios keep their sessions.
//
//   TEST_STORAGE=postgres scripts/test-js tests/agent/approval.test.mjs
//
// It is `sqlite`, `postgres` or `pgbouncer`. tests/postgres runs all scenarios with the last two.
import { NodeSql } from 'cairn-agent/node'
import { temporaryFolder } from './session.mjs'

const ROUTES = { sqlite: undefined, postgres: 'directly', pgbouncer: 'through PgBouncer' }
const { TEST_STORAGE = 'sqlite' } = process.env
if (!(TEST_STORAGE in ROUTES)) throw new Error(`TEST_STORAGE is one of ${Object.keys(ROUTES)}`)
const route = ROUTES[TEST_STORAGE]

/** The turns of a process that a scenario kills wait for this long. */
const CHILD_LEASE_MS = 1000

const inFlight = new Set()

function tracked(sql) {
  const transaction = sql.transaction.bind(sql)
  sql.transaction = (...request) => {
    const rows = transaction(...request)
    const done = () => inFlight.delete(settled)
    const settled = rows.then(done, done)
    inFlight.add(settled)
    return rows
  }
  return sql
}

const sqlite = {
  /** A `SqlHost` on an empty database, for the test `t`. The options are for `PostgresSql`. */
  open: async (_t, _options) => new NodeSql(':memory:'),
  /** A function that gives a new `SqlHost` on one such database, as each process would have. */
  async share(t) {
    const path = await sqlite.address(t)
    return () => new NodeSql(path)
  },
  /** Names such a database for `connectTo`, in another process. */
  address: async (t) => `${temporaryFolder(t)}/agent.db`,
  /** Runs a statement behind the core's back. */
  execute: async (sql, text) => sql.transaction('store', 'test', [[text]]),
  /** The text of every row of the journal. */
  journal: async (sql) =>
    (await sql.transaction('log', 'test', [['SELECT body FROM cairn_journal']]))[0].join(),
}

async function postgres() {
  const { openDatabase } = await import('./postgres.mjs')
  const databases = new WeakMap()
  async function share(t) {
    const database = await openDatabase(t, { route })
    return (options) => {
      // A test that replaces the timers could not clear the pool's.
      const sql = tracked(
        database.sql({ pool: database.pool({ idleTimeoutMillis: 0 }), ...options }),
      )
      databases.set(sql, database)
      return sql
    }
  }
  return {
    open: async (t, options) => (await share(t))(options),
    share,
    async address(t) {
      const { url, schema } = await openDatabase(t, { route })
      return `${url}#${schema}`
    },
    execute: (sql, text) => databases.get(sql).query(text),
    journal: async (sql) =>
      JSON.stringify(await databases.get(sql).query('SELECT body FROM cairn_journal')),
  }
}

export const storage = route ? await postgres() : sqlite

/** The options of a test that is about SQLite itself. */
export const ONLY_SQLITE = { skip: route !== undefined && 'it is about SQLite' }

export async function connectTo(address) {
  if (!address.startsWith('postgresql:')) return new NodeSql(address)
  const [connectionString, schema] = address.split('#')
  const [{ Pool }, { PostgresSql }] = await Promise.all([
    import('pg'),
    import('cairn-agent/postgres'),
  ])
  return new PostgresSql(new Pool({ connectionString }), { schema, lease_ms: CHILD_LEASE_MS })
}

/** Resolves once no transaction waits for a server, so that a virtual clock does not run past it. */
export async function storageAtRest() {
  await new Promise(setImmediate)
  while (inFlight.size > 0) {
    await Promise.all(inFlight)
    await new Promise(setImmediate)
  }
}
