import assert from 'node:assert/strict'
import { test } from 'node:test'
import { NodeSql } from 'cairn-agent/node'
import { gate, PROVIDERS } from 'cairn-agent/testing'
import { openSession } from '../support/session.mjs'
import { begin, bystander, call, image, types } from './common.mjs'

test('a turn with a tool call publishes what it logs', async (t) => {
  const session = await openSession(t, {
    script: [{ text: 'Looking.', calls: [call('add', { a: 1, b: 2 })] }, 'It is 3.'],
    tools: { add: ({ a, b }) => ({ sum: a + b }) },
  })
  const report = await session.run('Add.', 'one')
  assert.equal(report.ok.message, 'It is 3.')
  assert.deepEqual(types(session.events), [
    ...['queued', 'running', 'assistant.delta', 'assistant.message', 'usage'],
    ...['tool.call', 'tool.result', 'assistant.delta', 'assistant.message', 'usage', 'result'],
  ])
  assert.deepEqual(await session.log(), session.events)
  assert.deepEqual(session.ofType('tool.result')[0].output, { sum: 3 })
  assert.equal(session.mock.last.newResults[0].text, '{"sum":3}')

  const view = await session.runtime.turn('test', 'one')
  assert.deepEqual(view.report, report)
  assert.equal(view.first_seq, session.events[0].seq)
  assert.equal(view.last_seq, session.events.at(-1).seq)
  const spent = session.ofType('usage').reduce((sum, { usage }) => sum + usage.output_tokens, 0)
  assert.equal(report.ok.usage.output_tokens, spent)
})

test('submitting an id again changes nothing, before and after its turn', async (t) => {
  const { runtime, finish, log } = await openSession(t, { script: ['Done.'] })
  const submit = async (prompt, metadata) =>
    runtime.submit('test', { request_id: 'r', prompt, metadata })
  assert.equal((await submit('A', { by: 1 })).submitted, 'accepted')
  for (const status of ['queued', 'completed']) {
    const before = await log()
    const again = await submit('A', { by: 2 })
    assert.deepEqual([again.submitted, again.turn.report.status], ['existing', status])
    assert.deepEqual(again.turn.metadata, { by: 1 })
    assert.equal((await submit('B')).submitted, 'conflict')
    assert.deepEqual(await log(), before)
    if (status === 'queued') await finish('r')
  }
})

test('drive takes the named turn, else the oldest, and says when it is idle or busy', async (t) => {
  const held = gate()
  const session = await openSession(t, { script: ['1', '2', { text: '3', hold: { gate: held } }] })
  const { runtime } = session
  for (const id of ['a', 'b', 'c']) await session.submit(`Prompt ${id}`, id)
  const pending = async () => (await runtime.pending('test')).map(({ report }) => report.request_id)
  assert.deepEqual(await pending(), ['a', 'b', 'c'])
  assert.equal((await session.finish('b')).request_id, 'b')
  assert.deepEqual(await runtime.drive('b'), { idle: true })
  assert.deepEqual(await runtime.drive('unknown'), { idle: true })
  assert.equal((await session.finish()).request_id, 'a')

  const last = runtime.drive()
  await held.reached
  assert.deepEqual(await runtime.drive(), { waiting: true, busy: true })
  assert.equal(await runtime.settle(), false)
  held.release()
  assert.equal((await last).finished.report.ok.message, '3')
  assert.equal(await runtime.settle(), true)
  assert.deepEqual(await pending(), [])
})

test('a turn submitted by another instance is found, published and run', async (t) => {
  const session = await openSession(t, { script: ['Hello.'] })
  const other = await bystander(t, session.sql)
  await other.submit('test', { request_id: 'r', prompt: 'Hi.' })
  assert.equal((await session.finish()).ok.message, 'Hello.')
  assert.deepEqual(await session.log(), session.events)
})

test('pages are exact at every size, and can be limited to one turn', async (t) => {
  const session = await openSession(t, { script: 'Reply.' })
  for (const id of ['a', 'b', 'c']) await session.submit('Hi.', id)
  for (const id of ['a', 'b', 'c']) await session.finish(id)
  const { events, runtime } = session

  for (let limit = 1; limit <= events.length + 1; limit++) {
    for (const id of [undefined, 'b']) {
      const wanted = events.filter((event) => !id || event.request_id === id)
      for (let start = 0, after = 0; start < wanted.length; start += limit) {
        const page = await runtime.page('test', after, limit, id)
        assert.deepEqual(page.events, wanted.slice(start, start + limit))
        assert.equal(page.has_more, start + limit < wanted.length)
        after = page.next_cursor
      }
    }
  }
  const empty = (next_cursor) => ({ events: [], next_cursor, has_more: false })
  assert.deepEqual(await runtime.page('test', 2 ** 50, 5), empty(2 ** 50))
  assert.deepEqual(await runtime.page('test', 3, 5, 'unknown'), empty(3))
  assert.deepEqual(await runtime.page('unknown', 0, 5), empty(0))
})

test('a page is bounded in bytes, but always moves on', async (t) => {
  const runtime = await bystander(t, new NodeSql(':memory:'), { limits: { page_bytes: 1000 } })
  for (const id of ['a', 'b'])
    await runtime.submit('s', { request_id: id, prompt: id.repeat(5000) })
  const first = await runtime.page('s', 0, 100)
  const second = await runtime.page('s', first.next_cursor, 100)
  assert.deepEqual([first.events.length, first.has_more], [1, true])
  assert.deepEqual([second.events.length, second.has_more], [1, false])
})

test('results reach the model in the order of the calls, whatever order they end in', async (t) => {
  const ends = []
  const session = await openSession(t, {
    script: [{ calls: [0, 1, 2].map((n) => call('wait', { n })) }, 'Done.'],
    tools: { wait: ({ n }) => new Promise((resolve) => ends.push(() => resolve(`result ${n}`))) },
  })
  const { drive } = await begin(session)
  await session.waitFor('tool.call', 3)
  for (const [done, n] of [2, 0, 1].entries()) {
    ends[n]()
    await session.waitFor('tool.result', done + 1)
  }
  await drive
  const texts = session.mock.last.newResults.map(({ text }) => text)
  assert.deepEqual(texts, ['result 0', 'result 1', 'result 2'])
})

test('no more than parallel_calls run at once', async (t) => {
  let running = 0
  let most = 0
  const session = await openSession(t, {
    script: [{ calls: Array.from({ length: 10 }, () => call('work')) }, 'Done.'],
    config: { limits: { parallel_calls: 3 } },
    tools: {
      async work() {
        most = Math.max(most, ++running)
        await new Promise(setImmediate)
        running--
      },
    },
  })
  await session.run('Go.')
  assert.deepEqual([most, session.calls.length], [3, 10])
})

test('whatever a tool gives, the model gets something that the provider accepts', async (t) => {
  let deep = []
  for (let i = 0; i < 500; i++) deep = [deep]
  const outputs = [
    [undefined, 'completed', /^null$/],
    ['  \n', 'completed', /no output/],
    ['a\ud83d', 'completed', /^a\ufffd$/],
    [`start${'😀'.repeat(100_000)}end`, 'completed', /^start😀+\n\[.* omitted .*\]\n😀+end$/u],
    [deep, 'completed', /^\[\[\[/],
    [{ content: [{ type: 'text', text: 'No.' }], isError: true }, 'failed', /No\./],
    [{ content: [image('%%%')] }, 'completed', /not base64/],
    [{ content: [image('A'.repeat(6 << 20))] }, 'completed', /limit is/],
    [{ content: [{ type: 'text', text: 'body' }], title: 'Kept' }, 'completed', /Kept/],
    [new Error('It broke.'), 'failed', /It broke\./],
  ]
  const session = await openSession(t, {
    script: [{ calls: [...outputs.map((_, n) => call('give', { n })), call('absent')] }, 'Done.'],
    tools: {
      give({ n }) {
        if (outputs[n][0] instanceof Error) throw outputs[n][0]
        return outputs[n][0]
      },
    },
  })
  assert.equal((await session.run('Go.')).status, 'completed')
  const statuses = new Map(session.ofType('tool.result').map((e) => [e.call_id, e.status]))
  for (const [n, [, status, text]] of [...outputs, [0, 'failed', /no tool named/]].entries()) {
    assert.equal(statuses.get(session.ofType('tool.call')[n].call_id), status)
    assert.match(session.mock.last.newResults[n].text, text)
  }
})

test('a scope holds several sessions, and open without an id continues the latest', async (t) => {
  const first = await openSession(t, { script: 'Reply.', config: { session_id: 'first' } })
  await first.run('One.')
  await (await first.reopen({ config: { session_id: 'second' } })).run('Two.')
  const latest = await first.reopen({ config: {} })
  assert.equal((await latest.run('Three.')).ok.session_id, 'second')
  assert.deepEqual(first.mock.last.prompts, ['Two.', 'Three.'])
  await (await first.reopen()).run('Four.')
  assert.deepEqual(first.mock.last.prompts, ['One.', 'Four.'])
})

test('limits on steps, tokens and a tool call end what would go on for ever', async (t) => {
  const script = { calls: [call('echo')], usage: { input: 100, output: 50 } }
  for (const [limits, requests, error] of [
    [{ steps: 3 }, 3, /limits\.steps is 3/],
    [{ tokens: 200 }, 2, /limits\.tokens is 200/],
  ]) {
    const session = await openSession(t, {
      script,
      tools: { echo: () => 'ok' },
      config: { limits },
    })
    const report = await session.run('Go.')
    assert.deepEqual([report.status, report.kind], ['failed', 'limit'])
    assert.match(report.error, error)
    assert.equal(session.mock.requests.length, requests)
    session.mock.script('Fine.')
    assert.equal((await session.run('Again.')).ok.message, 'Fine.')
  }

  let signal
  const session = await openSession(t, {
    script: [{ calls: [call('hang')] }, 'Gave up.'],
    tools: { hang: (_, given) => new Promise(() => (signal = given)) },
    config: { limits: { tool_ms: 20 } },
  })
  assert.equal((await session.run('Go.')).ok.message, 'Gave up.')
  assert.match(session.mock.last.newResults[0].text, /timed out after 20 ms/)
  assert.equal(signal.aborted, true)
})

for (const provider of PROVIDERS) {
  test(`${provider}: a tool's text reaches the model and the log at any length`, async (t) => {
    const texts = ['\ufeffmarked', 'half \ud83d', 'nul \0 "\\\r\n', '{"ok":1}']
    // A message of about 2 KiB is the shortest that a request takes straight from the context.
    for (let length = 2040; length < 2056; length++) texts.push(`${'x'.repeat(length - 3)}語`)
    const session = await openSession(t, {
      provider,
      script: ({ step }) => (step < texts.length ? { calls: [call('get', { step })] } : 'Done.'),
      tools: { get: ({ step }) => texts[step] },
    })
    await session.run('Go.')
    const expected = texts.map((text) => text.toWellFormed())
    assert.deepEqual(
      session.ofType('tool.result').map(({ output }) => output),
      expected,
    )
    const sent = JSON.stringify(session.mock.last.body)
    for (const text of expected) assert.ok(sent.includes(JSON.stringify(text)))
  })
}
