import assert from 'node:assert/strict'
import { test } from 'node:test'
import { gate, scriptedModel } from 'cairn-agent/testing'
import { callThenEcho, exported, firstEvent, PLACES, startAgent } from '../../agent/support.mjs'
import { openSession } from '../../support/session.mjs'
import { until } from '../client.mjs'
import { outline, startInspected } from './support.mjs'

test('a timeline has a retry, a wait and an edited call in order, each within its turn', async (t) => {
  const script = [
    { http: 'overloaded', headers: { 'retry-after-ms': '30' } },
    { thinking: 'Hm.', text: ['Paying ', '"now".'], calls: [{ name: 'pay', input: { sum: 9 } }] },
    { text: 'Paid.', usage: { input: 70, output: 3 } },
  ]
  const tools = { pay: { approval: true, run: ({ sum }) => ({ paid: sum }) } }
  const { session, items, get, status } = await startInspected(t, { script, tools })
  assert.deepEqual(await get('sessions/test/timeline'), {
    items: [],
    next_before: null,
    last_seq: 0,
  })

  const reply = await session.send('Pay <b>Åsa</b>.')
  const { call_id } = await firstEvent(reply, 'approval.requested')
  const open = (await items()).filter(({ end }) => end === null)
  assert.deepEqual(outline(open), ['turn running', 'call pay running', 'wait approval waiting'])
  await session.approve(call_id, { approved: true, input: { sum: 5 }, by: 'ann' })
  await reply.text()

  const all = await items()
  assert.deepEqual(outline(all), [
    'turn completed',
    'request failed',
    'retry transient completed',
    'request completed',
    'call pay completed',
    'wait approval completed',
    'request completed',
  ])
  const [turn, failed, retry, asking, call, , last] = all
  for (const { start, end } of all)
    assert.ok(turn.start <= start && start <= end && end <= turn.end)
  assert.ok(retry.start < retry.end && retry.end <= asking.start)
  assert.match(failed.error, /overloaded/i)
  assert.deepEqual([turn.preview, asking.preview], ['Pay <b>Åsa</b>.', 'Paying "now".'])
  assert.deepEqual([last.usage.input_tokens, last.usage.output_tokens], [70, 3])

  const detail = ({ id }) => get(`sessions/test/timeline/${id}`)
  assert.deepEqual(await detail(turn), { ...turn, input: 'Pay <b>Åsa</b>.', output: 'Paid.' })
  assert.deepEqual(await detail(asking), { ...asking, output: 'Paying "now".', reasoning: 'Hm.' })
  assert.deepEqual(await detail(call), {
    ...call,
    asked: { sum: 9 },
    input: { sum: 5 },
    output: { paid: 5 },
    by: 'ann',
  })
  for (const [path, expected] of [
    ['call-1', 404],
    ['turn-999999', 404],
    [`${call.id}/request`, 404],
    ['nonsense', 400],
  ]) {
    assert.equal(await status(`sessions/test/timeline/${path}`), expected, path)
  }
})

test('a call names the cell that made it, and a subagent the call that began it', async (t) => {
  const tools = { look: { run: () => 'seen' } }
  const run = async (place) => {
    const { settings, script } = PLACES[place]
    const { ask, items } = await startInspected(t, {
      ...settings,
      tools,
      script: script({ name: 'look' }),
    })
    await ask('Go.')
    const all = await items()
    assert.deepEqual(
      all.filter(({ status }) => status !== 'completed'),
      [],
    )
    return (kind, name) => all.filter((item) => item.kind === kind && (!name || item.name === name))
  }
  const inCell = await run('a cell')
  assert.equal(inCell('call', 'look')[0].parent, inCell('cell', 'exec')[0].call_id)

  const helped = await run('a subagent')
  const [{ parent, agent, preview }] = helped('subagent')
  assert.deepEqual([parent, preview], [helped('call', 'spawn_agent')[0].call_id, 'Help.'])
  assert.match(agent, /^a\d+$/)
  assert.equal(helped('call', 'look')[0].agent, agent)
  assert.deepEqual(
    [helped('request').length, helped('request').filter((each) => each.agent).length],
    [5, 2],
  )
})

test('a crash interrupts the request that was streaming, and the next one follows it', async (t) => {
  const script = [{ text: ['Half', gate(), ' done.'] }, 'Whole.']
  const first = await openSession(t, { script })
  const id = await first.submit('Go.')
  first.finish(id).catch(() => {})
  await first.waitFor('assistant.delta')
  await first.crash()
  await (await first.reopen()).finish(id)

  const { agent, items } = await startInspected(t)
  await agent.import('test', await exported((await startAgent(t, { sql: first.sql })).session))
  const all = await items()
  assert.deepEqual(outline(all), [
    'turn completed',
    'request interrupted',
    'crash completed',
    'request completed',
  ])
  const [, cut, crash, again] = all
  assert.deepEqual([cut.preview, again.preview], ['Half', 'Whole.'])
  assert.ok(cut.end === crash.start && crash.end <= again.start)
})

test('a steer, a compaction, a failure and a cancel each show as what they were', async (t) => {
  const held = gate()
  const mock = scriptedModel([
    { text: 'One.', hold: { gate: held } },
    'Two.',
    'A summary.',
    { http: 'auth' },
    { hold: { gate: gate() } },
  ])
  const { session, items, get } = await startInspected(t, { mock })
  const reply = await session.send('First. '.repeat(2000))
  await held.reached
  await session.steer('more', 'And this.')
  held.release()
  await reply.text()
  await session.submit({ request_id: 'shorten', compact: true })
  await assert.rejects((await session.send('Fail.')).text())
  await session.send('Stop.', { request_id: 'stop' })
  await mock.received(5)
  assert.deepEqual(outline(await items()).slice(-2), ['turn running', 'request running'])
  await session.cancel('stop')
  await until(async () => (await session.pending()).length === 0)

  const all = await items()
  const of = (kind) => all.filter((item) => item.kind === kind)
  assert.deepEqual(
    of('turn').map(({ status }) => status),
    ['completed', 'completed', 'failed', 'cancelled'],
  )
  assert.deepEqual(
    of('request').map(({ status, summary }) => summary ?? status),
    ['completed', 'completed', true, 'failed', 'interrupted'],
  )
  assert.deepEqual(
    of('steer').map(({ preview, status }) => [preview, status]),
    [['And this.', 'completed']],
  )
  assert.deepEqual(
    of('compaction').map(({ request_id }) => request_id),
    ['shorten'],
  )
  const { body, notes } = await get(`sessions/test/timeline/${of('request')[2].id}/request`)
  assert.deepEqual([body, notes.length], [null, 1])
})

test('a page only previews a large value, and the item has it whole', async (t) => {
  const large = 'é'.repeat(100_000)
  const { ask, items, get } = await startInspected(t, {
    script: [{ text: large.slice(0, 5000), calls: [{ name: 'echo', input: { large } }] }, 'Done.'],
    tools: { echo: { run: () => 'Heard.' } },
  })
  await ask(large)
  const [turn, request, call, last] = await items()
  assert.deepEqual([turn.cut, request.cut, call.cut, last.cut], [true, true, true, undefined])
  assert.equal(request.preview, large.slice(0, 1000))
  assert.equal((await get(`sessions/test/timeline/${turn.id}`)).input, large)
  assert.deepEqual((await get(`sessions/test/timeline/${call.id}`)).input, { large })
})

test('pages of any size add up to the whole timeline', async (t) => {
  const script = callThenEcho({ name: 'look' }, { name: 'look', input: { again: true } })
  const { ask, items, get } = await startInspected(t, {
    script,
    tools: { look: { run: () => 'seen' } },
  })
  for (let turn = 0; turn < 8; turn++) await ask(`Turn ${turn}.`)
  const whole = await items()
  assert.equal(whole.length, 8 * 5)
  for (const limit of [1, 3, 7]) {
    const paged = []
    for (let before = ''; before !== null; ) {
      const page = await get('sessions/test/timeline', { limit, before })
      paged.unshift(...page.items)
      before = page.next_before
    }
    assert.deepEqual(paged, whole, `by ${limit}`)
  }
})
