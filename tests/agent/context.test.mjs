import assert from 'node:assert/strict'
import { test } from 'node:test'
import { scriptedModel } from 'cairn-agent/testing'
import { z } from 'zod'
import { callThenEcho, exported, firstEvent, PLACES, startAgent } from './support.mjs'

const context = { user: 'ann', token: 'private-4711' }

for (const [place, { settings, script }] of Object.entries(PLACES)) {
  test(`a call in ${place} has its turn's context after a restart, and nobody else sees it`, async (t) => {
    const approval = t.mock.fn(() => true)
    const run = t.mock.fn((_, { context }) => `For ${context.user}.`)
    const instructions = t.mock.fn(
      async ({ session, context }) => `Serve ${context.user} in ${session}.`,
    )
    const mock = scriptedModel(script({ name: 'pay' }))
    const dispatch = t.mock.fn(mock.dispatch)
    const options = { ...settings, mock, dispatch, instructions, tools: { pay: { approval, run } } }
    const first = await startAgent(t, options)
    const sent = await first.session.send('Go.', { request_id: 'go', context })
    const { call_id } = await firstEvent(sent, 'approval.requested')
    const shown = [
      await first.session.pending(),
      await first.agent.approvals(),
      await first.session.call(call_id),
      await exported(first.session),
    ]
    await first.agent.close()

    const { agent, session } = await startAgent(t, { ...options, sql: first.sql })
    await session.approve(call_id, { approved: true })
    const reply = await session.send('Go.', { request_id: 'go', context: { user: 'eve' } })
    assert.match(await reply.text(), /For ann\./)
    const turn = { session: 'test', context }
    assert.deepEqual(approval.mock.calls[0].arguments[1], turn)
    assert.deepEqual(
      instructions.mock.calls.map((call) => call.arguments),
      [[turn]],
    )
    const { signal, progress, suspend, ...given } = run.mock.calls[0].arguments[1]
    assert.deepEqual(given, { ...turn, call_id, request_id: 'go' })
    for (const { system } of mock.requests) assert.match(system, /Serve ann in test\./)
    for (const {
      arguments: [request, , , whose],
    } of dispatch.mock.calls) {
      assert.deepEqual(whose, turn)
      shown.push({ ...request, body: new TextDecoder().decode(request.body) })
    }
    shown.push(
      await Array.fromAsync(reply.events()),
      await session.latest(),
      await session.messages(),
      await agent.sessions(),
    )
    shown.push(await exported(session), await exported(await session.fork('copy')))
    assert.doesNotMatch(JSON.stringify(shown), /private-4711/)
  })
}

test('each turn has its own instructions, and a function that fails fails only that turn', async (t) => {
  const instructions = ({ context }) => {
    if (context === 'throws') throw new Error('the directory is away')
    return context === 'wrong' ? () => {} : context
  }
  const { session, mock } = await startAgent(t, {
    script: { thinking: 'Hm.', text: 'Hi.' },
    instructions,
  })
  const send = async (context) => (await session.send('Go.', { context })).text()
  await send('Be brief.')
  await assert.rejects(send('throws'), { kind: 'configuration', message: /`instructions`.*away/ })
  await assert.rejects(send('wrong'), {
    kind: 'configuration',
    message: /`instructions`.*not a string/,
  })
  await send('Be kind.')
  await send(undefined)
  assert.deepEqual(
    mock.requests.map(({ system }) => system || ''),
    ['Be brief.', 'Be kind.', ''],
  )
  assert.deepEqual(mock.rejections, [])
})

test('a turn is offered only its `tools`, and can call no other from anywhere', async (t) => {
  for (const { settings, script } of Object.values(PLACES)) {
    const run = t.mock.fn(() => 'Paid.')
    const tools = { pay: { run }, look: { run } }
    const { session, mock, ask } = await startAgent(t, {
      ...settings,
      tools,
      script: script({ name: 'pay' }),
    })
    const allowed = ['look', ...(settings.subagents ? ['spawn_agent', 'wait_agent'] : [])]
    assert.match(await (await session.send('Go.', { tools: allowed })).text(), /no tool named/)
    assert.equal(run.mock.callCount(), 0)
    for (const request of mock.requests)
      assert.doesNotMatch(JSON.stringify(request.tools), /\bpay\b/)
    assert.match(await ask('Again.', 'other'), /Paid/)
  }
})

test('wrong options are refused by name, and no refusal quotes the context', async (t) => {
  const { agent, session } = await startAgent(t, { tools: { look: { run() {} } } })
  for (const [options, name] of [
    [{ context: { ...context, more: 'x'.repeat(70_000) } }, 'context'],
    [{ context: () => context }, 'context'],
    [{ context, tools: ['pay'] }, 'tools'],
    [{ context, tools: 'look' }, 'tools'],
    [{ context, output: 'json' }, 'output'],
    [{ context, output: z.object({ when: z.date() }) }, 'output'],
    [{ contexts: context }, 'contexts'],
  ]) {
    await assert.rejects(session.send('Go.', options), ({ kind, message }) => {
      assert.deepEqual(
        [kind, RegExp(`[\`"]${name}[\`"]`).test(message)],
        ['invalid', true],
        message,
      )
      return !message.includes(context.token)
    })
  }
  assert.deepEqual(await agent.sessions(), [])
  await assert.rejects(startAgent(t, { instructions: 5 }), /`instructions`/)
  await assert.rejects(startAgent(t, { check_output: false }), /`check_output`/)
})

test("an unnamed agent's owner is as release 0.1.0 made it, and ignores a function's source", async (t) => {
  const ownerOf = async (options) => {
    const { session } = await startAgent(t, {
      script: callThenEcho(),
      model: 'claude-test',
      ...options,
    })
    await session.send('Go.', { at: Date.now() + 60_000 })
    return (await session.latest()).owner
  }
  const pay = { description: 'Pays.', parameters: { type: 'object' }, approval: true, run() {} }
  assert.equal(await ownerOf({ instructions: 'Be brief.', tools: { pay } }), '#it65od')
  const asking = await ownerOf({ instructions: () => 'One.' })
  assert.equal(await ownerOf({ instructions: (_turn) => 'One.' }), asking)
  assert.notEqual(await ownerOf({}), asking)
})
