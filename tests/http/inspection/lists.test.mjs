import assert from 'node:assert/strict'
import { test } from 'node:test'
import { gate } from 'cairn-agent/testing'
import { exported, firstEvent } from '../../agent/support.mjs'
import { until } from '../client.mjs'
import { inspectorOf, startInspected } from './support.mjs'

const DAY_MS = 86_400_000

const tools = { pay: { approval: true, run: () => 'paid' }, ask: { description: 'Asks a person.' } }

/** The prompt says what happens. */
function script({ prompt, step }) {
  if (prompt === 'Fail.') return { http: 'auth' }
  if (prompt === 'Hang.') return { hold: { gate: gate() } }
  return step === 0 && prompt in tools ? { calls: [{ name: prompt, input: { n: 1 } }] } : 'Done.'
}

test('each session is listed in its state, and moves when that changes', async (t) => {
  const { agent, sql, ask, get, names } = await startInspected(t, { script, tools })
  assert.deepEqual(await get('sessions'), { sessions: [], next_after: null })
  await ask('Hello.', 'idle')
  await assert.rejects(ask('Fail.', 'failed'))
  await agent.session('waiting').send('pay')
  await agent.session('running').send('Hang.')
  const web = await startInspected(t, { sql, name: 'nobody', drive: false })
  await web.agent.session('queued').send('Hello.')

  const states = ['queued', 'running', 'waiting', 'failed', 'idle']
  const listed = async () => (await get('sessions')).sessions
  await until(async () => (await listed()).every(({ session, state }) => session === state))
  assert.deepEqual(await names(), states)
  for (const state of states) assert.deepEqual(await names({ state }), [state])

  await ask('Hello.', 'failed')
  await assert.rejects(ask('Fail.', 'idle'))
  await agent.session('idle').fork('copy')
  assert.deepEqual(await names({ state: 'idle' }), ['failed'])
  assert.deepEqual(await names({ state: 'failed' }), ['copy', 'idle'])
  await agent.session('idle').remove()
  assert.deepEqual(await names({ state: 'failed' }), ['copy'])
})

test('a search takes its text literally, and pages neither skip nor repeat', async (t) => {
  t.mock.timers.enable({ apis: ['Date'], now: Date.now() }) // So all are used at the same time.
  const { ask, get, names, status } = await startInspected(t, { script })
  const prompts = {
    'Trip/Oslo': 'Pack 100% wool.',
    a_b: 'Say "hi" \\ bye.',
    axb: '東京へ行く',
    'q"t': 'To oslo.',
  }
  for (const [name, prompt] of Object.entries(prompts)) await ask(prompt, name)
  for (const [search, expected] of [
    ['OSLO', ['q"t', 'Trip/Oslo']],
    ['%', ['Trip/Oslo']],
    ['a_b', ['a_b']],
    ['"hi" \\', ['a_b']],
    ['q"', ['q"t']],
    ['東京', ['axb']],
    ["' OR 1=1 --", []],
  ]) {
    assert.deepEqual(await names({ search }), expected, search)
  }

  const paged = []
  for (let after = ''; after !== null; ) {
    const page = await get('sessions', { limit: 1, after })
    paged.unshift(...page.sessions.map(({ session, title }) => [session, title]))
    after = page.next_after
  }
  assert.deepEqual(paged, Object.entries(prompts))
  for (const query of [
    'state=lost',
    'search=a%1Eb',
    'search=a%00',
    'after=7',
    'limit=0',
    'sort=name',
  ]) {
    assert.equal(await status(`sessions?${query}`), 400, query)
  }
})

test('the inbox has approvals and suspended calls, until each is answered or cancelled', async (t) => {
  const { agent, get, status } = await startInspected(t, { script, tools })
  const waiting = { one: 'ask', two: 'pay', three: 'ask' }
  const expected = []
  for (const [session, tool] of Object.entries(waiting)) {
    const reply = await agent.session(session).send(tool, { request_id: 'go' })
    const { call_id } = await firstEvent(
      reply,
      tool === 'pay' ? 'approval.requested' : 'tool.suspended',
    )
    const action = tool === 'pay' ? 'approve' : 'resolve'
    expected.push({ session, request_id: 'go', call_id, tool, action, input: { n: 1 } })
  }
  const inbox = async (query) =>
    (await get('inbox', query)).calls.map(({ created_at, ...call }) => call)
  assert.deepEqual(await inbox(), expected)
  assert.deepEqual(
    await inbox({ after: (await get('inbox', { limit: 1 })).next_after }),
    expected.slice(1),
  )
  assert.deepEqual(
    (await agent.approvals({ limit: 1 })).map(({ session }) => session),
    ['two'],
  )

  const [one, two] = expected
  assert.equal(await status(`sessions/one/results/${one.call_id}`, { output: 1 }), 200)
  assert.deepEqual(await inbox(), expected.slice(1))
  assert.equal(await status(`sessions/two/approvals/${two.call_id}`, { approved: false }), 200)
  await agent.session('three').cancel('go')
  assert.deepEqual(await inbox(), [])
})

test('a call that was answered before it suspended is not left in the inbox', async (t) => {
  const run = async (_, { call_id, suspend }) => {
    await session.resolve(call_id, { output: 'Early.' })
    return suspend()
  }
  const { session, ask, get } = await startInspected(t, { script, tools: { ask: { run } } })
  await ask('ask')
  assert.deepEqual((await get('inbox')).calls, [])
})

test('usage is summed by day and model, and copies and removals do not change it', async (t) => {
  t.mock.timers.enable({ apis: ['Date'], now: Date.parse('2031-03-01T23:59:00Z') })
  const usage = { input: 1000, cacheRead: 400, output: 50 }
  const prices = { priced: { input: 2, output: 10, cache_read: 1 } }
  const priced = await startInspected(t, {
    script: { text: 'Hi.', usage },
    model: 'priced',
    prices,
  })
  const { agent, sql, mock, ask, get, status } = priced
  for (const name of ['one', 'one', 'two']) await ask('Hello.', name)
  t.mock.timers.tick(DAY_MS)
  await ask('Hello.', 'one')
  await (await startInspected(t, { sql, mock, model: 'unpriced' })).ask('Hello.', 'three')
  await agent.session('one').fork('fork')
  await agent.import('import', await exported(agent.session('one')))
  await agent.session('two').remove()

  const row = (day, model, requests, cost) => ({
    day,
    model,
    requests,
    input_tokens: 1000 * requests,
    cache_read_tokens: 400 * requests,
    cache_write_tokens: 0,
    output_tokens: 50 * requests,
    reasoning_tokens: 0,
    cost,
  })
  const today = [row('2031-03-02', 'priced', 1, 0.0021), row('2031-03-02', 'unpriced', 1, null)]
  assert.deepEqual((await get('usage')).usage, [row('2031-03-01', 'priced', 3, 0.0063), ...today])
  assert.deepEqual((await get('usage', { days: 1 })).usage, today)
  for (const days of [0, 367, 'week']) assert.equal(await status(`usage?days=${days}`), 400)
})

test('an export imports, and a fork says why it cannot be made', async (t) => {
  const { agent, session, ask, send, status } = await startInspected(t, { script })
  await ask('Hello.')
  const response = await send('sessions/test/export')
  assert.match(response.headers.get('content-disposition'), /^attachment.*test\.jsonl$/)
  const imported = await agent.import('imported', await response.text())
  assert.equal(await status('sessions/test/fork', { to: 'fork' }), 201)
  for (const copy of [imported, agent.session('fork')]) {
    assert.deepEqual(await copy.messages(), await session.messages())
  }
  for (const [path, body, expected] of [
    ['none/export', undefined, 404],
    ['none/fork', { to: 'new' }, 404],
    ['test/fork', { to: 'fork' }, 409],
    ['test/fork', { to: 'new', request_id: 'none' }, 409],
    ['test/fork', { to: 'new', scope: 'fork' }, 400],
    ['test/fork', {}, 400],
  ]) {
    assert.equal(await status(`sessions/${path}`, body), expected, JSON.stringify([path, body]))
  }
})

test('each route needs `inspector: true`, `inspect` and its own actions', async (t) => {
  const { agent, ask, items } = await startInspected(t, { script })
  await ask('Hello.')
  const [, request] = await items()
  for (const [path, needs, body] of [
    ['sessions', ['list ']],
    ['inbox', ['list ']],
    ['usage', ['usage ']],
    ['sessions/test/timeline', ['read test']],
    [`sessions/test/timeline/${request.id}`, ['read test']],
    [`sessions/test/timeline/${request.id}/request`, ['read test']],
    ['sessions/test/export', ['read test', 'export test']],
    ['sessions/test/fork', ['read test', 'fork test', 'submit new'], { to: 'new' }],
  ]) {
    assert.equal(await inspectorOf(agent, { inspector: false }).status(path, body), 404, path)
    const rights = ['inspect ', ...needs]
    for (const lacking of [...rights, undefined]) {
      const held = rights.filter((right) => right !== lacking)
      const authorize = (_, { action, session }) => held.includes(`${action} ${session}`)
      const expected = lacking ? (lacking === 'inspect ' ? 401 : 403) : body ? 201 : 200
      assert.equal(
        await inspectorOf(agent, { authorize }).status(path, body),
        expected,
        `${path} without ${lacking}`,
      )
    }
  }
})

test("a customer's lists and cursors name none of another's sessions", async (t) => {
  const { agent } = await startInspected(t, { script, tools })
  for (const name of ['eve:1', 'ann:1', 'eve:2', 'eve:3', 'ann:2', 'eve:4']) {
    await firstEvent(await agent.session(name).send('ask'), 'tool.suspended')
  }
  const authorize = (_, { action, session }) =>
    ['inspect', 'list'].includes(action) || session.startsWith('ann:')
  const { get, names } = inspectorOf(agent, { authorize })
  for (const [path, key] of [
    ['sessions', 'sessions'],
    ['inbox', 'calls'],
  ]) {
    const pages = []
    for (let after = ''; after !== null; after = pages.at(-1).next_after) {
      pages.push(await get(path, { limit: 1, after }))
    }
    assert.deepEqual(pages.flatMap((page) => page[key].map(({ session }) => session)).sort(), [
      'ann:1',
      'ann:2',
    ])
    assert.doesNotMatch(JSON.stringify(pages), /eve/)
  }
  assert.deepEqual(await names({ search: 'eve' }), [])
})
