// Placement, and calls that outlive their link. The hands here are JavaScript's; native.test.mjs has the program's.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { test } from 'node:test'
import { Hand, LocalHand, RemoteRefusal, RemoteRouter } from 'cairn-agent'
import {
  aborted,
  accept,
  heldTool,
  makeHand,
  openCode,
  openWithHands,
  policy,
  printed,
  runToEnd,
  sandbox,
} from './support.mjs'

const TRY_WORK = 'return tools.work().catch((error) => error.status + ": " + error.message)'
const where = (name) => makeHand(name, { where: () => name })
const openRemote = (t, remote, settings) =>
  openCode(t, { config: { remote: true }, remote, ...settings })

test('a hand runs its own tools, the host runs the rest, and the model sees both', async (t) => {
  const session = await openWithHands(t, { tools: { where: () => 'host', add: () => 3 } })
  await session.attach(where('laptop').dial())
  assert.equal(
    printed(await session.cell('text(await tools.where(), await tools.add())')),
    'laptop 3',
  )
  const [{ description }] = session.mock.last.tools
  assert.match(description, /add\(input.*the machine laptop.*The hand's where/s)
  await session.attach(where('laptop').dial())
  await session.cell('1')
  assert.equal(session.mock.last.tools[0].description, description)
})

test('a turn that names an absent hand waits for it, and for no other', async (t) => {
  const session = await openWithHands(t, {
    config: { hands: true, code_mode: true },
    standing: () => new LocalHand(sandbox),
    script: runToEnd('return tools.where()'),
    tools: { where: () => 'host' },
  })
  assert.equal(printed((await session.run('Go.')).ok.message), 'host')
  const id = await session.submitTo('laptop')
  const waiting = { waiting: true, request_id: id, reason: 'hand' }
  assert.deepEqual(await session.runtime.drive(id), waiting)
  await session.attach(where('desktop').dial())
  assert.deepEqual(await session.runtime.drive(id), waiting)
  assert.equal(session.mock.requests.length, 2)
  await session.attach(where('laptop').dial())
  assert.equal(printed((await session.finish(id)).ok.message), 'laptop')
})

test('without a name there must be exactly one hand', async (t) => {
  const session = await openWithHands(t)
  assert.match(await session.cell('1'), /not dispatched: no hand is attached/)
  const { connection } = await session.attach(where('a').dial())
  await session.attach(where('b').dial())
  assert.match(await session.cell('1'), /not dispatched: several hands/)
  await session.runtime.detach(connection)
  assert.equal(printed(await session.cell('return tools.where()')), 'b')
})

test('a turn stays with its hand when that leaves and another comes', async (t) => {
  const work = heldTool()
  const first = makeHand('first', { work })
  const session = await openWithHands(t, { script: runToEnd(TRY_WORK), limits: { wait_ms: 0 } })
  const { connection } = await session.attach(first.dial())
  const id = await session.submit('Go.')
  const drive = session.runtime.drive(id)
  await work.started
  await session.runtime.detach(connection)
  assert.equal((await drive).reason, 'hand')

  const second = makeHand('second', { work: () => 'wrong' })
  await session.attach(second.dial())
  assert.equal((await session.runtime.drive(id)).reason, 'hand')
  work.answer('right')
  await session.attach(first.dial())
  assert.equal(printed((await session.finish(id)).ok.message), 'right')
  assert.deepEqual([first.calls, second.calls], [['work'], []])
})

test("a tool that a hand stops offering does not become the host's", async (t) => {
  const held = heldTool()
  const script = runToEnd('text(await tools.where()); await tools.held(); await tools.where()')
  const session = await openWithHands(t, { script, tools: { where: () => 'host', held } })
  await session.attach(where('laptop').dial())
  await session.submitTo('laptop')
  const driven = session.runtime.drive()
  await held.started
  await session.attach(makeHand('laptop').dial())
  held.answer()
  assert.match((await driven).finished.report.ok.message, /laptop.*no tool named "where"/s)
  assert.deepEqual(
    session.calls.map(({ name }) => name),
    ['held'],
  )
})

test('naming a hand where there can be none is a configuration error', async (t) => {
  const session = await openWithHands(t, { config: { code_mode: true } })
  assert.equal((await session.finish(await session.submitTo('laptop'))).kind, 'configuration')
  await assert.rejects(session.runtime.attach('laptop', 'c1'), /hands: true/)
})

for (const restarts of [false, true]) {
  test(`the link is cut at each frame in turn${restarts ? ', and the runtime restarts' : ''}`, async (t) => {
    for (let point = 1, wasCut = true; wasCut; point++) {
      let count = 0
      const hand = makeHand('laptop', { work: async () => ++count })
      const script = runToEnd('text(await tools.work(), await tools.work())')
      let session = await openWithHands(t, { script, limits: { wait_ms: 0 } })
      let left = point
      await session.attach(hand.dial((_frame, end) => left-- > 0 || !!end.close()))
      const id = await session.submitTo('laptop')
      await session.runtime.drive(id)
      wasCut = left < 0
      if (restarts) await session.crash()
      if (restarts) session = await session.reopen()
      await session.attach(hand.dial())
      await session.runtime.drive(id)
      const { report } = await session.runtime.turn(session.scope, id)
      assert.equal(printed(report.ok.message), '1 2', `at frame ${point}`)
      assert.equal(count, 2)
      assert.ok(wasCut || point > 10)
    }
  })
}

test('a hand that has restarted leaves a call unknown, unless it is safe', async (t) => {
  for (const replay of [undefined, 'safe']) {
    const run = heldTool()
    const session = await openWithHands(t, { script: runToEnd(TRY_WORK) })
    await session.attach(makeHand('laptop', { work: { run, replay } }).dial())
    const report = session.run('Go.')
    await run.started
    const restarted = makeHand('laptop', { work: { run: () => 'again', replay } })
    await session.attach(restarted.dial())
    assert.match(printed((await report).ok.message), replay ? /^again$/ : /^unknown: .*restarted/)
    assert.equal(restarted.calls.length, replay ? 1 : 0)
  }
})

test("the core's deadline ends a call that a silent hand never answers", async (t) => {
  const work = heldTool()
  const hand = makeHand('far', { work })
  const limits = { tool_ms: 1000 }
  const session = await openRemote(t, () => accept(hand.dial()), { limits })
  assert.match(printed(await session.cell(TRY_WORK)), /^unknown: .*limits.tool_ms/)
  await aborted(await work.started)
})

test('and a cell that a silent executor never answers', async (t) => {
  const socket = makeHand().dial(({ type }) => type === 'catalog')
  const session = await openRemote(t, () => accept(socket), { limits: { tool_ms: 50 } })
  assert.match(await session.cell('1'), /^Script outcome unknown.*did not answer within 50 ms/s)
  assert.equal(session.ofType('tool.result')[0].status, 'unknown')
})

test('a cancel reaches a hand that was away when it came', async (t) => {
  const work = heldTool()
  const hand = makeHand('laptop', { work })
  const session = await openWithHands(t, { script: runToEnd(TRY_WORK) })
  const { executor } = await session.attach(hand.dial())
  const id = await session.submit('Go.')
  const report = session.finish(id)
  const signal = await work.started
  executor.disconnected()
  await session.runtime.cancel(session.scope, id)
  assert.equal((await report).status, 'cancelled')
  assert.ok(!signal.aborted)
  await session.attach(hand.dial())
  await aborted(signal)
})

test("the config's approval covers the hand's tool of that name", async (t) => {
  const hand = makeHand('laptop', { work: () => 'done' })
  const tools = { work: { run: () => 'host', approval: true } }
  const session = await openWithHands(t, { script: runToEnd(TRY_WORK), tools })
  await session.attach(hand.dial())
  const id = await session.submit('Go.')
  assert.equal((await session.runtime.drive(id)).reason, 'approval')
  assert.deepEqual(hand.calls, [])

  // It comes back without the tool, which must not then run on the host.
  await session.attach(makeHand('laptop').dial())
  const [{ call_id }] = session.ofType('approval.requested')
  await session.runtime.approve(session.scope, call_id, { approved: true })
  assert.match(printed((await session.finish(id)).ok.message), /no tool named "work"/)
  assert.deepEqual(session.calls, [])
})

test('a refused send is not dispatched, and any other failure is unknown', async (t) => {
  const hand = makeHand('far', { work: () => 'done' })
  let intercept
  const remote = () => {
    const router = new RemoteRouter(accept(hand.dial()))
    const execute = router.execute.bind(router)
    router.execute = (request, id) =>
      intercept(request.frames?.join() ?? '') || execute(request, id)
    return router
  }
  const refuse = (text, error) => (frames) => {
    if (frames.includes(text)) throw error
  }
  const session = await openRemote(t, remote, { limits: { recoveries: 1 } })
  intercept = refuse('cell.start', new RemoteRefusal('the hand was revoked'))
  assert.match(await session.cell(TRY_WORK), /not dispatched: the hand was revoked/)
  intercept = refuse('"type":"call"', new RemoteRefusal('not now'))
  assert.equal(
    printed(await session.cell(TRY_WORK)),
    'failed: The call was not dispatched: not now.',
  )
  intercept = refuse('cell.start', new Error('who knows'))
  assert.match(await session.cell(TRY_WORK), /^Script outcome unknown/)
  assert.deepEqual(hand.calls, [])
})

test("a result too large for the link fails alone, and the hand's own limit counts", async (t) => {
  const tools = { work: () => 'x'.repeat(5000), small: () => 1 }
  const hand = makeHand('far', tools, { max_frame_bytes: 4000 })
  const session = await openRemote(t, () => accept(hand.dial()))
  assert.match(printed(await session.cell(TRY_WORK)), /^failed: the tool ran, but/)
  assert.equal(printed(await session.cell('return tools.small()')), '1')
})

test('a hand closes a link that sends more than its own limit', async () => {
  const hand = makeHand('far', { work: () => 1 }, { max_frame_bytes: 100 })
  const socket = hand.dial()
  socket.send(JSON.stringify({ type: 'call', call_id: 'c', tool: 'work', input: 'é'.repeat(30) }))
  await once(socket, 'close')
  assert.deepEqual([socket.closedWith.code, hand.calls], [1009, []])
})

test('a turn waits for an executor whose link has failed, and a new runtime resumes it', async (t) => {
  const work = heldTool()
  const hand = makeHand('far', { work })
  const session = await openRemote(t, () => accept(hand.dial()), { script: runToEnd(TRY_WORK) })
  const id = await session.submit('Go.')
  const drive = session.runtime.drive(id)
  await work.started
  session.carrier.socket.close()
  const { reason, retry_at } = await drive
  assert.ok(reason === 'hand' && retry_at > Date.now())
  assert.equal(session.runtime.reusable, false)
  work.answer('done')

  const local = { config: { code_mode: true }, remote: () => new LocalHand(sandbox) }
  const elsewhere = await session.reopen(local)
  assert.equal((await elsewhere.runtime.drive(id)).reason, 'hand')
  assert.equal(printed((await (await session.reopen()).finish(id)).ok.message), 'done')
})

test('a hand runs only the tools that it defines', async () => {
  const call = (name) => assert.fail(`${name} was called`)
  const frames = []
  const hand = new Hand(sandbox, { tools: { definitions: [], call } })
  hand
    .link({ send: (frame) => frames.push(JSON.parse(frame)) })
    .receive('{"type":"call","call_id":"c","tool":"erase","input":{},"max_frame_bytes":1000}')
  assert.deepEqual(frames[1], {
    type: 'result',
    call_id: 'c',
    outcome: 'failed',
    value: 'this hand offers no such tool',
  })
})

test('catalog gives the name and refuses what is no catalog', async (t) => {
  const session = await openWithHands(t)
  const { runtime } = session
  const good = { type: 'catalog', version: 1, runtime_id: 'r', tools: [], later: true }
  const read = (changes) => runtime.catalog(JSON.stringify({ ...good, ...changes }), 1000)
  assert.equal(await read({}), null)
  assert.equal(await read({ name: 'laptop' }), 'laptop')
  await assert.rejects(read({ version: 2 }), /version 1/)
  await assert.rejects(read({ type: 'result' }), /not a catalog/)
  await assert.rejects(read({ runtime_id: 5 }), /runtime_id/)
  await assert.rejects(read({ name: 'a\nb' }), /name/)
  await assert.rejects(read({ tools: [{ name: 'a b' }] }), /letters/)
  await assert.rejects(read({ workspace: 'x'.repeat(1000) }), /max_frame_bytes/)
  await assert.rejects(runtime.catalog('{', 1000), /not a catalog/)
  await assert.rejects(runtime.attach('laptop', 'nowhere'), /no connection nowhere/)
})

test('a frame that breaks the protocol closes the link with 1002', async (t) => {
  const session = await openWithHands(t)
  const { executor } = await session.attach(where('laptop').dial())
  executor.receive('{"type":"surprise"}')
  assert.match(await executor.closed, /unknown type/)
  assert.equal(executor.socket.closedWith.code, 1002)

  const other = accept(where('laptop').dial(), policy)
  await other.ready()
  other.socket.send('{"type":"cell.surprise","cell":"a"}')
  await other.closed
  assert.equal(other.socket.closedWith.code, 1002)
})

test('a hand runs a generator, and refuses a rule that it would have dropped', async (t) => {
  async function* work() {
    yield 'worked'
  }
  const session = await openWithHands(t)
  await session.attach(makeHand('laptop', { work }).dial())
  assert.equal(printed(await session.cell('return tools.work()')), 'worked')
  assert.throws(() => makeHand('laptop', { work: { approval: () => true } }), /approval/)
  assert.throws(() => makeHand('laptop', { work: { check: true } }), /check/)
})
