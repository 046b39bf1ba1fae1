// Services that are away, busy or slow. Time is virtual.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { PROVIDERS, scriptedModel } from 'cairn-agent/testing'
import { startAgent } from '../agent/support.mjs'
import { virtualClock } from '../support/clock.mjs'
import { answer, openRoute } from './common.mjs'

const MINUTE = 60_000

/** An agent whose network is away while `network.until` is in the future. */
async function flakyAgent(t, script, options) {
  const mock = scriptedModel(script)
  const network = { until: 0, tries: 0 }
  const dispatch = (...request) => {
    network.tries++
    if (Date.now() < network.until) throw new TypeError('fetch failed')
    return mock.dispatch(...request)
  }
  const retries = []
  const published = (_session, events) =>
    retries.push(...events.map(({ event }) => event).filter(({ type }) => type === 'retrying'))
  const settings = { mock, dispatch, published, name: 'flaky', ...options }
  return { ...(await startAgent(t, settings)), network, retries, settings }
}

test('a turn waits out an outage in its middle, and says why and until when', async (t) => {
  const elapse = virtualClock(t)
  let runs = 0
  const run = () => {
    world.network.until = Date.now() + 40 * MINUTE
    return `Run ${++runs}.`
  }
  const script = [{ calls: [{ name: 'work', input: {} }] }, 'Done.']
  const world = await flakyAgent(t, script, { tools: { work: { description: 'Works.', run } } })
  assert.equal(await elapse(world.ask('Go.')), 'Done.')
  assert.equal(runs, 1)
  const [first] = world.retries
  assert.match(`${first.kind}: ${first.error}`, /^unreachable: .*fetch failed/)
  assert.equal(Math.round((first.give_up_at - first.retry_at) / MINUTE), 60)
  assert.ok(world.retries.every(({ give_up_at }) => give_up_at === first.give_up_at))
  assert.ok(world.network.tries < 80)
})

test('after an hour the turn fails, in any session of a service that has answered', async (t) => {
  const elapse = virtualClock(t)
  // One run in fifty would draw a last delay that ends in the clock's final step, and so try no more.
  t.mock.method(crypto, 'getRandomValues', (bytes) => bytes.fill(7))
  const { ask, network, retries } = await flakyAgent(t, 'Hi.')
  await ask('Hello.', 'one')
  network.until = Infinity
  await assert.rejects(elapse(ask('Hello.', 'two')), { kind: 'unreachable', message: /outage_ms/ })
  assert.equal(retries.at(-1).retry_at, retries[0].give_up_at)
})

test('a waiting turn outlasts any number of restarts, and can be cancelled', async (t) => {
  const elapse = virtualClock(t, 100)
  let { agent, ask, network, retries, settings, sql } = await flakyAgent(t, 'Hi.')
  await ask('Hello.')
  network.until = Infinity
  const { request_id } = await agent.session('test').send('Again.')
  for (let restarts = 0; restarts < 8; restarts++) {
    await elapse(new Promise((wake) => setTimeout(wake, 9000)))
    await agent.close()
    ;({ agent } = await startAgent(t, { ...settings, sql }))
  }
  const { report } = await agent.session('test').turn(request_id)
  assert.deepEqual([report.status, report.give_up_at], ['running', retries[0].give_up_at])
  const reply = await agent.session('test').send('Again.', { request_id })
  await reply.cancel()
  assert.equal((await elapse(reply.report())).status, 'cancelled')
})

test('a first contact fails fast, unless the server says that it is busy', async (t) => {
  const elapse = virtualClock(t)
  const { ask, network, retries } = await flakyAgent(t, [...Array(9).fill({ http: 529 }), 'Hi.'])
  network.until = Infinity
  await assert.rejects(elapse(ask('Hello.')), { kind: 'unreachable' })
  assert.deepEqual([network.tries, retries[0].give_up_at], [5, undefined])
  network.until = 0
  assert.equal(await elapse(ask('Hello.')), 'Hi.')
})

test('an explicit number of attempts counts every try', async (t) => {
  const elapse = virtualClock(t)
  const limited = { http: 429, headers: { 'retry-after': '1' } }
  const script = ['Hi.', { http: 529 }, limited, { http: 500 }, 'Never.']
  const { ask } = await flakyAgent(t, script, { limits: { attempts: 3 } })
  await ask('Hello.')
  await assert.rejects(elapse(ask('Again.')), /after 3 attempts/)
})

test('a reply that is garbled each time is no outage', async (t) => {
  const garbled = { error: { kind: 'server', message: 'Failed to parse input at pos 22' } }
  const session = await openRoute(t, 'chat', (it) => (it.index === 0 ? 'Hi.' : garbled))
  await answer(session)
  assert.match((await session.run('Again.')).error, /after 5 attempts/)
})

test('an outage does not cost the summary', async (t) => {
  let failures = 12
  const script = (it) => {
    const isSummary = /transcript/.test(it.system)
    if ((isSummary || failures < 12) && failures-- > 0) return { http: 500 }
    return isSummary ? 'A summary.' : 'Yes.'
  }
  const session = await openRoute(t, 'claude', script, { config: { context_window: 4000 } })
  for (let turn = 0; turn < 5; turn++) await answer(session, 'word '.repeat(500))
  assert.ok(failures <= 0)
  assert.equal(session.ofType('context.rewritten')[0].reason, 'summary')
})

test('300 turns against 10 requests a second all complete, and come back apart', async (t) => {
  const elapse = virtualClock(t, 50)
  const used = new Map()
  const script = () => {
    const second = Math.floor(Date.now() / 1000)
    used.set(second, (used.get(second) ?? 0) + 1)
    return used.get(second) > 10 ? { http: 429, headers: { 'retry-after': '2' } } : 'Hi.'
  }
  const { ask, retries } = await flakyAgent(t, script)
  const answers = await elapse(
    Promise.all(Array.from({ length: 300 }, (_, n) => ask('Go.', `s${n}`))),
  )
  assert.deepEqual(new Set(answers), new Set(['Hi.']))
  const firstTimes = retries.filter((it) => it.attempts === 1).map((it) => it.retry_at)
  assert.ok(new Set(firstTimes).size > firstTimes.length / 2)
})

for (const provider of PROVIDERS) {
  test(`${provider}: a slow reply finishes by default, and a dead one does not hang`, async (t) => {
    const elapse = virtualClock(t, 5000)
    const silent = await openRoute(t, provider, { text: 'Late.', delay: 400_000 })
    assert.equal(await elapse(answer(silent)), 'Late.')
    assert.deepEqual(silent.ofType('retrying'), [])

    for (const [ping, least, most] of [
      [15_000, 60 * MINUTE, 70 * MINUTE],
      [0, 10 * MINUTE, 13 * MINUTE],
    ]) {
      const session = await openRoute(t, provider, [
        { text: ['A', 'B'], stall: 'text', ping },
        'Whole.',
      ])
      assert.equal(await elapse(answer(session)), 'Whole.')
      const [first, second] = session.mock.requests
      const patience = second.time - first.time
      assert.ok(patience >= least && patience <= most, `${patience}`)
    }
  })
}

test("Azure's rate limit inside a 200 is waited out for as long as it asks", async (t) => {
  const limited = { error: 'rate_limit', headers: { 'retry-after': '20' } }
  const mock = scriptedModel(limited, { server: 'azure' })
  const base_url = 'https://mock.invalid/openai?api-version=1'
  const { session } = await startAgent(t, {
    ...{ mock, provider: 'codex', model: 'gpt-6.1-sol', endpoint: undefined, base_url },
    headers: { 'api-key': 'key' },
  })
  for await (const { event } of (await session.send('Go.')).events()) {
    assert.notEqual(event.type, 'result', event.error)
    if (event.type !== 'retrying') continue
    assert.deepEqual([event.kind, event.retry_at >= mock.last.time + 20_000], ['rate', true])
    break
  }
})
