// Postgres beside SQLite: any text, moving by export, and the same answers to the same commands.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { NodeSql } from 'cairn-agent/node'
import { exported, firstEvent, startAgent } from '../agent/support.mjs'
import { times } from '../scheduler/support.mjs'
import { openFleet, paying } from './support.mjs'

const TEXTS = {
  NUL: '\0a\0\0b\0',
  'every control character': String.fromCharCode(...times(32, (code) => code), 127, 0x85),
  'escapes and quotes': String.raw`\u0000 \x00 \\ ' " $1 $$ $body$ %s {a,b} NULL '); --\ `,
  'any script': '\ufeffÜber 北京 مرحبا e\u0301 👩‍👩‍👧 \u2028\r\n\uffff\u{10ffff}',
  'three megabytes': '\0é😀\x1e"'.repeat(350_000),
}

for (const [kind, text] of Object.entries(TEXTS)) {
  test(`${kind} survives in prompts, replies, calls and metadata`, async (t) => {
    const short = text.slice(0, 60)
    const script = [{ text, calls: [{ name: 'echo', input: { [short]: short } }] }, { text }]
    const tools = { echo: { approval: true, run: (input, { context }) => input[short] + context } }
    const limits = { prompt_bytes: 2 ** 24 }
    const { start, web } = await openFleet(t, { script, tools, limits, context_window: 2 ** 24 })
    const front = await web()
    const reply = await front.session.send(text, { metadata: { [short]: short }, context: short })
    const first = await start()
    const { call_id } = await firstEvent(reply, 'approval.requested')
    await first.agent.close()
    assert.deepEqual((await front.agent.approvals())[0].input, { [short]: short })
    await front.session.approve(call_id, { approved: true })

    const { mock } = await start({ script: { text } })
    assert.ok((await reply.text()) === text)
    assert.ok(mock.last.prompt === text && mock.last.messages[1].text === text)
    assert.equal(mock.last.results[0].text, short + short)
    assert.deepEqual((await front.session.latest()).metadata, { [short]: short })
  })
}

test('names, ids and titles are taken or refused as on SQLite', async (t) => {
  const long = [128, 256, 257, 1000, 5000].map((length) => 'é'.repeat(length / 2))
  const names = ['a', 'A', 'a ', ' ', 'é', 'e\u0301', '\ud800', '#1', '?1', ...long]
  names.push(...Object.values(TEXTS).map((text) => text.slice(0, 60)))
  async function answersOf({ agent }) {
    const answers = []
    const note = (asking) => asking().then(String, ({ message }) => message)
    for (const name of names) {
      const ask = async (scope, request_id) =>
        (await agent.session(scope).send(`(${name})`, { request_id })).text()
      answers.push(await note(() => ask(name, 'id')), await note(() => ask('ids', name)))
      answers.push(await note(async () => (await agent.session('ids').turn(name))?.first_seq > 0))
    }
    const listed = await agent.sessions({ limit: 100 })
    return [answers, listed.map(({ scope, title }) => [scope, title]).sort()]
  }
  const script = ({ prompt }) => prompt
  const { start } = await openFleet(t, { script })
  const onSqlite = await startAgent(t, { script, sql: new NodeSql(':memory:') })
  assert.deepEqual(await answersOf(await start()), await answersOf(onSqlite))
})

test('sessions move from SQLite by export, go on there, and move back', async (t) => {
  const pay = t.mock.fn(() => 'Paid.')
  const tools = { pay: { description: 'Pays.', approval: true, run: pay } }
  const script = (request) =>
    request.prompt === 'Pay.' ? paying(request) : request.prompts.join(' ')
  const onSqlite = () =>
    startAgent(t, { name: 'shop', tools, script, sql: new NodeSql(':memory:') })
  const image = {
    type: 'image',
    mimeType: 'image/png',
    data: btoa('\x89PNG\r\n\x1a\n'.repeat(40_000)),
  }
  const old = await onSqlite()
  await old.ask([{ type: 'text', text: 'One\0.' }, image], 'done')
  await firstEvent(await old.agent.session('asking').send('Pay.'), 'approval.requested')

  const { start, web } = await openFleet(t, { tools, script })
  const { agent } = await web()
  for (const { scope } of await old.agent.sessions()) {
    const moved = await agent.import(scope, old.agent.session(scope).export())
    assert.deepEqual(await moved.messages(), await old.agent.session(scope).messages())
    assert.deepEqual(await moved.usage(), await old.agent.session(scope).usage())
  }
  const { agent: worker, ask, mock } = await start()
  assert.equal(await ask('Two.', 'done'), 'One\0. Two.')
  assert.ok(mock.last.images[0].data === image.data)
  const [{ session, call_id }] = await agent.approvals()
  // An imported turn has no owner until an agent that drives is asked for it.
  await worker.session(session).resume()
  await agent.session(session).approve(call_id, { approved: true })
  assert.equal((await firstEvent(agent.session(session), 'result')).ok.message, 'Paid.')
  assert.equal(pay.mock.callCount(), 1)

  const back = await onSqlite()
  await back.agent.import('done', await exported(agent.session('done')))
  assert.equal(await back.ask('Three.', 'done'), 'One\0. Two. Three.')
})

test('an imported turn that the web tier approves goes on at a worker that was running', async (t) => {
  const pay = t.mock.fn(() => 'Paid.')
  const settings = {
    tools: { pay: { description: 'Pays.', approval: true, run: pay } },
    script: paying,
  }
  const old = await startAgent(t, { ...settings, sql: new NodeSql(':memory:') })
  const asked = await old.session.send('Pay.', { request_id: 'pay' })
  const { call_id } = await firstEvent(asked, 'approval.requested')
  await old.session.resume()

  const { start, web } = await openFleet(t, settings)
  await (await start()).agent.resume()
  const session = await (await web()).agent.import('moved', old.session.export())
  await session.approve(call_id, { approved: true })
  assert.equal(
    (await (await session.send('Pay.', { request_id: 'pay' })).report()).status,
    'completed',
  )
  assert.equal(pay.mock.callCount(), 1)
})
