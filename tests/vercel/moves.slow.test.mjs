import assert from 'node:assert/strict'
import { describe, mock, test } from 'node:test'
import { deploy, finish, run, tool, watch } from './support.mjs'

const echo = (request) => `Heard ${request.prompt}`
const numbered = (length) => Array.from({ length }, (_, index) => `№${index} 🪨`)

// The local world prints each wake that a dead instance fails.
mock.method(console, 'error', () => {})

describe('a long session', { concurrency: true, timeout: 120_000 }, () => {
  test('moves to new runs, and a cold start reads only the last', async (t) => {
    const deployment = deploy(t, { script: echo, run_events: 30 })
    const one = deployment.start()
    for (const prompt of numbered(14)) await run(one.session, prompt, prompt)
    const log = await one.session.page(0, 1000)
    await one.close()

    const runs = await deployment.runs()
    assert.ok(runs.length >= 3)
    assert.ok(runs.every(({ events }) => events.length < 90))
    assert.ok(runs.slice(1, -1).every(({ status }) => status === 'completed'))

    const { session, faults, local } = deployment.start()
    const read = new Set()
    faults.list = (params) => {
      if (params.pagination.sortOrder === 'asc') read.add(params.runId)
      return local.events.list(params)
    }
    assert.deepEqual(await session.page(0, 1000), log)
    assert.deepEqual([...read], [runs.at(-1).runId])
    const again = await session.submit({ request_id: '№0 🪨', prompt: '№0 🪨' })
    assert.equal(again.submitted, 'existing')
    await run(session, 'Last.')
    assert.deepEqual(deployment.mock.last.prompts, [...numbered(14), 'Last.'])
  })

  test('takes its large values along', async (t) => {
    const deployment = deploy(t, { script: 'Fine.', run_events: 10 })
    const long = numbered(40_000).join(' ')
    const one = deployment.start()
    await run(one.session, long)
    while ((await deployment.runs()).length < 2) await run(one.session, 'More.')
    await one.close()

    const { session } = deployment.start()
    await run(session, 'Last.')
    assert.ok((await session.page(0, 1)).events[0].event.prompt === long)
    assert.ok(deployment.mock.last.prompts[0] === long)
  })

  test('loses no message that races with a move', async (t) => {
    const deployment = deploy(t, { script: echo, run_events: 12 })
    const instances = [1, 2, 3].map(() => deployment.start())
    await Promise.all(
      instances.map(async ({ session }, index) => {
        for (const prompt of numbered(6)) await run(session, `${index} ${prompt}`)
      }),
    )
    assert.equal(deployment.mock.requests.length, 18)
    assert.equal(new Set(deployment.mock.last.prompts).size, 18)
    assert.ok((await deployment.runs()).length > 5)
  })

  test('moves within a turn that would outgrow its run', async (t) => {
    let calls = 0
    const script = (request) => (request.step < 20 ? { calls: [{ name: 'look' }] } : 'Done.')
    const tools = { look: tool(() => ++calls) }
    const deployment = deploy(t, { script, run_events: 12, harness: { tools } })
    const [one, other] = [deployment.start(), deployment.start()]
    await one.session.submit({ request_id: 'a', prompt: 'Go.' })
    const events = await watch(other.session, (event) => event.type === 'result')

    assert.equal(calls, 20)
    assert.equal(events.filter(({ event }) => event.type === 'tool.result').length, 20)
    assert.equal(events.filter(({ event }) => event.type === 'running').length, 1)
    const runs = await deployment.runs()
    assert.ok(runs.length > 2 && runs.every((each) => each.events.length < 60))
  })

  test('survives a crash at any write of a turn and its move', async (t) => {
    const crashAt = async (point) => {
      const calls = []
      const script = (request) => (request.step === 0 ? { calls: [{ name: 'look' }] } : 'Done.')
      const tools = { look: tool((_, { call_id }) => calls.push(call_id)) }
      const deployment = deploy(t, { script, run_events: 10, harness: { tools } })
      const doomed = deployment.start({ lease_ms: 2000 })
      let writes = 0
      doomed.faults.intercept = (_, write) => {
        doomed.faults.dead ||= ++writes === point
        return write()
      }
      await run(doomed.session, 'One.', 'one').catch(() => {})
      await doomed.close()

      const { session, close } = deployment.start()
      await session.submit({ request_id: 'one', prompt: 'One.' })
      assert.equal((await finish(session, 'one')).status, 'completed', `point ${point}`)
      await run(session, 'Two.')
      assert.deepEqual(deployment.mock.last.prompts, ['One.', 'Two.'], `point ${point}`)
      assert.equal(new Set(calls).size, calls.length, `point ${point}`)
      await close()
      return writes >= point
    }
    const crashed = []
    while (!crashed.includes(false)) {
      const points = numbered(14).map((_, index) => crashed.length + index + 1)
      crashed.push(...(await Promise.all(points.map(crashAt))))
    }
    // How many writes a turn takes depends on how they fall into batches.
    assert.ok(crashed.indexOf(false) > 10)
  })
})
