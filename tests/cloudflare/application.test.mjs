// What an application builds on a session object: RPC methods, an alarm of its own, and waits with no process.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { serve as serveHandler } from 'cairn-agent/node'
import { gate, scriptedModel } from 'cairn-agent/testing'
import { serve } from 'cairn-agent/testing/node'
import { runToEnd } from '../code/support.mjs'
import { until } from '../http/client.mjs'
import { temporaryFolder } from '../support/session.mjs'
import { bundleWorker, startWorkerd } from './workerd.mjs'

const modules = await bundleWorker(new URL('workers/application.mjs', import.meta.url))
const YEAR_MS = 365 * 86_400_000
const never = () => new Promise(() => {})
const inSeconds = (seconds) => Date.now() + seconds * 1000
const echoResult = (request) => `Got ${request.newResults[0].text}`
const calling = (name, input) => [{ calls: [{ name, input }] }, echoResult]

/** `answers[kind](count)` answers what the object tells: a list of steps, or a throw for a failure. */
async function setUp(t, script, { answers = {}, ...bindings } = {}) {
  const mock = scriptedModel(script)
  const provider = await serve(mock)
  const news = []
  const told = (kind) => news.filter((each) => each.kind === kind)
  const listener = await serveHandler(async (request) => {
    const item = await request.json()
    news.push(item)
    try {
      return Response.json((await answers[item.kind]?.(told(item.kind).length)) ?? [])
    } catch {
      return new Response(null, { status: 500 })
    }
  })
  let workerd
  t.after(async () => {
    await workerd?.stop()
    await Promise.all([provider.close(), listener.close()])
  })
  workerd = await startWorkerd(modules, {
    folder: temporaryFolder(t),
    objects: { DESK: 'Desk', PLAIN: 'Plain', FIELD: 'Field' },
    bindings: { ...provider.env, NEWS_URL: listener.url, ...bindings },
  })
  const stub =
    (name, binding = 'DESK') =>
    async (...args) => {
      const body = JSON.stringify({ binding, name, args })
      const { ok, error } = await (await fetch(workerd.url, { method: 'POST', body })).json()
      if (error) throw new Error(error)
      return ok
    }
  const desk = stub('ann')
  return {
    ...{ mock, workerd, stub, desk, told },
    /** Neither this nor the mock wakes the object. */
    heard: (kind, count = 1) => until(() => told(kind)[count - 1]),
    submit: (more) => desk('submit', { request_id: 'a', prompt: 'Go.', ...more }),
    suspended: () => until(async () => (await desk('turn', 'a')).suspended?.[0]),
    report: () =>
      until(async () => {
        const turn = await desk('turn', 'a')
        return turn.last_seq && turn.report
      }),
    restart: () => workerd.kill().then(() => workerd.start()),
  }
}

describe("an application's alarm", { concurrency: true }, () => {
  test('and a turn for later each come in their time, through kills', async (t) => {
    const times = {}
    const answers = { alarm: (count) => (count === 1 ? [['setAlarm', times.second]] : []) }
    const { mock, desk, submit, heard, restart } = await setUp(t, 'Now.', { answers })
    Object.assign(times, { first: inSeconds(2), turn: inSeconds(9), second: inSeconds(13) })
    await submit({ at: times.turn })
    await submit({ request_id: 'far', at: Date.now() + 500 * YEAR_MS })
    await desk('setAlarm', times.first)
    assert.equal(await desk('getAlarm'), times.first)
    await restart()

    const first = await heard('alarm')
    assert.ok(first.time >= times.first)
    assert.equal(first.set, null)
    await heard('step')
    await restart()
    assert.ok((await mock.received(1)).time >= times.turn)
    assert.ok((await heard('alarm', 2)).time >= times.second)
    await until(async () => (await desk('pending')).length === 1)
    assert.equal(await desk('getAlarm'), null)
  })

  test('that is far off, or deleted, leaves a killed turn its own', async (t) => {
    const stuck = () => ({ text: ['Half ', gate()] })
    const { mock, desk, submit, restart, told } = await setUp(t, [stuck(), stuck(), 'Whole.'])
    const far = Date.now() + YEAR_MS
    await submit()
    await mock.received(1)
    await desk('setAlarm', far)
    await desk('deleteAlarm')
    await restart()
    // Only a ring can have made this request, and it is still ringing.
    await mock.received(2)
    await desk('setInTransaction', far)
    await restart()
    await mock.received(3)
    assert.equal(await desk('getAlarm'), far)
    assert.deepEqual(told('alarm'), [])
  })

  test('does not wait for a running turn', async (t) => {
    const script = [{ text: ['Half ', gate()] }, { text: ['Half ', gate()] }, 'Too late.']
    const answers = { alarm: () => [['cancel', 'a']] }
    // The model is given up on before the ring that stays with the turn would end.
    const SETTINGS = { limits: { stall_ms: 20_000, backoff_ms: 1 } }
    const { mock, desk, submit, report, restart } = await setUp(t, script, { answers, SETTINGS })
    await submit()
    await mock.received(1)
    await restart()
    await mock.received(2)
    await desk('setAlarm', inSeconds(7)) // The first ring ends sooner in any case.
    assert.equal((await report()).status, 'cancelled')
  })

  test('can itself wait for a turn for later', async (t) => {
    const answers = { alarm: () => [['ask', 'Go.', { at: inSeconds(3) }]] }
    const SETTINGS = { limits: { wait_ms: 1 } }
    const { desk, heard, told } = await setUp(t, 'Now.', { answers, SETTINGS })
    await desk('setAlarm', Date.now())
    assert.equal((await heard('step')).result, 'Now.')
    assert.equal(told('alarm').length, 1)
  })

  test('is repeated after a throw and after a kill', async (t) => {
    const outcomes = [() => assert.fail(), never, () => [['getAlarm']]]
    const answers = { alarm: (count) => outcomes[count - 1]() }
    const { desk, heard, told, restart } = await setUp(t, [], { answers })
    await desk('setAlarm', Date.now())
    await heard('alarm', 2)
    await restart()
    await heard('step')
    assert.deepEqual(
      told('alarm').map(({ retryCount }) => retryCount),
      [0, 1, 1],
    )
  })

  test('can delete everything, after which the object begins anew', async (t) => {
    const answers = { alarm: () => [['deleteAll']] }
    const { mock, desk, heard } = await setUp(t, 'Hello.', { answers })
    await desk('ask', 'One.')
    await desk('setAlarm', Date.now())
    await heard('step')
    assert.deepEqual(
      (await desk('tables')).filter(({ name }) => name.startsWith('cairn_')),
      [],
    )
    assert.equal(await desk('ask', 'Two.'), 'Hello.')
    assert.deepEqual(mock.last.prompts, ['Two.'])
  })

  test('that could never ring is refused', async (t) => {
    const { desk, stub } = await setUp(t, [])
    await assert.rejects(desk('setAlarm', 'tomorrow'), /takes a Date/)
    await assert.rejects(stub('a', 'PLAIN')(inSeconds(1)), /needs an alarm\(\) method/)
    await assert.rejects(stub('a', 'FIELD')(inSeconds(1)), /redefine property: alarm/)
  })
})

describe("an object's own session", { concurrency: true }, () => {
  for (const [place, script, SETTINGS] of [
    ['a call', calling('wait', {}), {}],
    ['a cell', runToEnd('return tools.wait({})'), { code_mode: true }],
  ]) {
    test(`${place} gets its context, and its answer after a kill`, async (t) => {
      const { desk, submit, suspended, report, told, restart } = await setUp(t, script, {
        SETTINGS,
      })
      await submit({ context: { user: 'ann-4711' } })
      const { call_id } = await suspended()
      await restart()
      assert.equal(await desk('resolve', call_id, { output: 'paid' }), true)
      assert.match((await report()).ok.message, /paid/)
      assert.deepEqual(told('wait'), [{ kind: 'wait', call_id, context: { user: 'ann-4711' } }])
      assert.doesNotMatch(await desk('export'), /ann-4711/)
    })
  }

  test('a deadline passes after an eviction and a kill, with nobody asking', async (t) => {
    const script = calling('wait', { timeout_ms: 9000 })
    const SETTINGS = { limits: { wait_ms: 1 } }
    const { mock, workerd, desk, submit, suspended, restart } = await setUp(t, script, { SETTINGS })
    await submit()
    const { call_id, deadline } = await suspended()
    await workerd.evict('Desk', 'ann')
    await restart()
    assert.ok((await mock.received(2)).time >= deadline)
    assert.equal(await desk('resolve', call_id, { output: 'late' }), false)
  })

  test('an answer that comes before the suspension outlives a kill', async (t) => {
    const answers = { wait: never }
    const { desk, submit, heard, report, restart } = await setUp(t, calling('wait', {}), {
      answers,
    })
    await submit()
    assert.equal(await desk('resolve', (await heard('wait')).call_id, { output: 'early' }), true)
    await restart()
    assert.equal((await report()).ok.message, 'Got early')
  })

  test('it is copied by export and import, and can be removed', async (t) => {
    const { mock, desk, stub, submit, restart } = await setUp(t, 'Hello.')
    await desk('ask', 'One.')
    await submit({ prompt: 'Two.', at: inSeconds(7) })
    await assert.rejects(desk('fork', 'bob'), /importSession/)
    await stub('bob')('import', await desk('export'))
    assert.equal(await desk('remove'), true)
    assert.deepEqual(await desk('messages'), [])
    await restart()
    assert.deepEqual((await mock.received(2)).prompts, ['One.', 'Two.'])
    await until(async () => (await stub('bob')('messages')).length === 4)
    assert.equal(mock.requests.length, 2)
  })

  test('onRest is called again after a throw and after a kill, with nobody asking', async (t) => {
    const outcomes = [() => assert.fail(), never]
    const answers = { rest: (count) => outcomes[count - 1]?.() }
    const { desk, submit, heard, told, restart } = await setUp(t, calling('gated'), {
      answers,
      ON_REST: true,
    })
    await submit()
    await heard('rest', 2)
    await restart()
    assert.deepEqual(await heard('rest', 3), { kind: 'rest', session: 'ann', tools: ['gated'] })
    await desk('remove')
    await until(() => told('rest').at(-1).tools.length === 0)
  })
})
