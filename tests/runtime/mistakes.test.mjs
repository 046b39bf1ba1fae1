// What a host's own functions may get wrong.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { NodeSql } from 'cairn-agent/node'
import { openSession } from '../support/session.mjs'
import { bystander, call } from './common.mjs'

test('the model is told what a tool threw, and that one with an odd value did run', async (t) => {
  const cycle = Object.create(null)
  cycle.self = cycle
  for (const [get, status, output] of [
    [() => Promise.reject({ code: 5, message: 'No seats' }), 'failed', /No seats/],
    [() => Promise.reject(cycle), 'failed', /cannot be shown/],
    [() => ({ id: 1n }), 'completed', /The tool ran.*BigInt/],
    [async () => cycle, 'completed', /The tool ran.*circular/],
  ]) {
    const script = [{ calls: [call('get')] }, 'Done.']
    const session = await openSession(t, { script, tools: { get } })
    await session.run('Go.')
    assert.equal(session.ofType('tool.result')[0].status, status)
    assert.match(session.mock.last.newResults[0].text, output)
  }
})

test('a dispatch that gives no Response fails the turn at once, and is named', async (t) => {
  for (const dispatch of [() => {}, () => ({ status: 200, headers: [], body: {} })]) {
    const session = await openSession(t, { options: { dispatch } })
    const { kind, error } = await session.run('Go.')
    assert.deepEqual([kind, error], ['configuration', '`dispatch` must return a fetch Response'])
  }
})

test('a listener that rejects is reported, and does not end the process', async (t) => {
  const reported = new Promise((resolve) => t.mock.method(console, 'error', resolve))
  const published = () => Promise.reject(new Error('No client.'))
  const runtime = await bystander(t, new NodeSql(':memory:'), { published })
  await runtime.submit('test', { request_id: 'a', prompt: 'Go.' })
  assert.match(await reported, /published/)
})

test('a steer that reuses an id for another prompt is refused, and not taken for done', async (t) => {
  const script = { calls: [{ name: 'pay' }] }
  const session = await openSession(t, { script, tools: { pay: { approval: true } } })
  await session.runtime.drive(await session.submit('Pay.'))
  assert.equal(await session.runtime.steer('a', 'Half.'), true)
  assert.equal(await session.runtime.steer('a', 'Half.'), true)
  await assert.rejects(session.runtime.steer('a', 'Double.'), { kind: 'conflict' })
})

test('a turn that may use no tool uses none after an export', async (t) => {
  const script = (request) => (request.step === 0 ? { calls: [{ name: 'pay' }] } : 'Done.')
  const session = await openSession(t, { script, tools: { pay: () => 'paid' } })
  const settings = { tool_choice: 'none', extra_body: { metadata: { user_id: 'private' } } }
  await session.runtime.submit('test', { request_id: 'a', prompt: 'Go.', ...settings })
  const { lines } = await session.runtime.export('test')
  assert.doesNotMatch(lines, /private/)
  await session.runtime.import('copy', lines)
  const copy = await session.reopen({ scope: 'copy' })
  await copy.finish('a')
  assert.deepEqual([copy.calls, copy.mock.last.body.tool_choice], [[], { type: 'none' }])
})

test('an option that the runtime does not know is refused by name', async (t) => {
  await assert.rejects(openSession(t, { options: { tool: {} } }), /`tool`/)
})
