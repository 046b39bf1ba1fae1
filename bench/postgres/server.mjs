// What a lane's process can see of the Postgres that the suite has started.
import { readFileSync } from 'node:fs'
import pg from 'pg'

const MS_PER_TICK = 10

export async function query(url, text) {
  const client = new pg.Client(url)
  await client.connect()
  try {
    return (await client.query(text)).rows
  } finally {
    await client.end()
  }
}

/** The CPU time of the postmaster and all its children, living or ended. */
export function serverCpuMs(pid) {
  const read = (path) => readFileSync(`/proc/${path}`, 'utf8')
  const family = `${pid} ${read(`${pid}/task/${pid}/children`)}`.trim().split(' ')
  const ticks = family.flatMap((member) =>
    read(`${member}/stat`).split(') ')[1].split(' ').slice(11, 15),
  )
  return ticks.reduce((sum, count) => sum + Number(count), 0) * MS_PER_TICK
}

/** Tables, indexes and dead rows, outside the catalog. */
export async function storedBytes(url) {
  const [{ sum }] = await query(
    url,
    'SELECT sum(pg_total_relation_size(relid)) FROM pg_stat_user_tables',
  )
  return Number(sum)
}

/** Copies the rows of the first session until there are `count`. Only their checksums are then wrong. */
export async function multiplySessions(url, count) {
  const copies = `generate_series(2, ${count}) AS n`
  const copy = async (table, changes) => {
    const columns = await query(
      url,
      `SELECT column_name AS name FROM information_schema.columns
       WHERE table_name = '${table}' ORDER BY ordinal_position`,
    )
    const values = columns.map(({ name }) => changes[name] ?? name)
    await query(
      url,
      `INSERT INTO cairn.${table} OVERRIDING SYSTEM VALUE SELECT ${values} FROM ${copies}, cairn.${table}`,
    )
  }
  await copy('cairn_scopes', { id: 'n', name: 'md5(n::text)' })
  await copy('cairn_journal', { key: 'key + ((n::int8 - 1) << 36)' })
  await copy('cairn_turns', { scope: 'n' })
  await copy('cairn_sessions', { scope: 'n' })
  await query(url, `ALTER TABLE cairn.cairn_scopes ALTER id RESTART ${count + 1}`)
  await query(url, 'VACUUM ANALYZE')
  await query(url, 'CHECKPOINT')
}
