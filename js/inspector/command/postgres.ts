import { peerProblem } from '../../peers.js'
import { PostgresSql } from '../../postgres/index.js'
import { failureOf } from '../../postgres/pool.js'

const CONNECT_MS = 15_000
const FIND_SCHEMAS =
  'SELECT nspname FROM pg_catalog.pg_class JOIN pg_catalog.pg_namespace n ON n.oid = relnamespace ' +
  "WHERE relname = 'cairn_format' ORDER BY nspname"

/** An agent would create the schema, so this first looks for it. */
export async function openPostgres(connectionString: string, schema: string | undefined) {
  const { default: pg } = await import('pg').catch(() => {
    throw new Error(`${peerProblem('pg')}: npm install pg`)
  })
  const pool = new pg.Pool({ connectionString, max: 4, connectionTimeoutMillis: CONNECT_MS })
  const sql = new PostgresSql(pool, { schema })
  let found: string[]
  try {
    found = (await pool.query(FIND_SCHEMAS)).rows.map(({ nspname }) => nspname)
  } catch (error) {
    throw new Error(`cannot open the Postgres database: ${failureOf(error, pool).message}`)
  }
  if (found.includes(sql.postgres_schema)) return { sql, close: () => pool.end() }
  const others = found.length > 0 ? `. Try --schema with ${found.slice(0, 10).join(' or ')}` : ''
  throw new Error(`the schema ${sql.postgres_schema} has no tables of cairn's${others}`)
}
