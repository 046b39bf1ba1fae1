import assert from 'node:assert/strict'
import { Readable } from 'node:stream'
import { test } from 'node:test'
import { setImmediate as tick } from 'node:timers/promises'
import { createAgent, HostFailure } from 'cairn-agent'
import { NodeSql } from 'cairn-agent/node'
import { gate, PROVIDERS, replaySession, scriptedModel } from 'cairn-agent/testing'
import { agentOf, appSettings } from '../migration/app.mjs'
import { readFixture } from '../migration/fixtures.mjs'
import { call, toolOf } from './support.mjs'

const say = async (session, prompt, options) => (await session.send(prompt, options)).report()

/** Gives the export of a session on which `play` has acted. */
async function record(
  script,
  options,
  play = (session) => say(session, 'Go.', { request_id: 'go' }),
) {
  const model = scriptedModel(script, { provider: options.provider })
  const agent = await createAgent({ ...model.settings, sql: new NodeSql(':memory:'), ...options })
  const session = agent.session('recorded')
  await play(session)
  const lines = (await Array.fromAsync(session.export())).join('')
  await agent.close()
  assert.deepEqual(model.rejections, [])
  return lines
}

const outputsOf = (turns) => turns.map(({ calls }) => calls.map(({ output }) => output))
const double = toolOf(({ n }) => ({ n, twice: n * 2 }))

for (const provider of PROVIDERS) {
  test(`${provider}: each turn gets its replies, and today's tools run`, async () => {
    const calls = [1, 2].map((n) => ({ name: 'double', input: { n } }))
    const script = [
      { thinking: 'Hm.', text: 'Wait.', calls },
      'Två.',
      call('double', { n: 3 }),
      '六',
    ]
    const lines = await record(script, { provider, tools: { double } }, async (session) => {
      await say(session, 'One.')
      await say(session, 'Two.')
    })
    const seen = []
    const reordered = toolOf(({ n }) => seen.push(n) && { twice: n * 2, n })
    const turns = await replaySession(lines, { agent: { provider, tools: { double: reordered } } })
    assert.deepEqual(seen, [1, 2, 3])
    assert.deepEqual(
      turns.map(({ report, calls }) => [report.ok.message, calls.length]),
      [
        ['Två.', 2],
        ['六', 1],
      ],
    )
  })
}

test('a changed result, schema, name or approval fails, and is named', async () => {
  const lines = await record([call('double', { n: 2 }), 'Four.'], { tools: { double } })
  const fails = (tools, message) =>
    assert.rejects(replaySession(lines, { agent: { tools } }), { message })
  await fails(
    { double: toolOf(({ n }) => ({ n, twice: n * 3 })) },
    `The turn "go" differs from its recording:
  double({"n":2})
    recorded: ended as completed, with {"n":2,"twice":4}
    replayed: ended as completed, with {"n":2,"twice":6}`,
  )
  await fails({ double: toolOf(() => assert.fail('Broken.')) }, /replayed: ended as failed.*Broken/)
  await fails({ twice: double }, /no tool named/)
  await fails({ double: { ...double, approval: true } }, /replayed: asked for approval/)
  await fails({ double: toolOf() }, /replayed: suspended/)
})

test('`normalize` leaves out what may change', async () => {
  const tools = { stamp: toolOf((_input, { call_id }) => ({ call_id, ok: true })) }
  const lines = await record([call('stamp'), 'Done.'], { tools })
  await assert.rejects(replaySession(lines, { agent: { tools } }), /differs/)
  await replaySession(lines, { agent: { tools }, normalize: ({ ok }, { tool }) => [tool, ok] })
})

test('approvals, edits, denials and answers are given as they were', async () => {
  const tools = { pay: toolOf(({ n }) => `Paid ${n}.`, { approval: true }), ask: toolOf() }
  const answers = [
    { approved: true, input: { n: 4 } },
    { approved: false, reason: 'Too much.' },
    { output: { colour: 'red' } },
    { error: 'Nobody is in.' },
  ]
  const script = [call('pay', { n: 5 }), call('pay', { n: 99 }), call('ask'), call('ask'), 'Done.']
  const lines = await record(script, { tools }, async (session) => {
    for await (const { event } of (await session.send('Go.')).events()) {
      if (event.type === 'approval.requested') await session.approve(event.call_id, answers.shift())
      if (event.type === 'tool.suspended') await session.resolve(event.call_id, answers.shift())
    }
  })
  const [{ calls }] = await replaySession(lines, { agent: { tools } })
  assert.deepEqual(
    calls.map(({ status, output }) => (status === 'denied' ? status : output)),
    ['Paid 4.', 'denied', { colour: 'red' }, 'Nobody is in.'],
  )
  const unasked = { ...tools, pay: { ...tools.pay, approval: false } }
  await assert.rejects(replaySession(lines, { agent: { tools: unasked } }), /recorded: asked for/)
})

test('a turn keeps its tools and its output, and needs a context if it had one', async () => {
  const tools = { who: toolOf((_input, { context, session }) => `${context.user} ${session}`) }
  const output = { type: 'object', properties: { a: { type: 'number' } }, required: ['a'] }
  const context = { user: 'Ann' }
  const lines = await record([call('who'), '{"a":"x"}', '{"a":1}'], { tools }, (session) =>
    say(session, 'Go.', { request_id: 'go', context, output, tools: ['who'] }),
  )
  await assert.rejects(replaySession(lines, { agent: { tools } }), /"go" had a context/)
  const [{ report }] = await replaySession(lines, {
    agent: { tools },
    context,
    session: 'recorded',
  })
  assert.deepEqual(report.ok.output, { a: 1 })
})

test('retries, steers, failures, cancels, summaries and rewinds leave the calls in step', async () => {
  const held = gate()
  const hanging = gate()
  const tools = {
    double,
    hang: toolOf(() => new Promise(() => hanging.arrive())),
    unsure: toolOf(() => new HostFailure('Lost.', 'unknown')),
  }
  const script = [
    { text: ['Cut ', 'off'], cut: 'text' },
    { text: 'Nothing to do.', hold: { gate: held } },
    {
      calls: [
        { name: 'double', json: '{"n' },
        { name: 'double', input: { n: 1 } },
      ],
    },
    call('unsure'),
    { http: 'policy' },
    call('hang'),
    'A summary.',
    call('double', { n: 2 }),
    'Done.',
  ]
  const lines = await record(script, { tools, limits: { backoff_ms: 1 } }, async (session) => {
    const first = await session.send('Go.', { request_id: 'first' })
    await held.reached
    await session.steer('more', 'Double one.')
    held.release()
    assert.equal((await first.report()).status, 'failed')
    const second = await session.retry('first')
    await hanging.reached
    await second.cancel()
    await session.submit({ request_id: 'summary', compact: true })
    await say(session, 'Again.', { request_id: 'last' })
    await session.rewind('last')
  })
  const today = { ...tools, unsure: toolOf(() => 'Sure.') }
  assert.deepEqual(outputsOf(await replaySession(lines, { agent: { tools: today } })), [
    [{ n: 1, twice: 2 }, 'Sure.'],
    [],
    [{ n: 2, twice: 4 }],
  ])
})

test('a turn that now passes a limit fails', async () => {
  const lines = await record([call('double', { n: 1 }), 'Two.'], { tools: { double } })
  const agent = { tools: { double }, limits: { steps: 1 } }
  await assert.rejects(replaySession(lines, { agent }), /it now fails/)
})

test("a cell's calls are compared, also after it has yielded", async () => {
  const code = `
    await yield_control()
    const { twice } = await tools.double({ n: 1 })
    await new Promise((wake) => setTimeout(wake, 20))
    await tools.double({ n: twice })`
  const script = [call('exec', { code }), call('wait', { cell_id: '1' }), 'Done.']
  const agent = { tools: { double }, code_mode: true }
  const lines = await record(script, agent)
  assert.deepEqual(outputsOf(await replaySession(lines, { agent })), [
    [
      { n: 1, twice: 2 },
      { n: 2, twice: 4 },
    ],
  ])
  const tools = { double: toolOf(({ n }) => ({ n, twice: 7 })) }
  await assert.rejects(
    replaySession(lines, { agent: { ...agent, tools } }),
    /double\({"n":2}\) is no longer called\n {2}double\({"n":7}\) is not in the recording/,
  )
  await assert.rejects(replaySession(lines, { agent: { tools } }), /no tool named \\"exec/)
})

test('a cell may end sooner than it did, and a context may outgrow the window', async () => {
  const released = gate()
  const text = 'Many words. '.repeat(2000)
  const waits = Array(10).fill({ text, ...call('wait', { cell_id: '1', yield_time_ms: 1 }) })
  const lastWait = () => {
    released.release()
    return call('wait', { cell_id: '1' })
  }
  const code = 'await yield_control(); await tools.slow({})'
  const script = [call('exec', { code }), ...waits, lastWait, 'Done.']
  const slow = toolOf(() => released.released.then(() => 'At last.'))
  const agent = { tools: { slow }, code_mode: true }
  const lines = await record(script, agent)
  const types = new Set()
  const published = (_session, events) => events.map(({ event }) => types.add(event.type))
  const small = { ...agent, context_window: 20_000, published }
  const turns = await replaySession(lines, { agent: small })
  assert.deepEqual([types.has('result'), types.has('context.rewritten')], [true, false])
  assert.deepEqual([outputsOf(turns), turns[0].report.ok.message], [[['At last.']], 'Done.'])
})

test('subagents get their own replies, and their calls keep the recorded order', async () => {
  const counter = (ticks) => {
    let total = 0
    const add = toolOf(async ({ n }) => {
      for (let i = 0; i < ticks; i++) await tick()
      total += n
      return n
    })
    return { tools: { add, total: toolOf(() => total) }, subagents: true }
  }
  const bothEnded = gate()
  let spawned = 0
  const spawn = { name: 'spawn_agent', input: { task: 'Add.' } }
  const script = ({ prompts, step, results }) => {
    if (prompts[0] === 'Add.') return step === 0 ? call('add', { n: ++spawned }) : 'Added.'
    if (results.length === 0)
      return { text: Array(30).fill('So. '), pace: 2, calls: [spawn, spawn] }
    const [first, second] = results.slice(0, 2).map(({ text }) => JSON.parse(text).agent_id)
    if (results.length === 2) return call('wait_agent', { agent_ids: [first] })
    // The second is not waited for, so only the order of the recording says that it has finished.
    if (results.length === 3) return call('list_agents')
    if (results.length === 4) return { ...call('total'), hold: { gate: bothEnded } }
    return results.length === 5 ? call('close_agent', { agent_id: second }) : 'Three.'
  }
  const lines = await record(script, { ...counter(0), event_coalesce_ms: 0 }, async (session) => {
    let ended = 0
    for await (const { event } of (await session.send('Go.')).events())
      if (event.type === 'agent.result' && ++ended === 2) bothEnded.release()
  })
  const results = []
  const published = (_session, events) =>
    results.push(...events.map(({ event }) => event).filter(({ type }) => type === 'tool.result'))
  const turns = await replaySession(lines, { agent: { ...counter(200), published } })
  assert.deepEqual(outputsOf(turns), [[1, 2, 3]])
  assert.deepEqual(new Set(results.map(({ status }) => status)), new Set(['completed']))
})

test('an export may be a stream, or saved on Windows; one that is cut or empty is refused', async () => {
  const agent = { tools: { double } }
  const lines = await record([call('double', { n: 1 }), 'Two.'], agent)
  const windows = `\ufeff${lines.replaceAll('\n', '\r\n')}`
  for (const given of [windows, Readable.from([Buffer.from(windows)])])
    assert.deepEqual(outputsOf(await replaySession(given, { agent })), [[{ n: 1, twice: 2 }]])

  await assert.rejects(replaySession(lines.replace('{"end":true}', ''), { agent }), /cut short/)
  await assert.rejects(replaySession('session.jsonl', { agent }), /takes the export itself/)
  await assert.rejects(replaySession(lines, agent), /no option `tools`/)
  await assert.rejects(replaySession(lines), /takes an export and {agent}/)
  const unrun = await record([], { drive: false, name: 'desk' }, (session) => session.send('Go.'))
  await assert.rejects(replaySession(unrun, { agent }), /no turn that ran/)
})

test('what release 0.1.0 exported replays', async () => {
  const exports = JSON.parse(readFixture('exports.json'))
  const expected = {
    finished: ['pay'],
    compacted: ['pay'],
    image: ['report'],
    unsafe: ['pay'],
    subagents: [],
  }
  for (const [name, tools] of Object.entries(expected)) {
    const { settings } = appSettings(agentOf(name))
    const turns = await replaySession(exports[name], { agent: settings })
    assert.deepEqual(
      turns.flatMap(({ calls }) => calls.map(({ tool }) => tool)),
      tools,
    )
  }
})

test('a `normalize` that would make all outputs equal is refused, and so is a path', async () => {
  const lines = await record([call('double', { n: 1 }), 'Two.'], { tools: { double } })
  const agent = { tools: { double: toolOf(() => 'wrong') } }
  await assert.rejects(
    replaySession(lines, { agent, normalize: async (output) => output }),
    /gave a promise for double/,
  )
  await assert.rejects(replaySession(lines, { agent, normalize() {} }), /gave nothing/)
  await replaySession(lines, { agent, normalize: () => null })
  for (const wrong of ['refund.jsonl', Promise.resolve(lines)])
    await assert.rejects(replaySession(wrong, { agent }), /takes the export itself/)
})

test('an edit that was refused is left out, and one that is refused today is a difference', async () => {
  const upTo = (maximum) => ({
    pay: toolOf(({ n }) => `Paid ${n}.`, {
      approval: true,
      parameters: { type: 'object', properties: { n: { type: 'number', maximum } } },
    }),
  })
  const sql = new NodeSql(':memory:')
  const lines = await record(
    [call('pay', { n: 1 }), 'Done.'],
    { sql, tools: upTo(100) },
    async (session) => {
      // It has no tools, so it cannot refuse an edit at once.
      const desk = await createAgent({
        ...scriptedModel().settings,
        name: 'desk',
        drive: false,
        sql,
      })
      const edits = [500, 15]
      for await (const { event } of (await session.send('Pay.')).events()) {
        if (event.type !== 'approval.requested') continue
        await desk
          .session('recorded')
          .approve(event.call_id, { approved: true, input: { n: edits.shift() } })
      }
      assert.deepEqual(edits, [])
      await desk.close()
    },
  )
  assert.deepEqual(outputsOf(await replaySession(lines, { agent: { tools: upTo(100) } })), [
    ['Paid 15.'],
  ])
  await assert.rejects(
    replaySession(lines, { agent: { tools: upTo(10) } }),
    /pay\(.*replayed: .*denied.*at most 10/s,
  )
})
