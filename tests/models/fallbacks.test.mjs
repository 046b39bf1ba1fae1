import assert from 'node:assert/strict'
import { test } from 'node:test'
import { tool } from 'cairn-agent'
import { virtualClock } from '../support/clock.mjs'
import { DOWN, FIRST, limited, SECOND, startAgent, THIRD } from './support.mjs'

const fallbacks = [SECOND]
const tools = { now: tool({ run: () => 'Noon.' }) }
const CALL = { thinking: 'I need the time.', calls: [{ name: 'now' }] }

const UNAVAILABLE = [
  ['transient', DOWN],
  ['transient', { http: 'server' }],
  ['transient', { text: ['Half ', 'of it.'], cut: 'text' }],
  ['rate', limited(30)],
  ['rate', limited(86_400)],
  ['quota', { http: 'quota' }],
  ['timeout', { text: 'Late.', stall: 'head', ping: 0 }],
]
for (const [kind, failure] of UNAVAILABLE) {
  test(`the next model answers at once after ${JSON.stringify(failure)}`, async (t) => {
    const limits = kind === 'timeout' ? { first_byte_ms: 500 } : {}
    const { run, asked } = await startAgent(
      t,
      { first: failure, second: 'Hi.' },
      { fallbacks, limits },
    )
    const { ok, ofType } = await run()
    assert.deepEqual([ok.message, ok.model], ['Hi.', SECOND.model])
    assert.deepEqual(asked, ['first', 'second'])
    assert.deepEqual(
      ofType('model.switched').map((event) => [event.model, event.kind]),
      [[SECOND.model, kind]],
    )
    assert.deepEqual(ofType('retrying'), [])
    assert.equal(ofType('attempt.retracted').length, failure.cut ? 1 : 0)
  })
}

test('a bad request, a refusal, a bad key or a wrong model goes to no fallback', async (t) => {
  const failures = {
    invalid: { http: 'invalid' },
    policy: { text: 'No.', stop: 'refusal' },
    auth: { http: 'auth' },
    configuration: { http: 'not_found' },
    empty: { text: '' },
  }
  for (const [kind, first] of Object.entries(failures)) {
    const { run, second } = await startAgent(t, { first, second: 'Hi.' }, { fallbacks })
    assert.equal((await run()).kind, kind)
    assert.deepEqual(second.requests, [])
  }
})

test('a turn changes provider in the middle and stays, and the next turn goes back', async (t) => {
  const { run, asked, first, second, assertAccepted } = await startAgent(
    t,
    { first: [CALL, DOWN, 'Back.'], second: [CALL, { thinking: 'Enough.', text: 'Noon.' }] },
    { fallbacks, tools, thinking: 'low' },
  )
  const turn = await run()
  assert.deepEqual(
    turn.ofType('usage').map((event) => event.model),
    [FIRST.model, SECOND.model, SECOND.model],
  )
  assert.equal(second.last.thinking.length, 1)
  assert.equal((await run()).ok.model, FIRST.model)
  assert.deepEqual(asked, ['first', 'first', 'second', 'second', 'first'])
  assert.deepEqual(
    first.last.results.map(({ text }) => text),
    ['Noon.', 'Noon.'],
  )
  assertAccepted()
})

test('reasoning does not go to another service that has the same model', async (t) => {
  const twin = { ...FIRST, base_url: SECOND.base_url }
  const { run, second } = await startAgent(
    t,
    { first: [CALL, DOWN], second: 'Hi.' },
    { fallbacks: [twin], tools, thinking: 'low' },
  )
  await run()
  assert.deepEqual([second.last.thinking, second.last.results.length], [[], 1])
})

test('when all are down the turn waits, and tries them all again in order', async (t) => {
  const { run, asked } = await startAgent(
    t,
    { first: DOWN, second: [DOWN, DOWN, 'Hi.'], third: { http: 'quota' } },
    { fallbacks: [SECOND, THIRD] },
  )
  const { ok, ofType } = await run()
  const round = ['first', 'second', 'third']
  assert.deepEqual(asked, [...round, ...round, 'first', 'second'])
  assert.deepEqual([ok.model, ofType('retrying').length], [SECOND.model, 2])
})

test('a fallback that has never worked does not cut short the wait for the first model', async (t) => {
  const pass = virtualClock(t)
  const back = Date.now() + 600_000
  const first = () => (Date.now() < back ? DOWN : 'Hi.')
  const { run } = await startAgent(
    t,
    { first, second: { http: 'server' } },
    { fallbacks, limits: { backoff_ms: 500 } },
  )
  assert.equal((await pass(run())).ok.model, FIRST.model)
})

test('an outage of all ends at limits.outage_ms, and a spent quota of all at once', async (t) => {
  const spent = await startAgent(
    t,
    { first: { http: 'quota' }, second: { http: 'quota' } },
    { fallbacks },
  )
  const report = await spent.run()
  assert.deepEqual([report.kind, spent.asked], ['quota', ['first', 'second']])
  assert.match(report.error, /^the fallback gpt-6\.1-sol: /)

  const pass = virtualClock(t)
  const limits = { outage_ms: 120_000, backoff_ms: 500 }
  const { run } = await startAgent(t, { first: DOWN, second: DOWN }, { fallbacks, limits })
  const began = Date.now()
  assert.match((await pass(run())).error, /limits\.outage_ms is 120000/)
  assert.ok(Date.now() - began >= limits.outage_ms)
})

test('limits.attempts counts rounds', async (t) => {
  const { run, asked } = await startAgent(
    t,
    { first: DOWN, second: DOWN },
    { fallbacks, limits: { attempts: 2 } },
  )
  assert.equal((await run()).kind, 'transient')
  assert.deepEqual(asked, ['first', 'second', 'first', 'second'])
})

test('the wait that one model asks for is kept, and holds up no other', async (t) => {
  const pass = virtualClock(t, 100)
  const began = Date.now()
  const { run, asked } = await startAgent(
    t,
    { first: [limited(40), 'Back.'], second: [DOWN, DOWN, 'Hi.', 'Hi.'] },
    { fallbacks },
  )
  await pass(run('a'))
  const detour = await pass(run('b'))
  assert.deepEqual(asked, ['first', 'second', 'second', 'second', 'second'])
  assert.equal(detour.ofType('model.switched')[0].kind, 'rate')
  assert.ok(Date.now() - began < 10_000, 'they waited for the pace of the first model')
  t.mock.timers.tick(40_000)
  assert.equal((await pass(run('c'))).ok.message, 'Back.')
})

test('200 turns go round a model that keeps failing, and come back when it works', async (t) => {
  const pass = virtualClock(t, 1)
  const { run, first } = await startAgent(
    t,
    { first: DOWN, second: 'Hi.' },
    { fallbacks, concurrency: 10 },
  )
  const wave = (count) => pass(Promise.all(Array.from({ length: count }, (_, i) => run(`s${i}`))))
  assert.ok((await wave(200)).every(({ ok }) => ok.model === SECOND.model))
  const refused = first.requests.length
  assert.ok(refused <= 13, `${refused} requests went to it`)

  t.mock.timers.tick(16_000)
  await wave(50)
  assert.equal(first.requests.length, refused + 1)
  first.script('Back.')
  t.mock.timers.tick(16_000)
  await wave(1)
  assert.ok((await wave(20)).every(({ ok }) => ok.model === FIRST.model))
})

test('a model that others avoid is still tried before a turn waits', async (t) => {
  const { run, first, second } = await startAgent(t, { first: DOWN, second: 'Hi.' }, { fallbacks })
  for (const name of ['a', 'b', 'c']) await run(name)
  first.script('Back.')
  second.script({ http: 'quota' })
  const { ok, ofType } = await run('d')
  assert.deepEqual(
    [ok.message, ofType('model.switched').length, ofType('retrying')],
    ['Back.', 2, []],
  )
})

test('a subagent has fallbacks too', async (t) => {
  const root = [{ calls: [{ name: 'spawn_agent', input: { task: 'Count.' } }] }]
  const first = ({ prompts, messages }) =>
    prompts[0] === 'Count.' ? DOWN : (root[messages.length - 1] ?? 'Done.')
  const { run } = await startAgent(t, { first, second: 'Three.' }, { fallbacks, subagents: true })
  const { ok, ofType } = await run()
  assert.deepEqual([ok.model, ofType('agent.result')[0].ok.model], [FIRST.model, SECOND.model])
})

test('what was written for one service goes to its other models, and to no other service', async (t) => {
  const settings = {
    extra_body: { metadata: { user_id: 'u' } },
    provider_tools: [{ type: 'web_search_20250305', name: 'web_search' }],
    tool_choice: { type: 'tool', name: 'web_search' },
  }
  const { run, first, third, assertAccepted } = await startAgent(
    t,
    { first: DOWN, third: 'Hi.' },
    { fallbacks: [{ model: 'claude-haiku-5-5' }, THIRD], model: 'claude-sonnet-5', ...settings },
  )
  assert.equal((await run()).ok.model, THIRD.model)
  assert.deepEqual(
    [first.last.model, first.last.body.metadata, first.last.providerTools.length],
    ['claude-haiku-5-5', { user_id: 'u' }, 1],
  )
  const { metadata, tools, tool_choice } = third.last.body
  assert.deepEqual([metadata, tools, tool_choice], [undefined, undefined, undefined])
  assertAccepted()
})

test('each model gets a thinking level and an output limit that it takes', async (t) => {
  const list = ['gpt-5', 'gpt-4o'].map((model) => ({ ...SECOND, model }))
  const { run, second, third, assertAccepted } = await startAgent(
    t,
    { first: DOWN, second: DOWN, third: 'Hi.' },
    { fallbacks: [...list, THIRD], thinking: 'max' },
  )
  await run()
  assert.deepEqual(
    [...second.requests, third.last].map(({ effort, maxOutput }) => [
      effort ?? null,
      maxOutput ?? null,
    ]),
    [
      ['high', 64_000],
      [null, 16_384],
      [null, null],
    ],
  )
  assertAccepted()
})

test('a fallback that refuses the temperature is asked without it', async (t) => {
  const options = { fallbacks, model: 'claude-haiku-4-5', temperature: 0 }
  const { run, second } = await startAgent(t, { first: DOWN, second: 'Hi.' }, options)
  assert.equal((await run()).ok.message, 'Hi.')
  assert.deepEqual(
    second.requests.map(({ body }) => body.temperature),
    [0, undefined],
  )
})

test('a fallback has its own window, and what it teaches is kept apart', async (t) => {
  const long = 'word '.repeat(8000)
  const { agent, run, first, third } = await startAgent(
    t,
    { first: [long, DOWN, 'Hi.'], third: 'Short.' },
    { fallbacks: [THIRD] },
  )
  Object.assign(third.options, { contextWindow: 4096, unknownFields: ['stream_options'] })
  await run()
  const { ok, ofType } = await run()
  assert.equal(ok.message, 'Short.')
  assert.match(
    ofType('request.adapted')
      .map(({ detail }) => detail)
      .join(),
    /window of 4096.*stream_options/,
  )

  await (await agent.session('other').send(long)).text()
  assert.deepEqual([first.last.prompt, first.last.maxOutput], [long, 32_000])
})

test('wrong fallbacks are refused by name', async (t) => {
  const cases = [
    [SECOND, /`fallbacks` must be a list/],
    [['gpt-5'], /fallbacks\[0\] must be an object with a `model`/],
    [[SECOND, { model: '' }], /fallbacks\[1\]: `model`/],
    [[{ ...SECOND, headers: {} }], /fallbacks\[0\] has no option `headers`/],
    [[{ ...SECOND, provider: 'gemini' }], /fallbacks\[0\]: unknown provider/],
    [[{ ...SECOND, base_url: 'second' }], /fallbacks\[0\]: base_url must be a URL/],
    [[{ model: 'gpt-5', provider: 'codex' }], /fallbacks\[0\]: no API key: set OPENAI_API_KEY/],
    [[{ model: 'gpt-5', api_key: 'whose' }], /fallbacks\[0\]: api_key needs a `provider`/],
    [Array(9).fill(SECOND), /`fallbacks` must be a list of at most 8/],
  ]
  for (const [fallbacks, message] of cases) {
    await assert.rejects(startAgent(t, {}, { fallbacks }), { message, kind: 'configuration' })
  }
})

test('a typed answer is repaired by the fallback', async (t) => {
  const output = { type: 'object', properties: { total: { type: 'number' } }, required: ['total'] }
  const { run, assertAccepted } = await startAgent(
    t,
    { first: ['{}', DOWN], second: '{"total":3}' },
    { fallbacks },
  )
  const { ok } = await run('test', { output })
  assert.deepEqual([ok.output, ok.model], [{ total: 3 }, SECOND.model])
  assertAccepted()
})
