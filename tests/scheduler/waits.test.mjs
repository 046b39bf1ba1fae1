// What a turn costs while it waits for a deadline or a time.
import assert from 'node:assert/strict'
import { test } from 'node:test'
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
