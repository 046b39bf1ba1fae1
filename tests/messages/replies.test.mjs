// What a turn's prompt, text and ending look like.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { gate } from 'cairn-agent/testing'
import { z } from 'zod'
import {
  call,
  eventOf,
  idsOf,
  messagesOf,
  PNG,
  play,
  replyOf,
  STEP,
  startAgent,
  text,
} from './support.mjs'

test('a turn is a message of the user and a reply, and has nothing of its context', async (t) => {
  const odd = 'Tabs\t, "quotes", \\ and 山 🪨\n'
  const { session } = await startAgent(t, {
    script: [{ thinking: ['H', 'm.'], text: ['So: ', odd] }],
  })
  assert.deepEqual(await session.messages(), [])
  await play(session, odd, odd, { context: { user: 'private' }, metadata: { chat: true } })
  const thought = await eventOf(session, 'reasoning.delta')
  assert.deepEqual(await messagesOf(session), [
    { id: odd, role: 'user', parts: [{ type: 'text', text: odd }] },
    {
      id: `reply-${odd}`,
      role: 'assistant',
      metadata: { status: 'completed', cursor: (await session.latest()).last_seq },
      parts: [
        STEP,
        { type: 'reasoning', id: `reasoning-${thought.seq}`, text: 'Hm.', state: 'done' },
        text(`So: ${odd}`),
      ],
    },
  ])
})

test('images and files are data URLs, and a large one is whole', async (t) => {
  const { session } = await startAgent(t, { script: 'Seen.' })
  const [photo, notes] = [PNG + 'A'.repeat(300_000), btoa('Some notes.')]
  await play(session, 'a', [
    { type: 'text', text: 'Look.' },
    { type: 'image', mimeType: 'image/png', data: photo },
    { type: 'file', mimeType: 'text/plain', data: notes, name: 'my "notes".txt' },
  ])
  assert.deepEqual((await messagesOf(session))[0].parts, [
    { type: 'text', text: 'Look.' },
    { type: 'file', mediaType: 'image/png', url: `data:image/png;base64,${photo}` },
    {
      type: 'file',
      mediaType: 'text/plain',
      filename: 'my "notes".txt',
      url: `data:text/plain;base64,${notes}`,
    },
  ])
})

test('a reply that is half streamed says so, and a turn behind it is queued', async (t) => {
  const held = gate()
  const { session } = await startAgent(t, { script: [{ text: ['One', held, ', two.'] }, 'Next.'] })
  await session.send('Count.', { request_id: 'a' })
  const delta = await eventOf(session, 'assistant.delta')
  const behind = await session.send('More.', { request_id: 'b' })
  const [, first, , second] = await messagesOf(session)
  assert.deepEqual(first.parts, [STEP, text('One', 'streaming')])
  assert.deepEqual(first.metadata, { status: 'running', cursor: delta.seq })
  assert.deepEqual([second.metadata.status, second.parts], ['queued', []])
  held.release()
  await behind.text()
  const [, whole, , next] = await messagesOf(session)
  assert.deepEqual(
    [whole.parts, next.parts],
    [
      [STEP, text('One, two.')],
      [STEP, text('Next.')],
    ],
  )
})

test('the text of a request that broke off is gone', async (t) => {
  const held = gate()
  const broken = { thinking: 'Lost.', text: ['Wrong', held, '!'], error: 'overloaded' }
  const { session } = await startAgent(t, { script: [broken, 'Right.'] })
  const reply = await session.send('Go.')
  await eventOf(session, 'assistant.delta')
  held.release()
  await reply.text()
  assert.deepEqual((await replyOf(session)).parts, [STEP, text('Right.')])
})

test('so is the text of a process that stopped', async (t) => {
  const first = await startAgent(t, { script: [{ text: ['Wrong', gate(), '!'] }] })
  await first.session.send('Go.')
  await eventOf(first.session, 'assistant.delta')
  await first.agent.close({ drain_ms: 0 })
  const { session } = await startAgent(t, { script: ['Right.'], sql: first.sql })
  await session.resume()
  assert.deepEqual((await replyOf(session)).parts, [STEP, text('Right.')])
})

test('a typed answer that was refused is gone, and so is the request to repair it', async (t) => {
  const script = [{ calls: [call('look')] }, '{"n":"one"}', '{"n":1}']
  const { session } = await startAgent(t, { script, tools: { look: { run: () => 'seen' } } })
  await play(session, 'a', 'Count.', { output: z.object({ n: z.number() }) })
  const [, reply, ...more] = await messagesOf(session)
  assert.equal(reply.parts[1].output, 'seen')
  assert.deepEqual([reply.parts.slice(2), more], [[STEP, text('{"n":1}')], []])
})

test('a steer stands where the model was given it', async (t) => {
  const held = gate()
  const { session } = await startAgent(t, { script: [{ text: ['One', held, '.'] }, 'Uno.'] })
  const reply = await session.send('Count.')
  await eventOf(session, 'assistant.delta')
  await session.steer('s', 'In Spanish.')
  held.release()
  await reply.text()
  const steer = {
    type: 'steering-message',
    id: 's',
    parts: [{ type: 'text', text: 'In Spanish.' }],
  }
  assert.deepEqual((await replyOf(session)).parts, [STEP, text('One.'), steer, STEP, text('Uno.')])
})

for (const provider of ['claude', 'codex']) {
  test(`a search by ${provider} is a call, and the web pages that it cites are sources`, async (t) => {
    const pages = ['https://example.invalid/a', 'javascript:alert(1)'].map((url) => ({
      url,
      title: 'A',
    }))
    const script = [{ search: { query: 'cairns', results: pages }, text: 'So.', citations: pages }]
    const { mock } = await startAgent(t, { script })
    const { session } = await startAgent(t, { mock, ...mock.config(provider) })
    await play(session, 'a')
    const { id, tool, input } = await eventOf(session, 'provider_tool.call')
    const [, answer, search, ...sources] = (await replyOf(session)).parts
    assert.deepEqual(answer, text('So.'))
    assert.partialDeepStrictEqual(search, {
      type: `tool-${tool}`,
      toolCallId: id,
      input,
      state: 'output-available',
    })
    if (provider === 'claude') assert.match(JSON.stringify(search.output), /example\.invalid/)
    const sourceId = `source-${(await eventOf(session, 'citation')).seq}`
    assert.deepEqual(sources, [{ type: 'source-url', sourceId, ...pages[0] }])
  })
}

test('a failed turn has its error, and its retry a reply with no second prompt', async (t) => {
  const { session } = await startAgent(t, { script: [{ http: 'auth' }, 'Now it works.'] })
  const { error, kind } = await play(session, 'a')
  const retry = await session.retry('a')
  await retry.text()
  const [prompt, failed, second, ...more] = await messagesOf(session)
  assert.deepEqual([prompt.id, second.id, more], ['a', `reply-${retry.request_id}`, []])
  assert.deepEqual(failed.metadata, {
    status: 'failed',
    error,
    kind,
    cursor: (await session.turn('a')).last_seq,
  })
  assert.deepEqual(second.parts, [STEP, text('Now it works.')])
  assert.deepEqual(await messagesOf(session, { limit: 1 }), [second])
})

test('a retry after other turns shows what it answers', async (t) => {
  const { session } = await startAgent(t, { script: [{ http: 'auth' }, 'B.', 'A.'] })
  await play(session, 'a', 'First.')
  await play(session, 'b')
  await (await session.retry('a')).text()
  assert.deepEqual((await messagesOf(session)).at(-2).parts, [{ type: 'text', text: 'First.' }])
})

test('a turn that is cancelled says so, in the queue or in mid-reply', async (t) => {
  const { session } = await startAgent(t, { script: [{ text: ['One', gate(), '.'] }] })
  const running = await session.send('Count.', { request_id: 'a' })
  await eventOf(session, 'assistant.delta')
  await (await session.send('More.', { request_id: 'b' })).cancel()
  assert.equal((await messagesOf(session, { limit: 1 }))[1].metadata.status, 'cancelled')
  await running.cancel()
  await running.report()
  const [, first, , second] = await messagesOf(session)
  assert.deepEqual([first.metadata.status, second.metadata.status], ['cancelled', 'cancelled'])
  assert.ok(first.parts.every(({ state }) => state !== 'streaming'))
  assert.deepEqual(await messagesOf(session, { limit: 1 }), (await messagesOf(session)).slice(2))
})

test('a compaction is not shown, and hides nothing', async (t) => {
  const { session } = await startAgent(t, { script: ['A.', 'A summary.', 'B.'] })
  await play(session, 'a')
  await session.submit({ request_id: 'compact', compact: true })
  await eventOf(session, 'result', 2)
  assert.deepEqual(await idsOf(session, { limit: 1 }), ['a', 'reply-a'])
  await play(session, 'b')
  assert.deepEqual(await idsOf(session), ['a', 'reply-a', 'b', 'reply-b'])
})

test('a turn for later appears when it is due, after those that ran meanwhile', async (t) => {
  const { session } = await startAgent(t, { script: ({ prompt }) => `To ${prompt}` })
  await session.send('never', { request_id: 'never', at: Date.now() + 3_600_000 })
  const later = await session.send('soon', { request_id: 'soon', at: Date.now() + 300 })
  await play(session, 'now')
  await later.text()
  const isLate = (await eventOf(session, 'due')).seq > (await session.turn('now')).first_seq
  const order = isLate ? ['now', 'soon'] : ['soon', 'now']
  const texts = (await messagesOf(session)).map(({ parts }) => parts.at(-1).text)
  assert.deepEqual(
    texts,
    order.flatMap((id) => [id, `To ${id}`]),
  )
})

test('turns that were rewound are gone, in a copy too', async (t) => {
  const { agent, session } = await startAgent(t, { script: 'Yes.' })
  for (const id of 'abc') await play(session, id)
  await session.rewind('b')
  assert.deepEqual(await idsOf(session), ['a', 'reply-a'])
  await play(session, 'd')
  assert.deepEqual(await idsOf(session), ['a', 'reply-a', 'd', 'reply-d'])
  await session.fork('fork')
  await agent.import('import', session.export())
  for (const name of ['fork', 'import'])
    assert.deepEqual(await messagesOf(agent.session(name)), await messagesOf(session))
  await session.remove()
  assert.deepEqual(await agent.session('test').messages(), [])
})
