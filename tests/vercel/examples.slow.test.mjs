import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { cpSync, readFileSync, writeFileSync } from 'node:fs'
import { test } from 'node:test'
import { createQueue } from '@workflow/world-vercel'
import { serve as serveHandler } from 'cairn-agent/node'
import { scriptedModel } from 'cairn-agent/testing'
import { serve } from 'cairn-agent/testing/node'
import { runExample, scratchFolder, writeExamples } from '../support/docs.mjs'
import { skip, specifiedExample } from '../support/specification.mjs'
import { deploy, run } from './support.mjs'

async function serveGateway(t, script) {
  const server = await serve(scriptedModel(script))
  t.after(() => server.close())
  return { AI_GATEWAY_BASE_URL: server.url, AI_GATEWAY_API_KEY: 'gateway-key' }
}

test('the examples of docs/vercel.md run, and a second process continues the session', async (t) => {
  const env = await serveGateway(t, (request) => `Turn ${request.prompts.length}.`)
  const folder = writeExamples(t, 'docs/vercel.md')
  assert.equal(await runExample(folder, 'ask.js', { env }), 'Turn 1.')
  assert.equal(await runExample(folder, 'ask.js', { env }), 'Turn 2.')
  for (const route of ['api/sessions.js', 'api/wake.js']) {
    await runExample(folder, route, {
      env: { ...env, CAIRN_TOKEN: 'token', WORKFLOW_LOCAL_DATA_DIR: 'empty' },
    })
  }
})

test("the page's desk lists an approval until it is answered", async (t) => {
  const env = await serveGateway(t, [{ calls: [{ name: 'refund' }] }, 'Done.'])
  const folder = writeExamples(t, 'docs/vercel.md')
  writeFileSync(`${folder}/lib/waiting.js`, 'export const waiting = new Map()')
  const manager = `
    import { setTimeout as sleep } from 'node:timers/promises'
    import { desk } from './lib/desk.js'
    import { waiting } from './lib/waiting.js'
    await desk.session('ann').send('A refund, please.')
    while (waiting.size === 0) await sleep(10)
    const [[name, [{ call_id, tool }]]] = waiting
    process.stdout.write([name, tool, await desk.session(name).approve(call_id, { approved: true })].join())
    while (waiting.size > 0) await sleep(10)
    await desk.close()`
  writeFileSync(`${folder}/manager.js`, manager)
  assert.equal(await runExample(folder, 'manager.js', { env }), 'ann,refund,true')
})

test("the specification's agent answers through the gateway", { skip }, async (t) => {
  const env = await serveGateway(t, (request) => request.body.model)
  const folder = writeExamples(t, 'docs/vercel.md', (code, title) =>
    title === 'lib/agent.js' ? specifiedExample('runtime.md', 'lib/agent.ts') : code,
  )
  assert.equal(await runExample(folder, 'ask.js', { env }), 'anthropic/claude-haiku-5.5')
})

test('examples/vercel answers over HTTP', async (t) => {
  const call = { name: 'time', input: { zone: 'UTC' } }
  const env = await serveGateway(t, [{ calls: [call] }, (request) => request.newResults[0].text])
  let child
  t.after(() => child.kill('SIGKILL') && once(child, 'exit'))
  const cwd = scratchFolder(t)
  cpSync('examples/vercel', cwd, { recursive: true })
  child = spawn(process.execPath, ['dev.js'], {
    cwd,
    env: { ...env, PORT: 0, CAIRN_TOKEN: 'token' },
  })
  const url = String(await once(child.stdout, 'data')).trim()

  const response = await fetch(`${url}/sessions/demo/turns`, {
    method: 'POST',
    headers: {
      authorization: 'Bearer token',
      accept: 'text/event-stream',
      'content-type': 'application/json',
    },
    body: JSON.stringify({ request_id: 'first', prompt: 'What time is it?' }),
  })
  assert.match(await response.text(), /"type":"result".*"message":"\d\d\/\d\d\/\d{4}/)
})

test("the triggers of the example and the manual match the topics of Vercel's world", async (t) => {
  const { session, faults } = deploy(t, { script: 'Hello.' }).start()
  await run(session, 'Hi.')
  const topics = []
  const proxy = await serveHandler(({ url }) => {
    topics.push(url.split('/').at(-1))
    return Response.json({ messageId: 'message' }, { status: 201 })
  })
  t.after(proxy.close)
  const { env } = process
  t.after(() => Object.assign(process, { env }))
  t.mock.method(console, 'warn', () => {})
  for (const WORKFLOW_SEQUENTIAL_REPLAYS of ['', '1']) {
    process.env = { ...env, WORKFLOW_SEQUENTIAL_REPLAYS, WORKFLOW_VERCEL_BACKEND_URL: proxy.url }
    const { queue } = createQueue({ token: 't', projectConfig: { projectId: 'p', teamId: 't' } })
    for (const name of faults.topics) await queue(name, { runId: 'wrun_1' }, { deploymentId: 'd' })
  }
  assert.equal(new Set(topics).size, 2)

  for (const file of ['examples/vercel/vercel.json', 'docs/vercel.md']) {
    const [, trigger] = /"topic": "(.*?)"/.exec(readFileSync(file, 'utf8'))
    for (const topic of topics) assert.match(topic, new RegExp(`^${trigger.replace(/\*$/, '.*')}$`))
  }
})
