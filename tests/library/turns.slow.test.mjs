// Which turns a call of libcairn runs.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { NodeSql } from 'cairn-agent/node'
import { gate } from 'cairn-agent/testing'
import { startAgent } from '../agent/support.mjs'
import { setUp, writing } from '../program/support.mjs'
import { compile, startWriter } from '../storage/support.mjs'

const WRITER = compile('tests/storage/writer.c')

async function begin(t, script) {
  const world = await setUp(t, script)
  world.env.WORKSPACE = world.folder
  const { send } = await startWriter(world, [WRITER], 'test')
  const command = async (json) => JSON.parse((await send(`send ${JSON.stringify(json)}`)).slice(3))
  return { world, send, command }
}

test('a command runs no turn, and an ask none after its own', async (t) => {
  const { world, send, command } = await begin(t, ({ prompt, step }) =>
    prompt === 'one' && step === 0 ? { calls: [writing('made', 'Text.')] } : `Did ${prompt}.`,
  )
  for (const id of ['one', 'two']) assert.match(await send(`ask ${id}`), /waiting for: approval/)
  const [{ call_id }] = (await command({ pending: { scope: 'test' } }))[0].approvals
  assert.equal(await command({ approve: { scope: 'test', call_id, approved: true } }), true)
  await command({ submit: { scope: 'other', request_id: 'far', prompt: 'far' } })
  assert.equal(await command({ settle: {} }), false)
  assert.ok(!world.has('made'))
  assert.equal(await send('ask one'), 'ok Did one.')
  assert.deepEqual([world.read('made'), world.mock.requests.length], ['Text.', 2])
  assert.equal(await send('ask two'), 'ok Did two.')
})

test("only `drive` takes over another agent's turn", async (t) => {
  const { world, send, command } = await begin(t, ({ prompt }) => `Did ${prompt}.`)
  const { session } = await startAgent(t, { name: 'web', drive: false, sql: new NodeSql(world.db) })
  await session.send('theirs')
  assert.match(await send('ask mine'), /queued behind another agent's turn/)
  assert.equal((await command({ drive: {} })).finished.report.ok.message, 'Did theirs.')
  assert.equal(await send('ask mine'), 'ok Did mine.')
  assert.deepEqual(await command({ drive: {} }), { idle: true })
})

test('a session that a Node agent drives does not open', async (t) => {
  const world = await setUp(t)
  const script = { text: ['Half', gate()] }
  const { agent, session, mock } = await startAgent(t, { script, sql: new NodeSql(world.db) })
  await session.send('One.')
  await mock.received(1)
  const open = () => world.ok([world.db, 'test'], { command: WRITER })
  assert.match(await open(), /"test" is busy/)
  await agent.close()
  assert.equal(await open(), 'ready\n')
})
