// A `call` that reaches a hand after the core has stopped expecting it to.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { Hand } from 'cairn-agent'
import { until } from '../http/client.mjs'
import { makeHand, openWithHands, runToEnd, sandbox } from './support.mjs'

test('a suspended owner cannot start a call that a later one reported as never run', async (t) => {
  const hand = makeHand('laptop', { work: () => 'done' })
  const script = runToEnd('return tools.work()')
  const older = await openWithHands(t, { script, limits: { wait_ms: 0 } })
  const socket = hand.dial()
  const { send } = socket
  const suspended = Promise.withResolvers()
  socket.send = (frame) =>
    frame.startsWith('{"type":"call"') ? suspended.resolve(frame) : send(frame)
  await older.attach(socket)
  const id = await older.submitTo('laptop')
  void older.runtime.drive(id)
  const call = await suspended.promise

  // The newer owner hears that the call is missing, and loses the hand before it can send it again.
  const newer = await older.reopen()
  const { executor } = await newer.attach(hand.dial())
  const { execute } = executor
  executor.execute = async (request, id) => {
    const answer = await execute.call(executor, request, id)
    if (answer?.frames?.some((frame) => frame.includes('"missing"'))) executor.disconnected()
    return answer
  }
  newer.sql.transaction = slowed(newer.sql)
  assert.equal((await newer.runtime.drive(id)).reason, 'hand')
  await newer.runtime.cancel(newer.scope, id)
  await newer.finish(id)
  assert.equal(newer.nested('tool.result')[0].output, 'The call was cancelled.')

  const answers = []
  socket.addEventListener('message', ({ data }) => answers.push(JSON.parse(data)))
  send(call)
  send(call.replace('"call"', '"ask"'))
  await until(() => answers.length > 0)
  assert.deepEqual([answers[0].outcome, hand.calls], ['missing', []])
})

/** Each commit takes a turn of the event loop, in which the core sees that a link has closed. */
function slowed(sql) {
  const transaction = sql.transaction.bind(sql)
  return (...request) => new Promise(setImmediate).then(() => transaction(...request))
}

/** A hand with one tool. `tell` sends it a frame on a new link, and gives the outcome, if any. */
function bareHand() {
  const ran = []
  const call = (_name, _input, _signal, { call_id }) => ran.push(call_id)
  const hand = new Hand(sandbox, { tools: { definitions: [{ name: 'work' }], call } })
  const tell = async (type, call_id, start) => {
    const frames = []
    const link = hand.link({ send: (frame) => frames.push(JSON.parse(frame)) })
    link.receive(JSON.stringify({ type, call_id, start, tool: 'work', max_frame_bytes: 999 }))
    await new Promise(setImmediate)
    link.close()
    return frames[1]?.outcome
  }
  return { ran, tell }
}

test('a start that was missing stays void, on any link and however many calls follow', async () => {
  const { ran, tell } = bareHand()
  assert.equal(await tell('ask', 'late', 5), 'missing')
  assert.equal(await tell('call', 'late', 5), undefined)
  assert.equal(await tell('ask', 'late', 8), 'missing')
  assert.equal(await tell('ask', 'late', 5), 'missing')
  assert.equal(await tell('call', 'late', 8), undefined)
  assert.deepEqual(ran, [])

  assert.equal(await tell('call', 'late', 11), 'completed')
  await tell('release', 'late')
  for (let n = 0; n < 300; n++) {
    await tell('call', `other-${n}`, 20 + n)
    await tell('release', `other-${n}`)
  }
  assert.equal(await tell('call', 'late', 5), undefined)
  assert.equal(ran.filter((id) => id === 'late').length, 1)
})

test('a hand remembers only the latest 1,024 calls that were missing', async () => {
  const { tell } = bareHand()
  for (let n = 0; n < 1030; n++) assert.equal(await tell('ask', `call-${n}`, 1), 'missing')
  assert.equal(await tell('call', 'call-6', 1), undefined)
  assert.equal(await tell('call', 'call-0', 1), 'completed')
})

test('a call that comes after its release does not run', async () => {
  const { ran, tell } = bareHand()
  await tell('release', 'late')
  assert.equal(await tell('call', 'late', 5), 'unknown')
  assert.deepEqual(ran, [])
})
