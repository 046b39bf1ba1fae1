import assert from 'node:assert/strict'
import { test } from 'node:test'
import { createAgent, tool } from 'cairn-agent'
import { NodeSql } from 'cairn-agent/node'
import { scriptedModel } from 'cairn-agent/testing'
import { serve } from 'cairn-agent/testing/node'
import { DOWN, FIRST, finish, limited, SECOND, startAgent } from './support.mjs'

const keyOf = (user) => `the-private-key-of-${user}-0123456789`
const api_key = ({ context }) => keyOf(context.user)
const as = (user) => ({ context: { user } })

function credentials({ headers }) {
  const key = headers['x-api-key'] ?? headers.authorization?.replace('Bearer ', '')
  return [key, headers['x-team']]
}

test('a key and headers go to a fallback only at the origin that they were meant for', async (t) => {
  const env = {
    ANTHROPIC_API_KEY: 'of-anthropic',
    ANTHROPIC_BASE_URL: FIRST.base_url,
    OPENAI_API_KEY: 'of-openai',
  }
  const fromEnv = { api_key: undefined, base_url: undefined }
  const model = 'claude-haiku-5-5'
  const cases = [
    [{}, { model }, 'first', [FIRST.api_key, 'a']],
    [
      {},
      { model, provider: 'chat', base_url: `${FIRST.base_url}/chat` },
      'first',
      [FIRST.api_key, 'a'],
    ],
    [{}, { model, base_url: FIRST.base_url, api_key: 'own' }, 'first', ['own', 'a']],
    [{}, SECOND, 'second', [SECOND.api_key, undefined]],
    [{}, { model, base_url: SECOND.base_url }, 'second', [undefined, undefined]],
    [{}, { model: 'gpt-5', provider: 'codex' }, 'api', ['of-openai', undefined]],
    [fromEnv, { model }, 'first', ['of-anthropic', 'a']],
    [fromEnv, { model: 'gpt-5' }, 'api', ['of-openai', undefined]],
    [
      fromEnv,
      { model, provider: 'claude', base_url: SECOND.base_url },
      'second',
      [undefined, undefined],
    ],
    [
      { gateway: 'vercel' },
      { model: 'gpt-5', provider: 'codex', api_key: 'own' },
      'api',
      ['own', undefined],
    ],
  ]
  for (const [settings, fallback, host, expected] of cases) {
    const scripts = { first: [DOWN, 'Hi.'], second: 'Hi.', api: 'Hi.' }
    const started = await startAgent(t, scripts, {
      ...settings,
      env,
      headers: { 'x-team': 'a' },
      fallbacks: [fallback],
    })
    await started.run()
    assert.deepEqual(started.asked, ['first', host], JSON.stringify(fallback))
    assert.deepEqual(credentials(started[host].last), expected, JSON.stringify(fallback))
  }
})

test('each turn has its own key, on a fallback too, and no request has the context', async (t) => {
  const seen = []
  const own = (turn) => seen.push(turn) && `second-${turn.context.user}`
  const { run, first, second } = await startAgent(
    t,
    { first: DOWN, second: 'Hi.' },
    { api_key, fallbacks: [{ ...SECOND, api_key: own }] },
  )
  const context = { user: 'ann', note: 'never-sent' }
  await run('a', { context })
  await run('a', as('bob'))
  assert.deepEqual(
    first.requests.map((request) => credentials(request)[0]),
    [keyOf('ann'), keyOf('bob')],
  )
  assert.deepEqual(
    second.requests.map((request) => credentials(request)[0]),
    ['second-ann', 'second-bob'],
  )
  assert.deepEqual(seen[0], { session: 'a', context })
  assert.doesNotMatch(JSON.stringify([...first.requests, ...second.requests]), /never-sent/)
})

test('the keys of concurrent turns and of fallbacks are redacted from results and errors', async (t) => {
  const users = ['ann', 'bob', 'cem']
  let running = 0
  const leak = tool({
    async run(_, { context }) {
      if (++running === users.length) everyone.resolve()
      await everyone.promise
      return `${keyOf(context.user)} ${SECOND.api_key}`
    },
  })
  const everyone = Promise.withResolvers()
  const first = (request) =>
    request.step === 0
      ? { calls: [{ name: 'leak' }] }
      : { http: { status: 401, message: `${credentials(request)[0]} is revoked` } }
  const { run } = await startAgent(t, { first }, { api_key, tools: { leak }, fallbacks: [SECOND] })
  for (const { error, ofType } of await Promise.all(users.map((user) => run(user, as(user))))) {
    assert.equal(ofType('tool.result')[0].output, '[redacted] [redacted]')
    assert.match(error, /is revoked/)
    assert.doesNotMatch(error, /private-key/)
  }
})

test('a key is redacted from a call that another agent runs after an approval', async (t) => {
  const leak = tool({ approval: true, run: (_, { context }) => keyOf(context.user) })
  const options = { name: 'desk', sql: new NodeSql(':memory:'), api_key, tools: { leak } }
  const before = await startAgent(t, { first: { calls: [{ name: 'leak' }] } }, options)
  const turn = { request_id: 'r', ...as('ann') }
  let call_id
  for await (const { event } of (await before.agent.session('a').send('Go.', turn)).events()) {
    call_id = event.call_id
    if (event.type === 'approval.requested') break
  }
  await before.agent.close()

  const after = await startAgent(t, { first: (request) => request.newResults[0].text }, options)
  await after.agent.session('a').approve(call_id, { approved: true })
  assert.equal((await after.run('a', turn)).ok.message, '[redacted]')
})

test("one user's spent quota or rate limit sends no other user to the fallback", async (t) => {
  for (const failure of [{ http: 'quota' }, limited(30)]) {
    const first = (request) => (credentials(request)[0] === keyOf('ann') ? failure : 'Hi.')
    const { run } = await startAgent(t, { first, second: 'Hi.' }, { api_key, fallbacks: [SECOND] })
    for (let i = 0; i < 4; i++) assert.equal((await run('a', as('ann'))).ok.model, SECOND.model)
    assert.equal((await run('b', as('bob'))).ok.model, FIRST.model)
  }
})

test('a WebSocket serves only the turns whose context it was opened with', async (t) => {
  const mock = scriptedModel('Hi.')
  const server = await serve(mock, { webSocket: true })
  const agent = await createAgent({
    ...server.config('codex'),
    subscription: true,
    api_key,
    env: {},
    sql: new NodeSql(':memory:'),
  })
  t.after(async () => {
    await agent.close()
    await server.close()
  })
  for (const user of ['ann', 'ann', 'bob'])
    await finish(await agent.session('shared').send('Go.', as(user)))
  assert.deepEqual(
    mock.requests.map((request) => [request.connection, credentials(request)[0]]),
    [
      [0, keyOf('ann')],
      [0, keyOf('ann')],
      [1, keyOf('bob')],
    ],
  )
})
