import assert from 'node:assert/strict'
import { test } from 'node:test'
import { gate, PROVIDERS, scriptedModel } from 'cairn-agent/testing'
import { openSession } from '../support/session.mjs'
import { begin, call, image, PNG } from './common.mjs'

const isSummary = (request) => /Write a summary/.test(request.system)
const filler = (bytes) => 'lorem ipsum '.repeat(bytes / 12)
const reasons = (session) => session.ofType('context.rewritten').map(({ reason }) => reason)

/** A model that summarises when asked to, and else gives `reply`. */
const model =
  (reply, summary = 'The gist.') =>
  (request) =>
    isSummary(request) ? summary : typeof reply === 'function' ? reply(request) : reply

async function completes(session, prompt) {
  const report = await session.run(prompt)
  assert.equal(report.status, 'completed', report.error)
}

for (const provider of PROVIDERS) {
  test(`${provider}: a long session is summarised before it overflows`, async (t) => {
    const mock = scriptedModel(model({ thinking: 'Hm.', text: filler(2000) }), {
      contextWindow: 8000,
    })
    const session = await openSession(t, { provider, mock, config: { context_window: 8000 } })
    for (let n = 0; n < 40; n++) await completes(session, `Prompt ${n}.`)
    assert.deepEqual(mock.rejections, [])
    assert.deepEqual([...new Set(reasons(session))], ['summary'])
    assert.match(mock.requests.findLast(isSummary).prompt, /The gist\./)

    const before = mock.last.texts
    await completes(await session.reopen({ config: { context_window: 16_000 } }), 'After.')
    assert.deepEqual(mock.last.texts.slice(0, before.length), before)
    assert.match(before[0], /The gist\./)
  })

  test(`${provider}: a long turn is compacted between its steps, and keeps its task`, async (t) => {
    let steps = 0
    const reply = () => (steps++ < 30 ? { thinking: 'On.', calls: [call('read')] } : 'Done.')
    const mock = scriptedModel(model(reply), { contextWindow: 8000 })
    const session = await openSession(t, {
      provider,
      mock,
      config: { context_window: 8000 },
      tools: { read: () => filler(3000) },
    })
    await completes(session, 'Read everything.')
    assert.deepEqual(mock.rejections, [])
    assert.ok(reasons(session).length >= 2)
    assert.match(mock.last.prompts[0], /The gist\..*Read everything\./s)
  })

  for (const cap of [{ contextWindow: 10_000 }, { maxRequestBytes: 40_000 }]) {
    test(`${provider}: twice what fits under ${Object.keys(cap)} is reduced and answered`, async (t) => {
      const session = await openSession(t, { provider, script: model(filler(4000)) })
      for (let n = 0; n < 20; n++) await completes(session, `Prompt ${n}.`)
      Object.assign(session.mock.options, cap)
      await completes(session, 'One more.')
      assert.deepEqual(reasons(session), ['summary'])
      assert.equal(session.mock.last.prompt, 'One more.')
    })
  }

  test(`${provider}: when every summary fails, the history is trimmed and says why`, async (t) => {
    const mock = scriptedModel(model(filler(4000), { http: 'server' }), { contextWindow: 8000 })
    const config = { context_window: 8000, limits: { backoff_ms: 0 } }
    const session = await openSession(t, { provider, mock, config })
    for (let n = 0; n < 16; n++) await completes(session, `Prompt ${n}.`)
    const rewrites = session.ofType('context.rewritten')
    assert.ok(rewrites.length > 0)
    for (const { detail } of rewrites) assert.match(detail, /without a summary: ./)
    assert.equal(mock.requests.filter(isSummary).length, rewrites.length * 3)
    assert.deepEqual(mock.rejections, [])
  })

  test(`${provider}: results too large for the window keep their head and tail`, async (t) => {
    const calls = Array.from({ length: 8 }, () => call('read'))
    const mock = scriptedModel([{ thinking: 'All.', calls }, 'Done.'], { contextWindow: 8000 })
    const session = await openSession(t, {
      provider,
      mock,
      config: { context_window: 8000 },
      tools: { read: () => `head${'語😀'.repeat(5000)}tail` },
    })
    await completes(session, 'Go.')
    assert.equal(mock.last.prompt, 'Go.')
    for (const { text } of mock.last.newResults)
      assert.match(text, /^head[語😀]+\n.*\n[語😀]+tail$/u)
  })

  test(`${provider}: cancelled prompts behind the last results are summarised too`, async (t) => {
    const script = (request) =>
      request.index === 0 ? { calls: [call('read')] } : { stall: 'start' }
    const mock = scriptedModel(script, { contextWindow: 8000 })
    const session = await openSession(t, { provider, mock, tools: { read: () => 'Short.' } })
    for (let turn = 0; turn < 5; turn++) {
      const { id, drive } = await begin(session, turn === 0 ? 'Go.' : filler(7000))
      await mock.received(turn + 2)
      await session.runtime.cancel('test', id)
      await drive
    }
    mock.script(model('Noted.'))
    await completes(session, filler(7000))
  })

  test(`${provider}: a prompt that cannot fit fails, and costs no history`, async (t) => {
    const mock = scriptedModel(model('Noted.'), { contextWindow: 8000 })
    const session = await openSession(t, { provider, mock, config: { context_window: 8000 } })
    await completes(session, 'Remember this.')
    assert.equal((await session.run(filler(60_000))).kind, 'context')
    await completes(session, 'Still there?')
    assert.deepEqual(mock.last.texts, ['Remember this.', 'Noted.', 'Still there?'])
  })

  test(`${provider}: what the provider keeps refusing is set aside, and no more`, async (t) => {
    for (const [output, setAside] of [
      [{ content: [image()] }, /the latest images/],
      ['POISON', /the latest tool output/],
    ]) {
      const script = (request) => {
        const sent = JSON.stringify(request.body)
        if (sent.includes(PNG) || sent.includes('POISON')) return { http: 'invalid' }
        return request.results.length > 0 ? 'Done.' : { calls: [call('get')] }
      }
      const session = await openSession(t, { provider, script, tools: { get: () => output } })
      await completes(session, 'Go.')
      assert.match(session.ofType('context.rewritten')[0].detail, setAside)
      const requests = session.mock.requests.length
      await completes(session, 'More.')
      assert.equal(session.mock.requests.length, requests + 1)
      assert.deepEqual(
        session.mock.last.prompts.filter((text) => text.endsWith('.') && text.length < 6),
        ['Go.', 'More.'],
      )
      assert.deepEqual(session.mock.rejections, [])
    }
  })

  test(`${provider}: past a limit on images, the model still sees each new one`, async (t) => {
    const seen = []
    const script = ({ images, results }) => {
      if (images.length > 3) return { http: 'invalid' }
      seen.push(images.length)
      return results.length < 7 ? { calls: [call('shoot')] } : 'Done.'
    }
    const tools = { shoot: () => ({ content: [image()] }) }
    await completes(await openSession(t, { provider, script, tools }), 'Go.')
    assert.deepEqual(seen, [0, 1, 2, 3, 1, 2, 3, 1])
  })

  test(`${provider}: a refusal that no change of history cures costs no history`, async (t) => {
    const session = await openSession(t, { provider, script: { thinking: 'Hm.', text: 'Noted.' } })
    await completes(session, 'Remember this.')
    session.mock.script({ http: 'invalid' })
    assert.equal((await session.run('Refused.')).kind, 'invalid')
    session.mock.script('Yes.')
    await completes(session, 'Still there?')
    assert.deepEqual(session.mock.last.texts, ['Remember this.', 'Noted.', 'Still there?'])
    assert.deepEqual(reasons(session), [])
  })

  for (const next of PROVIDERS) {
    test(`a session begun on ${provider} goes on with other tools on ${next}`, async (t) => {
      const first = await openSession(t, {
        provider,
        script: [
          { thinking: 'Hm.', text: 'Looking.', calls: [call('get', { n: 1 })] },
          'Seen.',
          'On.',
        ],
        tools: { get: () => ({ content: [{ type: 'text', text: 'A dot.' }, image()] }) },
      })
      await completes(first, 'Look.')
      const session = await first.reopen({
        provider: next,
        tools: { get: () => '', put: () => '' },
      })
      await completes(session, 'And now?')
      const { calls, results, images, texts } = session.mock.last
      assert.deepEqual([calls[0].input, images.length], [{ n: 1 }, 1])
      assert.match(results[0].text, /A dot\./)
      assert.ok(texts.includes('Looking.') && texts.includes('Seen.'))
      assert.deepEqual(session.mock.rejections, [])
    })
  }
}

test('a manual compaction that comes during an automatic one waits its turn', async (t) => {
  const held = gate()
  const script = [filler(4000), { http: 'context' }, { text: 'First.', hold: { gate: held } }]
  const session = await openSession(t, { script: [...script, 'Answer.', 'Second.', 'Last.'] })
  await completes(session, 'Hello.')
  const { drive } = await begin(session)
  await held.reached
  await session.runtime.submit('test', { request_id: 'compact', compact: true })
  held.release()
  assert.equal((await drive).finished.report.ok.message, 'Answer.')
  assert.equal((await session.finish()).ok.message, 'Second.')
  await completes(session, 'More.')
  assert.match(session.mock.last.texts.join('|'), /^[^|]*Second\.\|More\.$/)
  assert.deepEqual(await session.log(), session.events)
})

test('output that is refused for policy is withdrawn, so the next turn can run', async (t) => {
  const script = ({ results }) => {
    if (results.length === 0) return { calls: [call('get')] }
    return results[0].text === 'FORBIDDEN' ? { stop: 'refusal' } : 'Fine.'
  }
  const session = await openSession(t, { script, tools: { get: () => 'FORBIDDEN' } })
  assert.equal((await session.run('Go.')).kind, 'policy')
  await completes(session, 'Something else.')
})

test('a manual compaction shrinks its request until a far smaller window takes it', async (t) => {
  const session = await openSession(t, { script: model(filler(100_000)) })
  for (let n = 0; n < 5; n++) await completes(session, `Prompt ${n}.`)
  session.mock.options.contextWindow = 4096
  await session.runtime.submit('test', { request_id: 'compact', compact: true })
  assert.equal((await session.finish()).ok?.message, 'The gist.')
})
