import assert from 'node:assert/strict'
import { test } from 'node:test'
import { NodeSql } from 'cairn-agent/node'
import { callThenEcho, startAgent } from '../agent/support.mjs'
import { setUp } from './support.mjs'

test('`resume` says that a turn waits for a result or a time, and does not report success', async (t) => {
  const world = await setUp(t, 'Unused.')
  const { agent, session } = await startAgent(t, {
    script: callThenEcho({ name: 'ask' }),
    tools: { ask: { description: 'Asks a person.' } },
    sql: new NodeSql(world.db),
  })
  await session.send('Ask.')
  await agent.session('later').send('Remind me.', { at: Date.now() + 3_600_000 })
  await agent.resume()
  await agent.close()

  await world.refused(['resume', '--session', 'test'], 3, /waits for its result/)
  await world.refused(['resume', '--session', 'later'], 3, /for a later time/)
  assert.equal(world.mock.requests.length, 0)
})
