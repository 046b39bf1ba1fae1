// The programs of docs/python.md.
import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { readdirSync, writeFileSync } from 'node:fs'
import { join, resolve } from 'node:path'
import { test } from 'node:test'
import { promisify } from 'node:util'
import { scriptedModel } from 'cairn-agent/testing'
import { serve } from 'cairn-agent/testing/node'
import { callThenEcho, PLACES, startAgent } from '../agent/support.mjs'
import { codeBlocks, writeExamples } from '../support/docs.mjs'
import { openDatabase } from '../support/postgres.mjs'

const PAGE = 'docs/python.md'
const PYTHON = resolve('build/python/dev')
const PATH = `${process.env.PATH}:${resolve('node_modules/.bin')}`

/** A folder with the page's programs, and a model for them. */
async function setUp(t, script) {
  const cwd = writeExamples(t, PAGE)
  const model = scriptedModel(script)
  const provider = await serve(model)
  t.after(provider.close)
  const start = (args, env) =>
    promisify(execFile)(PYTHON, args, { cwd, env: { PATH, ...provider.env, ...env } })
  return { cwd, model, start, run: async (...args) => (await start(args)).stdout }
}

test('every example has a title, and passes mypy', async (t) => {
  const untitled = codeBlocks(PAGE).filter(({ language, title }) => language === 'python' && !title)
  assert.deepEqual(untitled, [])
  const folder = writeExamples(t, PAGE)
  const files = readdirSync(folder).map((file) => join(folder, file))
  await promisify(execFile)(PYTHON, ['-m', 'mypy', ...files]).catch(({ stdout, stderr }) =>
    assert.fail(stdout + stderr),
  )
})

test('weather.py gives the same turn when it runs again', async (t) => {
  const { run, model } = await setUp(t, callThenEcho({ name: 'weather', input: { city: 'Oslo' } }))
  assert.equal(await run('weather.py'), 'Sunny in Oslo.')
  assert.equal(await run('weather.py'), 'Sunny in Oslo.')
  assert.equal(model.requests.length, 2)
  assert.equal(model.last.tools[0].description, 'The weather in a city.')
})

test('invoice.py has a wrong answer repaired', async (t) => {
  const answers = [0, 900].map((cents) => JSON.stringify({ sender: 'Tea Ltd', cents }))
  const { run, cwd, model } = await setUp(t, answers)
  writeFileSync(join(cwd, 'invoice.txt'), 'Tea Ltd asks for $9.')
  assert.equal(await run('invoice.py'), 'Tea Ltd 900\n')
  assert.match(model.requests[0].texts.join(), /asks for \$9/)
})

test('report.py', async (t) => {
  const call = { name: 'sales', input: { first: '2026-05-01', days: 7 } }
  const { run, model } = await setUp(t, callThenEcho(call))
  assert.match(await run('report.py'), /^Adding up May for Ann\n.*sales\.csv.*days,sold\n7,42/s)
  assert.deepEqual(model.last.tools[0].parameters.properties, {
    first: { type: 'string', format: 'date', description: 'The first day of the report.' },
    days: { type: 'integer', minimum: 1, maximum: 31 },
  })
})

test('refund.py and answer.py', async (t) => {
  const { run } = await setUp(t, callThenEcho({ name: 'refund', input: { cents: 2500 } }))
  const outputs = []
  for (const name of ['refund', 'answer', 'refund', 'answer', 'refund']) {
    outputs.push((await run(`${name}.py`)).trim())
  }
  assert.deepEqual(outputs, [
    'It waits.',
    "ann refund {'cents': 2500}",
    'It waits.',
    '',
    'The money has arrived.',
  ])
})

test("research.py has a subagent's cell call the MCP server", async (t) => {
  const inCell = PLACES['a cell'].script({ name: 'list_directory', input: { path: '.' } })
  const code = `const { agent_id } = await tools.spawn_agent({ task: 'Look.' })
text(await tools.wait_agent({ agent_ids: [agent_id] }))`
  const delegate = callThenEcho({ name: 'exec', input: { code } })
  const { run } = await setUp(t, (request) =>
    (request.prompts[0] === 'Look.' ? inCell : delegate)(request),
  )
  assert.match(await run('research.py'), /\[FILE\] weather\.py/)
})

test('worker.py runs what Node submits, and ends at SIGTERM', async (t) => {
  const { start } = await setUp(t, callThenEcho({ name: 'pay', input: { invoice: 7 } }))
  const database = await openDatabase(t, { schema: 'cairn' })
  const worker = start(['worker.py'], { DATABASE_URL: database.url })
  t.after(() => worker.child.kill('SIGKILL'))
  const { ask } = await startAgent(t, { name: 'payments', sql: database.sql(), drive: false })
  assert.equal(await Promise.race([ask('Pay invoice 7.'), worker]), 'Invoice 7 is paid.')
  worker.child.kill('SIGTERM')
  assert.equal((await worker).stderr, '')
})

test('test_refund.py', async (t) => {
  const { run } = await setUp(t, [])
  assert.match(await run('-m', 'pytest', 'test_refund.py'), /1 passed/)
})
