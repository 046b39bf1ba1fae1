// Making the tables, and what is refused at the start.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { inspect } from 'node:util'
import { PostgresSql } from 'cairn-agent/postgres'
import pg from 'pg'
import { startAgent } from '../agent/support.mjs'
import { times } from '../scheduler/support.mjs'
import { freePort } from '../support/port.mjs'
import { ROUTES } from '../support/postgres.mjs'
import { openFleet, promptsOf } from './support.mjs'

const SECRET = 'sesame-4f7c'

function changed(url, parts) {
  return { connectionString: Object.assign(new URL(url), parts).href }
}

/** The options of a pool that logs in as a new role, which has no rights yet. */
async function newRole({ url, query }, username) {
  await query(`CREATE ROLE ${username} LOGIN PASSWORD '${SECRET}'`)
  return changed(url, { username, password: SECRET })
}

async function assertRefused(starting, kind, message) {
  const error = await starting.then(assert.fail, (error) => error)
  assert.match(error.message, message)
  assert.equal(error.kind, kind)
  assert.doesNotMatch(inspect(error, { depth: 9, showHidden: true }), /sesame/)
}

for (const route of Object.keys(ROUTES)) {
  test(`twelve workers start at once on an empty schema, ${route}`, async (t) => {
    const { start } = await openFleet(t, { route })
    const workers = await Promise.all(times(12, () => start()))
    const answers = await Promise.all(workers.map(({ ask }, index) => ask('Hi.', `s${index}`)))
    assert.deepEqual(answers, Array(12).fill('Heard Hi.'))
    assert.deepEqual(
      workers.flatMap(({ errors }) => errors),
      [],
    )
  })
}

test('each schema has sessions of its own, and nothing is made outside it', async (t) => {
  const schemas = ['Shop', 'shop', 'select', 'my shop; --', 'магазин', 'public', 'x'.repeat(63)]
  const fleets = await Promise.all(schemas.map((schema) => openFleet(t, { schema })))
  const { query } = fleets[0].database
  const used = async () =>
    (
      await query(`SELECT nspname FROM pg_namespace WHERE oid IN (
        SELECT relnamespace FROM pg_class WHERE relname LIKE 'cairn%' UNION
        SELECT pronamespace FROM pg_proc WHERE proname LIKE 'cairn%')`)
    ).map(({ nspname }) => nspname)
  const before = await used()
  const workers = await Promise.all(fleets.map(({ start }) => start()))
  await Promise.all(workers.map(({ ask }, index) => ask(schemas[index])))
  for (const [index, { session }] of workers.entries()) {
    assert.deepEqual(await promptsOf(session), [schemas[index]])
  }
  assert.deepEqual((await used()).sort(), [...before, ...schemas].sort())
})

test('the default schema is cairn, and the pool keeps its own settings', async (t) => {
  const { database } = await openFleet(t, { schema: 'cairn' })
  const pool = database.pool({ max: 1 })
  const settings = async () =>
    (await pool.query(`SELECT name, setting FROM pg_settings WHERE name !~ 'plpgsql'`)).rows
  const before = await settings()
  const { ask, agent } = await startAgent(t, { sql: new PostgresSql(pool), script: 'Hello.' })
  await ask('Hi.')
  await agent.close()
  assert.deepEqual(await database.query('SELECT name FROM cairn_scopes'), [{ name: 'test' }])
  assert.deepEqual(await settings(), before)
})

test('a mistaken pool or option is refused by name', async (t) => {
  const { database } = await openFleet(t)
  const refuses = (message, make) =>
    assertRefused((async () => startAgent(t, { sql: make() }))(), 'configuration', message)
  await refuses(/takes a pool/, () => new PostgresSql(`postgresql://shop:${SECRET}@127.0.0.1/shop`))
  await refuses(/takes a pool/, () => new PostgresSql(new pg.Client(database.url)))
  await refuses(/leaseMs/, () => database.sql({ leaseMs: 1000 }))
  for (const lease_ms of [0, -1, '10s', Number.NaN, Number.POSITIVE_INFINITY]) {
    await refuses(/lease_ms/, () => database.sql({ lease_ms }))
  }
  for (const schema of ['', 'a"b', "a'b", 'a$b', 'a\0b', 'x'.repeat(64), 7, 'pg_shop']) {
    await refuses(/schema/, () => database.sql({ schema }))
  }
})

test('a role that may create nothing works once the tables are there', async (t) => {
  const { database, start } = await openFleet(t)
  const { schema, query } = database
  const pool = await newRole(database, 'clerk')
  await assertRefused(start({ pool }), 'configuration', /permission denied for database/)
  await (await start()).agent.close()
  await assertRefused(start({ pool }), 'configuration', /permission denied for schema/)
  await query(`GRANT USAGE ON SCHEMA ${schema} TO clerk`)
  await assertRefused(start({ pool }), 'configuration', /permission denied for table/)
  await query(`GRANT SELECT, INSERT, UPDATE, DELETE ON ALL TABLES IN SCHEMA ${schema} TO clerk`)

  const { ask, session, errors } = await start({ pool })
  assert.equal(await ask('Hi.'), 'Heard Hi.')
  assert.deepEqual(await promptsOf(await session.fork('copy')), ['Hi.'])
  assert.equal(await session.remove(), true)
  assert.deepEqual(errors, [])
})

test('a role that owns only its schema makes the tables there', async (t) => {
  const { database, start } = await openFleet(t)
  const pool = await newRole(database, 'tenant')
  await database.query(`CREATE SCHEMA ${database.schema} AUTHORIZATION tenant`)
  assert.equal(await (await start({ pool })).ask('Hi.'), 'Heard Hi.')
})

test('a role that may only read is told so when it writes', async (t) => {
  const { database, start, web } = await openFleet(t)
  await (await start()).ask('Hi.')
  const pool = await newRole(database, 'auditor')
  await database.query('GRANT pg_read_all_data TO auditor')
  const { session } = await web({ pool })
  assert.deepEqual(await promptsOf(session), ['Hi.'])
  await assertRefused(session.send('More.'), 'storage', /permission denied/)
})

test('a newer format is refused, and left as it is', async (t) => {
  const { database, start } = await openFleet(t)
  await (await start()).agent.close()
  await database.query('INSERT INTO cairn_format VALUES (99)')
  await assertRefused(start(), 'format', /format 99.*upgrade cairn/)
  assert.deepEqual(await database.query('SELECT max(version) FROM cairn_format'), [{ max: 99 }])
})

test('a wrong URL or password is one error, which holds no secret', async (t) => {
  const { database, start } = await openFleet(t)
  const { url } = database
  const { connectionString: guest } = await newRole(database, 'guest')
  const { url: bouncer } = await ROUTES['through PgBouncer']()
  const port = await freePort()
  const cases = [
    [changed(url, { password: SECRET }), 'configuration', /password authentication failed/],
    [changed(guest, { username: 'nobody' }), 'configuration', /failed for user "nobody"/],
    [changed(guest, { pathname: '/missing' }), 'configuration', /"missing" does not exist/],
    [changed(bouncer, { password: SECRET }), 'storage', /authentication failed/],
    [changed(url, { password: '' }), 'storage', /password/],
    [changed(guest, { search: 'sslmode=verify-full' }), 'storage', /does not support SSL/],
    [changed(guest, { port }), 'storage', new RegExp(`ECONNREFUSED 127.0.0.1:${port}`)],
    [{ connectionString: guest.replace(/:\d+\//, ':port/') }, 'storage', /Invalid URL/],
  ]
  for (const [pool, kind, message] of cases) {
    const onError = t.mock.fn()
    await assertRefused(start({ pool, onError }), kind, message)
    assert.equal(onError.mock.callCount(), 0)
  }
})

test('a database that would change text, or isolate differently, is refused', async (t) => {
  const { database, start } = await openFleet(t)
  await database.query(`CREATE DATABASE latin ENCODING 'LATIN1' TEMPLATE template0`)
  const latin = changed(database.url, { pathname: '/latin' })
  await assertRefused(start({ pool: latin }), 'configuration', /LATIN1.*UTF8/)
  const strict = { options: '-c default_transaction_isolation=serializable' }
  await assertRefused(start({ pool: strict }), 'configuration', /read committed/)
})
