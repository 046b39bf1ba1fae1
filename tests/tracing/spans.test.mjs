import assert from 'node:assert/strict'
import { test } from 'node:test'
import { SpanKind, SpanStatusCode, trace } from '@opentelemetry/api'
import { createHandler } from 'cairn-agent/http'
import { gate } from 'cairn-agent/testing'
import { callThenEcho, exported, firstEvent, PLACES, startAgent } from '../agent/support.mjs'
import { assertWhole, startTracer, treeOf } from './support.mjs'

async function startTraced(t, { provider, ...options }) {
  const tracing = startTracer(provider)
  const { tracer } = tracing
  const weather = {
    async run() {
      await null
      tracer.startSpan('lookup').end()
      return 'Sunny.'
    },
  }
  const started = await startAgent(t, { name: 'guide', tracer, tools: { weather }, ...options })
  return { ...tracing, ...started }
}

const inSpan = (tracer, name, run) =>
  tracer.startActiveSpan(name, (span) => run().finally(() => span.end()))

const CALL = { name: 'weather', input: {} }

test('a turn, its requests and its call have the attributes of the conventions', async (t) => {
  const usage = { input: 1000, cacheRead: 300, cacheWrite: 200, output: 50 }
  const { session, spans, named } = await startTraced(t, {
    script: [
      { calls: [CALL], usage },
      { text: 'Pack a hat.', usage },
    ],
    model: 'claude-haiku-4-5',
    endpoint: 'https://models.invalid:8443/v1/messages',
    prices: { 'claude-haiku-4-5': { input: 1, cache_read: 1, cache_write: 1, output: 10 } },
    limits: { output_tokens: 2000 },
  })
  const reply = await session.send('What to pack?', { request_id: 'r"1', temperature: 0.5 })
  await reply.text()
  const { call_id } = await firstEvent(reply, 'tool.call')

  const all = { 'gen_ai.conversation.id': 'test', 'cairn.request_id': 'r"1' }
  const model = { 'gen_ai.provider.name': 'anthropic', 'gen_ai.request.model': 'claude-haiku-4-5' }
  const used = (times) => ({
    'gen_ai.usage.input_tokens': 1000 * times,
    'gen_ai.usage.cache_read.input_tokens': 300 * times,
    'gen_ai.usage.cache_creation.input_tokens': 200 * times,
    'gen_ai.usage.output_tokens': 50 * times,
    'gen_ai.usage.reasoning.output_tokens': 0,
    'cairn.usage.cost': 0.0015 * times,
  })
  const chat = (reason) => ({
    ...all,
    ...model,
    ...used(1),
    'gen_ai.operation.name': 'chat',
    'gen_ai.request.stream': true,
    'gen_ai.request.max_tokens': 2000,
    'gen_ai.request.temperature': 0.5,
    'gen_ai.response.finish_reasons': [reason],
    'server.address': 'models.invalid',
    'server.port': 8443,
  })
  const tool = {
    'gen_ai.operation.name': 'execute_tool',
    'gen_ai.tool.name': 'weather',
    'gen_ai.tool.type': 'function',
    'gen_ai.tool.call.id': call_id,
  }
  const agent = { 'gen_ai.operation.name': 'invoke_agent', 'gen_ai.agent.name': 'guide' }
  assert.deepEqual(
    spans.map(({ name, kind, attributes }) => [name, kind, attributes]),
    [
      ['chat claude-haiku-4-5', SpanKind.CLIENT, chat('tool_call')],
      ['lookup', SpanKind.INTERNAL, {}],
      ['execute_tool weather', SpanKind.INTERNAL, { ...all, ...tool }],
      ['chat claude-haiku-4-5', SpanKind.CLIENT, chat('stop')],
      ['invoke_agent guide', SpanKind.INTERNAL, { ...all, ...model, ...used(2), ...agent }],
    ],
  )
  const root = assertWhole(spans)
  for (const { start, end, status } of [...named('chat'), ...named('execute_tool')]) {
    assert.ok(root.start <= start && start <= end && end <= root.end)
    assert.equal(status.code, SpanStatusCode.UNSET)
  }
})

test('of an endpoint, only its host and port are in a span', async (t) => {
  for (const [origin, ...server] of [
    ['https://models.invalid', 'models.invalid', 443],
    ['http://[2001:db8::1]', '2001:db8::1', 80],
    ['http://[2001:db8::1]:81', '2001:db8::1', 81],
  ]) {
    const endpoint = `${origin}/v1/messages?key=a:1@private`
    const { ask, spans } = await startTraced(t, { script: 'Hi.', endpoint })
    await ask('Go.')
    const [{ attributes }] = spans
    assert.deepEqual([attributes['server.address'], attributes['server.port']], server)
    assert.doesNotMatch(JSON.stringify(spans), /private/)
  }
})

const TREES = {
  'a reply': ['  chat', '  chat', '  execute_tool weather', '    lookup'],
  'a cell': [
    '  chat',
    '  chat',
    '  execute_tool exec',
    '    cell',
    '      execute_tool weather',
    '        lookup',
  ],
  'a subagent': [
    '  chat',
    '  chat',
    '  chat',
    '  execute_tool spawn_agent',
    '  execute_tool wait_agent',
    '  invoke_agent subagent',
    '    chat',
    '    chat',
    '    execute_tool weather',
    '      lookup',
  ],
}

for (const [place, { settings, script }] of Object.entries(PLACES)) {
  test(`a call from ${place} is the active span inside its tool`, async (t) => {
    const { ask, spans, named } = await startTraced(t, { ...settings, script: script(CALL) })
    assert.match(await ask('Go.'), /Sunny/)
    assert.deepEqual(treeOf(spans), ['invoke_agent guide', ...TREES[place]])
    const tokens = ({ attributes }) => attributes['gen_ai.usage.input_tokens']
    const total = named('chat').reduce((sum, span) => sum + tokens(span), 0)
    assert.equal(tokens(assertWhole(spans)), total)
  })
}

test('a cell that outlasts its `exec` keeps its later calls', async (t) => {
  const code = '// @exec: {"yield_time_ms": 1}\nawait tools.hold({}); await tools.hold({})'
  const held = Promise.withResolvers()
  const { ask, spans } = await startTraced(t, {
    code_mode: true,
    tools: { hold: { run: () => held.promise } },
    script: [
      { calls: [{ name: 'exec', input: { code } }] },
      () => {
        held.resolve('Go on.')
        return { calls: [{ name: 'wait', input: { cell_id: '1' } }] }
      },
      'Done.',
    ],
  })
  await ask('Go.')
  assert.deepEqual(treeOf(spans).slice(4), [
    '  execute_tool exec',
    '    cell',
    '      execute_tool hold',
    '      execute_tool hold',
    '  execute_tool wait',
  ])
})

test("the application's other functions run in the turn's span, or the call's", async (t) => {
  const active = {}
  const note = (name, value) => () => {
    active[name] = trace.getActiveSpan()?.name
    return value
  }
  const { ask } = await startTraced(t, {
    instructions: note('instructions', 'Be brief.'),
    published: note('published'),
    tools: { weather: { approval: note('approval', false), run: () => 'Sunny.' } },
    script: (request) => note('request', callThenEcho(CALL)(request))(),
  })
  await ask('Go.')
  assert.deepEqual(active, {
    instructions: 'invoke_agent guide',
    request: 'invoke_agent guide',
    approval: 'execute_tool weather',
    published: undefined,
  })
})

test("sessions at once each join their own submitter's trace, or begin one", async (t) => {
  const { tracer, ask, spans } = await startTraced(t, { script: callThenEcho(CALL) })
  const turns = ['a', 'b', 'c'].map((name) => inSpan(tracer, name, () => ask('Go.', name)))
  await Promise.all([...turns, ask('Go.', 'alone')])
  const turn = ['invoke_agent guide', ...TREES['a reply']]
  const under = (name) => [name, ...turn.map((line) => `  ${line}`)]
  const traces = Object.values(Object.groupBy(spans, ({ trace }) => trace))
  assert.deepEqual(traces.map(treeOf).sort(), [under('a'), under('b'), under('c'), turn])
})

test('a turn over HTTP joins the span around the handler, and a bare header is ignored', async (t) => {
  const { agent, tracer, spans } = await startTraced(t, { script: 'Hi.' })
  const request = new Request('http://agent.invalid/sessions/a/turns', {
    method: 'POST',
    headers: { accept: 'text/event-stream', traceparent: TRACEPARENT },
    body: '{"prompt": "Go."}',
  })
  const handle = createHandler(agent, { authorize: () => true })
  await inSpan(tracer, 'POST', async () => (await handle(request)).text())
  assert.deepEqual(treeOf(spans), ['POST', '  invoke_agent guide', '    chat'])
})

const TRACEPARENT = `00-${'ab'.repeat(16)}-${'cd'.repeat(8)}-01`

test('`traceparent` names the parent, stays with a retry, and is in no export', async (t) => {
  const script = [{ http: 'auth' }, { http: 'auth' }, 'Hi.']
  const { session, tracer, named } = await startTraced(t, { script })
  const first = await session.send('Go.', { traceparent: TRACEPARENT })
  await first.report()
  const second = await session.retry(first.request_id)
  await second.report()
  await inSpan(tracer, 'again', async () => (await session.retry(second.request_id)).text())
  const given = ['ab'.repeat(16), 'cd'.repeat(8)]
  const [again] = named('again')
  assert.deepEqual(
    named('invoke_agent').map(({ trace, parent }) => [trace, parent]),
    [given, given, [again.trace, again.id]],
  )
  assert.doesNotMatch(await exported(session), new RegExp(`abababab|${again.trace}`))
})

test('a turn whose submitter was not sampled has no spans, nor have its tools', async (t) => {
  const { session, spans } = await startTraced(t, { script: callThenEcho(CALL) })
  const reply = await session.send('Go.', { traceparent: TRACEPARENT.replace(/01$/, '00') })
  assert.equal(await reply.text(), 'Sunny.')
  assert.deepEqual(spans, [])
})

test('failures are errors of their own spans, and each attempt has one', async (t) => {
  const { session, spans } = await startTraced(t, {
    script: [
      { http: 'rate_limit', headers: { 'retry-after-ms': '1' } },
      { calls: [CALL] },
      { http: 'auth' },
    ],
    tools: { weather: { run: () => new Error('No sky.') } },
  })
  await (await session.send('Go.')).report()
  assert.deepEqual(treeOf(spans), [
    'invoke_agent guide !auth',
    '  chat',
    '  chat !auth',
    '  chat !rate',
    '  execute_tool weather !failed',
  ])
  assert.deepEqual(assertWhole(spans).status, { code: SpanStatusCode.ERROR, message: 'auth' })
})

test('a cancel ends the span of the request', async (t) => {
  const held = gate()
  const { session, spans } = await startTraced(t, { script: { text: 'Hi', hold: { gate: held } } })
  const reply = await session.send('Go.')
  await held.reached
  await reply.cancel()
  await reply.report()
  assert.deepEqual(treeOf(spans), ['invoke_agent guide !cancelled', '  chat !cancelled'])
})

for (const [place, { settings, script }] of Object.entries(PLACES)) {
  test(`a removal during a call from ${place} ends every span`, async (t) => {
    const begun = Promise.withResolvers()
    const { session, spans } = await startTraced(t, {
      ...settings,
      script: script(CALL),
      tools: { weather: { run: () => new Promise(() => begun.resolve()) } },
    })
    await session.send('Go.')
    await begun.promise
    await session.remove()
    assert.match(treeOf(spans).join('\n'), /^invoke_agent guide !cancelled.*weather !cancelled/s)
  })
}

const PRIVATE = {
  instructions: 'Private instructions.',
  script: [
    { calls: [{ name: 'weather', input: { city: 'Private "Zürich"' } }, { name: 'broken' }] },
    'Private answer: 晴れ\n',
    { http: { kind: 'auth', message: 'Private complaint.' } },
  ],
  tools: {
    weather: {
      parameters: { type: 'object', properties: { city: { type: 'string' } } },
      run: () => ({ sky: 'Private result.' }),
    },
    broken: { run: () => new Error('Private error.') },
  },
}

async function talkPrivately(session) {
  const context = { user: 'Private user.' }
  await (await session.send('Private\r\nprompt.', { context })).text()
  await (await session.send('Private again.', { context })).report()
}

test('no content is in any span', async (t) => {
  const { session, spans } = await startTraced(t, PRIVATE)
  await talkPrivately(session)
  assert.equal(spans.length, 7)
  assert.doesNotMatch(JSON.stringify(spans), /Private/)
})

test('`trace_content` adds prompts, answers, inputs, results and errors, and no context', async (t) => {
  const { session, spans, named } = await startTraced(t, { ...PRIVATE, trace_content: true })
  await talkPrivately(session)
  const read = ({ attributes }, name) => JSON.parse(attributes[`gen_ai.${name}`])
  const parts = (content) => [{ type: 'text', content }]
  const [turn, failed] = named('invoke_agent')
  const answer = [
    { role: 'assistant', finish_reason: 'stop', parts: parts('Private answer: 晴れ\n') },
  ]
  assert.deepEqual(read(turn, 'input.messages'), [
    { role: 'user', parts: parts('Private\r\nprompt.') },
  ])
  assert.deepEqual(read(turn, 'output.messages'), answer)
  assert.deepEqual(read(named('chat')[1], 'output.messages'), answer)
  const [call] = named('execute_tool weather')
  assert.deepEqual(read(call, 'tool.call.arguments'), { city: 'Private "Zürich"' })
  assert.deepEqual(read(call, 'tool.call.result'), { sky: 'Private result.' })
  assert.match(read(named('execute_tool broken')[0], 'tool.call.result'), /Private error/)
  assert.match(failed.status.message, /Private complaint/)
  assert.doesNotMatch(JSON.stringify(spans), /Private user/)
})

test('long content is clipped, and a file is only named by its type', async (t) => {
  const long = 'é"😀\n'.repeat(20_000)
  const { session, spans } = await startTraced(t, {
    trace_content: true,
    script: [{ calls: [CALL] }, long],
    tools: { weather: { run: () => long } },
  })
  const image = { type: 'image', mimeType: 'image/png', data: 'iVBORw0KGgoAAAAA' }
  await (await session.send([image, { type: 'text', text: long }])).text()
  const texts = spans.flatMap(({ attributes }) => Object.values(attributes).map(String))
  assert.ok(texts.every((text) => text.isWellFormed() && Buffer.byteLength(text) < 17_000))
  const [{ parts }] = JSON.parse(assertWhole(spans).attributes['gen_ai.input.messages'])
  assert.match(parts[0].content, /^\[image\/png\]\né"😀\n/)
})

test('with no tracer, or with no SDK behind it, the journal has nothing of traces', async (t) => {
  for (const tracer of [undefined, trace.getTracer('unregistered')]) {
    const { ask, session, errors } = await startAgent(t, { script: 'Hi.', tracer })
    assert.equal(await ask('Go.'), 'Hi.')
    assert.doesNotMatch(await exported(session), /trace/)
    assert.deepEqual(errors, [])
  }
})

test('a tracer that throws is reported, and the turn goes on', async (t) => {
  for (const fatal of ['invoke_agent', 'chat', 'execute_tool']) {
    const real = startTracer().tracer
    const startSpan = (name, ...rest) =>
      name.startsWith(fatal) ? assert.fail('Broken.') : real.startSpan(name, ...rest)
    const options = { tracer: { startSpan }, script: callThenEcho(CALL) }
    const { ask, errors } = await startTraced(t, options)
    assert.equal(await ask('Go.'), 'Sunny.')
    assert.equal(errors[0].message, 'Broken.')
  }
})

test('wrong settings and a malformed traceparent are refused by name', async (t) => {
  for (const tracer of [null, true, trace.getTracerProvider()])
    await assert.rejects(startAgent(t, { tracer }), /`tracer` must be an OpenTelemetry Tracer/)
  await assert.rejects(startAgent(t, { trace_content: 'no' }), /`trace_content` must be true/)
  const { session } = await startTraced(t, { script: 'Hi.' })
  const zeros = TRACEPARENT.replace('cd'.repeat(8), '0'.repeat(16))
  for (const traceparent of ['', 7, TRACEPARENT.toUpperCase(), `${TRACEPARENT}"`, zeros])
    await assert.rejects(session.send('Go.', { traceparent }), /traceparent/)
})
