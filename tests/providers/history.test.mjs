// Whatever a reply was like, the request after it is one that the provider accepts.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { gate } from 'cairn-agent/testing'
import { screen } from '../runtime/common.mjs'
import { answer, cancelAt, echo, openRoute, ROUTES, streamed } from './common.mjs'

const tools = { echo }
const inputs = (session) => session.calls.map((call) => call.input)
const results = (session) => session.mock.last.results.map((result) => result.text)
const signed = { mockOptions: { chatReasoning: 'reasoning_details' } }

for (const route of ROUTES) {
  test(`${route}: a cancel keeps signed thinking and the text so far`, async (t) => {
    const reply = { thinking: 'Which way?', text: ['North, ', gate(), 'then east.'] }
    const session = await openRoute(t, route, [reply, 'Yes.'], signed)
    const report = await cancelAt(session, () => session.waitFor('assistant.delta'))
    assert.equal(report.status, 'cancelled')
    assert.equal(session.mock.last.aborted, true)
    await answer(session)
    assert.deepEqual(session.mock.last.thinking, ['Which way?'])
    assert.equal(session.mock.last.messages[1].text, 'North, ')
  })

  test(`${route}: a cancel before the signature leaves the thinking out`, async (t) => {
    const reply = { thinking: 'Which way?', text: 'North.', stall: 'signature' }
    const session = await openRoute(t, route, [reply, 'Yes.'], signed)
    await cancelAt(session, () => session.waitFor('reasoning.delta'))
    await answer(session)
    assert.deepEqual(session.mock.last.thinking, [])
  })

  test(`${route}: ids that repeat or are unfit are replaced, across a restart`, async (t) => {
    const round = (...ids) => ({
      thinking: 'Counting.',
      calls: ids.map((id) => ({ id, name: 'echo', input: { n: count++ } })),
    })
    let count = 0
    const script = [
      round('call_0'),
      'One.',
      round('call_0', 'x', 'x', 'a "b"', '', 'y'.repeat(300)),
      'Two.',
    ]
    const first = await openRoute(t, route, script, { tools })
    await answer(first)
    await first.crash()
    const second = await first.reopen()
    await answer(second)
    assert.deepEqual(
      results(second),
      [0, 1, 2, 3, 4, 5, 6].map((n) => echo({ n })),
    )
    assert.equal(second.mock.last.calls[0].id, 'call_0')
    assert.equal(new Set([...first.calls, ...second.calls].map((call) => call.call_id)).size, 7)
  })

  test(`${route}: a call cut by the output limit does not run, and the model is told`, async (t) => {
    const calls = [1, 2].map((n) => ({ name: 'echo', input: { n, text: 'a long file' } }))
    const session = await openRoute(t, route, [{ calls, stop: 'length' }, 'Shorter.'], { tools })
    await answer(session)
    assert.deepEqual(inputs(session), [calls[0].input])
    assert.equal(session.mock.last.calls.length, 1)
    assert.match(session.mock.last.prompt, /cut/)
  })

  test(`${route}: a call with bad input or a bad name is answered and not run`, async (t) => {
    const deep = `{"a":${'['.repeat(5000)}${']'.repeat(5000)}}`
    const calls = [
      ...['{"a": 1,}', '[1]', '"text"', '{"a"', deep].map((json) => ({ name: 'echo', json })),
      { name: 'functions.echo<|channel|>' },
      { name: 'echo', json: '{"big": 1.2345678901234567890, "lone": "\\ud83d"}' },
    ]
    const session = await openRoute(t, route, [{ calls }, 'Sorry.'], { tools })
    await answer(session)
    assert.deepEqual(
      inputs(session).map((input) => input.lone),
      ['\ufffd'],
    )
    assert.deepEqual(
      session
        .ofType('tool.result')
        .map((event) => event.status)
        .sort(),
      ['completed', ...Array(6).fill('failed')],
    )
  })

  test(`${route}: text survives any cut between bytes or UTF-16 units`, async (t) => {
    const text = '石を積む 🪨👩‍👩‍👧 "é"\\\n\u0000\u2028'
    const units = text.split('')
    const json = JSON.stringify({ text }).split('')
    const reply = {
      thinking: units,
      text: units,
      calls: [{ name: 'echo', json, input: { text } }],
      chunk: 1,
    }
    const session = await openRoute(t, route, [reply, { text, chunk: 1 }], { tools, ...signed })
    assert.equal(await answer(session), text)
    assert.equal(streamed(session), text + text)
    assert.equal(streamed(session, 'reasoning.delta'), text)
    assert.deepEqual(inputs(session), [{ text }])
    assert.equal(session.mock.last.messages[1].text, text)
  })

  test(`${route}: lone surrogates from a user, a tool and the model are replaced`, async (t) => {
    const script = [{ text: 'a\ud83d', calls: [{ name: 'half' }] }, 'Done.', 'Again.']
    const first = await openRoute(t, route, script, { tools: { half: () => '\ude00b' } })
    await answer(first, 'c\ud83dd')
    await first.crash()
    await answer(await first.reopen())
    assert.deepEqual(first.mock.last.texts.slice(0, 3), ['c\ufffdd', 'a\ufffd', '\ufffdb'])
  })

  test(`${route}: empty, blank and thought-only replies leave a usable history`, async (t) => {
    const script = [
      { blocks: [] },
      ' \n',
      { thinking: 'Hm.' },
      { blocks: [{ thinking: 'Hm.', unsigned: true }, { text: 'Hi.' }] },
    ]
    const session = await openRoute(t, route, [...script, 'Done.'], signed)
    assert.equal((await session.run('Go.')).kind, 'empty')
    assert.equal(await answer(session), 'Hi.')
    assert.equal(await answer(session), 'Done.')
  })

  test(`${route}: half an answer is retracted, and never joined to the next`, async (t) => {
    const half = { text: ['Left ', 'turn.'], calls: [{ name: 'echo' }], pace: 1 }
    const script = [
      { ...half, cut: 'text' },
      { ...half, cut: 'end', reset: true },
      'Right.',
      'Yes.',
    ]
    const session = await openRoute(t, route, script, { tools })
    assert.equal(await answer(session), 'Right.')
    assert.deepEqual(screen(session.events), ['Right.'])
    assert.deepEqual(session.calls, [])
    await answer(session, 'Sure?')
    assert.deepEqual(session.mock.last.texts, ['Go.', 'Right.', 'Sure?'])
  })

  test(`${route}: a refusal fails the turn, runs no call and leaves the session usable`, async (t) => {
    const refusal = { text: 'I will not.', calls: [{ name: 'echo' }], stop: 'refusal' }
    const session = await openRoute(t, route, [refusal, 'Gladly.'], { tools })
    assert.equal((await session.run('Do harm.')).kind, 'policy')
    assert.equal(await answer(session), 'Gladly.')
    assert.deepEqual(session.calls, [])
    const kept = route === 'claude' ? 1 : 3
    assert.equal(session.mock.last.messages.length, kept)
    assert.equal(session.ofType('input.withdrawn').length, kept === 1 ? 1 : 0)
  })
}

test('chat: calls that share index 0 stay apart, with or without ids', async (t) => {
  const whole = (n) => ({
    native: { tool_calls: [{ index: 0, function: { name: 'echo', arguments: echo({ n }) } }] },
  })
  const calls = [1, 2].map((n) => ({ name: 'echo', input: { n }, index: 0 }))
  const session = await openRoute(
    t,
    'chat',
    [{ calls }, { blocks: [whole(3), whole(3)] }, 'Done.'],
    { tools },
  )
  await answer(session)
  assert.deepEqual(inputs(session), [{ n: 1 }, { n: 2 }, { n: 3 }, { n: 3 }])
})

test('chat: Mistral gets ids of nine characters, and no user message after a tool', async (t) => {
  const cut = {
    calls: [
      { name: 'echo', id: 'AAAAAAAAA' },
      { name: 'echo', input: { a: 1 } },
    ],
    stop: 'length',
  }
  const session = await openRoute(t, 'chat', [cut, cut, 'Done.'], {
    tools,
    config: { model: 'mistral-large' },
  })
  await answer(session)
  const roles = session.mock.last.body.messages.map((message) => message.role).join(' ')
  assert.doesNotMatch(roles, /tool user/)
})

test('chat: DeepSeek keeps the reasoning beside its calls when the tools change', async (t) => {
  const script = [{ thinking: 'Hm.', calls: [{ name: 'echo' }] }, 'One.', 'Two.']
  const first = await openRoute(t, 'chat', script, {
    tools,
    config: { model: 'deepseek-reasoner' },
  })
  await answer(first)
  await answer(await first.reopen({ tools: { echo, other: echo } }))
  assert.deepEqual(first.mock.last.thinking, ['Hm.'])
})
