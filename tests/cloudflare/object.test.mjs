// What a session object adds to the common scenarios: its alarm, hibernation and its bill.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { describe, test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { gate, scriptedModel } from 'cairn-agent/testing'
import { serve } from 'cairn-agent/testing/node'
import { WebSocket } from 'ws'
import { start as startProgram } from '../code/program.mjs'
import { runToEnd } from '../code/support.mjs'
import { BIG_TOKEN, TOKEN } from '../http/app.mjs'
import { sessionClient, until } from '../http/client.mjs'
import { startHost } from './host.mjs'

/** workerd hibernates an object that has been idle for ten seconds. */
const HIBERNATION_MS = 11_000

async function setUp(t, script, { settings, env, options } = {}) {
  const mock = scriptedModel(script)
  const provider = await serve(mock, { webSocket: true })
  t.after(() => provider.close())
  const bindings = { ...provider.env, SETTINGS: settings ?? {}, ...env }
  const host = await startHost(t, bindings, options)
  return { mock, host, bindings, session: sessionClient(host, 'Zoë/日本 #1') }
}

function eventsOf({ frames }) {
  return frames.filter(({ type }) => type === 'event').map(({ type: _, ...event }) => event)
}

function results(socket, count) {
  return until(() => eventsOf(socket).filter(({ event }) => event.type === 'result')[count - 1])
}

function rung(host, session) {
  return until(async () => (await host.stats(session)).rings > 0)
}

async function startHand(t, session) {
  const url = session.address('/hands').replace('http', 'ws')
  const args = ['hand', '--connect', url, '--name', 'laptop', '--tools', 'bash']
  const hand = startProgram(t, args, { env: { CAIRN_TOKEN: TOKEN } })
  await until(async () => (await session.get('/hands')).body.hands.length > 0)
  return hand
}

const bash = (command) => runToEnd(`return tools.bash({ command: ${JSON.stringify(command)} })`)

// Most of these tests' time is spent waiting for workerd's clock.
describe('a session object', { concurrency: true }, () => {
  test("a subscription uses workerd's WebSocket, or HTTP if that is refused", async (t) => {
    const settings = { provider: 'codex', subscription: true }
    const { mock, host, session } = await setUp(t, 'Hello.', { settings })
    mock.options.key = 'mock-key'
    const ask = async (client, id) => {
      await client.submit('Go.', id)
      assert.equal((await client.report(id)).ok.message, 'Hello.')
    }
    await ask(session, 'one')
    await ask(session, 'two')
    mock.options.refuseUpgrade = 426
    await ask(sessionClient(host), 'three')
    assert.deepEqual(
      mock.requests.map(({ connection }) => connection),
      [0, 0, undefined],
    )
  })

  test('its alarm finishes a turn after a kill, with nobody asking', async (t) => {
    const { mock, host, session } = await setUp(t, [{ text: ['Half ', gate()] }, 'Whole.'])
    await session.submit('Go.')
    await mock.received(1)
    await host.restart()
    await mock.received(2)
    assert.equal((await session.report()).ok.message, 'Whole.')
  })

  test('and again, if the kill comes while the alarm rings', async (t) => {
    const stuck = () => ({ text: ['Half ', gate()] })
    const { mock, host, session } = await setUp(t, [stuck(), stuck(), 'Whole.'])
    await session.submit('Go.')
    for (const count of [1, 2]) {
      await mock.received(count)
      await host.restart()
    }
    await mock.received(3)
    assert.equal((await session.report()).ok.message, 'Whole.')
  })

  test('it hibernates until retry_at', async (t) => {
    const refusal = { http: 'rate_limit', headers: { 'retry-after': '12' } }
    const { mock, host, session } = await setUp(t, [refusal, 'At last.'])
    await session.submit('Go.')
    const { retry_at } = await session.report('turn', (report) => report.retry_at)
    await host.hibernate(session)
    assert.ok((await mock.received(2)).time >= retry_at)
    assert.ok((await host.stats(session)).lives > 1)
    assert.equal((await session.report()).ok.message, 'At last.')
  })

  test('a watcher and a native hand stay attached while it hibernates by itself', async (t) => {
    const { host, session } = await setUp(t, bash('echo "$((6 * 7))"'), { env: { HANDS: '1' } })
    const hand = await startHand(t, session)
    const watcher = await session.socket('/socket')
    t.after(() => watcher.close())
    const submit = () => watcher.send('{"type":"submit","prompt":"Go.","hand":"laptop"}')
    submit()
    await results(watcher, 1)
    const attached = hand.output.stderr

    await rung(host, session)
    // Only waking it shows whether it slept.
    await until(async () => {
      await sleep(HIBERNATION_MS)
      assert.deepEqual((await session.get('/hands')).body.hands, ['laptop'])
      return (await host.stats(session)).lives > 1
    })
    submit()
    assert.match((await results(watcher, 2)).event.ok.message, /^Script completed.*42/s)
    assert.deepEqual(eventsOf(watcher), await session.log())
    assert.equal(hand.output.stderr, attached, 'the hand never redialled')
  })

  test('a frame wakes it, and a close is answered', async (t) => {
    const { host, session } = await setUp(t, 'Hello.')
    const watcher = await session.socket('/socket')
    for (const count of [1, 2, 3]) {
      await host.hibernate(session)
      watcher.send('{"type":"submit","prompt":"Go."}')
      await results(watcher, count)
    }
    assert.deepEqual(eventsOf(watcher), await session.log())
    await host.hibernate(session)
    watcher.close()
    assert.equal((await once(watcher, 'close'))[0].wasClean, true)
  })

  test("a socket's large context outlasts hibernation, and goes with the socket", async (t) => {
    const script = [{ calls: [{ name: 'whoami' }] }, (request) => request.newResults[0].text]
    const { host, session } = await setUp(t, script)
    const watcher = await session.socket('/socket', BIG_TOKEN)
    await host.hibernate(session)
    watcher.send('{"type":"submit","prompt":"Go."}')
    assert.equal((await results(watcher, 1)).event.ok.message, 'ada')
    assert.equal((await host.rpc(session, 'tables')).cairn_sockets, 1)

    const closed = once(watcher, 'close')
    assert.equal(await host.rpc(session, 'remove'), true)
    assert.match((await closed)[0].reason, /removed/)
    await until(async () => (await host.rpc(session, 'tables')).cairn_sockets === 0)
  })

  test("a native hand's command outlives a kill, and runs once", async (t) => {
    const script = bash('echo ran >> count; until [ -e go ]; do sleep 0.01; done; echo finished')
    const { host, session } = await setUp(t, script, { env: { HANDS: '1' } })
    const { folder } = await startHand(t, session)
    await session.submit('Go.')
    await until(() => existsSync(join(folder, 'count')))
    await host.kill()
    writeFileSync(join(folder, 'go'), '')
    await host.start()
    assert.match((await session.report()).ok.message, /^Script completed.*finished/s)
    assert.equal(readFileSync(join(folder, 'count'), 'utf8'), 'ran\n')
  })

  test('a hand with an unfit catalog is told why', async (t) => {
    const { session } = await setUp(t, [], { env: { HANDS: '1' } })
    for (const [catalog, expected] of [
      ['{}', /catalog/],
      ['x'.repeat(2 << 20), /the catalog is over/],
    ]) {
      const socket = await session.socket('/hands')
      socket.send(catalog)
      const [{ code, reason }] = await once(socket, 'close')
      assert.equal(code, 1008)
      assert.match(reason, expected)
    }
    assert.deepEqual((await session.get('/hands')).body.hands, [])
  })

  test('a watcher that stops reading delays nobody, and then misses nothing', async (t) => {
    // Its events must come to more than the kernel's buffers hold.
    const settings = { context_window: 10_000_000 }
    const { session } = await setUp(t, 'word '.repeat(200_000), { settings })
    const options = { perMessageDeflate: false }
    const slow = new WebSocket(session.address('/socket'), ['bearer', TOKEN], options)
    t.after(() => slow.terminate())
    slow.frames = []
    slow.on('message', (data) => slow.frames.push(JSON.parse(data)))
    await once(slow, 'open')
    slow.pause()
    for (const id of 'abc') {
      await session.submit('Go.', id)
      await session.report(id)
    }
    slow.resume()
    await results(slow, 3)
    assert.deepEqual(eventsOf(slow), await session.log())
  })

  for (const [place, workers, setting] of [
    ['in the object', 0, { settings: { code_mode: true } }],
    ['in a Dynamic Worker', 1, { options: { workerLoaders: { LOADER: {} } } }],
  ]) {
    test(`a cell ${place} goes on after hibernation, and cannot fill the isolate`, async (t) => {
      const code = `const luck = Math.random()
        await tools.gated({ label: String(luck) }).catch(() => text(luck))
        new ArrayBuffer(110e6)`
      const { host, session } = await setUp(t, runToEnd(code), setting)
      await session.submit('Go.')
      const { approvals } = await session.report('turn', (report) => report.approvals.length)
      await host.hibernate(session)
      await session.post(`/approvals/${approvals[0].call_id}`, { approved: false })
      const { message } = (await session.report()).ok
      assert.ok(message.includes(approvals[0].input.label), message)
      assert.match(message, /^Script failed.*memory/s)
      assert.equal(Math.sign((await host.stats(session)).workers), workers)
    })
  }

  test('a turn writes at most ten rows and one alarm, and reading writes nothing', async (t) => {
    const { host, session } = await setUp(t, 'Hello.')
    const cost = async (work) => {
      const before = await host.stats(session)
      await work()
      await host.hibernate(session)
      const { rows, alarms } = await host.stats(session)
      return { rows: rows - before.rows, alarms: alarms - before.alarms }
    }
    const turn = (id) => () => session.submit('Go.', id).then(() => session.report(id))
    await session.log()
    await cost(() => turn('first')().then(() => rung(host, session)))
    const { rows, alarms } = await cost(turn('second'))
    assert.ok(rows > 0 && rows <= 10, `${rows} rows`)
    assert.equal(alarms, 1)
    assert.deepEqual(await cost(session.log), { rows: 0, alarms: 0 })
  })

  test('nothing reaches it but an authorized call', async (t) => {
    const { mock, host, session } = await setUp(t, [])
    assert.equal((await fetch(session.address('/events'))).status, 401)
    assert.equal(await host.stats(session), undefined)

    const answer = { method: 'POST', body: '{"approved":true}' }
    assert.equal((await fetch(session.address('/approvals/call'), answer)).status, 401)
    assert.deepEqual(await host.rpc(session, 'tables'), {})

    const call = { operation: 'submit', session: 'unrouted', body: { prompt: 'Go.' } }
    const init = { method: 'POST', body: JSON.stringify(call) }
    assert.equal((await fetch(`${host.url}/unrouted`, init)).status, 500)
    await until(() => host.logs.some((line) => line.includes('through routeToSession')))
    assert.equal(mock.requests.length, 0)
  })

  test('hooks that fail are reported, and the turn goes on', async (t) => {
    const { host, session } = await setUp(t, 'Hello.', { env: { FAILING_HOOKS: true } })
    await session.submit('Go.')
    assert.equal((await session.report()).ok.message, 'Hello.')
    const log = host.logs.join('\n')
    assert.match(log, /observer threw.*no metrics/)
    assert.match(log, /onError got no webhook/)
    assert.match(log, /onError threw.*no logger/)
  })

  test('a setting that the object would not follow is refused by name', async (t) => {
    const { host, session } = await setUp(t, 'Hello.', { settings: { resume: false } })
    assert.equal((await session.get('/turns')).status, 500)
    await until(() => host.logs.some((line) => line.includes('gives `resume`')))
  })

  test('a deployment with wrong settings says so in its log, and loses no turn', async (t) => {
    const { mock, host, session, bindings } = await setUp(t, [{ text: ['A', gate()] }, 'Whole.'])
    await session.submit('Go.')
    await mock.received(1)
    await host.restart({ bindings: { ...bindings, SETTINGS: { modle: 'x' } } })
    assert.equal((await session.get('/turns')).status, 500)
    await until(() => host.logs.some((line) => line.includes('modle')))
    await host.restart()
    assert.equal((await session.report()).ok.message, 'Whole.')
  })
})
