// What tests/agent covers through createAgent, on a bare runtime.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { scriptedModel } from 'cairn-agent/testing'
import { openSession } from '../support/session.mjs'

test('a host is asked for instructions and checks, and its tools report and suspend', async (t) => {
  const mock = scriptedModel([{ calls: [{ name: 'pay' }] }, '{"n":1}', '{"n":2}'])
  const dispatch = t.mock.fn(mock.dispatch)
  const pay = (_input, _signal, { session, context, progress, suspend }) => {
    progress([session, context])
    return suspend({ timeout_ms: 60_000 })
  }
  const session = await openSession(t, {
    mock,
    tools: { pay: { run: pay, approval: true } },
    config: { ask_instructions: true, check_output: true },
    options: {
      dispatch,
      instructions: ({ context }) => `Serve ${context}.`,
      checkOutput: ({ n }) => (n === 1 ? 'is too small' : undefined),
    },
  })
  const { runtime } = session
  const output = { type: 'object', properties: { n: { type: 'number' } } }
  await runtime.submit('test', { request_id: 'go', prompt: 'Go.', context: 'ann', output })
  assert.equal((await runtime.drive()).reason, 'approval')
  const [{ call_id }] = await runtime.approvals()
  await runtime.approve('test', call_id, { approved: true })
  const { reason, retry_at } = await runtime.drive()
  assert.deepEqual([reason, retry_at], ['result', (await runtime.call('test', call_id)).deadline])
  assert.deepEqual(session.ofType('tool.progress')[0].data, ['test', 'ann'])

  assert.equal(await runtime.resolve('test', call_id, { output: 'Paid.' }), true)
  assert.deepEqual((await session.finish()).ok.output, { n: 2 })
  assert.match(mock.last.system, /^Serve ann\./)
  assert.match(mock.last.prompt, /is too small/)
  assert.deepEqual(dispatch.mock.calls[0].arguments[3], { session: 'test', context: 'ann' })
})

test('it waits for a time, retries, rewinds and prunes', async (t) => {
  const session = await openSession(t, { script: 'Hi.' })
  const { runtime, mock } = session
  const at = Date.now() + 60_000
  await runtime.submit('test', { request_id: 'go', prompt: 'Go.', at })
  assert.deepEqual(await runtime.drive(), {
    waiting: true,
    request_id: 'go',
    reason: 'time',
    retry_at: at,
  })
  await runtime.cancel('test', 'go')
  assert.equal((await runtime.retry('test', 'go')).submitted, 'accepted')
  const { request_id, ok } = await session.finish()
  assert.deepEqual(await runtime.usage('test'), { [mock.last.model]: ok.usage })
  assert.equal((await runtime.messages('test')).at(-1).id, `reply-${request_id}`)
  assert.equal(await runtime.rewind('test', request_id), true)
  assert.equal(await runtime.prune({ before: new Date(at) }), 1)
  assert.deepEqual(await runtime.messages('test'), [])
})
