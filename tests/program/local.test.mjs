// The program on local servers, and its model settings.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { bash, calling, KEY, setUp, until } from './support.mjs'

async function localServer(t, script, mock) {
  const world = await setUp(t, script, { mock: { key: undefined, ...mock } })
  for (const name of ['ANTHROPIC_API_KEY', 'ANTHROPIC_BASE_URL', 'OPENAI_API_KEY'])
    delete world.env[name]
  return world
}

test("a server's only model needs no --model, and several are listed", async (t) => {
  const { ok, refused, mock, server } = await localServer(t, 'Hello.', { models: ['tiny'] })
  assert.equal(await ok(['run', 'Hi.']), 'Hello.\n')
  assert.equal(mock.last.model, 'tiny')
  mock.options.models = ['tiny', 'large']
  await refused(['run', 'Hi.'], 2, /needs --model.*several: tiny, large/)
  await ok(['run', '-c', 'Again.'])
  await server.close()
  await refused(['run', 'Hi.'], 1, new RegExp(`could not be reached.*${server.url}`))
})

test('a model that takes no tools can chat, and each turn says so', async (t) => {
  const { cairn, mock } = await localServer(t, 'Hello.', { server: 'ollama', noTools: true })
  for (let run = 0; run < 2; run++) {
    const { status, stdout, stderr } = await cairn(['run', '-m', 'plain', 'Hi.'])
    assert.deepEqual([status, stdout], [0, 'Hello.\n'], stderr)
    assert.match(stderr, /takes no tools/)
  }
  assert.equal(mock.rejections.length, 1)
})

test('two large reads on Ollama lose no prompt', async (t) => {
  let reads = 0
  const script = (it) => {
    if (/transcript/.test(it.system)) return 'A file was read.'
    assert.match(it.texts.join(), /Compare them/)
    return reads < 3 ? { calls: [bash(`yes word${reads++} | head -c 7000`)] } : 'Alike.'
  }
  const { ok, mock } = await localServer(t, script, { server: 'ollama' })
  assert.equal(await ok(['run', '-y', '-m', 'small', 'Compare them.']), 'Alike.\n')
  assert.ok(mock.requests.every((it) => !it.dropped))
})

test('a turn that waits out an outage says so, and can be resumed', async (t) => {
  let isDown = true
  const { start, ok } = await setUp(t, () => (isDown ? { http: 529 } : 'Back.'))
  const child = start(['run', '--config', '{"limits":{"backoff_ms":1}}', 'Hi.'])
  await until(() => child.output.stderr.split('Retrying').length > 8)
  child.kill('SIGTERM')
  assert.match((await child.ended).stderr, /waits for up to 60 min.*cairn resume/)
  isDown = false
  assert.equal(await ok(['resume']), 'Back.\n')
})

test('--config takes the model settings, and its headers are never stored', async (t) => {
  const { ok, mock } = await setUp(t, calling(bash('env')))
  const headers = { 'X-Team': 'a-secret-of-the-team' }
  const config = { headers, temperature: 0, tool_choice: 'required', extra_body: { top_k: 3 } }
  const env = { ANTHROPIC_CUSTOM_HEADERS: 'x-proxy: a-secret-of-the-proxy' }
  await ok(['run', '-y', '-m', 'claude-haiku-4-5', '--config', JSON.stringify(config), 'Hi.'], {
    env,
  })
  const [{ body, headers: sent }] = mock.requests
  assert.deepEqual([body.temperature, body.tool_choice, body.top_k], [0, { type: 'any' }, 3])
  assert.deepEqual([sent['x-team'], sent['x-proxy']], [headers['X-Team'], 'a-secret-of-the-proxy'])
  assert.doesNotMatch(await ok(['export']), new RegExp(`a-secret|${KEY}`))
})

test('secrets in headers, a query and settings reach no tool, event or export', async (t) => {
  const { ok, mock, server, write } = await setUp(t, calling(bash('env; cat notes')))
  write('notes', 'first-secret-value, second-secret-value, My Fine Application')
  const headers = { 'Helicone-Auth': 'Bearer first-secret-value', 'X-Title': 'My Fine Application' }
  const provider_tools = [{ type: 'mcp', authorization: 'third-secret-value' }]
  const config = JSON.stringify({
    headers,
    provider_tools,
    extra_body: { user: 'last-secret-value' },
  })
  const env = { OPENAI_BASE_URL: `${server.url}/v1?key=second-secret-value` }
  await ok(['run', '-y', '-p', 'codex', '--config', config, 'Hi.'], { env })
  assert.match(mock.last.newResults[0].text, /\[redacted], \[redacted], My Fine Application/)
  assert.doesNotMatch((await ok(['export'])) + (await ok(['log', '--json'])), /secret-value/)
})

test('a turn that is carried on keeps its extra_body', async (t) => {
  const { ok, cairn, mock } = await setUp(t, calling(bash('true')))
  assert.equal(
    (await cairn(['run', '--config', '{"extra_body":{"service_tier":"auto"}}', 'Hi.'])).status,
    3,
  )
  await ok(['approve'])
  assert.deepEqual(
    mock.requests.map(({ body }) => body.service_tier),
    ['auto', 'auto'],
  )
})

test("a session follows --model to the other vendor's API", async (t) => {
  const { ok, mock } = await setUp(t)
  await ok(['run', 'Hi.'])
  await ok(['run', '-c', '-m', 'gpt-6.1-sol', 'Again.'])
  assert.deepEqual([mock.last.provider, mock.last.prompts], ['codex', ['Hi.', 'Again.']])
})
