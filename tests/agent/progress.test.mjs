import assert from 'node:assert/strict'
import { test } from 'node:test'
import { scriptedModel } from 'cairn-agent/testing'
import { callThenEcho, eventsOf, firstEvent, PLACES, startAgent } from './support.mjs'

const work = { name: 'work' }

async function runOnce(t, run, options) {
  const started = await startAgent(t, {
    script: callThenEcho(work),
    tools: { work: { run } },
    ...options,
  })
  const reply = await started.session.send('Go.')
  const shown = (await eventsOf(reply, 'tool.progress')).map(({ data }) => data)
  return { ...started, shown, text: await reply.text() }
}

for (const [place, { settings, script }] of Object.entries(PLACES)) {
  test(`what a generator yields in ${place} is seen while it runs, and only the last reaches the model`, async (t) => {
    const seen = Promise.withResolvers()
    async function* run() {
      yield { stage: 'halfway' }
      await seen.promise
      yield 'All done.'
    }
    const { session, mock } = await startAgent(t, {
      ...settings,
      script: script(work),
      tools: { work: { run } },
    })
    const reply = await session.send('Go.')
    const { tool, data } = await firstEvent(reply, 'tool.progress')
    assert.deepEqual([tool, data], ['work', { stage: 'halfway' }])
    seen.resolve()
    assert.match(await reply.text(), /All done\./)
    assert.doesNotMatch(JSON.stringify(mock.requests.map(({ body }) => body)), /halfway/)
  })
}

test('a flood of progress is coalesced, keeps its last value, and ends with the call', async (t) => {
  let report
  const run = async (_, { progress }) => {
    report = progress
    for (let done = 1; done <= 1000; done++) await progress(done)
    return 'Done.'
  }
  const { shown, session, errors } = await runOnce(t, run, { event_coalesce_ms: 60_000 })
  assert.ok(shown.length <= 2, `${shown.length} events`)
  assert.equal(shown.at(-1), 1000)
  const { last_seq } = await session.latest()
  report('Too late.')
  assert.deepEqual([(await session.page(last_seq, 9)).events, errors], [[], []])
})

test('progress that cannot be shown goes to onError, and the tool goes on', async (t) => {
  const run = (_, { progress }) => {
    progress('x'.repeat(70_000))
    progress({ body: Promise.resolve() })
    return 'Done.'
  }
  const { shown, text, errors } = await runOnce(t, run)
  assert.deepEqual([shown, text], [[], 'Done.'])
  assert.deepEqual(errors.map(({ message }) => /`\w+`/.exec(message)[0]).sort(), [
    '`body`',
    '`data`',
  ])
})

test("a generator's result may be too large for progress", async (t) => {
  const { shown, errors, mock } = await runOnce(t, async function* () {
    yield 'x'.repeat(70_000)
  })
  assert.deepEqual([shown, errors], [[], []])
  assert.match(mock.last.newResults[0].text, /^x{1000}/)
})

test('progress is redacted as a result is', async (t) => {
  const api_key = 'sk-ant-0123456789abcdefghij'
  const mock = scriptedModel(callThenEcho(work))
  const options = { mock, api_key, dispatch: undefined, fetch: mock.fetch }
  const { shown } = await runOnce(
    t,
    (_, { progress }) => progress({ log: `key=${api_key}` }),
    options,
  )
  assert.deepEqual(shown, [{ log: 'key=[redacted]' }])
})
