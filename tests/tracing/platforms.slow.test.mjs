import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { scriptedModel } from 'cairn-agent/testing'
import { serve } from 'cairn-agent/testing/node'
import { callThenEcho, firstEvent } from '../agent/support.mjs'
import { bundleWorker, startWorkerd } from '../cloudflare/workerd.mjs'
import { bundlePage, launchChromium, openPage, servePages } from '../support/chromium.mjs'
import { runExample, scratchFolder, writeExamples } from '../support/docs.mjs'
import { deploy } from '../vercel/support.mjs'
import { startTracer, treeOf } from './support.mjs'

const STEPS = ['  chat', '  chat', '  execute_tool where']

test("the manual's example", async (t) => {
  const provider = await serve(scriptedModel(callThenEcho({ name: 'weather' })))
  t.after(() => provider.close())
  const output = await runExample(writeExamples(t, 'docs/tracing.md'), 'traced.mjs', provider)
  assert.match(output, /execute_tool weather.*'weather.source': 'window'.*invoke_agent guide/s)
})

test('in a Durable Object', async (t) => {
  const modules = await bundleWorker(new URL('object.mjs', import.meta.url))
  const options = { objects: { TRACED: 'Traced' }, compatibilityFlags: ['nodejs_compat'] }
  const workerd = await startWorkerd(modules, options)
  t.after(() => workerd.stop())
  const { active, spans } = await (await fetch(workerd.url)).json()
  assert.deepEqual(treeOf(spans), ['invoke_agent object', ...STEPS])
  assert.equal(active, 'execute_tool where')
})

test('in a page, with no context manager', async (t) => {
  const root = scratchFolder(t)
  const script = `
    import { createAgent } from 'cairn-agent'
    import { BrowserSql } from 'cairn-agent/browser'
    import { runTurn, settings } from ${JSON.stringify(join(import.meta.dirname, 'bundled.mjs'))}
    globalThis.run = async () => {
      const agent = await createAgent({ ...settings, sql: await BrowserSql.open(':memory:') })
      return runTurn(agent.session('a'))
    }`
  writeFileSync(join(root, 'index.html'), `<script type="module">${script}</script>`)
  const site = await servePages({ files: await bundlePage(root) })
  const browser = await launchChromium()
  t.after(() => Promise.all([browser.close(), site.close()]))
  const { page } = await openPage(t, browser, site.url)
  const { spans } = await page.evaluate(() => run())
  assert.deepEqual(treeOf(spans), ['invoke_agent', ...STEPS])
})

test('on Workflow, across two functions', async (t) => {
  const { tracer, spans, named } = startTracer()
  const pay = {
    description: 'Pays.',
    approval: true,
    run: () => tracer.startSpan('charge').end() ?? 'Paid.',
  }
  const rested = Promise.withResolvers()
  const deployment = deploy(t, {
    script: callThenEcho({ name: 'pay' }),
    harness: { tracer, tools: { pay } },
    onRest: rested.resolve,
  })
  const first = deployment.start()
  await tracer.startActiveSpan('checkout', (span) =>
    first.session.send('Go.').then(() => span.end()),
  )
  await rested.promise
  await first.close()
  const { session } = deployment.start()
  await session.approve((await firstEvent(session, 'tool.call')).call_id, { approved: true })
  await firstEvent(session, 'result')
  assert.deepEqual(treeOf(spans), [
    'checkout',
    '  invoke_agent cairn',
    '    chat',
    '    chat',
    '    execute_tool pay',
    '      charge',
    '    wait approval',
  ])
  assert.equal(named('invoke_agent')[0].attributes['gen_ai.conversation.id'], 'chat')
})
