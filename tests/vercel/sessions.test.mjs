import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { setFlagsFromString } from 'node:v8'
import { runInNewContext } from 'node:vm'
import { gate } from 'cairn-agent/testing'
import { until } from '../http/client.mjs'
import { deploy, finish, run, shownText, tool, watch } from './support.mjs'

const lookUp = (request) =>
  request.step === 0 ? { calls: [{ name: 'look' }] } : `Found ${request.newResults[0].text}.`
const count = (names, name) => names.filter((other) => other === name).length

describe('sessions on the local world', { concurrency: true, timeout: 60_000 }, () => {
  for (const [durability, most] of [
    ['on', 8],
    ['strict', 16],
  ]) {
    test(`two turns with a tool call each take at most ${most} batches under ${durability}`, async (t) => {
      const tools = { look: tool(() => 'it') }
      const deployment = deploy(t, {
        script: lookUp,
        durability,
        lease_ms: 600_000,
        harness: { tools },
      })
      const { session, close } = deployment.start()
      assert.equal((await run(session, 'One.')).ok.message, 'Found it.')
      assert.equal((await run(session, 'Two.')).ok.message, 'Found it.')
      await close()

      const steps = await deployment.steps()
      t.diagnostic(`${count(steps, 'cairn.sql')} batches`)
      assert.ok(count(steps, 'cairn.sql') <= most)
      assert.equal(steps.filter((name) => name.startsWith('tool:')).length, 2)
      assert.deepEqual(deployment.mock.last.prompts, ['One.', 'Two.'])
    })

    test(`a tool starts only once another instance can see its call, under ${durability}`, async (t) => {
      const look = tool(async () => {
        const { events } = await other.session.page(0, 100)
        return events.at(-1).event.type
      })
      const deployment = deploy(t, { script: lookUp, durability, harness: { tools: { look } } })
      const [one, other] = [deployment.start(), deployment.start()]
      assert.equal((await run(one.session, 'Go.')).ok.message, 'Found tool.call.')
    })

    test(`another instance sees text as it streams, under ${durability}`, async (t) => {
      const gates = [gate(), gate(), gate()]
      const script = [{ text: ['α ', gates[0], 'β ', gates[1], 'γ', gates[2]] }]
      const deployment = deploy(t, { script, durability, lease_ms: 600_000 })
      const [one, other] = [deployment.start(), deployment.start()]
      await one.session.submit({ request_id: 'a', prompt: 'Go.' })

      const seen = []
      const batches = []
      for (const held of gates) {
        const isDelta = (event) => event.type === 'assistant.delta'
        seen.push(...(await watch(other.session, isDelta, seen.at(-1)?.seq)))
        batches.push(count(await deployment.steps(), 'cairn.sql'))
        held.release()
      }
      assert.equal(shownText(seen), 'α β γ')
      assert.equal(batches[2] - batches[0], durability === 'on' ? 0 : 2)
      await finish(other.session, 'a')
      assert.deepEqual((await other.session.page(0, seen.length)).events, seen)
    })
  }

  test('a tool whose value is not JSON fails its call, and its step ends', async (t) => {
    const deployment = deploy(t, { script: lookUp, harness: { tools: { look: tool(() => 1n) } } })
    const { session, close } = deployment.start()
    assert.match((await run(session, 'Go.')).ok.message, /its value is not JSON/)
    await close()

    const [{ events }] = await deployment.runs()
    const types = events.map((event) => event.eventType)
    assert.equal(count(types, 'step_completed'), count(types, 'step_created'))
    assert.deepEqual(deployment.errors, [])
  })

  test('reading or cancelling an unknown session creates nothing', async (t) => {
    const deployment = deploy(t)
    const { session } = deployment.start()
    assert.equal(await session.turn('a'), null)
    assert.deepEqual(await session.page(3, 10), { events: [], next_cursor: 3, has_more: false })
    assert.deepEqual(await session.cancel('a'), { turn: null, dequeued: false })
    assert.equal(await session.approve('call', { approved: true }), false)
    assert.deepEqual(await deployment.runs(), [])
  })

  test('instances that race on a new session run each turn and tool once', async (t) => {
    const calls = []
    const look = tool((_, { call_id }) => calls.push(call_id))
    const deployment = deploy(t, { script: lookUp, harness: { tools: { look } } })
    const instances = [1, 2, 3].map(() => deployment.start())

    const answers = await Promise.all(
      instances.map(async ({ session }, index) => {
        const [same] = await Promise.all([
          session.submit({ request_id: 'same', prompt: 'Same.' }),
          run(session, `Own ${index}.`),
        ])
        await finish(session, 'same')
        return same.submitted
      }),
    )
    assert.deepEqual(answers.sort(), ['accepted', 'existing', 'existing'])
    assert.equal(deployment.mock.requests.length, 8)
    assert.equal(new Set(calls).size, 4)
    assert.equal(calls.length, 4)
    assert.equal(
      count(
        (await deployment.runs()).map((each) => each.status),
        'running',
      ),
      1,
    )
  })

  test('steer and cancel reach a drive in another instance', async (t) => {
    const [first, second] = [gate(), gate()]
    const script = [
      { text: 'One.', hold: { gate: first } },
      { text: 'Two.', hold: { gate: second } },
    ]
    const deployment = deploy(t, { script })
    const [one, other] = [deployment.start(), deployment.start()]
    await one.session.submit({ request_id: 'a', prompt: 'Go.' })
    await first.reached

    const conflict = await other.session.submit({ request_id: 'a', prompt: 'Other.' })
    assert.equal(conflict.submitted, 'conflict')
    assert.equal(await other.session.steer('s', 'Left.'), true)
    first.release()
    await second.reached
    assert.equal(deployment.mock.last.prompt, 'Left.')

    assert.equal((await other.session.cancel('a')).turn.cancel_requested, true)
    assert.equal((await finish(other.session, 'a')).status, 'cancelled')
    assert.equal(await other.session.steer('late', 'Right.'), false)
  })

  test('an approval goes on in a new instance', async (t) => {
    const tools = { look: tool(() => 'it', { approval: true }) }
    const deployment = deploy(t, { script: lookUp, harness: { tools } })
    const one = deployment.start()
    await one.session.submit({ request_id: 'a', prompt: 'Go.' })
    const { call_id } = await until(async () => (await one.session.turn('a')).approvals[0])
    await one.close()

    const { session } = deployment.start()
    assert.equal(await session.approve(call_id, { approved: true }), true)
    assert.equal(await session.approve(call_id, { approved: false }), false)
    assert.equal((await finish(session, 'a')).ok.message, 'Found it.')
  })

  test('a wake ends the wait for a retry, with nobody watching', async (t) => {
    const script = [{ http: 'rate_limit', headers: { 'retry-after': '1' } }, 'Later.']
    const deployment = deploy(t, { script, lease_ms: 600_000, harness: { limits: { wait_ms: 1 } } })
    const { session } = deployment.start()
    await session.submit({ request_id: 'a', prompt: 'Go.' })
    await deployment.mock.received(2)
    assert.equal((await finish(session, 'a')).ok.message, 'Later.')
  })

  test('close stops the drive of a session that nobody holds any more', async (t) => {
    const started = Promise.withResolvers()
    const look = tool((_, { signal }) => new Promise(() => started.resolve(signal)))
    const { agent } = deploy(t, { script: lookUp, harness: { tools: { look } } }).start()
    await agent.session('forgotten').submit({ request_id: 'a', prompt: 'Go.' })
    const signal = await started.promise
    for (let n = 0; n < 100; n++) agent.session(`newer ${n}`)
    await new Promise(setImmediate)
    setFlagsFromString('--expose-gc')
    runInNewContext('gc')()
    await agent.close()
    assert.ok(signal.aborted)
  })

  test('a bad command is refused with its cause, and the session goes on', async (t) => {
    const { session } = deploy(t, { script: 'Fine.' }).start()
    await assert.rejects(session.submit({ request_id: 'a', prompt: 5 }), {
      kind: 'invalid',
      message: /prompt/,
    })
    assert.equal((await run(session, 'Go.')).ok.message, 'Fine.')
  })
})
