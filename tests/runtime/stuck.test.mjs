// Models that say nothing, or the same thing for ever.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { answer, echo, openRoute, ROUTES } from '../providers/common.mjs'
import { call } from './common.mjs'

const EMPTY = { blocks: [] }

for (const route of ROUTES) {
  test(`${route}: an empty reply after a result is asked for again, then with a note`, async (t) => {
    const script = [
      { calls: [call('echo')] },
      EMPTY,
      { thinking: 'Hm.' },
      { thinking: 'So.', text: 'Done.' },
      'Next.',
    ]
    const session = await openRoute(t, route, script, { tools: { echo } })
    assert.equal(await answer(session), 'Done.')
    assert.equal(await answer(await session.reopen()), 'Next.')
    const noted = session.mock.requests.map(({ texts }) => /was empty/.test(texts.join()))
    assert.deepEqual(noted, [false, false, false, true, true])
    assert.equal(session.calls.length, 1)
  })

  test(`${route}: a model that only thinks gets more room, and then fails the turn`, async (t) => {
    const session = await openRoute(t, route, { thinking: 'Hm.', stop: 'length' })
    const { kind, error } = await session.run('Go.')
    assert.equal(kind, 'empty')
    assert.match(error, /output limit before it began to answer/)
    const limits = route === 'chat' ? Array(3).fill(undefined) : [32_000, 64_000, 128_000]
    assert.deepEqual(
      session.mock.requests.map(({ maxOutput }) => maxOutput),
      limits,
    )
  })
}

const failing = (message) => () => {
  throw new Error(typeof message === 'function' ? message() : message)
}

/** Makes the calls in a cycle, up to `count` of them. */
const cycle =
  (count, ...calls) =>
  (it) =>
    it.index < count ? { calls: [calls[it.index % calls.length]] } : 'Done.'

test('a model that repeats a failing call is told, and then stopped, across a crash', async (t) => {
  let runs = 0
  const tools = {
    async get() {
      if (++runs === 5) await first.crash()
      throw new Error('No such file.')
    },
  }
  const first = await openRoute(t, 'claude', cycle(99, call('get')), { tools })
  const id = await first.submit('Go.')
  await first.runtime.drive(id).catch(() => {})
  const { kind, error } = await (await first.reopen()).finish(id)
  assert.deepEqual([kind, runs], ['limit', 9])
  assert.match(error, /repeating a call.*limits.repeats/)
  assert.match(first.mock.requests[3].prompt, /same call 3 times/)
  assert.equal(first.mock.last.prompts.length, 2)
})

test('so is one that goes round in a short cycle', async (t) => {
  const tools = { get: failing('No.'), echo }
  const calls = [call('get', { a: 1 }), call('echo'), call('get', { a: 2 })]
  const session = await openRoute(t, 'chat', cycle(99, ...calls), { tools })
  assert.equal((await session.run('Go.')).kind, 'limit')
  assert.ok(session.calls.length < 30)
})

test('polling goes on, and so does failing between steps forward', async (t) => {
  let count = 0
  for (const [tools, calls] of [
    [{ poll: failing(() => `Only ${count++}% done.`) }, [call('poll')]],
    [{ poll: () => 'Pending.' }, [call('poll')]],
    [{ test: failing('It fails.'), edit: () => `Edit ${count++}.` }, [call('test'), call('edit')]],
  ]) {
    const session = await openRoute(t, 'chat', cycle(40, ...calls), { tools })
    assert.equal(await answer(session), 'Done.')
    assert.deepEqual(session.mock.last.prompts, ['Go.'])
  }
})
