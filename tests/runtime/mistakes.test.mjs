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
