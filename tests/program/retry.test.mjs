// `cairn retry`, and which arguments of bare `cairn` are a prompt.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { bash, setUp } from './support.mjs'

test('retry carries a failed turn on, with the flags that it is given', async (t) => {
  const { cairn, ok, refused, mock, read } = await setUp(t, ({ index, model }) => {
    if (index === 0) return { calls: [bash('echo once >> log')] }
    return model === 'claude-other' ? 'Recovered.' : { error: { status: 401, message: 'No.' } }
  })
  await refused(['retry'], 1, /no session here/)
  const failed = await cairn(['run', '--yes', '-s', 'it\'s "x"', 'Go.'])
  assert.equal(failed.status, 1)
  assert.match(failed.stderr, /\nTo carry on: cairn retry --session 'it/)
  assert.match((await cairn(['retry'])).stderr, /No\.[\s\S]*To carry on: cairn retry/)
  assert.equal(await ok(['retry', '--model', 'claude-other']), 'Recovered.\n')
  assert.deepEqual([mock.last.prompts[0], read('log')], ['Go.', 'once\n'])
  await refused(['retry'], 1, /nothing to retry .*: the last turn succeeded/)
  await ok(['run', '--yes', '--continue', 'More.'])
  assert.equal(mock.last.model, 'claude-other')

  mock.script({ calls: [bash('true')] })
  assert.equal((await cairn(['run', '-s', 'waits', 'Go.'])).status, 3)
  await refused(['retry', '-s', 'waits'], 1, /unfinished\. To finish it: cairn resume/)
})

test('a turn that has met its cost limit goes on under a higher one', async (t) => {
  const { cairn, ok } = await setUp(t, ({ step }) =>
    step < 3 ? { calls: [bash(`echo ${step}`)] } : 'Done.',
  )
  const stopped = await cairn(['run', '--yes', '--max-cost', '0.000001', 'Go.'])
  assert.match(stopped.stderr, /To carry on: cairn retry/)
  assert.equal(await ok(['retry', '--yes', '--max-cost', '5']), 'Done.\n')
})

test('only several words in one argument are a prompt', async (t) => {
  const { ok, refused, mock } = await setUp(t)
  for (const args of [['sesions'], ['resum '], ['aprove', 'call_1'], ['rn', 'two words'], ['дщп']])
    await refused(args, 2, /unknown command/)
  await refused(['two words', 'more'], 2, /unknown command/)
  assert.equal(mock.requests.length, 0)
  for (const prompt of ['two words', '修复这个错误']) {
    assert.equal(await ok([prompt]), 'Hello.\n')
    assert.deepEqual(mock.last.prompts, [prompt])
  }
})
