// What a server, a pool or an operator can do to a running worker.
import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { test } from 'node:test'
import { promisify } from 'node:util'
import { firstEvent, startAgent } from '../agent/support.mjs'
import { until } from '../http/client.mjs'
import { heldTool, sendToEach, textsOf } from '../scheduler/support.mjs'
import { openDatabase, ROUTES, sharedPostgres } from '../support/postgres.mjs'
import { temporaryFolder } from '../support/session.mjs'
import { openFleet, paying, promptsOf } from './support.mjs'

const TURNS = 10

/** Two workers in the middle of ten payments. `finish` ends those, and `check` the turns. */
async function startPayments(t, settings) {
  const held = heldTool()
  const tools = { pay: held.tool }
  const fleet = await openFleet(t, { script: paying, tools, concurrency: TURNS / 2, ...settings })
  const [front, ...workers] = await Promise.all([fleet.web(), fleet.start(), fleet.start()])
  const replies = await sendToEach(front.agent, TURNS)
  const texts = textsOf(replies)
  await held.started(TURNS)
  return {
    ...fleet,
    front,
    workers,
    finish: () => held.calls.map(({ resolve }) => resolve('Paid.')),
    async check() {
      assert.deepEqual(await texts, Array(TURNS).fill('Paid.'))
      assert.equal(held.calls.length, TURNS)
    },
  }
}

for (const route of Object.keys(ROUTES)) {
  for (const [what, how] of Object.entries({ 'a restart': 'stop', 'a crash': 'crash' })) {
    test(`results that come during ${what} of Postgres are kept, ${route}`, async (t) => {
      const server = await sharedPostgres()
      const { front, finish, check } = await startPayments(t, { route, lease_ms: 2000 })
      const acknowledged = await front.session.send('Kept.', { at: Date.now() + 3_600_000 })
      await server[how]()
      finish()
      const during = front.session.send('During.', { at: Date.now() + 3_600_000 })
      await server.start()
      await Promise.all([during, check()])
      assert.deepEqual(await promptsOf(front.session), ['Kept.', 'During.'])
      assert.equal((await acknowledged.cancel()).dequeued, true)
    })
  }
}

test('an outage that outlasts the leases moves no turn from a living worker', async (t) => {
  const { database, workers, finish, check } = await startPayments(t, {
    lease_ms: 1500,
    proxied: true,
  })
  for (const { proxy } of workers) proxy.refuse()
  finish()
  const living = 'SELECT FROM cairn_workers WHERE renewed_at + lasts > now()'
  await until(async () => (await database.query(living)).length === 0)
  for (const { proxy } of workers) proxy.resume()
  await check()
})

for (const connectionTimeoutMillis of [0, 500]) {
  test(`a worker keeps and finishes its turns while its pool is exhausted (timeout ${connectionTimeoutMillis})`, async (t) => {
    const pool = { max: 1, connectionTimeoutMillis }
    const { database, workers, start, finish, check } = await startPayments(t, {
      pool,
      lease_ms: 1500,
    })
    const spare = await start()
    const taken = await Promise.all(workers.map(({ pool }) => pool.connect()))
    const [{ began }] = await database.query('SELECT now()::text AS began')
    const renewed = 'SELECT FROM cairn_workers WHERE renewed_at > $1::timestamptz + lasts'
    try {
      await until(async () => (await database.query(renewed, [began])).length === 2)
      finish()
      await check()
    } finally {
      for (const client of taken) client.release()
    }
    assert.equal(spare.mock.requests.length, 0)
  })
}

for (const [setting, logged] of Object.entries({
  statement_timeout: /due to statement timeout/g,
  lock_timeout: /due to lock timeout/g,
})) {
  test(`a ${setting} delays commits and loses none`, async (t) => {
    const server = await sharedPostgres()
    const pool = { options: `-c ${setting}=500` }
    const { database, front, finish, check } = await startPayments(t, { pool })
    const admin = await database.pool().connect()
    await admin.query(`BEGIN; LOCK ${database.schema}.cairn_journal IN EXCLUSIVE MODE`)
    const timeouts = () => server.log().match(logged)?.length ?? 0
    const before = timeouts()
    finish()
    const during = front.session.send('During.', { at: Date.now() + 3_600_000 })
    await until(() => timeouts() >= before + 6)
    await admin.query('COMMIT').finally(() => admin.release())
    await Promise.all([during, check()])
    assert.deepEqual(await promptsOf(front.session), ['During.'])
  })
}

test('a worker closes when its pool is ended', async (t) => {
  const { start } = await openFleet(t)
  const { ask, pool } = await start()
  await ask('Hi.')
  await pool.end()
  await assert.rejects(ask('More.'), /pool has been ended|agent is closed/)
})

/** Dumps the schema. Gives a function that puts it back, while the workers behind `proxies` are kept out. */
async function backUp(t, { url, schema, query }) {
  const { bin } = await sharedPostgres()
  const file = `--file=${temporaryFolder(t)}/backup.sql`
  const run = (tool, ...args) => promisify(execFile)(`${bin}/${tool}`, [...args, file, url])
  await run('pg_dump', `--schema=${schema}`)
  return async (...proxies) => {
    for (const proxy of proxies) proxy.refuse()
    await query(`DROP SCHEMA ${schema} CASCADE`)
    await run('psql', '--no-psqlrc', '--single-transaction', '--set=ON_ERROR_STOP=1')
    for (const proxy of proxies) proxy.resume()
  }
}

const recalling = ({ prompts }) => prompts.join(' ')

test('after a restore, a running worker goes on from what the database has', async (t) => {
  const { database, start } = await openFleet(t, { script: recalling })
  const { agent, ask, proxy } = await start({ proxied: true, idle_ms: 600_000 })
  await ask('Kept.')
  const restore = await backUp(t, database)
  await ask('Lost.')
  await ask('Lost too.', 'newer')
  await restore(proxy)

  assert.equal(await ask('Next.'), 'Kept. Next.')
  // This one gets the id that `newer` had.
  assert.equal(await ask('Mine.', 'other'), 'Mine.')
  assert.equal(await ask('Again.', 'newer'), 'Again.')
  const fresh = await start()
  for (const name of ['test', 'other', 'newer']) {
    assert.deepEqual(
      await agent.session(name).messages(),
      await fresh.agent.session(name).messages(),
    )
  }
})

test('a worker adds nothing to a restored log that has since grown as long as its own', async (t) => {
  const { database, start } = await openFleet(t, { script: recalling })
  const stale = await start({ proxied: true, idle_ms: 600_000 })
  await stale.ask('Kept.')
  const restore = await backUp(t, database)
  await stale.ask('Lost.')
  stale.proxy.refuse()
  await restore()
  await (await start()).ask('Else.')
  stale.proxy.resume()
  assert.equal(await stale.ask('Next.'), 'Kept. Else. Next.')
})

test('a turn that was running in the backup is finished again, and does not pay again', async (t) => {
  const held = heldTool()
  const tools = { pay: held.tool }
  const { database, start, web } = await openFleet(t, { script: paying, tools, lease_ms: 2000 })
  const worker = await start({ proxied: true })
  const reply = await worker.session.send('Go.')
  // This keeps the worker under the id that the backup has.
  await worker.agent.session('busy').send('Go.')
  await held.started(2)
  const restore = await backUp(t, database)
  held.calls.find(({ session }) => session === 'test').resolve('Paid.')
  await reply.text()
  await restore(worker.proxy)

  const { session } = await web()
  assert.equal((await firstEvent(session, 'tool.result')).status, 'unknown')
  assert.equal((await firstEvent(session, 'result')).status, 'completed')
  assert.equal(held.calls.length, 2)
})

test('a turn that the backup lacks is dropped, and its tool writes nothing', async (t) => {
  const held = heldTool()
  const { database, start } = await openFleet(t, {
    script: recalling,
    tools: { pay: held.tool },
    lease_ms: 2000,
  })
  const { ask, session, mock, proxy } = await start({ proxied: true })
  await ask('Kept.')
  const restore = await backUp(t, database)
  mock.script(paying)
  const reply = await session.send('Lost.')
  await held.started(1)
  await restore(proxy)
  mock.script(recalling)
  held.calls[0].resolve('Paid.')
  await assert.rejects(reply.text(), /removed/)
  assert.equal(await ask('Next.'), 'Kept. Next.')
})

test('callers that hold the whole pool while they await a reply get it', async (t) => {
  const database = await openDatabase(t)
  const pool = database.pool({ max: 2 })
  const held = await Promise.all([pool.connect(), pool.connect()])
  try {
    const { ask } = await startAgent(t, { script: 'Yes.', sql: await database.sql({ pool }) })
    assert.deepEqual(await Promise.all([ask('One?', 'a'), ask('Two?', 'b')]), ['Yes.', 'Yes.'])
  } finally {
    for (const client of held) client.release()
  }
})

test("the pool's own parsers do not reach the journal", async (t) => {
  const database = await openDatabase(t)
  const pool = database.pool({ types: { getTypeParser: () => (text) => text.toUpperCase() } })
  const { ask } = await startAgent(t, { script: 'Yes.', sql: await database.sql({ pool }) })
  assert.equal(await ask('Well?'), 'Yes.')
})
