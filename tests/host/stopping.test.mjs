import assert from 'node:assert/strict'
import { once } from 'node:events'
import { test } from 'node:test'
import { AgentRuntime, HostFailure } from 'cairn-agent'
import { NodeSql } from 'cairn-agent/node'
import { gate } from 'cairn-agent/testing'
import { openSession, wasm } from '../support/session.mjs'

const countTimers = () =>
  process.getActiveResourcesInfo().filter((kind) => kind === 'Timeout').length

/** A tool that never ends, and a promise of its signal. */
function endlessTool() {
  const { promise: started, resolve } = Promise.withResolvers()
  return { started, tools: { endless: (_input, signal) => new Promise(() => resolve(signal)) } }
}

for (const [wait, reply] of Object.entries({
  head: { hold: { gate: gate() }, text: 'Late.' },
  body: { text: ['Half', gate()] },
})) {
  test(`a cancel aborts a request that waits for its ${wait}, and leaves no timer`, async (t) => {
    const before = countTimers()
    const session = await openSession(t, { script: [reply] })
    const finishing = session.finish(await session.submit('Go.', 'turn'))
    const request = await session.mock.received(1)
    if (wait === 'body') await session.waitFor('assistant.delta')
    await session.runtime.cancel(session.scope, 'turn')
    assert.equal((await finishing).status, 'cancelled')
    await request.done
    assert.ok(request.aborted)
    assert.equal(session.runtime.metrics.timing.models[0].outcome, 'cancelled')
    assert.equal(countTimers(), before)
  })
}

test('a cancel and a deadline abort a tool', async (t) => {
  for (const [limits, status] of [
    [{}, 'cancelled'],
    [{ tool_ms: 5 }, 'completed'],
  ]) {
    const { started, tools } = endlessTool()
    const script = [{ calls: [{ name: 'endless' }] }, 'It timed out.']
    const session = await openSession(t, { script, tools, config: { limits } })
    const finishing = session.finish(await session.submit('Go.', 'turn'))
    const signal = await started
    if (status === 'cancelled') await session.runtime.cancel(session.scope, 'turn')
    assert.equal((await finishing).status, status)
    assert.ok(signal.aborted)
  }
})

test('dispose aborts a tool, ends the drive and refuses commands', async (t) => {
  const { started, tools } = endlessTool()
  const session = await openSession(t, { script: [{ calls: [{ name: 'endless' }] }], tools })
  const { runtime } = session
  const driving = runtime.drive(await session.submit('Go.'))
  const aborted = once(await started, 'abort')
  assert.equal(runtime.dispose(), runtime.dispose())
  await aborted
  assert.equal((await driving).kind, 'closed')
  await assert.rejects(runtime.pending(session.scope), { kind: 'closed' })
})

test('a value that is not JSON is described, and a refused request is not retried', async (t) => {
  const tools = { now: () => 1n, later: async () => 1n }
  const script = [{ calls: [{ name: 'now' }, { name: 'later' }] }, 'Done.']
  const session = await openSession(t, { script, tools })
  await session.run('Go.')
  const described = session.mock.last.results.filter(({ text }) => /not JSON.*BigInt/.test(text))
  assert.equal(described.length, 2)

  const dispatch = t.mock.fn(() => Promise.reject(new HostFailure('no token', 'auth')))
  const { kind, error } = await (await session.reopen({ options: { dispatch } })).run('Go.')
  assert.deepEqual([kind, error.includes('no token'), dispatch.mock.callCount()], ['auth', true, 1])
})

test('a panic aborts the work, rejects every command and leaves the turn recoverable', async (t) => {
  const { Instance } = WebAssembly
  let exports
  const spy = t.mock.method(WebAssembly, 'Instance', function spying(module, imports) {
    const instance = new Instance(module, imports)
    exports = instance.exports
    return instance
  })
  const storage = new NodeSql(':memory:')
  let isStalled = false
  const transaction = (...request) =>
    isStalled ? new Promise(() => {}) : storage.transaction(...request)
  const { started, tools } = endlessTool()
  const script = [{ calls: [{ name: 'endless' }] }, 'Recovered.']
  const session = await openSession(t, { script, tools, sql: { transaction, shared: false } })
  spy.mock.restore()
  const { runtime, scope } = session
  const driving = runtime.drive(await session.submit('Go.'))
  const signal = await started
  isStalled = true
  const paging = runtime.page(scope, 0, 10)

  // With the rest of its address space taken, the core cannot have the memory that it asks for next.
  exports.memory.grow(65536 - exports.memory.buffer.byteLength / 65536)
  const panic = { kind: 'panic', message: /^the runtime panicked: .*memory/ }
  await assert.rejects(runtime.steer('big', 'x'.repeat(4_000_000)), panic)
  await assert.rejects(paging, panic)
  assert.deepEqual([(await driving).retry, signal.aborted, runtime.reusable], [true, true, false])
  await assert.rejects(runtime.pending(scope), panic)

  const next = await session.reopen({ sql: storage })
  assert.equal((await next.finish()).ok.message, 'Recovered.')
})

test('a listener that throws does not stop its runtime', async (t) => {
  const printed = t.mock.method(console, 'error', () => {})
  const published = () => assert.fail('a bug in the host')
  const runtime = await AgentRuntime.instantiate(wasm, new NodeSql(':memory:'), { published })
  assert.equal(
    (await runtime.submit('a', { request_id: 'a', prompt: 'Hi.' })).submitted,
    'accepted',
  )
  assert.equal(printed.mock.callCount(), 1)
})
