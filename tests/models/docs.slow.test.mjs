import assert from 'node:assert/strict'
import { test } from 'node:test'
import { scriptedModel } from 'cairn-agent/testing'
import { serve } from 'cairn-agent/testing/node'
import { runExample, writeExamples } from '../support/docs.mjs'
import { DOWN } from './support.mjs'

test('the examples of models.md', async (t) => {
  const mock = scriptedModel(({ provider }) => (provider === 'claude' ? DOWN : 'Wool.'))
  const server = await serve(mock)
  t.after(() => server.close())
  const run = (file) =>
    runExample(writeExamples(t, 'docs/models.md'), file, {
      env: { ...server.env, ANN_KEY: 'of-ann' },
    })

  assert.equal(
    await run('fallbacks.mjs'),
    'Trying claude-haiku-5-5 (transient)\nTrying gpt-6.1-sol (transient)\nAnswered by gpt-6.1-sol\n',
  )
  mock.script({ text: 'Hello.', usage: { input: 1000, output: 100 } })
  assert.equal(await run('keys.mjs'), 'Hello.\n')
  assert.equal(mock.last.headers['x-api-key'], 'of-ann')
  assert.equal(await run('cost.mjs'), 'This turn: $0.0024\nclaude-sonnet-5-5: $0.0024\n')
})
