// What a turn costs while it waits for a deadline or a time.
import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { test } from 'node:test'
import { promisify } from 'node:util'
import { callThenEcho, startAgent } from '../agent/support.mjs'
import { virtualClock } from '../support/clock.mjs'
import { notedSql, times } from './support.mjs'

const HOUR_MS = 3_600_000
const settings = {
  name: 'shop',
  script: callThenEcho({ name: 'ask' }),
  tools: {
    ask: { description: 'Asks.', run: (_, { suspend }) => suspend({ timeout_ms: HOUR_MS }) },
  },
}

const waits = {
  'a deadline': (session) => session.submit({ request_id: 'a', prompt: 'Go.' }),
  'a time': (session) =>
    session.submit({ request_id: 'a', prompt: 'Go.', at: Date.now() + HOUR_MS }),
}

for (const [name, begin] of Object.entries(waits)) {
  test(`a start reads and writes no more with turns that wait for ${name} than with none`, async (t) => {
    const start = async (count) => {
      const sql = notedSql()
      const first = await startAgent(t, { ...settings, sql })
      await first.agent.sessions()
      await Promise.all(times(count, (index) => begin(first.agent.session(`s${index}`))))
      await first.agent.resume()
      await first.agent.close()
      sql.log.length = 0
      const { agent } = await startAgent(t, { ...settings, sql })
      await agent.resume()
      const log = sql.log.map(({ operation, writes }) => [operation, writes])
      assert.equal((await agent.sessions({ unfinished: true })).length, count)
      return log
    }
    const [many, one] = [await start(100), await start(1)]
    assert.deepEqual(many, one)
    assert.ok(many.every(([operation, writes]) => !writes && operation !== 'read'))
  })

  test(`a session that waits for ${name} leaves memory, and goes on then with no command`, async (t) => {
    const run = virtualClock(t, 10_000)
    const sql = notedSql()
    const { agent, session, mock } = await startAgent(t, { ...settings, sql, idle_ms: 1000 })
    const due_at = Date.now() + HOUR_MS
    await begin(session)
    await run(agent.resume())
    sql.log.length = 0
    await run(mock.received(mock.requests.length + 1))
    assert.ok(Date.now() >= due_at)
    // Only a session that is not in memory has to be found by its name.
    assert.equal(sql.log.filter(({ operation }) => operation === 'find').length, 1)
    await run(agent.close())
  })
}

test('a turn for a far time does not make a load read the turns that came since', async (t) => {
  const readsAfter = async (turns) => {
    const sql = notedSql()
    const first = await startAgent(t, { sql, script: 'Yes.' })
    await waits['a time'](first.session)
    for (const index of times(turns, Number)) await first.ask(`Question ${index}?`)
    const pending = await first.session.pending()
    await first.agent.close()
    const { agent, session } = await startAgent(t, { sql, script: 'Yes.' })
    await agent.resume()
    sql.log.length = 0
    assert.deepEqual(await session.pending(), pending)
    assert.equal(pending.length, 1)
    return sql.log.length
  }
  assert.equal(await readsAfter(40), await readsAfter(1))
})

test('a damaged session does not end the list of approvals', async (t) => {
  const tools = { ask: { description: 'Asks.', approval: true, run: () => 'Yes.' } }
  const { agent, sql } = await startAgent(t, { ...settings, tools })
  for (const name of ['first', 'second']) {
    await agent.session(name).send('Go.')
    await agent.resume()
  }
  const damage =
    "UPDATE cairn_journal SET checksum = checksum + 1 WHERE key >> 36 = (SELECT id FROM cairn_scopes WHERE name = 'first')"
  await sql.transaction('store', 'damage', [[damage]])
  const listed = await agent.approvals({ limit: 1 })
  assert.deepEqual(
    listed.map(({ session }) => session),
    ['second'],
  )
})

test('a process need not stay for a time that no turn waits for any more', async (t) => {
  const script = `
    import { startAgent } from '${new URL('../agent/support.mjs', import.meta.url)}'
    const { agent, session } = await startAgent({ after() {} }, { script: 'Yes.' })
    await session.submit({ request_id: 'a', prompt: 'Go.', at: Date.now() + ${HOUR_MS} })
    await agent.resume()
    await session.cancel('a')`
  const options = { signal: t.signal, timeout: 60_000 }
  await promisify(execFile)(process.execPath, ['--input-type=module', '-e', script], options)
})
