// The servers and the proxy that the other tests rest on.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { test } from 'node:test'
import pg from 'pg'
import { until } from '../http/client.mjs'
import { openDatabase, sharedPostgres } from '../support/postgres.mjs'

const ignore = () => {}

test('a server keeps its commits through a restart and a crash', async (t) => {
  const server = await sharedPostgres()
  const { query } = await openDatabase(t, { schema: 'public' })
  await query('CREATE TABLE kept AS SELECT 1 AS n')
  await server.restart()
  await query('INSERT INTO kept VALUES (2)')
  await server.crash()
  await assert.rejects(query('SELECT 1'), { code: 'ECONNREFUSED' })
  await server.start()
  assert.deepEqual(await query('SELECT n FROM kept ORDER BY n'), [{ n: 1 }, { n: 2 }])
  assert.equal(server.log().match(/automatic recovery/g).length, 1)
})

test('a server and its files go when its owner is killed', async () => {
  const module = new URL('../../scripts/local-postgres.mjs', import.meta.url)
  const source = `console.log((await (await import('${module}')).startPostgres()).url)
    process.stdin.resume()`
  const owner = spawn(process.execPath, ['--input-type=module', '--eval', source])
  const url = String(await once(owner.stdout, 'data')).trim()
  const client = new pg.Client(url).on('error', ignore)
  await client.connect()
  const [{ data_directory }] = (await client.query('SHOW data_directory')).rows
  owner.kill('SIGKILL')
  await until(() => !existsSync(data_directory))
  await assert.rejects(new pg.Client(url).connect(), { code: 'ECONNREFUSED' })
})

test("PgBouncer gives a client's transactions to different connections", async (t) => {
  const pool = (await openDatabase(t, { route: 'through PgBouncer' })).pool()
  await Promise.all([1, 2].map(() => pool.query('SELECT pg_sleep(0.2)')))
  const client = await pool.connect()
  const backend = async () => (await client.query('SELECT pg_backend_pid() AS pid')).rows[0].pid
  const first = await backend()
  await until(async () => (await backend()) !== first).finally(() => client.release())
})

test('the proxy holds a commit before or after the server has it', async (t) => {
  const database = await openDatabase(t, { schema: 'public' })
  const proxy = await database.proxy()
  const pool = database.pool({ connectionString: proxy.url }).on('error', ignore)
  await pool.query('CREATE TABLE notes (body text)')
  const stored = async () => (await database.query('SELECT * FROM notes')).map(({ body }) => body)
  const insert = async (when, body) => {
    const lost = assert.rejects(pool.query('INSERT INTO notes VALUES ($1)', [body]))
    return { lost, ...(await proxy.hold(when, new RegExp(body))) }
  }
  for (const when of ['before', 'after']) {
    const { cut, lost } = await insert(when, when)
    cut()
    await lost
  }
  const late = await insert('before', 'late')
  late.cutClient()
  await late.lost
  assert.deepEqual(await stored(), ['after'])
  await late.release()
  assert.deepEqual(await stored(), ['after', 'late'])
  assert.equal(proxy.requests.length, 4)

  proxy.stall()
  const stalled = pool.query(`INSERT INTO notes VALUES ('stalled')`)
  assert.equal((await stored()).length, 2)
  proxy.resume()
  await stalled
  proxy.refuse()
  await assert.rejects(pool.query('SELECT 1'))
})
