// Servers whose window is small, and that say so late, oddly or not at all.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { PROVIDERS, scriptedModel } from 'cairn-agent/testing'
import { virtualClock } from '../support/clock.mjs'
import { openSession } from '../support/session.mjs'
import { answer } from './common.mjs'

const TASK = 'Read the files and report the secret word.'
const prose = (bytes, word = 'line') => `${word} of the file. `.repeat(bytes).slice(0, bytes)
const isSummary = (request) => /transcript/.test(request.system)
const kept = (session) => session.mock.requests.filter((it) => it.status === 200 && !it.dropped)

/** `asks` lets the core ask the server for its window. */
function open(t, provider, script, mockOptions, { asks = true, config, ...settings } = {}) {
  const mock = scriptedModel((it) => (isSummary(it) ? 'Files were read.' : script(it)), mockOptions)
  const lookup = ({ endpoint, headers }) => mock.fetch(endpoint, { headers })
  const endpoint = mock.config(provider).endpoint.replace('https', 'http')
  return openSession(t, {
    provider,
    mock,
    config: { model: 'local', endpoint, limits: { backoff_ms: 0 }, ...config },
    options: { lookup: asks ? lookup : undefined },
    ...settings,
  })
}

/** A model that reads `count` files in turn. It is lost without its task, and notes what it has seen. */
function reader(count, bytes) {
  const seen = new Set()
  let reads = 0
  const script = (request) => {
    if (!request.texts.join().includes(TASK)) return 'What was the question?'
    for (const { text } of request.newResults) seen.add(/^file \d+/.exec(text)?.[0])
    return reads < count ? { calls: [{ name: 'read', input: { file: reads } }] } : 'Done.'
  }
  const tools = { read: () => `file ${reads++}: ${prose(bytes)}` }
  return { script, tools, seen }
}

for (const provider of PROVIDERS) {
  for (const asks of [true, false]) {
    const how = asks ? 'from the server' : 'from the counts alone'
    test(`${provider}: Ollama's window is learned ${how}, and the task is kept`, async (t) => {
      const { script, tools, seen } = reader(6, 7000)
      const session = await open(t, provider, script, { server: 'ollama' }, { asks, tools })
      assert.equal(await answer(session, TASK), 'Done.')
      assert.equal(seen.size, 6)
      assert.equal(session.mock.requests.filter((it) => it.dropped).length, asks ? 0 : 1)

      const again = reader(4, 7000)
      const before = session.mock.requests.length
      session.mock.script((it) => (isSummary(it) ? 'Files were read.' : again.script(it)))
      const next = await session.reopen({ scope: 'another', tools: again.tools })
      assert.equal(await answer(next, TASK), 'Done.')
      assert.ok(session.mock.requests.slice(before).every((it) => !it.dropped))
    })

    test(`${provider}: a prompt that Ollama would cut fails, ${how}`, async (t) => {
      const session = await open(t, provider, () => 'A guess.', { server: 'ollama' }, { asks })
      const { kind, error } = await session.run(prose(40_000))
      assert.equal(kind, 'context')
      assert.match(error, /window of 4096 tokens/)
      assert.equal(await answer(session, 'Hi.'), 'A guess.')
    })
  }

  test(`${provider}: replies that fill llama.cpp's window are made again with room`, async (t) => {
    const reply = prose(1500, 'word')
    const server = { server: 'llama.cpp', contextWindow: 2048 }
    const session = await open(t, provider, () => reply, server)
    for (let turn = 0; turn < 20; turn++) {
      assert.equal(await answer(session, `Question ${turn}.`), reply)
      assert.ok(session.mock.last.prompt.endsWith(`Question ${turn}.`))
    }
    assert.deepEqual(session.mock.rejections, [])
    assert.ok(session.ofType('attempt.retracted').length <= 1)
  })

  test(`${provider}: one overflow teaches the window that it names`, async (t) => {
    for (const server of ['llama.cpp', 'vllm', undefined]) {
      const { script, tools, seen } = reader(20, 2500)
      const session = await open(
        t,
        provider,
        script,
        { server, contextWindow: 2048 },
        { asks: false, tools },
      )
      assert.equal(await answer(session, TASK), 'Done.')
      assert.equal(seen.size, 20)
      assert.equal(session.mock.rejections.length, 1, session.mock.rejections.join('\n'))
    }
  })

  test(`${provider}: an overflow in unknown words costs old history, and no new result`, async (t) => {
    for (const bytes of [3000, 20_000, 90_000]) {
      const { script, tools, seen } = reader(20, bytes)
      const refusing = (it) =>
        it.tokens > 8000 ? { http: { status: 400, message: 'Zu lang.' } } : script(it)
      const session = await open(t, provider, refusing, {}, { tools })
      assert.equal(await answer(session, TASK), 'Done.')
      assert.equal(seen.size, 20)
      assert.ok(kept(session).every((it) => !/set aside/.test(it.texts.join())))
      assert.ok(session.mock.requests.length - kept(session).length < 20, `${bytes}`)
    }
  })

  test(`${provider}: a summary that is cut replaces nothing`, async (t) => {
    const script = (it) =>
      isSummary(it) ? { text: 'The user asked about', stop: 'length' } : 'Yes.'
    const session = await openSession(t, { provider, script, config: { context_window: 4000 } })
    for (let turn = 0; turn < 6; turn++) await answer(session, `Fact ${turn}. ${prose(2000)}`)
    const [rewrite] = session.ofType('context.rewritten')
    assert.equal(rewrite.reason, 'trim')
    assert.match(rewrite.detail, /cut short/)
    assert.match(session.mock.last.texts.join(), /Fact 0/)
    assert.doesNotMatch(session.mock.last.texts.join(), /asked about/)

    await session.runtime.submit(session.scope, { request_id: 'compact', compact: true })
    assert.match((await session.finish('compact')).error, /cut short/)
  })
}

test('a server that comes back with a larger window is believed', async (t) => {
  for (const server of ['llama.cpp', 'ollama']) {
    const first = await open(t, 'chat', () => 'Yes.', { server, contextWindow: 2048 })
    for (let turn = 0; turn < 4; turn++) await answer(first, prose(3000))
    assert.ok(first.ofType('context.rewritten').length > 0)
    first.mock.options.contextWindow = 32_768
    const second = await first.reopen()
    for (let turn = 0; turn < 8; turn++) await answer(second, prose(3000))
    assert.deepEqual(second.ofType('context.rewritten'), [])
  }
})

test("a server's own output limit is not taken for its window", async (t) => {
  const cut = { text: 'It goes on and', stop: 'length', usage: { input: 3072, output: 4096 } }
  const session = await open(t, 'chat', (it) => (it.index === 1 ? cut : 'Yes.'), {})
  await answer(session, prose(9000))
  assert.equal((await session.run('More.')).ok.stop_reason, 'max_tokens')
  await answer(session, prose(30_000))
  assert.deepEqual(session.ofType('context.rewritten'), [])
})

test('counts that fall for honest reasons teach nothing', async (t) => {
  const call = { name: 'read', input: {} }
  const replies = [
    { thinking: prose(20_000), calls: [call], usage: { input: 2500, output: 5000 } },
    { text: 'One.', usage: { input: 7600, output: 2 } },
    // The template has dropped the last turn's reasoning.
    { text: 'Two.', usage: { input: 2630, output: 2 } },
    // It was routed to another host, with another template.
    { text: 'Three.', usage: { input: 2610, output: 2 } },
  ]
  const session = await open(
    t,
    'chat',
    (it) => replies[it.index],
    {},
    { tools: { read: () => 'A.' } },
  )
  for (const expected of ['One.', 'Two.', 'Three.']) {
    assert.equal(await answer(session, expected === 'One.' ? prose(10_000) : 'Next.'), expected)
  }
})

test('a server that does not answer a lookup delays nothing for good', async (t) => {
  const elapse = virtualClock(t)
  const mock = scriptedModel('Hi.', { server: 'ollama' })
  const options = { lookup: () => new Promise(() => {}) }
  assert.equal(
    await elapse(answer(await openSession(t, { provider: 'chat', mock, options }))),
    'Hi.',
  )
})

test('servers that count oddly lose no prompt, and soon no history', async (t) => {
  const newTokens = (it) => Math.ceil(it.prompt.length / 4)
  for (const [count, bytes, config, rewrites] of [
    [() => 1000, 20_000, {}, 0],
    [(it) => Math.ceil((it.tokens * 4) / 7), 20_000, {}, 0],
    [newTokens, 20_000, { context_window: 128_000 }, 0],
    [(it) => newTokens(it) + (it.index === 0 ? 900 : 0), 1200, {}, 0],
    [newTokens, 2600, {}, 1],
  ]) {
    const script = (it) => ({ text: 'Yes.', usage: { input: count(it), output: 2 } })
    const session = await open(t, 'chat', script, {}, { config })
    for (let turn = 0; turn < 8; turn++) await answer(session, `Fact ${turn}. ${prose(bytes)}`)
    assert.ok(session.ofType('context.rewritten').length <= rewrites, `${count}`)
  }
})
