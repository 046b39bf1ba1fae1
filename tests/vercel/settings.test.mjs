import assert from 'node:assert/strict'
import { test } from 'node:test'
import { cairnHarness, durableAgent } from 'cairn-agent/vercel'
import { temporaryFolder } from '../support/session.mjs'
import { deploy } from './support.mjs'

const GATEWAY = 'https://gateway.example'

function oidcToken(subject) {
  const claims = JSON.stringify({ sub: subject, exp: Date.now() / 1000 + 3600 })
  return `e30.${Buffer.from(claims).toString('base64url')}.c2ln`
}

function setVariable(t, name, value) {
  process.env[name] = value
  t.after(() => delete process.env[name])
}

/** An agent whose `fetch` is the mock, whatever the URL. */
function start(t, script, { env, ...settings }) {
  const deployment = deploy(t, { script })
  const harness = {
    ...{ dispatch: undefined, endpoint: undefined, model: 'claude-haiku-5-5' },
    fetch: deployment.mock.fetch,
    env: { AI_GATEWAY_BASE_URL: GATEWAY, ...env },
    ...settings,
  }
  const { session } = deployment.start({ harness })
  return { mock: deployment.mock, ask: async () => (await session.send('Hi.')).text() }
}

test('the gateway key wins over the OIDC token and a vendor key', async (t) => {
  setVariable(t, 'VERCEL_OIDC_TOKEN', oidcToken('unused'))
  const env = { AI_GATEWAY_API_KEY: 'gateway-key\n', ANTHROPIC_API_KEY: 'vendor-key' }
  const { mock, ask } = start(t, 'Hello.', { env })
  assert.equal(await ask(), 'Hello.')
  assert.equal(mock.last.url, `${GATEWAY}/v1/messages`)
  assert.equal(mock.last.headers.authorization, 'Bearer gateway-key')
  assert.equal(mock.last.body.model, 'anthropic/claude-haiku-5.5')
})

test('without a key, each request has the OIDC token of its time', async (t) => {
  const { mock, ask } = start(t, 'Hello.', { provider: 'codex', model: 'gpt-6.1-sol' })
  for (const token of [oidcToken('first'), oidcToken('second')]) {
    setVariable(t, 'VERCEL_OIDC_TOKEN', token)
    await ask()
    assert.equal(mock.last.url, `${GATEWAY}/v1/responses`)
    assert.equal(mock.last.headers.authorization, `Bearer ${token}`)
  }
})

test('a token that cannot be had fails the turn before any request', async (t) => {
  setVariable(t, 'VERCEL_OIDC_TOKEN_FILE', '/dev/null')
  const { mock, ask } = start(t, 'Hello.', {})
  await assert.rejects(ask(), { kind: 'auth', message: /AI_GATEWAY_API_KEY.*OIDC/ })
  assert.equal(mock.requests.length, 0)
})

test('another origin gets neither the gateway key nor the token', async (t) => {
  setVariable(t, 'VERCEL_OIDC_TOKEN', oidcToken('unused'))
  const base_url = `${GATEWAY}.other.example`
  const env = { AI_GATEWAY_API_KEY: 'gateway-key' }
  assert.throws(
    () => start(t, 'Hello.', { env, base_url, gateway: 'vercel' }),
    /not the AI Gateway/,
  )
  assert.throws(() => start(t, 'Hello.', { env, base_url }), /no API key/)

  const { mock, ask } = start(t, 'Hello.', { env: { ...env, ANTHROPIC_API_KEY: 'own' }, base_url })
  await ask()
  assert.equal(mock.last.headers['x-api-key'], 'own')
  assert.equal(mock.last.headers.authorization, undefined)
})

test('a wrong setting is refused by name', async (t) => {
  const harness = cairnHarness()
  const world = new Promise(() => {})
  assert.throws(() => durableAgent({}), /harness/)
  assert.throws(() => durableAgent({ harness, model: 'x' }), /`model`.*cairnHarness/)
  assert.throws(() => durableAgent({ harness, name: 'My Agent' }), /name/)
  assert.throws(() => durableAgent({ harness, lease_ms: 15 }), /lease_ms/)
  assert.throws(() => durableAgent({ harness, world, lease_ms: '15000' }), /lease_ms/)
  assert.throws(() => durableAgent({ harness, world, onError: console }), /onError/)
  assert.throws(() => cairnHarness({ durability: 'off' }), /durability/)
  assert.throws(() => cairnHarness({ hands: true }), /hands/)

  t.mock.method(console, 'error', () => {})
  const { ask } = start(t, 'Hello.', { modle: 'x' })
  await assert.rejects(ask(), { kind: 'configuration', message: /modle/ })
})

test('a function without the system variables keeps no session on its own disk', async (t) => {
  t.mock.method(console, 'error', () => {})
  t.mock.method(process, 'cwd', () => '/var/task')
  setVariable(t, 'WORKFLOW_LOCAL_DATA_DIR', temporaryFolder(t))
  const agent = durableAgent({ harness: cairnHarness() })
  t.after(() => agent.close())
  await assert.rejects(agent.session('a').pending(), /System Environment Variables/)
})

test('a missing name is refused, so that those who lack one share no session', async (t) => {
  const { agent } = deploy(t, { script: 'Hello.' }).start()
  for (const name of [null, undefined, '', 7]) {
    await assert.rejects(agent.session(name).send('Hi.'), { kind: 'invalid', message: /name/ })
  }
})
