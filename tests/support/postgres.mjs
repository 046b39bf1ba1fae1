// Gives a test a schema of its own on a real Postgres.
//
//   const database = await openDatabase(t)
//   const { ask } = await startAgent(t, { sql: database.sql() })
import { PostgresSql } from 'cairn-agent/postgres'
import pg from 'pg'
import { startPgBouncer, startPostgres } from '../../scripts/local-postgres.mjs'
import { startProxy } from './postgres-proxy.mjs'

// A commit still reaches the WAL's files before it is acknowledged, so a crash of Postgres loses none.
const QUICK = {
  fsync: 'off',
  autovacuum: 'off',
  max_connections: 300,
  shared_buffers: '32MB',
  scram_iterations: 1,
}

let postgres
let bouncer
let schemas = 0

/** The server that the tests of one file share. */
export const sharedPostgres = () => (postgres ??= startPostgres(QUICK))

// Clients take the server's connections in turn, so nothing that one leaves there is found again.
// Those are soon replaced, since each keeps its plans for every schema that it has served.
async function sharedBouncer() {
  const settings = {
    server_round_robin: 1,
    default_pool_size: 4,
    max_client_conn: 1000,
    server_lifetime: 2,
    server_login_retry: 1,
  }
  bouncer ??= sharedPostgres().then(({ url }) => startPgBouncer(url, settings))
  return bouncer
}

/** By name, the ways to the shared server. */
export const ROUTES = { directly: sharedPostgres, 'through PgBouncer': sharedBouncer }

/** Runs after the hooks that the test adds later, such as those that close its agents. */
const atVeryEnd = (t, hook) => t.after(() => t.after(hook))

/**
 * A schema that does not exist yet. Its pools and proxies are closed when the test `t` ends. `server` is
 * one of the test's own, in place of the shared one.
 */
export async function openDatabase(t, { route = 'directly', schema, server } = {}) {
  const { url } = server ?? (await ROUTES[route]())
  const { url: direct } = server ?? (await sharedPostgres())
  const pools = []
  const proxies = []
  atVeryEnd(t, async () => {
    for (const proxy of proxies) proxy.close()
    // This hangs if a connection was never given back.
    await Promise.all(pools.map((pool) => pool.ending || pool.end()))
  })
  const database = {
    url,
    schema: schema ?? `test_${++schemas}`,
    /** A `pg` Pool with these options, and with no `error` listener, as most users make it. */
    pool(options) {
      pools.push(new pg.Pool({ connectionString: url, ...options }))
      return pools.at(-1)
    },
    /** A `PostgresSql` on `pool`, or on a new one as another process would have. */
    sql({ pool = database.pool(), ...options } = {}) {
      return new PostgresSql(pool, { schema: database.schema, ...options })
    },
    async proxy() {
      proxies.push(await startProxy(url))
      return proxies.at(-1)
    },
    /** The rows of a statement that the superuser runs, with the schema on its search path. */
    async query(text, values) {
      const client = new pg.Client(direct)
      await client.connect()
      try {
        await client.query(`SET search_path = ${pg.escapeIdentifier(database.schema)}`)
        return (await client.query(text, values)).rows
      } finally {
        await client.end()
      }
    },
  }
  return database
}
