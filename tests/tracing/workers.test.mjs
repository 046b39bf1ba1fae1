// A turn that passes from one agent to another.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { ParentBasedSampler, SamplingDecision } from '@opentelemetry/sdk-trace-base'
import { NodeSql } from 'cairn-agent/node'
import { exported, firstEvent, PLACES, startAgent } from '../agent/support.mjs'
import { assertWhole, startTracer, treeOf } from './support.mjs'

const PAY = { name: 'pay', input: {} }
const ASKS = {
  name: 'desk',
  script: PLACES['a reply'].script(PAY),
  tools: { pay: { approval: true, run: () => 'Paid.' } },
}

/** One agent asks for approval and closes. Another, made by `next`, is given the answer. */
async function approveElsewhere(t, tracer, next) {
  const { agent, session, sql } = await startAgent(t, { ...ASKS, tracer })
  await session.send('Go.')
  await session.resume()
  const lines = await exported(session)
  await agent.close()
  const other = await next(sql, lines)
  await other.approve((await firstEvent(other, 'approval.requested')).call_id, { approved: true })
  await other.resume()
  assert.equal((await other.latest()).report.status, 'completed')
}

const onSameDatabase = (t, tracer) => async (sql) =>
  (await startAgent(t, { ...ASKS, tracer, sql })).session

test('a wait for approval is a span, and the call lasts through it', async (t) => {
  const { tracer, spans, named } = startTracer()
  await approveElsewhere(t, tracer, onSameDatabase(t, tracer))
  assert.deepEqual(treeOf(spans), [
    'invoke_agent desk',
    '  chat',
    '  chat',
    '  execute_tool pay',
    '  wait approval',
  ])
  const [[call], [wait]] = [named('execute_tool'), named('wait')]
  assert.ok(call.start <= wait.start && wait.end <= call.end)
})

test("the first worker's decision to sample holds for the second", async (t) => {
  const { RECORD_AND_SAMPLED: yes, NOT_RECORD: no } = SamplingDecision
  for (const [first, second, count] of [
    [yes, no, 5],
    [no, yes, 0],
  ]) {
    const spans = []
    const tracerOf = (decision) => {
      const sampler = new ParentBasedSampler({ root: { shouldSample: () => ({ decision }) } })
      return startTracer({ sampler, receive: (span) => spans.push(span) }).tracer
    }
    await approveElsewhere(t, tracerOf(first), onSameDatabase(t, tracerOf(second)))
    assert.equal(spans.length, count)
  }
})

test('a turn that began with no tracer is traced from where one takes it up', async (t) => {
  const { tracer, spans } = startTracer()
  await approveElsewhere(t, undefined, onSameDatabase(t, tracer))
  const rest = ['  chat', '  execute_tool pay', '  wait approval']
  assert.deepEqual(treeOf(spans), ['invoke_agent desk', ...rest])
})

test('an agent with no tracer finishes a traced turn', (t) =>
  approveElsewhere(t, startTracer().tracer, onSameDatabase(t, undefined)))

test('an imported turn begins a trace of its own', async (t) => {
  const [here, there] = [startTracer(), startTracer()]
  await approveElsewhere(t, here.tracer, async (_sql, lines) =>
    (await startAgent(t, { ...ASKS, tracer: there.tracer })).agent.import('copy', lines),
  )
  assert.notEqual(assertWhole(there.spans).trace, here.spans[0].trace)
})

/** Gives the spans of both agents, or nothing if the first had finished before its write number `fatal`. */
async function dieAtWrite(t, { settings, script }, fatal) {
  const spans = []
  const sql = new NodeSql(':memory:')
  const start = (store, isAlive) => {
    const { tracer } = startTracer({ receive: (span) => isAlive() && spans.push(span) })
    const pay = { replay: 'safe', run: () => tracer.startSpan('charge').end() ?? 'Paid.' }
    return startAgent(t, { ...settings, script: script(PAY), tools: { pay }, tracer, sql: store })
  }
  await (await startAgent(t, { sql, name: 'front', drive: false })).session.send('Go.')

  let writes = 0
  const death = Promise.withResolvers()
  const transaction = (kind, operation, statements) => {
    if (statements.some(([text]) => /^INSERT INTO cairn_journal/.test(text))) writes++
    if (writes < fatal) return sql.transaction(kind, operation, statements)
    death.resolve(true)
    throw new Error('dead')
  }
  const first = await start({ transaction }, () => writes < fatal)
  if (!(await Promise.race([first.session.resume(), death.promise]))) return undefined
  void first.agent.close()
  await (await start(sql, () => true)).session.resume()
  return spans
}

for (const [place, scenario] of Object.entries(PLACES)) {
  test(`with a call from ${place}, a death before any commit leaves one whole tree`, async (t) => {
    let fatal = 1
    for (; ; fatal++) {
      const spans = await dieAtWrite(t, scenario, fatal)
      if (!spans) break
      const tree = treeOf(spans).join('\n')
      assert.equal(tree.match(/execute_tool pay\n +charge/g).length, 1, tree)
      assert.doesNotMatch(tree, /!(?!interrupted)/)
    }
    assert.ok(fatal > 4)
  })
}
