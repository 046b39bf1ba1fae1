import assert from 'node:assert/strict'
import { once } from 'node:events'
import { describe, mock, test } from 'node:test'
import { LocalHand, loadSandboxModule } from 'cairn-agent'
import { gate } from 'cairn-agent/testing'
import { until } from '../http/client.mjs'
import { deploy, finish, run, shownText, tool, watch } from './support.mjs'

const lookUp = (request) => (request.step === 0 ? { calls: [{ name: 'look' }] } : 'Done.')
const ofType = (events, type) => events.map(({ event }) => event).filter((e) => e.type === type)
const isResult = (event) => event.type === 'result'
const SOON_MISSED = { lease_ms: 1000 }

// The local world prints each wake that a broken instance fails.
mock.method(console, 'error', () => {})

describe('faults of the platform', { concurrency: true, timeout: 60_000 }, () => {
  test('text that was shown and then lost is retracted', async (t) => {
    const [first, never] = [gate(), gate()]
    const script = [{ text: ['one ', first, 'two ', never] }, { text: ['one ', 'two ', 'three'] }]
    const deployment = deploy(t, { script })
    const one = deployment.start(SOON_MISSED)
    await one.session.submit({ request_id: 'a', prompt: 'Count.' })
    await watch(one.session, (event) => event.text === 'one ')
    first.release()
    const before = await watch(one.session, (event) => event.text === 'two ')
    await one.die()

    const { session } = deployment.start()
    const after = await watch(session, isResult, before.at(-1).seq)
    assert.equal(shownText([...before, ...after]), 'one two three')
  })

  test('a drive that stalls past its lease acts no more', async (t) => {
    const [reply, stall] = [gate(), Promise.withResolvers()]
    const ran = []
    const toolsOf = (name) => ({ tools: { look: tool(() => ran.push(name)) } })
    const calls = [{ name: 'look' }]
    const script = [{ calls, hold: { gate: reply } }, { calls }, 'Done.']
    const deployment = deploy(t, { script })
    const stale = deployment.start({ ...SOON_MISSED, harness: toolsOf('stale') })
    await stale.session.submit({ request_id: 'a', prompt: 'Go.' })
    await reply.reached

    // It has a reply with a call, and its batch is stuck on the way.
    const stuck = []
    stale.faults.list = () => stall.promise.then(() => Promise.reject(new Error('timed out')))
    stale.faults.intercept = (_, write) => stuck[stuck.push(stall.promise.then(write)) - 1]
    reply.release()
    const { session } = deployment.start({ harness: toolsOf('fresh') })
    assert.equal((await finish(session, 'a')).ok.message, 'Done.')
    const log = await session.page(0, 100)

    stale.faults.list = undefined
    stall.resolve()
    await Promise.all(stuck)
    assert.deepEqual(await stale.session.page(0, 100), log)
    await stale.close()
    assert.deepEqual(ran, ['fresh'])
    assert.deepEqual(await session.page(0, 100), log)
  })

  for (const [replay, status, runs] of [
    [undefined, 'unknown', 1],
    ['safe', 'completed', 2],
  ]) {
    test(`a tool in flight at a crash, with replay ${replay}, ends as ${status}`, async (t) => {
      const ids = []
      const started = Promise.withResolvers()
      const execute = (_, { call_id }) => {
        started.resolve()
        return ids.push(call_id) === 1 ? new Promise(() => {}) : 'again'
      }
      const tools = { look: tool(execute, { replay }) }
      const deployment = deploy(t, { script: lookUp, harness: { tools } })
      const one = deployment.start(SOON_MISSED)
      await one.session.submit({ request_id: 'a', prompt: 'Go.' })
      await started.promise
      await one.die()

      const events = await watch(deployment.start().session, isResult)
      assert.equal(ofType(events, 'tool.result')[0].status, status)
      assert.deepEqual(ids, Array(runs).fill(ids[0]))
    })
  }

  test('a safe tool whose step has ended is not run again when its batch was lost', async (t) => {
    let calls = 0
    const ended = Promise.withResolvers()
    // The step must hold what a generator comes to.
    async function* execute() {
      one.faults.intercept = (event, write) => {
        if (event.eventType !== 'step_completed') throw new Error('down')
        return write().finally(ended.resolve)
      }
      yield `call ${++calls}`
    }
    const tools = { look: tool(execute, { replay: 'safe' }) }
    const deployment = deploy(t, { script: lookUp, harness: { tools } })
    const one = deployment.start(SOON_MISSED)
    await one.session.submit({ request_id: 'a', prompt: 'Go.' })
    await ended.promise
    await one.die()

    const events = await watch(deployment.start().session, isResult)
    assert.equal(ofType(events, 'tool.result')[0].output, 'call 1')
    assert.equal(ofType(events, 'running').length, 2)
  })

  test('what a safe tool returns once it is aborted is not its result', async (t) => {
    const started = Promise.withResolvers()
    const toolsOf = (execute) => ({ tools: { look: tool(execute, { replay: 'safe' }) } })
    const deployment = deploy(t, { script: lookUp })
    const giveUp = (_, { signal }) => {
      started.resolve()
      return once(signal, 'abort').then(() => 'half')
    }
    const one = deployment.start({ harness: toolsOf(giveUp) })
    await one.session.submit({ request_id: 'a', prompt: 'Go.' })
    await started.promise
    await one.close()

    const { session } = deployment.start({ harness: toolsOf(() => 'whole') })
    assert.equal(ofType(await watch(session, isResult), 'tool.result')[0].output, 'whole')
  })

  test('writes that land and then report failure change nothing', async (t) => {
    let calls = 0
    const tools = { look: tool(() => ++calls) }
    const deployment = deploy(t, { script: lookUp, harness: { tools } })
    const { session, faults } = deployment.start()
    await run(session, 'One.')

    const failedLast = {}
    faults.intercept = async ({ eventType }, write) => {
      const result = await write()
      failedLast[eventType] = !failedLast[eventType]
      if (failedLast[eventType] && eventType !== 'step_completed') throw new Error('reset')
      return result
    }
    assert.equal((await run(session, 'Two.')).ok.message, 'Done.')
    assert.deepEqual([calls, deployment.mock.requests.length], [2, 4])
    const { events } = await deployment.start().session.page(0, 100)
    assert.equal(ofType(events, 'result').length, 2)
  })

  test('a command whose failed write lands after its answer is not taken again', async (t) => {
    const hold = gate()
    const deployment = deploy(t, { script: ['Fine.', { text: ['Still ', hold, 'fine.'] }] })
    const { session, close } = deployment.start()
    await run(session, 'One.')
    await close()

    const other = deployment.start()
    let land
    other.faults.intercept = (_, write) => {
      other.faults.intercept = undefined
      land = write
      throw new Error('timed out')
    }
    assert.equal((await other.session.cancel('b')).turn, null)
    await other.session.submit({ request_id: 'b', prompt: 'Two.' })
    await land()
    // Commands are answered in order.
    await other.session.cancel('none')
    hold.release()
    assert.equal((await finish(other.session, 'b')).status, 'completed')
  })

  test('nor is one whose write landed, and is tried again after a move', async (t) => {
    const hold = gate()
    const script = ({ prompt }) => (prompt === 'Last.' ? { text: ['A', hold] } : 'Fine.')
    const deployment = deploy(t, { script, run_events: 20 })
    const [one, other] = [deployment.start(), deployment.start()]
    await run(one.session, 'One.')
    other.faults.intercept = async (_, write) => {
      other.faults.intercept = undefined
      await write()
      const { length } = await deployment.runs()
      while ((await deployment.runs()).length === length) await run(one.session, 'More.')
      await one.session.submit({ request_id: 'b', prompt: 'Last.' })
      throw new Error('timed out')
    }
    assert.equal((await other.session.cancel('b')).turn, null)
    await other.session.cancel('none')
    hold.release()
    assert.equal((await finish(one.session, 'b')).status, 'completed')
  })

  test('a move that fails costs the turn nothing', async (t) => {
    const deployment = deploy(t, { script: 'Fine.', run_events: 10 })
    const { session, faults, close } = deployment.start()
    await session.submit({ request_id: 'a', prompt: 'One.' })
    faults.intercept = (event, write) =>
      event.eventType === 'run_created' ? Promise.reject(new Error('quota')) : write()
    for (const prompt of ['Two.', 'Three.']) await run(session, prompt)
    await close()

    assert.deepEqual([...new Set(deployment.errors.map(String))], ['Error: quota'])
    const { events } = await deployment.start().session.page(0, 100)
    assert.deepEqual([ofType(events, 'running').length, ofType(events, 'result').length], [3, 3])
  })

  test('a turn whose executor cannot be made is tried again by a wake', async (t) => {
    let tries = 0
    const remote = async () => {
      if (++tries < 3) throw new Error('no executor')
      return new LocalHand(await loadSandboxModule())
    }
    const deployment = deploy(t, { script: 'Fine.', harness: { code_mode: true, remote } })
    await deployment.start(SOON_MISSED).session.submit({ request_id: 'a', prompt: 'One.' })
    await deployment.mock.received(1)
    assert.match(deployment.errors[0].message, /no executor/)
  })

  test('a session whose run is cancelled in Workflow starts anew', async (t) => {
    const deployment = deploy(t, { script: 'Fine.' })
    const { session, local } = deployment.start()
    await run(session, 'One.', 'a')
    const [{ runId }] = await deployment.runs()
    await local.events.create(runId, { eventType: 'run_cancelled' })

    await until(async () => (await session.turn('a')) === null)
    await run(session, 'Two.')
    assert.deepEqual(deployment.mock.last.prompts, ['Two.'])
  })

  test('once its first run is cancelled, a turn is stored where every instance finds it', async (t) => {
    const deployment = deploy(t, { script: 'Fine.', run_events: 20 })
    const { session, local } = deployment.start()
    while ((await deployment.runs()).length < 2) await run(session, 'More.')
    await run(session, 'Moved.')
    const [{ runId }] = await deployment.runs()
    await local.events.create(runId, { eventType: 'run_cancelled' })

    await run(session, 'After.', 'a')
    assert.equal((await deployment.start().session.turn('a'))?.report.status, 'completed')
  })

  test('a page that skips an event is read again', async (t) => {
    const deployment = deploy(t, { script: 'Fine.' })
    const one = deployment.start()
    await run(one.session, 'Go.')
    await one.close()

    const { session, faults, local } = deployment.start()
    let skips = 3
    faults.list = async (params) => {
      const page = await local.events.list(params)
      const skipped = page.data.findIndex((event) => event.eventType === 'step_created')
      if (skipped >= 0 && skips-- > 0) page.data.splice(skipped, 1)
      return page
    }
    const { events } = await session.page(0, 100)
    assert.deepEqual([events[0].event.type, events.at(-1).event.type], ['queued', 'result'])
  })
})
