import assert from 'node:assert/strict'
import { test } from 'node:test'
import { bearer, createHandler } from 'cairn-agent/http'
import { NodeSql, serve } from 'cairn-agent/node'
import { gate } from 'cairn-agent/testing'
import { TOKEN } from '../http/app.mjs'
import { sessionClient, until } from '../http/client.mjs'
import { bash, calling, setUp } from '../program/support.mjs'
import { ONLY_SQLITE } from '../support/storage.mjs'
import { callThenEcho, startAgent } from './support.mjs'

test(
  'an agent and the program respect each other, and take over after a kill',
  ONLY_SQLITE,
  async (t) => {
    const world = await setUp(t, { text: ['Half', gate()] })
    const program = world.start(['run', '--session', 'test', 'One.'])
    await world.mock.received(1)

    const hold = gate()
    const script = [{ text: ['Taken ', hold, 'over.'] }]
    const { session, mock } = await startAgent(t, { script, sql: new NodeSql(world.db) })
    await session.resume()
    assert.equal(mock.requests.length, 0)
    program.kill('SIGKILL')
    await hold.reached
    await world.refused(['resume', '--session', 'test'], 1, /busy/)
    hold.release()
    await session.resume()
    assert.equal((await session.latest()).report.ok.message, 'Taken over.')

    world.mock.script(({ texts }) => texts.join(' '))
    assert.match(
      await world.ok(['run', '--session', 'test', 'Two.']),
      /One\..*Taken over\..*Two\./s,
    )
  },
)

test("an agent and the program leave each other's turns alone", ONLY_SQLITE, async (t) => {
  const world = await setUp(t, calling(bash('touch ran')))
  assert.equal((await world.cairn(['run', '--session', 'terminal', 'One.'])).status, 3)

  const tools = { refund: { description: 'Refunds.', approval: true, run: () => 'Refunded.' } }
  const script = callThenEcho({ name: 'refund' })
  const { agent, session, errors } = await startAgent(t, {
    script,
    tools,
    sql: new NodeSql(world.db),
  })
  await session.send('Two.')
  await agent.resume()

  await world.ok(['approve'])
  const passedOver = /session "test" is another agent's/
  await world.refused(['approve'], 1, passedOver)
  for (const command of ['resume', 'cancel']) await world.refused([command], 0, passedOver)
  assert.equal((await session.latest()).approvals.length, 1)

  world.mock.script({ text: ['Half', gate()] })
  const asked = world.mock.requests.length
  const program = world.start(['run', '--session', 'terminal', 'Three.'])
  await world.mock.received(asked + 1)
  program.kill('SIGKILL')
  await program.ended
  await agent.resume()
  assert.equal((await agent.session('terminal').latest()).report.status, 'running')
  assert.deepEqual(errors, [])
})

test(
  "the program takes another agent's turn only by name, and no settings from it",
  ONLY_SQLITE,
  async (t) => {
    const world = await setUp(t, calling({ name: 'read', input: { path: 'note' } }))
    world.write('note', 'Here.')
    world.write('../other/note', 'Elsewhere.')
    const { agent, session, mock } = await startAgent(t, {
      script: { text: ['Half', gate()] },
      sql: new NodeSql(world.db),
    })
    const program = { provider: 'claude', model: 'chosen', workspace: world.path('../other') }
    await session.send('One.', { metadata: { program } })
    await mock.received(1)
    await agent.close()

    await world.refused(['run', '--continue', 'Two.'], 1, /another agent's, and needs --session/)
    await world.ok(['resume', '--session', 'test'])
    assert.match(world.mock.last.newResults[0].text, /Here\./)
    assert.notEqual(world.mock.last.model, 'chosen')
    await world.ok(['run', '--continue', 'Two.'])
  },
)

test('a native hand dials the server, and stays while the session is idle', async (t) => {
  const code = 'text(await tools.read({ path: "note.txt" }))'
  const script = callThenEcho({ name: 'exec', input: { code } })
  const { agent, session, errors } = await startAgent(t, { script, hands: true, idle_ms: 0 })
  const host = await serve(createHandler(agent, { base: '/api', authorize: bearer(TOKEN) }))
  t.after(() => host.close())

  const world = await setUp(t)
  const url = sessionClient(host, 'test').address('/hands').replace('http', 'ws')
  const args = ['hand', '--connect', url, '--name', 'laptop', '--tools', 'read']
  world.start(args, { env: { CAIRN_TOKEN: TOKEN } })
  await until(() => session.hands.names().includes('laptop'))
  for (const note of ['Buy tea.', 'Buy milk.']) {
    world.write('note.txt', note)
    const reply = await session.send('Read it.', { hand: 'laptop' })
    assert.ok((await reply.text()).includes(note))
    await session.resume()
    await new Promise((resolve) => setTimeout(resolve))
  }
  assert.deepEqual(errors, [])
})

test(
  "the program answers another agent's call, and leaves it to that agent to run",
  ONLY_SQLITE,
  async (t) => {
    const world = await setUp(t, 'From the program.')
    const { agent, session } = await startAgent(t, {
      name: 'billing',
      script: callThenEcho({ name: 'pay' }),
      tools: { pay: { approval: true, run: () => 'paid' } },
      sql: new NodeSql(world.db),
    })
    const reply = await session.send('Pay.')
    await agent.resume()
    await world.ok(['approve', '--session', 'test'])
    assert.equal(await reply.text(), 'paid')
    assert.equal(world.mock.requests.length, 0)
  },
)

test("the program does not go on from its own turn to another agent's", ONLY_SQLITE, async (t) => {
  const world = await setUp(t, calling({ name: 'bash', input: { command: 'true' } }))
  await world.refused(['run', '--session', 'test', 'One.'], 3, /approve/)
  const queued = await startAgent(t, { name: 'billing', sql: new NodeSql(world.db) })
  await queued.session.send('Two.', { request_id: 'two' })
  await queued.agent.close()
  await world.ok(['approve'])
  const { session } = await startAgent(t, { name: 'reader', sql: new NodeSql(world.db) })
  assert.equal((await session.turn('two')).report.status, 'queued')
})
