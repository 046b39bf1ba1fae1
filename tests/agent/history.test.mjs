// Rewinding and retrying.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { gate, PROVIDERS, scriptedModel } from 'cairn-agent/testing'
import { callThenEcho, firstEvent, PLACES, startAgent } from './support.mjs'

const pay = { name: 'pay', input: { order: 7 } }
const tools = { pay: { run: () => 'Receipt 4711.' } }
const chat = (request) =>
  request.prompt === 'pay'
    ? callThenEcho(pay)(request)
    : { thinking: 'Hm.', text: `Heard ${request.prompt}` }

/** Each prompt is its own request_id. */
async function say(session, ...prompts) {
  for (const prompt of prompts) await (await session.send(prompt, { request_id: prompt })).text()
}

const idsOf = async (session, options) => (await session.messages(options)).map(({ id }) => id)

for (const provider of PROVIDERS) {
  test(`${provider}: rewound turns leave the context and the messages, and stay in the log`, async (t) => {
    const mock = scriptedModel(chat)
    const { session } = await startAgent(t, { mock, ...mock.config(provider) })
    await say(session, 'a', 'b', 'c')
    assert.equal(await session.rewind('b'), true)
    assert.deepEqual([await session.rewind('b'), await session.rewind('c')], [false, false])
    await say(session, 'd')
    assert.deepEqual(mock.last.texts, ['a', 'Heard a', 'd'])
    assert.deepEqual(await idsOf(session), ['a', 'reply-a', 'd', 'reply-d'])
    assert.equal((await session.turn('c')).report.ok.message, 'Heard c')
    await session.rewind('a')
    await say(session, 'e')
    assert.deepEqual([mock.last.texts, mock.rejections], [['e'], []])
  })
}

test('a rewind goes back past a summary', async (t) => {
  const { session, mock } = await startAgent(t, { script: chat })
  await say(session, 'a', 'b', 'c')
  mock.script('The gist.')
  await session.submit({ request_id: 'compact', compact: true })
  await say(session, 'd')
  assert.ok(!mock.last.texts.includes('Heard a'))
  await session.rewind('c')
  await say(session, 'e')
  assert.deepEqual(mock.last.texts, ['a', 'Heard a', 'b', 'Heard b', 'e'])
})

for (const [place, { settings, script }] of Object.entries(PLACES)) {
  test(`the model hears of an effect in ${place} after two rewinds, a restart, a fork and an import`, async (t) => {
    const first = await startAgent(t, { ...settings, tools, script: 'Hi.' })
    const { mock, sql } = first
    await say(first.session, 'a')
    mock.script(script(pay))
    await say(first.session, 'secret')
    mock.script('Hi.')
    await first.session.rewind('secret')
    await say(first.session, 'b')
    await first.session.rewind('a')
    await first.agent.close()

    const { agent, session } = await startAgent(t, { ...settings, tools, mock, sql })
    const copies = [await session.fork('fork'), await agent.import('import', session.export())]
    for (const each of [session, ...copies]) {
      await say(each, 'c')
      const [note, ...rest] = mock.last.texts
      assert.deepEqual(rest, ['c'], each.name)
      assert.equal(note.match(/- pay\({"order":7}\): completed, "Receipt 4711\."/g).length, 1)
      assert.deepEqual(await idsOf(each), ['c', 'reply-c'])
    }
  })
}

test('a rewind waits for no unfinished turn, and leaves one for later', async (t) => {
  const held = gate()
  const { session } = await startAgent(t, {
    script: ['Hi.', { text: 'Hi.', hold: { gate: held } }],
  })
  await say(session, 'a')
  await session.send('later', { request_id: 'later', at: Date.now() + 60_000 })
  const running = await session.send('b')
  await assert.rejects(session.rewind('a'), { kind: 'conflict' })
  await assert.rejects(session.rewind('none'), { kind: 'invalid', message: /`request_id`/ })
  held.release()
  await running.text()
  assert.equal(await session.rewind('a'), true)
  assert.deepEqual(
    (await session.pending()).map(({ report }) => report.request_id),
    ['later'],
  )
})

test('a retry carries on after the tool results, once, with the context, and its usage adds up', async (t) => {
  const run = t.mock.fn((_, { context }) => `Paid for ${context}.`)
  const usage = { input: 100, output: 10 }
  const script = [
    { calls: [pay], usage },
    { http: 'auth' },
    { calls: [pay], usage },
    { text: 'Done.', usage },
  ]
  const { session, mock } = await startAgent(t, { script, tools: { pay: { run } } })
  const failed = await session.send('Pay twice.', {
    request_id: 'go',
    context: 'ann',
    metadata: { a: 1 },
  })
  await assert.rejects(failed.text(), { kind: 'auth' })
  const [reply, again] = await Promise.all([session.retry('go'), session.retry('go')])
  assert.deepEqual([await reply.text(), again.request_id], ['Done.', reply.request_id])
  assert.match(mock.last.prompts.join(), /^Pay twice\.,\[[^,]*Carry on/)
  assert.deepEqual(
    mock.last.results.map(({ text }) => text),
    ['Paid for ann.', 'Paid for ann.'],
  )
  const queued = await firstEvent(reply, 'queued')
  assert.deepEqual([queued.retry_of, queued.metadata], ['go', { a: 1 }])
  assert.deepEqual(await idsOf(session), ['go', 'reply-go', `reply-${reply.request_id}`])
  assert.equal((await session.usage())[mock.last.model].input_tokens, 300)
  await assert.rejects(session.retry(reply.request_id), { kind: 'conflict' })
  await assert.rejects(session.retry('none'), { kind: 'invalid', message: /`request_id`/ })
  await assert.rejects(session.retry('go', { prompt: 'x' }), {
    kind: 'invalid',
    message: /"prompt"/,
  })
})

test('a retry asks exactly once, whether the prompt was refused, kept, cancelled or passed by', async (t) => {
  const instructions = ({ context }) => context
  const { agent, mock } = await startAgent(t, { instructions })
  for (const http of ['invalid', 'policy', 'auth']) {
    const session = agent.session(http)
    mock.script([{ http }, { http }, 'Done.'])
    await assert.rejects(say(session, 'a'))
    const second = await session.retry('a')
    await assert.rejects(second.text())
    await (await session.retry(second.request_id, { context: 'Be new.' })).text()
    assert.deepEqual([mock.last.texts, mock.last.system], [['a'], 'Be new.'], http)
  }
  const session = agent.session('cancelled')
  mock.script('Done.')
  await (await session.send('a', { request_id: 'a', at: Date.now() + 60_000 })).cancel()
  await say(session, 'b')
  await (await session.retry('a')).text()
  assert.deepEqual(mock.last.prompts, ['b', 'a'])
})

test('a retry keeps the tools of its turn, unless it is given others', async (t) => {
  const script = [{ http: 'auth' }, { http: 'auth' }, 'Done.']
  const { session, mock } = await startAgent(t, { script, tools: { ...tools, look: tools.pay } })
  await (await session.send('Go.', { request_id: 'go', tools: ['look'] })).report()
  const second = await session.retry('go')
  await second.report()
  await (await session.retry(second.request_id, { tools: ['pay'] })).text()
  const offered = mock.requests.map(({ tools }) => tools.map(({ name }) => name).join())
  assert.deepEqual(offered, ['look', 'look', 'pay'])
})

test('messages() gives all turns across pages, or the latest before one', async (t) => {
  const { session } = await startAgent(t, {
    script: 'x'.repeat(3000),
    limits: { page_bytes: 4096 },
  })
  assert.deepEqual([await session.messages(), await session.usage()], [[], {}])
  await say(session, 'a', 'b', 'c', 'd')
  const turns = (...ids) => ids.flatMap((id) => [id, `reply-${id}`])
  assert.deepEqual(await idsOf(session), turns('a', 'b', 'c', 'd'))
  assert.deepEqual(await idsOf(session, { limit: 3 }), turns('b', 'c', 'd'))
  assert.deepEqual(await idsOf(session, { limit: 2, before: 'd' }), turns('b', 'c'))
  await assert.rejects(session.messages({ limit: 0 }), /`limit`/)
  await assert.rejects(session.messages({ after: 'a' }), /"after"/)
  await assert.rejects(session.messages(5), /object/)
})
