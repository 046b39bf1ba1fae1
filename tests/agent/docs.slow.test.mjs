import assert from 'node:assert/strict'
import { execFile, spawn } from 'node:child_process'
import { once } from 'node:events'
import { resolve } from 'node:path'
import { createInterface } from 'node:readline'
import { test } from 'node:test'
import { promisify } from 'node:util'
import { scriptedModel } from 'cairn-agent/testing'
import { serve } from 'cairn-agent/testing/node'
import { TOKEN } from '../http/app.mjs'
import { sessionClient } from '../http/client.mjs'
import { runExample, writeExamples } from '../support/docs.mjs'
import { temporaryFolder } from '../support/session.mjs'
import { callThenEcho } from './support.mjs'

async function environment(t, script) {
  const provider = await serve(scriptedModel(script))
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
  await check('orders.ts', [{ name: 'orders' }], /^Ann has ordered a teapot\.\n$/)
  const script = [{ http: 'auth' }, 'Oslo.', ({ texts }) => texts.join()]
  assert.equal(await run(t, 'docs/agent.md', 'again.mjs', script), 'Oslo.\nPlan a day in Bergen.\n')
  const calls = [{ name: 'list_directory', input: { path: '.' } }, { name: 'clock_year' }]
  await check('files.mjs', calls, /weather\.mjs\n\d{4}\n$/)
})

/** Runs files of a page one after another, on one database. */
async function runInTurn(t, page, files, script) {
  const folder = writeExamples(t, page)
  const env = await environment(t, script)
  let output = ''
  for (const file of files) output += await runExample(folder, file, { env })
  return output.trimEnd().split('\n')
}

test('the examples of approvals.md', async (t) => {
  const files = ['customer.mjs', 'manager.mjs', 'customer.mjs']
  const script = callThenEcho({ name: 'refund', input: { order: 7 } })
  const lines = await runInTurn(t, 'docs/approvals.md', files, script)
  assert.deepEqual(lines.slice(0, 2), [
    'A manager will look at it.',
    'ann: refund {"order":7,"amount":250}',
  ])
  assert.match(lines.at(-1), /Order 7: 200 refunded\.$/)
})

test('the examples of waiting.md', async (t) => {
  const lines = (files, script) => runInTurn(t, 'docs/waiting.md', files, script)
  const files = ['payment.mjs', 'webhook.mjs', 'webhook.mjs', 'payment.mjs']
  assert.deepEqual(await lines(files, callThenEcho({ name: 'pay', input: { invoice: 7 } })), [
    'Waiting for the bank.',
    'true',
    'false',
    'The money has arrived.',
  ])
  const choose = { name: 'choose', input: { options: ['Window.', 'Aisle.'] } }
  assert.deepEqual(await lines(['question.mjs'], callThenEcho(choose)), ['Window.'])
  assert.equal((await lines(['progress.mjs'], callThenEcho({ name: 'reindex' }))).at(-1), '50%')
  assert.deepEqual(await lines(['reminder.mjs'], ({ prompt }) => prompt), [
    'Wish me luck.',
    'Ask how it went.',
  ])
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
