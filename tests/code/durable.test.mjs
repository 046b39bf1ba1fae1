// Cells across approvals, restarts and crashes.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { NodeSql } from 'cairn-agent/node'
import { gate, scriptedModel } from 'cairn-agent/testing'
import { exec, heldTool, openCode, printed, repeat, runToEnd, wait } from './support.mjs'

const echo = ({ value }) => value
const names = (session) => session.calls.map(({ name }) => name)

/** Begins a turn, and crashes once `moment` has come. Gives the turn's id. */
async function crashAt(session, moment) {
  const id = await session.submit('Go.')
  const drive = session.runtime.drive(id).catch(() => {})
  await moment
  await session.crash()
  await drive
  return id
}

test('after a crash a cell goes on, with the same random numbers, clock and order', async (t) => {
  const [first, held] = [heldTool(), heldTool()]
  const second = () => {
    setTimeout(first.answer, 5, 'first')
    return 'second'
  }
  const script = runToEnd(`
    const order = []
    await Promise.all([tools.first(), tools.second()].map((call) => call.then((v) => order.push(v))))
    await new Promise((resolve) => setTimeout(resolve, 3))
    const value = [Math.random(), Date.now(), order]
    await tools.echo({ value })
    text(value)
    await tools.held().catch((error) => text(error.status))`)
  const session = await openCode(t, { script, tools: { first, second, echo, held } })
  const id = await crashAt(session, held.started)

  const again = await session.reopen()
  const { value } = session.calls[2].input
  assert.deepEqual(value[2], ['second', 'first'])
  assert.equal(printed((await again.finish(id)).ok.message), `${JSON.stringify(value)}\nunknown`)
  assert.deepEqual(again.calls, [])
})

test('a safe call in flight runs again under the same id', async (t) => {
  const held = heldTool()
  const script = runToEnd('return tools.read()')
  const session = await openCode(t, { script, tools: { read: { run: held, replay: 'safe' } } })
  const id = await crashAt(session, held.started)
  const again = await session.reopen({ tools: { read: { run: () => 'text', replay: 'safe' } } })
  assert.equal(printed((await again.finish(id)).ok.message), 'text')
  assert.equal(again.calls[0].call_id, session.calls[0].call_id)
})

for (const [how, code] of [
  ['makes another call', 'await tools.echo({ value: Object.keys(tools) })'],
  ['ends early', 'if ("added" in tools) return; await tools.echo()'],
  [
    'waits for less',
    'await ("added" in tools ? new Promise((r) => setTimeout(r, 1e6)) : tools.echo())',
  ],
]) {
  test(`a replay that ${how} ends as unknown and starts nothing`, async (t) => {
    const tools = { echo, read: { run: heldTool(), replay: 'safe' } }
    const script = runToEnd(`${code}; await tools.read(); await tools.echo()`)
    const session = await openCode(t, { script, tools })
    const id = await crashAt(session, tools.read.run.started)

    const again = await session.reopen({ tools: { ...tools, added: echo } })
    assert.match((await again.finish(id)).ok.message, /^Script outcome unknown.*made 2 calls/s)
    assert.equal(again.ofType('tool.result').at(-1).status, 'unknown')
    assert.deepEqual(again.calls, [])
    assert.deepEqual(again.nested('tool.call'), [])
  })
}

test('output that the model has seen is not repeated after a crash', async (t) => {
  const hold = { gate: gate() }
  const code = 'text("old"); yield_control(); await tools.slow().catch(() => {}); text("new")'
  const script = [exec(code), { hold }, wait(), repeat]
  const session = await openCode(t, { script, tools: { slow: heldTool() } })
  const id = await crashAt(session, hold.gate.reached)
  const again = await session.reopen()
  assert.equal(printed((await again.finish(id)).ok.message), 'new')
})

test('waiting for approvals is not charged to a cell, and each effect happens once', async (t) => {
  const limits = { cell_ms: 1000, cell_run_ms: 1000, tool_ms: 1000 }
  const tools = { echo, pay: { run: () => 'paid', approval: true } }
  const code = `// @exec: {"yield_time_ms": 1000}
    await tools.echo()
    text(await tools.pay({ n: 1 }), await tools.pay({ n: 2 }))
    await tools.pay({ n: 3 }).catch((error) => text(error.status, error.message))`
  const sessions = [await openCode(t, { script: [exec(code), repeat], tools, limits })]
  const id = await sessions[0].submit('Go.')
  for (const n of [1, 2, 3]) {
    const { runtime, scope } = sessions.at(-1)
    assert.deepEqual(await runtime.drive(id), { waiting: true, request_id: id, reason: 'approval' })
    const [{ call_id, input }] = (await runtime.turn(scope, id)).approvals
    assert.deepEqual(input, { n })
    if (n === 1) await sleep(1100)
    if (n === 2) await sessions.at(-1).crash()
    if (n === 2) sessions.push(await sessions[0].reopen())
    await sessions.at(-1).runtime.approve(scope, call_id, { approved: n < 3, reason: 'enough' })
  }
  const told = (await sessions.at(-1).finish(id)).ok.message
  assert.equal(printed(told), 'paid paid\ndenied The user denied this call: enough')
  assert.deepEqual(sessions.flatMap(names), ['echo', 'pay', 'pay'])
})

test('stored values outlast turns, restarts and compaction', async (t) => {
  const session = await openCode(t, { limits: { store_bytes: 1000 } })
  await session.cell('store("a", { n: [1] }); store("é\\"", null); store("gone", 1)')
  await session.cell('store("gone"); load("a").n.push(2); store("b", 2); throw 0')
  assert.match(await session.cell('store("big", "x".repeat(2000))'), /limits.store_bytes/)
  await session.cell('store("half", "x".repeat(600))')
  assert.match(await session.cell('store("more", "x".repeat(600))'), /Nothing was stored/)
  session.mock.script('A summary.')
  await session.runtime.submit(session.scope, { request_id: 'c', compact: true })
  await session.finish('c')
  await session.crash()

  const again = await session.reopen()
  const told = await again.cell(
    'for (const k of ["a", "é\\"", "gone", "b", "more", "toString"]) text(load(k))',
  )
  assert.equal(printed(told), '{"n":[1]}\nnull\nundefined\n2\nundefined\nundefined')
  const stranger = await again.reopen({ config: { code_mode: true, session_id: 'other' } })
  assert.equal(printed(await stranger.cell('text(load("a"))')), 'undefined')
})

test('a fork and an export carry the stored values', async (t) => {
  const session = await openCode(t)
  await session.cell('store("k", 1)')
  await session.runtime.fork(session.scope, 'forked')
  await session.runtime.import('imported', (await session.runtime.export(session.scope)).lines)
  await session.cell('store("k", 2)')
  for (const scope of ['forked', 'imported']) {
    assert.equal(printed(await (await session.reopen({ scope })).cell('return load("k")')), '1')
  }
})

test('a cell replays with the values it began with, whatever was stored since', async (t) => {
  const hold = { gate: gate() }
  const first =
    'yield_control(); await tools.slow({ k: load("k") }).catch(() => {}); text(load("k"))'
  const script = [exec(first), exec('store("k", 1)'), { hold }, wait(), repeat]
  const session = await openCode(t, { script, tools: { slow: heldTool() } })
  const id = await crashAt(session, hold.gate.reached)
  const again = await session.reopen()
  assert.equal(printed((await again.finish(id)).ok.message), 'undefined')
  assert.equal(printed(await again.cell('text(load("k"))')), '1')
})

test('a crash before or after any transaction repeats no call', async (t) => {
  const code = `
    const results = [await tools.count({ n: 0 }).catch((error) => error.status)]
    await new Promise((resolve) => setTimeout(resolve, 1))
    const calls = [1, 2, 3].map((n) => tools.count({ n }).catch((error) => error.status))
    store('results', [...results, ...(await Promise.all(calls))])
    return load('results')`
  for (let point = 0, crashed = true; crashed; point++) {
    const counts = [0, 0, 0, 0]
    const tools = { count: async ({ n }) => ++counts[n] }
    const database = new NodeSql(':memory:')
    const mock = scriptedModel(runToEnd(code))
    const died = Promise.withResolvers()
    let left = Number.POSITIVE_INFINITY
    const transaction = (...request) => {
      const rows = left-- > 0 ? database.transaction(...request) : undefined
      if (left-- > 0) return rows
      died.resolve(true)
      throw new Error('the process is dead')
    }
    const session = await openCode(t, { mock, tools, sql: { transaction } })
    const id = await session.submit('Go.')
    left = point
    crashed = await Promise.race([died.promise, session.runtime.drive(id).then(() => false)])
    // Not awaited: it tries its storage for a while longer.
    session.crash()

    const again = await session.reopen({ sql: database })
    await again.runtime.drive(id)
    const results = printed((await again.runtime.turn(again.scope, id)).report.ok.message)
    for (const [n, result] of JSON.parse(results).entries()) {
      assert.ok(result === 'unknown' ? counts[n] <= 1 : result === 1 && counts[n] === 1, `${point}`)
    }
    assert.equal(printed(await again.cell('return load("results")')), results)
    assert.deepEqual(mock.rejections, [])
    assert.ok(crashed || point > 10)
  }
})
