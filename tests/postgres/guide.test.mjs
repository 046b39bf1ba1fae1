// The programs of docs/postgres.md and examples/fleet.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { NodeSql } from 'cairn-agent/node'
import { scriptedModel } from 'cairn-agent/testing'
import { serve } from 'cairn-agent/testing/node'
import { firstEvent, startAgent } from '../agent/support.mjs'
import { runExample, writeExamples } from '../support/docs.mjs'
import { openDatabase } from '../support/postgres.mjs'

test('the guide moves sessions from SQLite, and its agent carries them on', async (t) => {
  const folder = writeExamples(t, 'docs/postgres.md')
  const sql = new NodeSql(`${folder}/agent.db`)
  const old = await startAgent(t, { name: 'guide', sql, script: 'Noted.' })
  await old.ask('I am going north.', 'trip')
  await old.agent.close()
  const web = await startAgent(t, { name: 'guide', sql, drive: false })
  await web.agent.session('queued').send('Still there?')

  const model = await serve(scriptedModel(({ prompts }) => prompts.join(' ')))
  t.after(() => model.close())
  const database = await openDatabase(t, { schema: 'cairn' })
  const env = { ...model.env, DATABASE_URL: database.url }
  await runExample(folder, 'move.mjs', { env })
  await runExample(folder, 'move.mjs', { env })
  assert.equal(
    await runExample(folder, 'agent.mjs', { env }),
    'I am going north. What should I pack for Oslo?\n',
  )

  const { agent } = await startAgent(t, { name: 'guide', sql: database.sql(), script: 'Yes.' })
  assert.equal((await firstEvent(agent.session('queued'), 'result')).status, 'completed')
})

test('examples/fleet pays each invoice once, though two workers are killed', async () => {
  const output = await runExample('examples/fleet', 'run.mjs')
  assert.equal(output.match(/^\$ kill -9/gm).length, 2)
  assert.match(output, /^invoice \d+: I was interrupted/m)
  assert.match(output, /Every invoice was paid, and none twice/)
})
