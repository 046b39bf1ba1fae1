import assert from 'node:assert/strict'
import { getEventListeners } from 'node:events'
import { test } from 'node:test'
import { createPlanClient } from 'cairn-agent/plans/client'
import { runCodePlan } from 'cairn-agent/plans/code-plan'
import { executorError } from 'cairn-agent/plans/executor'
import { createJailJsCodePlanExecutor } from 'cairn-agent/plans/executor/jailjs'
import { createQuickJsBrowserCodePlanExecutor } from 'cairn-agent/plans/executor/quickjs-browser'
import { createToolRegistry } from 'cairn-agent/plans/registry'
import { defineTools, err, ok, parseStandardSchema } from 'cairn-agent/plans/tool'
import { createHtmlTag } from 'cairn-agent/plans/ui'
import * as v from 'valibot'
import { z } from 'zod'
import { anything, errorOf, jail, quick, resultOf, run, turn, typesOf, uiOf } from './support.mjs'

const spec = { description: 'A tool', input: anything, output: anything }
const echo = ({ input }) => ok(input)
const hang = () => new Promise(() => {})
const custom = (execute) => ({
  profile: { id: 'custom', trust: 'controlled', supportsGeneratedUi: false },
  execute,
})

test('defineTools flattens namespaces in order, and names what is wrong', () => {
  const tools = defineTools({ b: { input: spec, deep: { c: spec } }, a: { ...spec, returns: 'x' } })
  assert.deepEqual(
    tools.map((tool) => tool.name),
    ['b.input', 'b.deep.c', 'a'],
  )
  assert.deepEqual(tools[2], { name: 'a', ...spec, returns: 'x' })
  assert.throws(() => defineTools({ a: { b: 1 } }), /"a.b" must be a tool/)
  assert.throws(
    () => defineTools({ a: { ...spec, output: {} } }),
    /"a" needs a Standard Schema as its output/,
  )
  assert.throws(() => defineTools({ a: { input: anything } }), /"a" needs a description/)
  assert.throws(() => createToolRegistry([...tools, tools[2]]), /Tool "a" is already registered\./)
})

test('parsed values travel on, from synchronous and asynchronous schemas', async () => {
  const input = v.pipeAsync(
    v.string(),
    v.transformAsync(async (text) => Number(text)),
  )
  const tools = defineTools({ next: { ...spec, input, output: z.object({ n: z.number() }) } })
  const handlers = { next: ({ input }) => ok({ n: input + 1, secret: 'stripped' }) }
  assert.deepEqual(await resultOf(quick, 'return tools.next("1")', { tools, handlers }), { n: 2 })
  await assert.rejects(parseStandardSchema(input, 1), ({ issues }) => issues.length === 1)
})

test('each way that a call fails is recorded under its id, even when caught', async () => {
  const shape = v.object({ n: v.number() })
  const tools = defineTools({
    toString: spec,
    strict: { ...spec, input: shape },
    wrong: { ...spec, output: shape },
    bare: spec,
    thrower: spec,
  })
  const handlers = {
    strict: echo,
    wrong: echo,
    bare: () => ({ status: 'ok' }),
    thrower: () => Promise.reject(new Error('boom')),
  }
  const code = `for (const name of ['nope', 'toString', 'strict', 'wrong', 'bare', 'thrower'])
    await tools[name]({ n: 'x' }).catch(() => {})`
  const { status, errors, events } = await run(quick, code, {
    tools,
    handlers,
    retry: { maxAttempts: 2 },
  })
  assert.equal(status, 'done')
  assert.deepEqual(
    Object.values(errors).map(({ callId, type }) => `${callId} ${type}`),
    [
      'call1 unknown_tool',
      'call2 missing_handler',
      'call3 invalid_input',
      'call4 invalid_output',
      'call5 invalid_output',
      'call6 handler_error',
    ],
  )
  assert.match(errors.call3.message, /^Invalid input for tool "strict": n: /)
  assert.deepEqual(errors.call3.issues[0].path, ['n'])
  const started = events.filter((event) => event.type === 'tool.started')
  assert.deepEqual(
    started.map((event) => event.tool),
    ['wrong', 'bare', 'thrower', 'thrower'],
  )
})

test('a retry emits the whole lifecycle in order', async () => {
  const flaky = ({ attempt, maxAttempts }) =>
    attempt < maxAttempts ? err({ code: 'busy', message: 'Busy', retryable: true }) : ok(attempt)
  const options = { id: 'p', handlers: { flaky }, retry: { maxAttempts: 2, delayMs: 1 } }
  const { events, ...outcome } = await run(quick, 'return tools.flaky(5)', options)
  const call = { planId: 'p', callId: 'call1', tool: 'flaky' }
  const error = {
    callId: 'call1',
    tool: 'flaky',
    type: 'handler_error',
    message: 'Busy',
    code: 'busy',
    retryable: true,
  }
  assert.deepEqual(outcome, { status: 'done', result: 2, errors: {} })
  assert.deepEqual(events, [
    { type: 'plan.started', planId: 'p', executorId: 'quickjs-browser' },
    { type: 'tool.started', ...call, input: 5 },
    { type: 'tool.retrying', ...call, attempt: 1, maxAttempts: 2, nextAttempt: 2, error },
    { type: 'tool.started', ...call, input: 5 },
    { type: 'tool.completed', ...call, output: ok(2) },
    { type: 'plan.completed', planId: 'p', executorId: 'quickjs-browser', result: 2 },
  ])
})

test('an error that is not retryable is tried once', async () => {
  const handlers = { a: () => err({ code: 'no', message: 'No' }) }
  const { events, error } = await run(quick, 'await tools.a()', {
    handlers,
    retry: { maxAttempts: 3 },
  })
  assert.deepEqual(typesOf(events), ['plan.started', 'tool.started', 'tool.failed', 'plan.failed'])
  assert.match(error, /No/)
})

test('an abort ends the wait before a retry, and reaches the handler', async () => {
  const controller = new AbortController()
  const signals = []
  function flaky({ signal }) {
    signals.push(signal)
    setTimeout(() => controller.abort('why'))
    throw new Error('Busy')
  }
  const options = {
    handlers: { flaky },
    signal: controller.signal,
    retry: { maxAttempts: 9, delayMs: 1e6 },
  }
  const { errorCode, errors } = await run(quick, 'await tools.flaky()', options)
  await turn()
  assert.deepEqual([errorCode, errors.call1.type], ['executor_aborted', 'cancelled'])
  assert.deepEqual(
    signals.map((signal) => signal.reason),
    ['why'],
  )
})

test('a failure cancels the open calls before its event, and the result is frozen', async () => {
  let finish
  const slow = () =>
    new Promise((resolve) => {
      finish = resolve
    })
  const { errors, events } = await run(quick, 'tools.slow(); throw 1', { handlers: { slow } })
  finish(err({ code: 'late', message: 'Late' }))
  await turn()
  assert.deepEqual(typesOf(events), ['plan.started', 'tool.started', 'tool.failed', 'plan.failed'])
  assert.equal(errors.call1.type, 'cancelled')
  assert.ok(Object.isFrozen(errors))
})

test("time in tools counts against the deadline, and not against the executor's limit", async () => {
  const executor = await createQuickJsBrowserCodePlanExecutor({ timeoutMs: 200 })
  const slow = () => new Promise((resolve) => setTimeout(resolve, 300, ok(1)))
  const code = 'let n = await tools.slow(); for (let i = 0; i < 5e4; i++) n++; return n'
  assert.equal(await resultOf(executor, code, { handlers: { slow } }), 50_001)
  for (const each of [jail, quick]) {
    assert.match(
      await errorOf(each, 'await tools.hang()', { handlers: { hang }, deadlineMs: 5 }),
      /deadline of 5 ms/,
    )
  }
})

test('the cap on tool calls is renewed for each event', async () => {
  const code = 'return html`<a onclick=${async (n) => { while (n--) await tools.echo() }}></a>`'
  const ui = await uiOf(quick, code, { handlers: { echo }, maxToolCalls: 2 })
  ui.render()
  await ui.runHandler('h0', 2)
  await assert.rejects(ui.runHandler('h0', 3), /maxToolCalls/)
  await ui.runHandler('h0', 2)
  ui.destroy()
})

test('a listener that throws or rejects changes nothing', async (t) => {
  const reported = t.mock.method(console, 'error', () => {})
  for (const onEvent of [() => assert.fail('sync'), async () => assert.fail('async')]) {
    assert.equal(await resultOf(quick, 'return tools.echo(1)', { handlers: { echo }, onEvent }), 1)
  }
  await turn()
  assert.equal(reported.mock.callCount(), 8)
})

test('bad options are refused by name', async () => {
  const refused = [
    [{ retry: { maxAttempts: 0 } }, /retry.maxAttempts/],
    [{ retry: { delayMs: -1 } }, /retry.delayMs/],
    [{ maxOps: 0 }, /maxOps/],
    [{ maxToolCalls: Number.NaN }, /maxToolCalls/],
    [{ deadlineMs: 2 ** 40 }, /deadlineMs/],
    [{ executor: Promise.resolve(quick) }, /await it/],
    [{ ui: {} }, /createHtmlTag/],
  ]
  for (const [options, name] of refused) await assert.rejects(run(quick, '', options), name)
  await assert.rejects(
    runCodePlan({ code: '', registry: createToolRegistry() }),
    /needs an executor/,
  )
  assert.throws(() => createPlanClient({ tools: [] }), /default executor/)
})

test("maxOps is the run's, else the client's, else the executor's", async () => {
  const executor = createJailJsCodePlanExecutor({ maxOps: 5000 })
  const limit = async (client, options) =>
    (await createPlanClient(client).runCodePlan('for (;;) {}', options)).error
  assert.match(await limit({ executor: jail }), /maximum operations exceeded.* 100000 /)
  assert.match(await limit({ executor }), / 5000 /)
  assert.match(await limit({ executor, maxOps: 6000 }), / 6000 /)
  assert.match(await limit({ executor, maxOps: 6000 }, { maxOps: 7000 }), / 7000 /)
})

test('a plan stays on the executor chosen for it, and is never replayed', async () => {
  let charges = 0
  const handlers = { charge: () => ok(++charges) }
  const unused = custom(() => assert.fail('The default executor ran'))
  const outcomes = await Promise.all(
    [jail, quick].map((executor) =>
      run(unused, 'await tools.charge(); throw 1', { handlers, executor }),
    ),
  )
  assert.deepEqual(
    outcomes.map((outcome) => outcome.executorId),
    ['jailjs', 'quickjs-browser'],
  )
  assert.equal(charges, 2)
})

test('a client names its default executor', () => {
  assert.equal(createPlanClient({ executor: quick }).executor, quick)
})

test('the two early failures emit only plan.failed, and do not execute', async () => {
  const executor = custom(() => assert.fail('It ran'))
  const signal = AbortSignal.abort()
  for (const [options, code] of [
    [{ signal, ui: { html: createHtmlTag() } }, 'executor_unsupported_generated_ui'],
    [{ signal }, 'executor_aborted'],
  ]) {
    const { errorCode, events } = await run(executor, '', options)
    assert.deepEqual([errorCode, typesOf(events)], [code, ['plan.failed']])
  }
})

test("a custom executor gets the code and signal as given, and chooses its error's code", async () => {
  const { signal } = new AbortController()
  const code = '```js\n1\n```'
  const context = await resultOf(
    custom((given) => given),
    code,
    { signal },
  )
  assert.deepEqual([context.code, context.signal === signal, context.maxOps], [code, true, 100_000])
  assert.equal(getEventListeners(signal, 'abort').length, 0)
  const down = custom(() => Promise.reject(executorError('executor_unavailable', 'Down')))
  const { events, ...outcome } = await run(down, '')
  assert.deepEqual(outcome, {
    status: 'failed',
    errors: {},
    error: 'Down',
    errorCode: 'executor_unavailable',
    executorId: 'custom',
  })
})

test('console arguments are clipped, unless a console is given', async () => {
  const code = 'console.log("x".repeat(1001), Array(30).fill(0), { a: { b: [], c: {} } }, 1n)'
  for (const executor of [jail, quick]) {
    const { events } = await run(executor, code)
    assert.deepEqual(events[1].args, [
      `${'x'.repeat(1000)}...`,
      Array(20).fill(0),
      { a: { b: '[Array]', c: '[Object]' } },
      '1n',
    ])
  }
  const lines = []
  const { events } = await run(quick, 'console.info(1)', {
    console: { info: (n) => lines.push(n) },
  })
  assert.deepEqual([lines, events.length], [[1], 2])
})

test('results can be mapped, chained and unwrapped', () => {
  const failed = err({ code: 'no', message: 'No' })
  const cases = { ok: (value) => value, err: (error) => error }
  assert.equal(
    ok(1)
      .map((n) => n + 1)
      .andThen((n) => ok(n * 2))
      .mapError(assert.fail)
      .match(cases),
    4,
  )
  assert.equal(failed.map(assert.fail).andThen(assert.fail).tap(assert.fail).unwrapOr(0), 0)
  assert.equal(failed.mapError((error) => error.retryable).match(cases), false)
  assert.throws(() => failed.unwrap(), /No/)
})
