// Several workers on one schema: who takes a command, who drives, and how they hear of each other.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { Hand, loadSandboxModule } from 'cairn-agent'
import { gate } from 'cairn-agent/testing'
import { callThenEcho, firstEvent } from '../agent/support.mjs'
import { TOKEN } from '../http/app.mjs'
import { screen, sessionClient, until } from '../http/client.mjs'
import { serveAgent } from '../http/support.mjs'
import { heldTool, sendToEach, textsOf, times } from '../scheduler/support.mjs'
import { ROUTES } from '../support/postgres.mjs'
import { HOUR, openFleet, paying, promptsOf, stored } from './support.mjs'

async function attachHand(t, agent, place) {
  const where = { name: 'where', description: 'Says where.', parameters: { type: 'object' } }
  const tools = { definitions: [where], call: () => place }
  const hand = new Hand(await loadSandboxModule(), { name: 'laptop', tools })
  const address = sessionClient(await serveAgent(t, agent), 'test').address('/hands')
  const socket = new WebSocket(address.replace('http', 'ws'), ['bearer', TOKEN])
  await once(socket, 'open')
  hand.serve(socket)
  await until(() => agent.session('test').hands.names().length === 1)
  return socket
}

const listens = ({ proxy }) => proxy.requests.filter((text) => text.includes('LISTEN')).length

for (const route of Object.keys(ROUTES)) {
  // Directly, this lease leaves only notices to wake a worker. Through PgBouncer there are none.
  const open = (t, settings) => openFleet(t, { route, lease_ms: HOUR, ...settings })

  test(`each command of a turn goes to another worker, ${route}`, async (t) => {
    const pay = t.mock.fn((_input, { suspend }) => suspend())
    const tools = { pay: { description: 'Pays.', approval: true, run: pay } }
    const script = ({ step, texts, results }) =>
      results.length === 0 && step === 0 ? { calls: [{ name: 'pay' }] } : texts.join(' ')
    const { start, web } = await open(t, { tools, script })
    const all = await Promise.all([web(), start(), start(), web(), start()])
    const [a, b, c, d, e] = all.map(({ session }) => session)

    const reply = await a.send('Pay.')
    const { call_id } = await firstEvent(b, 'approval.requested')
    assert.equal((await all[3].agent.approvals())[0].call_id, call_id)
    const dropped = await e.send('Never.')
    assert.equal((await b.cancel(dropped.request_id)).dequeued, true)
    assert.equal(await c.steer('note', 'In euros.'), true)
    const answers = await Promise.all([d, e].map((at) => at.approve(call_id, { approved: true })))
    assert.deepEqual(answers.sort(), [false, true])
    await firstEvent(c, 'tool.suspended')
    assert.equal(await a.resolve(call_id, { output: 'Paid.' }), true)

    assert.match(await reply.text(), /In euros\./)
    assert.equal((await stored(d, 'tool.result'))[0].output, 'Paid.')
    assert.equal(pay.mock.callCount(), 1)
    assert.deepEqual(await (await e.fork('copy')).messages(), await a.messages())
    assert.equal(await d.rewind(reply.request_id), true)
    assert.deepEqual(await b.messages(), [])
    assert.equal(await c.remove(), true)
    assert.equal(await e.latest(), null)
    assert.deepEqual(
      all.flatMap(({ errors }) => errors),
      [],
    )
  })

  test(`any worker streams a turn while another drives it, and cancels it, ${route}`, async (t) => {
    const hold = gate()
    const { start, web } = await open(t)
    const driver = await start({ script: { text: ['One ', hold, 'two ', gate(), 'three.'] } })
    const reply = await driver.session.send('Go.')
    await driver.mock.received(1)
    const readers = await Promise.all([web(), start()])
    const shown = ['', '']
    const streams = readers.map(async ({ agent }, index) => {
      const events = []
      const client = sessionClient(await serveAgent(t, agent), 'test')
      for await (const logged of client.stream(`/turns/${reply.request_id}/events`)) {
        events.push(logged)
        shown[index] = screen(events)
      }
      return events
    })
    await until(() => shown.every((text) => text === 'One '))
    hold.release()
    await until(() => shown.every((text) => text === 'One two '))
    await readers[0].session.cancel(reply.request_id)
    await until(() => driver.mock.last.aborted)
    const events = await Array.fromAsync(reply.events())
    assert.deepEqual(await Promise.all(streams), [events, events])
  })

  test(`prompts that race for one session run once each, in one order, ${route}`, async (t) => {
    const { start } = await open(t, { script: ({ prompts }) => prompts.join(), lease_ms: 10_000 })
    const workers = await Promise.all(times(3, () => start()))
    const send = async (index) => {
      const id = String(index >> 1)
      return (await workers[index % 3].session.send(id, { request_id: id })).text()
    }
    const answers = await Promise.all(times(24, send))
    const order = await promptsOf(workers[0].session)
    assert.deepEqual(order.toSorted(), times(12, String).sort())
    const upTo = (index) => order.slice(0, order.indexOf(String(index >> 1)) + 1).join()
    assert.deepEqual(answers, times(24, upTo))
  })

  for (const sender of ['a web tier', 'a worker']) {
    test(`work from ${sender} spreads by concurrency, ${route}`, async (t) => {
      const { start, web } = await open(t, { script: paying })
      const limits = [2, 3, 5]
      const held = limits.map(() => heldTool())
      const workers = await Promise.all(
        limits.map((concurrency, index) =>
          start({ concurrency, tools: { pay: held[index].tool } }),
        ),
      )
      const { agent } = sender === 'a worker' ? workers[0] : await web()
      const replies = await sendToEach(agent, 20)
      for (const round of [1, 2]) {
        const calls = () => held.flatMap(({ calls }) => calls)
        await until(() => calls().length >= 10 * round)
        assert.deepEqual(
          held.map(({ calls }) => calls.length),
          limits.map((limit) => limit * round),
        )
        for (const call of calls()) call.resolve('Paid.')
      }
      assert.deepEqual(await textsOf(replies), Array(20).fill('Paid.'))
    })
  }

  test(`a session is driven where its hand is, and follows it, ${route}`, async (t) => {
    const script = callThenEcho({ name: 'exec', input: { code: 'text(await tools.where({}))' } })
    const { start, web } = await open(t, { script, hands: true })
    const [first, second, third, front] = await Promise.all([start(), start(), start(), web()])
    const ask = async ({ session }) => (await session.send('Where?', { hand: 'laptop' })).text()
    const requests = () => [first, second, third].map(({ mock }) => mock.requests.length)

    const socket = await attachHand(t, second.agent, 'at home')
    for (const sender of [first, front, third]) assert.match(await ask(sender), /at home/)
    assert.deepEqual(requests(), [0, 6, 0])

    socket.close()
    await until(() => second.session.hands.names().length === 0)
    const waiting = ask(first)
    await until(async () => (await front.session.pending()).length === 1)
    const next = await attachHand(t, third.agent, 'at work')
    assert.match(await waiting, /at work/)
    assert.match(await ask(second), /at work/)
    next.close()
  })

  test(`an idle fleet writes nothing and asks little, ${route}`, async (t) => {
    const { database, start, web } = await open(t, { lease_ms: undefined, proxied: true })
    const all = await Promise.all([web(), start(), start(), start()])
    await textsOf(await sendToEach(all[0].agent, 50))
    await until(async () => (await database.query('SELECT FROM cairn_workers')).length === 0)
    const writes = () => database.query('SELECT pg_snapshot_xmax(pg_current_snapshot())')

    const [before, began] = [await writes(), performance.now()]
    for (const { proxy } of all) proxy.requests.length = 0
    await sleep(2000)
    assert.deepEqual(await writes(), before)
    // A look takes two queries, and one may have been under way.
    const looks = Math.ceil((performance.now() - began) / (route === 'directly' ? 5000 : 250))
    for (const { proxy } of all)
      assert.ok(proxy.requests.length <= 2 * looks + 2, `${proxy.requests.length} queries`)
    assert.deepEqual(all.map(listens), [0, 0, 0, 0])
  })

  test(`a worker is woken for a turn and for a time that others stored, ${route}`, async (t) => {
    const { start, web } = await open(t)
    const worker = await start({ proxied: true })
    await worker.agent.resume()
    const { ask, session } = await web()
    assert.equal(await ask('Now.'), 'Heard Now.')
    assert.equal(
      await (await session.send('Soon.', { at: Date.now() + 300 })).text(),
      'Heard Soon.',
    )
    assert.equal(listens(worker), route === 'directly' ? 1 : 0)
  })
}

test("a turn that is queued behind another agent's is offered when that one ends", async (t) => {
  const held = heldTool()
  const { start } = await openFleet(t, { lease_ms: HOUR })
  const billing = await start({ name: 'billing', script: paying, tools: { pay: held.tool } })
  const admin = await start({ name: 'admin' })
  await billing.session.send('Pay.')
  await held.started(1)
  await admin.session.send('Next.', { request_id: 'next' })
  await admin.agent.resume()
  held.calls[0].resolve('Paid.')
  await until(async () => (await billing.session.turn('next')).report.ok?.message === 'Heard Next.')
})

test('a worker that lost its connection finds what it missed, and listens again', async (t) => {
  const { start, web } = await openFleet(t, { lease_ms: HOUR })
  const [worker, front] = await Promise.all([start({ proxied: true }), web()])
  await until(() => listens(worker) === 1)
  worker.proxy.refuse()
  const missed = await front.session.send('Missed.')
  worker.proxy.resume()
  assert.equal(await missed.text(), 'Heard Missed.')
  await until(() => listens(worker) === 2)
  assert.equal(await front.ask('Next.'), 'Heard Next.')
})

test('polls find the work when notices stop without a word', async (t) => {
  const { start, web } = await openFleet(t, { lease_ms: 1000, proxied: true })
  const all = await Promise.all([start(), web()])
  for (const { proxy } of all) proxy.dropNotices()
  await until(() => all.every((each) => listens(each) === 1))
  await all[0].agent.resume()
  for (const prompt of ['One.', 'Two.']) assert.equal(await all[1].ask(prompt), `Heard ${prompt}`)
})

test('the web tier refuses a hand, which could run nothing there', async (t) => {
  const { agent } = await (await openFleet(t, { script: 'Yes.', hands: true })).web()
  const hand = new Hand(await loadSandboxModule(), { name: 'laptop' })
  const address = sessionClient(await serveAgent(t, agent), 'test').address('/hands')
  const socket = new WebSocket(address.replace('http', 'ws'), ['bearer', TOKEN])
  await once(socket, 'open')
  hand.serve(socket)
  const [{ reason }] = await once(socket, 'close')
  assert.match(reason, /runs no turns/)
  assert.deepEqual(agent.session('test').hands.names(), [])
})
