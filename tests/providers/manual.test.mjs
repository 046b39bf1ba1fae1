// Runs the examples of docs/output.md.
import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { scriptedModel } from 'cairn-agent/testing'
import { serve } from 'cairn-agent/testing/node'
import { runExample, writeExamples } from '../support/docs.mjs'
import { pdf } from '../support/samples.mjs'

async function run(t, file, script) {
  const folder = writeExamples(t, 'docs/output.md')
  writeFileSync(join(folder, 'invoice.pdf'), pdf(), 'base64')
  writeFileSync(join(folder, 'statement.csv'), 'rent,900\n')
  const mock = scriptedModel(script)
  const server = await serve(mock)
  t.after(() => server.close())
  const printed = await runExample(folder, file, { env: server.env })
  assert.deepEqual(mock.rejections, [])
  return { printed, last: mock.last }
}

test('invoice.mjs gets an object from a PDF', async (t) => {
  const { printed, last } = await run(t, 'invoice.mjs', ['{"seller":"Acme","total":12.5}'])
  assert.equal(printed, 'Acme: 12.5\n')
  assert.equal(last.files[0].data, pdf())
})

test('triage.mjs gets a repaired answer, or says that there is none', async (t) => {
  const wrong = '{"value":"sales"}'
  assert.equal((await run(t, 'triage.mjs', [wrong, '{"value":"billing"}'])).printed, 'billing\n')
  assert.match((await run(t, 'triage.mjs', [wrong, wrong])).printed, /^No team: .*must be one of/)
})

test('statement.mjs shows the model a CSV file', async (t) => {
  const { printed, last } = await run(t, 'statement.mjs', [
    { calls: [{ name: 'statement' }] },
    'Rent.',
  ])
  assert.equal(printed, 'Rent.\n')
  assert.match(last.results[0].text, /statement\.csv.*rent,900/s)
})
