import assert from 'node:assert/strict'
import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { resolve } from 'node:path'
import { createInterface } from 'node:readline'
import { test } from 'node:test'
import { promisify } from 'node:util'
import { TOKEN } from '../http/app.mjs'
import { sessionClient } from '../http/client.mjs'
import { createMock } from '../mock/index.mjs'
import { serve } from '../mock/server.mjs'
import { runExample, writeExamples } from '../support/docs.mjs'
import { temporaryFolder } from '../support/session.mjs'
import { callThenEcho } from './support.mjs'

async function environment(t, script) {
  const provider = await serve(createMock(script))
  t.after(() => provider.close())
  const PATH = `${process.env.PATH}:${resolve('node_modules/.bin')}`
  return { ...provider.env, PATH, CAIRN_TOKEN: TOKEN, PORT: '0' }
}

async function run(t, page, file, script) {
  return runExample(writeExamples(t, page), file, { env: await environment(t, script) })
}

/** Starts a server that prints its URL. */
async function launch(t, cwd, env) {
  const child = spawn(process.execPath, ['server.mjs'], {
    cwd,
    env,
    stdio: ['ignore', 'pipe', 'inherit'],
  })
  const kill = () => child.kill('SIGKILL') && once(child, 'exit')
  t.after(kill)
  const [line] = await once(createInterface(child.stdout), 'line')
  return { url: /http:\S+/.exec(line)[0], kill }
}

test('the examples of agent.md', async (t) => {
  const check = async (file, calls, output) =>
    assert.match(await run(t, 'docs/agent.md', file, callThenEcho(...calls)), output)
  await check('weather.mjs', [{ name: 'weather', input: { city: 'Oslo' } }], /^Sunny in Oslo\.$/)
  await check('refund.mjs', [{ name: 'refund', input: { order: 7 } }], /^Order 7 is refunded\.\n$/)
  const calls = [{ name: 'list_directory', input: { path: '.' } }, { name: 'clock_year' }]
  await check('files.mjs', calls, /weather\.mjs\n\d{4}\n$/)
})

test('the example of configuration.md', async (t) => {
  const page = { url: 'https://example.invalid/news', title: 'News' }
  const reply = { search: { query: 'Oslo', results: [page] }, text: 'Snow.', citations: [page] }
  assert.equal(await run(t, 'docs/configuration.md', 'settings.mjs', reply), `${page.url}\n`)
})

test('the example of the README', async (t) => {
  const script = callThenEcho({ name: 'weather', input: { city: 'Oslo' } })
  assert.equal(await run(t, 'README.md', 'agent.mjs', script), 'Sunny in Oslo.')
})

test('the examples of runtime.md and node.md', async (t) => {
  assert.match(
    await run(t, 'docs/runtime.md', 'host.mjs', 'Hello.'),
    /^queued\n.*result\nHello\.\n$/s,
  )
  assert.equal(await run(t, 'docs/node.md', 'wrapped.mjs', []), 'ok\n')
})

test('the examples of http.md', async (t) => {
  const cwd = writeExamples(t, 'docs/http.md')
  const env = await environment(t, ({ prompts }) => `Hello ${prompts.length}.`)
  const host = await launch(t, cwd, env)
  const { stdout } = await promisify(execFile)('sh', ['ask.sh'], {
    cwd,
    env: { ...env, URL: host.url },
  })
  assert.match(stdout, /^data: .*"type":"result".*"message":"Hello 1\."/m)
})

test('examples/node refunds an order that is approved after a kill', async (t) => {
  const script = callThenEcho({ name: 'refund', input: { order: 7 } })
  const env = { ...(await environment(t, script)), DATABASE: `${temporaryFolder(t)}/agent.db` }
  const host = await launch(t, 'examples/node', env)
  const session = sessionClient(host)
  await session.submit('Please refund order 7.')
  const { approvals } = await session.report('turn', ({ approvals }) => approvals.length)
  await host.kill()
  Object.assign(host, await launch(t, 'examples/node', env))
  await session.post(`/approvals/${approvals[0].call_id}`, { approved: true })
  assert.equal((await session.report()).ok.message, '{"item":"a teapot","refunded":true}')
})
