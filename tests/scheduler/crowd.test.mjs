// Many sessions on one instance.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { createAgent } from 'cairn-agent'
import { createHandler } from 'cairn-agent/http'
import { NodeSql } from 'cairn-agent/node'
import { callThenEcho, startAgent } from '../agent/support.mjs'
import { until } from '../http/client.mjs'
import { virtualClock } from '../support/clock.mjs'
import { temporaryFolder } from '../support/session.mjs'
import { heldTool, notedSql, sendToEach, textsOf, times } from './support.mjs'

const script = callThenEcho({ name: 'pay' })

function watchInstances(t) {
  const { Instance } = WebAssembly
  const memories = []
  t.mock.method(WebAssembly, 'Instance', function spying(module, imports) {
    const instance = new Instance(module, imports)
    memories.push(instance.exports.memory)
    return instance
  })
  return memories
}

test('sessions share one instance, and their commits share syncs', async (t) => {
  const memories = watchInstances(t)
  const sql = notedSql()
  const { agent } = await startAgent(t, { sql, script: ({ prompt }) => prompt })
  const replies = await Promise.all(
    times(200, (index) => agent.session(`s${index}`).send(`${index}`)),
  )
  assert.deepEqual(await textsOf(replies), times(200, String))
  assert.equal(memories.length, 1)
  const syncs = sql.log.filter(({ kind }) => kind === 'store').length
  assert.ok(syncs < 100, `${syncs} syncs for 200 turns, which alone would take 400`)
})

test("one session's conflict fails no other's commit", async (t) => {
  const path = `${temporaryFolder(t)}/a.db`
  const pay = heldTool()
  const { agent, errors } = await startAgent(t, {
    sql: new NodeSql(path),
    name: 'shop',
    script,
    tools: { pay: pay.tool },
  })
  const admin = await startAgent(t, { sql: new NodeSql(path), name: 'admin', drive: false })
  const replies = await sendToEach(agent, 20)
  await pay.started(20)
  await admin.agent.session('s7').send('Queued behind it.')
  for (const { resolve, session } of pay.calls) resolve(session)
  assert.deepEqual(
    await textsOf(replies),
    times(20, (index) => `s${index}`),
  )
  assert.deepEqual([errors, pay.calls.length], [[], 20])
})

test('`concurrency` bounds the turns at once, in order and after a restart', async (t) => {
  const pay = heldTool({ replay: 'safe' })
  const settings = { name: 'shop', concurrency: 3, script, tools: { pay: pay.tool } }
  const first = await startAgent(t, settings)
  await sendToEach(first.agent, 200)
  await pay.started(3)
  pay.calls[1].resolve('Paid.')
  await pay.started(4)
  await sleep(50)
  assert.deepEqual(
    pay.calls.map(({ session }) => session),
    ['s0', 's1', 's2', 's3'],
  )
  await first.agent.close()

  let running = 0
  let most = 0
  const run = async () => {
    most = Math.max(most, ++running)
    await sleep(1)
    running--
  }
  const { agent } = await startAgent(t, {
    ...settings,
    sql: first.sql,
    tools: { pay: { ...pay.tool, run } },
  })
  await agent.resume()
  assert.deepEqual([most, await agent.sessions({ unfinished: true })], [3, []])
})

test('settings of the scheduler that make no sense are refused', async (t) => {
  for (const [settings, message] of [
    [{ concurrency: 0 }, /`concurrency`/],
    [{ concurrency: '4' }, /`concurrency`/],
    [{ drive: 'no', name: 'web' }, /`drive`/],
    [{ drive: false }, /needs the `name`/],
  ]) {
    await assert.rejects(startAgent(t, settings), { kind: 'configuration', message })
  }
  const { agent, ask } = await startAgent(t, { script: 'Yes.' })
  for (const options of [{ drain: 5 }, { drain_ms: -1 }, { drain_ms: '5' }, 5000]) {
    await assert.rejects(agent.close(options), { kind: 'configuration' })
  }
  assert.equal(await ask('Still there?'), 'Yes.')
})

test('a start reads and writes no more with turns that wait than with none', async (t) => {
  const tools = { pay: { description: 'Pays.', approval: true, run: () => 'Paid.' } }
  const start = async (waiting) => {
    const sql = notedSql()
    const first = await startAgent(t, { sql, name: 'shop', script, tools })
    await first.agent.sessions()
    await sendToEach(first.agent, waiting)
    await sendToEach(first.agent, waiting, 'And then?')
    await first.agent.resume()
    await first.agent.close()
    sql.log.length = 0
    const { agent } = await startAgent(t, { sql, name: 'shop', script, tools, idle_ms: Infinity })
    await agent.resume()
    return { agent, log: sql.log.map(({ operation, writes }) => [operation, writes]) }
  }
  const { agent, log } = await start(100)
  assert.deepEqual(log, (await start(0)).log)
  assert.ok(log.every(([, writes]) => !writes))

  const session = agent.session('s42')
  const [{ approvals, report }] = await session.pending()
  await session.approve(approvals[0].call_id, { approved: true })
  await agent.resume()
  assert.equal((await session.turn(report.request_id)).report.ok.message, 'Paid.')
})

test('a turn that waits for a time is woken then by the next agent, and not read before', async (t) => {
  const run = virtualClock(t)
  const sql = notedSql()
  const script = [{ http: 'rate_limit', headers: { 'retry-after': '60' } }, 'Later.']
  const first = await startAgent(t, { sql, script })
  await first.session.send('Go.', { request_id: 'a' })
  await run(first.agent.resume())
  await first.agent.close()
  sql.log.length = 0
  const { agent, session } = await startAgent(t, { sql, mock: first.mock })
  await run(agent.resume())
  assert.ok(sql.log.every(({ operation }) => operation !== 'read'))
  await run(first.mock.received(2))
  await run(agent.resume())
  assert.equal((await session.turn('a')).report.ok.message, 'Later.')
})

test('sessions share the pace of a service that limits them', async (t) => {
  const run = virtualClock(t, 10)
  const script = ({ index }) =>
    index === 0 ? { http: 'rate_limit', headers: { 'retry-after': '5' } } : 'Yes.'
  const { agent, mock, ask } = await startAgent(t, { script })
  const first = await agent.session('first').send('Go.')
  for await (const { event } of first.events()) if (event.type === 'retrying') break
  const refusedAt = Date.now()
  const sentAt = []
  mock.script(() => sentAt.push(Date.now()) && 'Yes.')
  await run(Promise.all(times(5, (index) => ask('Go.', `s${index}`))))
  assert.ok(sentAt.length >= 5 && sentAt.every((time) => time >= refusedAt + 5000))
})

test('memory follows the sessions that are active', async (t) => {
  const memories = watchInstances(t)
  const tools = { pay: { description: 'Pays.', run: () => 'x'.repeat(2_000_000) } }
  const limits = { tool_output_bytes: 3_000_000 }
  const script = ({ step }) => (step === 0 ? { calls: [{ name: 'pay' }] } : 'Done.')
  const { ask, mock } = await startAgent(t, { script, tools, limits, context_window: 10_000_000 })
  for (let index = 0; index < 50; index++) {
    await ask('Go.', `s${index}`)
    mock.requests.length = 0
  }
  // Together they take 120 MB. Idle ones may have 32 MiB, and freed blocks leave gaps.
  const { byteLength } = memories[0].buffer
  assert.ok(byteLength <= 64 << 20, `${byteLength} bytes`)
  await ask('Again.', 's0')
  assert.deepEqual(mock.last.prompts, ['Go.', 'Again.'])
})

test('readers of one large event share its bytes', async (t) => {
  const tools = { pay: { description: 'Pays.', run: () => 'x'.repeat(3_000_000) } }
  const script = ({ step }) => (step === 0 ? { calls: [{ name: 'pay' }] } : 'Done.')
  const { agent, ask } = await startAgent(t, { script, tools })
  await ask('Go.')
  const handler = createHandler(agent, { authorize: () => true })
  const stall = async () => {
    const headers = { accept: 'text/event-stream' }
    const response = await handler(
      new Request('http://test.invalid/sessions/test/events', { headers }),
    )
    const reader = response.body.getReader()
    t.after(() => reader.cancel())
    for (;;) {
      const { value } = await reader.read()
      if (value.length > 3_000_000) return { value, rest: (await reader.read()).value }
    }
  }
  const readers = await Promise.all(times(5, stall))
  assert.equal(new Set(readers.map(({ value }) => value)).size, 1)
  const frame = Buffer.concat([readers[4].value, readers[4].rest]).toString()
  const { event, streamed_at } = JSON.parse(/^data: (.*)$/m.exec(frame)[1])
  assert.deepEqual([event.output.length, typeof streamed_at], [3_000_000, 'number'])
})

test('a prompt that is far too large is refused before it is copied', async (t) => {
  const memories = watchInstances(t)
  const { session, ask } = await startAgent(t, { script: 'Yes.' })
  const text = 'x'.repeat(320 << 20)
  await assert.rejects(session.send(text), { kind: 'too_large' })
  await assert.rejects(session.send([{ type: 'text', text }]), { kind: 'too_large' })
  await assert.rejects(session.steer('a', text), { kind: 'limit' })
  assert.ok(memories[0].buffer.byteLength < 2 << 20)
  assert.equal(await ask('Go.'), 'Yes.')
})

test('an agent that only submits needs no key, and runs nothing', async (t) => {
  const path = `${temporaryFolder(t)}/a.db`
  const web = await createAgent({ sql: new NodeSql(path), name: 'shop', drive: false, env: {} })
  t.after(() => web.close())
  const reply = await web.session('a').send('Go.')
  await web.resume()
  await web.session('a').resume()
  assert.equal((await web.session('a').latest()).report.status, 'queued')

  const { mock } = await startAgent(t, {
    sql: new NodeSql(path),
    name: 'shop',
    script: ({ prompt }) => prompt,
  })
  assert.equal(await reply.text(), 'Go.')
  const events = web.session('later').events()
  const first = events.next()
  await until(() => mock.requests.length === 1)
  assert.equal(await (await web.session('later').send('More.')).text(), 'More.')
  assert.equal((await first).value.event.type, 'queued')
})
