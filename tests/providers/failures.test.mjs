import assert from 'node:assert/strict'
import { test } from 'node:test'
import { gate, PROVIDERS } from 'cairn-agent/testing'
import { answer, cancelAt, openRoute, ROUTES } from './common.mjs'

const kinds = (session) => session.ofType('retrying').map((event) => event.kind)

/** The report of a turn whose only attempt gets `reply`. */
async function failureOf(t, route, reply, settings) {
  const session = await openRoute(t, route, reply, { limits: { attempts: 1 }, ...settings })
  return session.run('Go.')
}

/** When a turn that gets `reply` may be tried again, and the times between which it decided so. */
async function retryTime(t, route, reply) {
  const session = await openRoute(t, route, reply)
  const id = await session.submit('Go.')
  const before = Date.now()
  const { retry_at } = await session.runtime.drive(id)
  return { session, id, retry_at, before, after: Date.now() }
}

for (const route of ROUTES) {
  test(`${route}: passing faults are retried, also inside a 200`, async (t) => {
    const faults = [
      { http: 'overloaded' },
      { http: 'rate_limit' },
      { text: 'Half', error: 'server' },
      { text: 'Half', error: 'rate_limit' },
    ]
    const session = await openRoute(t, route, [...faults, 'Whole.'])
    assert.equal(await answer(session), 'Whole.')
    assert.deepEqual(kinds(session), ['transient', 'rate', 'transient', 'rate'])
  })

  test(`${route}: quota, auth and policy errors fail at once and leave the session usable`, async (t) => {
    const session = await openRoute(t, route, [])
    for (const kind of ['quota', 'auth', 'policy']) {
      for (const reply of [{ http: kind }, { text: 'Half', error: kind }]) {
        session.mock.script([reply, 'Back.'])
        assert.equal((await session.run('Go.')).kind, kind)
        assert.equal(await answer(session), 'Back.')
      }
    }
    assert.deepEqual(kinds(session), [])
  })

  test(`${route}: no request goes before Retry-After, even after a restart`, async (t) => {
    const reply = { http: 'rate_limit', headers: { 'retry-after': '30' } }
    const { session, id, retry_at, before } = await retryTime(t, route, reply)
    assert.ok(retry_at >= before + 30_000)
    await session.crash()
    assert.equal((await (await session.reopen()).runtime.drive(id)).retry_at, retry_at)
    assert.equal(session.mock.requests.length, 1)
  })

  test(`${route}: pings are no progress, and silence is no first byte`, async (t) => {
    const replies = {
      stall_ms: { text: ['One', 'two'], stall: 'text', ping: 5 },
      first_byte_ms: { stall: 'head', ping: 0 },
    }
    for (const [name, reply] of Object.entries(replies)) {
      const session = await openRoute(t, route, reply, { limits: { attempts: 1, [name]: 100 } })
      const report = await session.run('Go.')
      assert.equal(report.kind, 'timeout')
      assert.match(report.error, new RegExp(name))
      assert.equal((await session.mock.last.done).aborted, true)
    }
  })

  test(`${route}: a stalled reply is retried, or cancelled at once`, async (t) => {
    const stalled = { text: ['One', 'two'], stall: 'text' }
    const patient = await openRoute(t, route, stalled)
    const report = await cancelAt(patient, () => patient.waitFor('assistant.delta'))
    assert.equal(report.status, 'cancelled')

    const script = ({ index }) => (index === 0 ? stalled : 'Whole.')
    const hasty = await openRoute(t, route, script, { limits: { stall_ms: 100 } })
    assert.equal(await answer(hasty), 'Whole.')
    assert.equal(kinds(hasty)[0], 'timeout')
  })

  test(`${route}: reply_bytes counts what the model wrote, and stops it early`, async (t) => {
    const words = (count) => Array(count).fill('word ')
    const script = [{ text: [...words(1100), gate()] }, { text: words(900) }]
    const session = await openRoute(t, route, script, { limits: { reply_bytes: 5000 } })
    const report = await session.run('Go.')
    assert.equal(report.kind, 'limit')
    assert.match(report.error, /reply_bytes/)
    assert.equal((await answer(session)).length, 4500)
  })
}

for (const provider of PROVIDERS) {
  test(`${provider}: a 200 that is not a stream names its fault`, async (t) => {
    for (const [raw, kind, cause] of [
      ['{"error": {"code": "insufficient_quota", "message": "No credit."}}', 'quota', /No credit/],
      ['<html><body>Sign in</body></html>', 'configuration', /event stream/],
      ['{"id": "1", "choices": []}', 'configuration', /event stream/],
      ['data: {"type":\n\n', 'transient', /not a JSON object/],
      ['', 'transient', /ended/],
      [`data: ${'x'.repeat(2 << 20)}`, 'limit', /reply_bytes/],
    ]) {
      const limits = { attempts: 1, reply_bytes: 5000 }
      const report = await failureOf(t, provider, { raw }, { limits })
      assert.equal(report.kind, kind)
      assert.match(report.error, cause)
    }
  })
}

/** The options of a session whose every request gets this response. */
const answering = (status, body, headers) => ({
  options: { dispatch: () => new Response(body, { status, headers }) },
})

test('errors are sorted by what they say, in the shapes that servers use', async (t) => {
  for (const [status, body, kind] of [
    [400, { error: { message: 'Your credit balance is too low' } }, 'quota'],
    [429, { error: { type: 'usage_limit_reached', message: 'Wait a week' } }, 'quota'],
    [400, { object: 'error', message: "This model's maximum context length is 8" }, 'context'],
    [400, { error: { type: 'exceed_context_size_error', message: 'Too much' } }, 'context'],
    [400, { error: 'prompt too long' }, 'context'],
    [413, 'Payload Too Large', 'context'],
    [400, { error: { code: 'cyber_policy', message: 'Flagged' } }, 'policy'],
    [500, { error: { code: 500, message: 'tools param requires --jinja flag' } }, 'configuration'],
    [400, { error: { message: 'gemma does not support tools' } }, 'configuration'],
    [404, '404 page not found', 'configuration'],
    [422, { detail: 'Bad field' }, 'invalid'],
    [400, [{ error: { code: 400, message: 'Bad argument' } }], 'invalid'],
    [403, { message: 'Forbidden' }, 'auth'],
    [408, 'Too slow', 'transient'],
    [400, { error: "The input (9 tokens) is longer than the model's context length" }, 'context'],
    [400, { error: 'the model is loaded with context length of only 4096 tokens' }, 'context'],
    [400, { error: 'Your request exceeded model token limit: 8192' }, 'context'],
    [400, { error: 'prompt token count of 9 exceeds the limit of 8' }, 'context'],
    [400, { error: 'Please reduce the length of the messages or completion.' }, 'context'],
    [429, { error: 'You have reached your token limit for this minute' }, 'rate'],
    // No wait makes room for a request that is larger than a whole minute's allowance.
    [
      413,
      { error: { code: 'rate_limit_exceeded', message: 'Request too large for m' } },
      'context',
    ],
    [
      429,
      { error: { code: 'rate_limit_exceeded', message: 'Request too large for m' } },
      'context',
    ],
    [400, [{ error: { code: 400, message: 'API key not valid.' } }], 'auth'],
    [400, { code: 'Invalid argument', error: 'Incorrect API key provided.' }, 'auth'],
    [400, { error: { code: 'output_parse_failed', message: 'Parsing failed.' } }, 'transient'],
    // The name of a tool is no sign.
    [400, { error: { message: "Invalid schema for function 'get_policy'" } }, 'invalid'],
    [400, { error: { message: "Invalid schema for function 'set_rate_limit'" } }, 'invalid'],
  ]) {
    const text = typeof body === 'string' ? body : JSON.stringify(body)
    const report = await failureOf(t, 'chat', [], answering(status, text))
    const [, words] = /^the provider answered \d+: (.+)/.exec(report.error)
    assert.deepEqual([report.kind, text.includes(words)], [kind, true], text)
  }
})

test('an error is one short line, with no page and no key in it', async (t) => {
  const errorOf = async (...response) =>
    (await failureOf(t, 'claude', [], answering(...response))).error
  assert.equal(await errorOf(502, '<html><h1>Bad Gateway</h1></html>'), 'the provider answered 502')
  assert.match(await errorOf(404, ''), /the URL may be wrong/)
  assert.match(await errorOf(307, ''), /redirects are not followed/)
  assert.match(
    await errorOf(401, 'Bad key:\n sk-abc or 0123456789abcdef01234567'),
    /key: \[hidden] or \[hidden]$/,
  )
  const long = await errorOf(500, '石\n'.repeat(100_000))
  assert.ok(long.length < 400 && !/[\n\ufffd]/.test(long))
})

test('a key reaches no event, whoever quotes it', async (t) => {
  const key = 'sk-ant-api03-SECRET0123456789SECRET'
  const send = (url, value) => () => new Request(url, { headers: { 'x-api-key': value } })
  for (const [dispatch, kind] of [
    // As when a key is pasted from a wrapped line.
    [send('https://a.invalid', `${key}\nSECRET`), 'configuration'],
    [send(`https://me:${key}@a.invalid`, ''), 'unreachable'],
    [send('a.invalid/v1?key=SECRET', ''), 'unreachable'],
    [() => Response.json({ error: `Limit for key=${key}` }, { status: 429 }), 'rate'],
    [
      () => Response.json({ error: 'Sent "Bearer SECRET0123456789SECRET"' }, { status: 500 }),
      'transient',
    ],
  ]) {
    const limits = { attempts: 2 }
    const session = await openRoute(t, 'claude', [], { limits, options: { dispatch } })
    assert.equal((await session.run('Go.')).kind, kind)
    assert.doesNotMatch((await session.runtime.export(session.scope)).lines, /SECRET/)
  }
  const useful = 'The task-runner failed; quote req_0123456789abcdef0123 at https://a.invalid/help'
  assert.ok((await failureOf(t, 'chat', [], answering(500, useful))).error.endsWith(useful))
})

test('x-should-retry overrules the status', async (t) => {
  const advise = (http, advice) => ({ http, headers: { 'x-should-retry': advice } })
  const session = await openRoute(t, 'claude', [advise(400, 'true'), advise(500, 'false')])
  assert.equal((await session.run('Go.')).status, 'failed')
  assert.deepEqual(kinds(session), ['transient'])
})

test('a delay is read from either header, or from the message', async (t) => {
  for (const [delay, headers, message] of [
    [20_500, { 'retry-after-ms': '20500', 'retry-after': '99' }],
    [12_250, { 'retry-after': '12.25' }],
    [11_054, {}, 'Please try again in 11.054s. Visit our site.'],
    [90_500, { 'retry-after': 'soon' }, 'Try again in 1m30.5s'],
    [40_000, {}, 'Please retry after 40 seconds.'],
    [35_000, {}, 'Try again in 35 seconds.'],
    [32_500, {}, 'You exceeded your current quota. Please retry in 32.500123s.'],
  ]) {
    const reply = { http: { kind: 'rate_limit', message }, headers }
    const { retry_at, before, after } = await retryTime(t, 'codex', reply)
    // Up to a quarter is added at random.
    assert.ok(retry_at >= before + delay && retry_at <= after + delay * 1.25 + 1, `${delay}`)
  }
})

test('a delay is read from each form of HTTP date', async (t) => {
  const date = new Date(Math.floor(Date.now() / 1000) * 1000 + 600_000)
  const [weekday, day, month, year, time] = date.toUTCString().split(/,? /)
  const longWeekday = date.toLocaleDateString('en', { weekday: 'long', timeZone: 'UTC' })
  for (const form of [
    date.toUTCString(),
    `${longWeekday}, ${day}-${month}-${year.slice(2)} ${time} GMT`,
    `${weekday} ${month} ${day.replace(/^0/, ' ')} ${time} ${year}`,
  ]) {
    const reply = { http: 503, headers: { 'retry-after': form } }
    const { retry_at, before, after } = await retryTime(t, 'chat', reply)
    assert.ok(retry_at >= +date && retry_at <= +date + after - before + 60_001, form)
  }
})

test('a reply that is paused for ever fails its turn, and not the next', async (t) => {
  const session = await openRoute(t, 'codex', { text: 'Soon.', stop: 'pause' })
  assert.match((await session.run('Go.')).error, /paused its reply 32 times/)
  assert.equal(session.mock.requests.length, 32)
  session.mock.script('Now.')
  assert.equal(await answer(session), 'Now.')
})
