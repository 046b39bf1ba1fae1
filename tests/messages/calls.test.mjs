// What a tool call looks like in each of its states.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { z } from 'zod'
import { call, eventOf, play, replyOf, STEP, startAgent, text } from './support.mjs'

const input = z.object({ amount: z.number() })
const thenDone = (...calls) => [{ calls }, 'Done.']
const callsOf = async (session) =>
  (await replyOf(session)).parts.filter(({ toolCallId }) => toolCallId)

/** The members of a call's part that change. */
async function stateOf(session, index = 0) {
  const { type: _type, toolCallId: _id, ...state } = (await callsOf(session))[index]
  return state
}

test('calls follow the text of their step, each with its result', async (t) => {
  const large = { lines: 'x'.repeat(100_000) }
  const tools = {
    look: { run: () => large },
    pay: { run: () => Promise.reject(new Error('no "funds"')) },
  }
  const script = [
    { text: 'First.', calls: [call('look', { at: 1 }), call('pay')] },
    { calls: [call('look')] },
    'Done.',
  ]
  const { session } = await startAgent(t, { script, tools })
  await play(session, 'a')
  const ids = []
  for (const count of [1, 2, 3]) ids.push((await eventOf(session, 'tool.call', count)).call_id)
  const seen = {
    type: 'tool-look',
    state: 'output-available',
    providerExecuted: true,
    output: large,
  }
  const { parts } = await replyOf(session)
  assert.match(parts[3].errorText, /no "funds"/)
  assert.deepEqual(parts, [
    STEP,
    text('First.'),
    { ...seen, toolCallId: ids[0], input: { at: 1 } },
    {
      type: 'tool-pay',
      toolCallId: ids[1],
      input: {},
      state: 'output-error',
      providerExecuted: true,
      errorText: parts[3].errorText,
      toolMetadata: { status: 'failed' },
    },
    STEP,
    { ...seen, toolCallId: ids[2], input: {} },
    STEP,
    text('Done.'),
  ])
})

test('a call is asked about, edited, makes progress, is suspended and is answered', async (t) => {
  const steps = [Promise.withResolvers(), Promise.withResolvers()]
  async function run(_input, { progress, suspend }) {
    await steps[0].promise
    progress({ done: 0.5 })
    await steps[1].promise
    return suspend()
  }
  const tools = { refund: { input, approval: true, run } }
  const { session } = await startAgent(t, {
    script: thenDone(call('refund', { amount: 90 })),
    tools,
  })
  const reply = await session.send('Refund.')
  const { call_id: id } = await eventOf(session, 'approval.requested')
  assert.deepEqual(await stateOf(session), {
    state: 'approval-requested',
    input: { amount: 90 },
    providerExecuted: true,
    approval: { id },
  })

  await session.approve(id, { approved: true, reason: 'Half.', input: { amount: 45 } })
  const edited = {
    input: { amount: 45 },
    providerExecuted: true,
    approval: { id, approved: true, reason: 'Half.' },
  }
  assert.deepEqual(await stateOf(session), { ...edited, state: 'approval-responded' })

  steps[0].resolve()
  await eventOf(session, 'tool.progress')
  assert.deepEqual(await stateOf(session), {
    ...edited,
    state: 'output-available',
    output: { done: 0.5 },
    preliminary: true,
  })

  steps[1].resolve()
  await eventOf(session, 'tool.suspended')
  assert.deepEqual(await stateOf(session), {
    state: 'input-available',
    input: { amount: 45 },
    providerExecuted: false,
  })

  await session.resolve(id, { output: 'paid' })
  await reply.text()
  assert.deepEqual(await stateOf(session), { ...edited, state: 'output-available', output: 'paid' })
})

test('a call is denied, and one that is cancelled while it asks keeps no approval', async (t) => {
  const tools = { refund: { input, approval: true, run: () => 'paid' } }
  const script = thenDone(call('refund', { amount: 1 }), call('refund', { amount: 2 }))
  const { session } = await startAgent(t, { script, tools })
  const reply = await session.send('Refund.')
  await eventOf(session, 'approval.requested', 2)
  const { call_id: id } = await eventOf(session, 'tool.call')
  await session.approve(id, { approved: false, reason: 'No.' })
  await eventOf(session, 'tool.result')
  await reply.cancel()
  await reply.report()
  assert.deepEqual(await stateOf(session), {
    state: 'output-denied',
    input: { amount: 1 },
    providerExecuted: true,
    approval: { id, approved: false, reason: 'No.' },
  })
  assert.deepEqual(await stateOf(session, 1), {
    state: 'output-error',
    input: { amount: 2 },
    providerExecuted: true,
    errorText: 'The call was cancelled.',
    toolMetadata: { status: 'cancelled' },
  })
})

test('a call that runs has only its input, and its outcome is unknown after a stop', async (t) => {
  const started = Promise.withResolvers()
  const tools = { pay: { run: () => new Promise(started.resolve) } }
  const first = await startAgent(t, { script: thenDone(call('pay')), tools })
  await first.session.send('Pay.')
  await started.promise
  assert.deepEqual(await stateOf(first.session), {
    state: 'input-available',
    input: {},
    providerExecuted: true,
  })
  await first.agent.close({ drain_ms: 0 })
  const { session } = await startAgent(t, { mock: first.mock, sql: first.sql, tools })
  await session.resume()
  assert.partialDeepStrictEqual(await stateOf(session), {
    state: 'output-error',
    toolMetadata: { status: 'unknown' },
  })
})

const outlineOf = async (session) =>
  (await replyOf(session)).parts.map(({ type, state }) => [type, state].join(' ').trim())

test('of the calls of a cell, those that ask are shown, in a step of their own', async (t) => {
  const tools = {
    look: { run: () => 'seen' },
    refund: { input, approval: true, run: () => 'paid' },
    ask: { description: 'Asks.' },
  }
  const code = 'await tools.look({}); await tools.refund({amount: 5}); text(await tools.ask({}))'
  const { session } = await startAgent(t, {
    script: thenDone(call('exec', { code })),
    tools,
    code_mode: true,
  })
  const reply = await session.send('Go.')
  const asked = await eventOf(session, 'approval.requested')
  const waiting = ['step-start', 'tool-exec input-available', 'step-start']
  assert.deepEqual(await outlineOf(session), [...waiting, 'tool-refund approval-requested'])
  assert.deepEqual((await stateOf(session, 1)).input, { amount: 5 })

  await session.approve(asked.call_id, { approved: true })
  const suspended = await eventOf(session, 'tool.suspended')
  assert.deepEqual(await outlineOf(session), [
    ...waiting,
    'tool-refund output-available',
    'tool-ask input-available',
  ])

  await session.resolve(suspended.call_id, { output: 'blue' })
  await reply.text()
  assert.deepEqual(await outlineOf(session), [
    'step-start',
    'tool-exec output-available',
    'step-start',
    'tool-refund output-available',
    'tool-ask output-available',
    'step-start',
    'text done',
  ])
  assert.equal((await stateOf(session)).toolMetadata, undefined)
})

test('the output of a cell is marked if it may quote the error of a call', async (t) => {
  const tools = { pay: { run: () => Promise.reject(new Error('secret')) } }
  const code = 'await tools.pay({}).catch((error) => text(error.message))'
  const { session } = await startAgent(t, {
    script: thenDone(call('exec', { code })),
    tools,
    code_mode: true,
  })
  await play(session, 'a')
  const [exec, ...others] = await callsOf(session)
  assert.match(JSON.stringify(exec.output), /secret/)
  assert.deepEqual([exec.toolMetadata, others], [{ after_failure: true }, []])
})

test('of a subagent only its question is shown, last, however early it asks', async (t) => {
  const asked = Promise.withResolvers()
  async function script({ prompts, step }) {
    if (prompts[0].includes('Refund it.'))
      return step === 0
        ? { text: 'Hidden.', calls: [call('refund', { amount: 5 })] }
        : 'Hidden too.'
    if (step === 0) return { calls: [call('spawn_agent', { task: 'Refund it.' })] }
    const { agent } = await asked.promise
    return step === 1 ? { calls: [call('wait_agent', { agent_ids: [agent] })] } : 'Done.'
  }
  const tools = { refund: { input, approval: true, run: () => 'paid' } }
  const { session } = await startAgent(t, { script, tools, subagents: true })
  const reply = await session.send('Delegate.')
  const question = await eventOf(session, 'approval.requested')
  asked.resolve(question)
  await eventOf(session, 'tool.call', 3)
  const spawned = ['step-start', 'tool-spawn_agent output-available', 'step-start']
  assert.deepEqual(await outlineOf(session), [
    ...spawned,
    'tool-wait_agent input-available',
    'step-start',
    'tool-refund approval-requested',
  ])
  await session.approve(question.call_id, { approved: true })
  await reply.text()
  assert.deepEqual(await outlineOf(session), [
    ...spawned,
    'tool-wait_agent output-available',
    'step-start',
    'tool-refund output-available',
    'step-start',
    'text done',
  ])
})
