// Workflow runs that release 0.1.0 left, on the local world.
import assert from 'node:assert/strict'
import { describe, mock, test } from 'node:test'
import { inflateRawSync } from 'node:zlib'
import { until } from '../http/client.mjs'
import { deploy } from '../vercel/support.mjs'
import { agentOf, appSettings, SESSIONS } from './app.mjs'
import { assertGoesOn, assertSameLog } from './checks.mjs'
import { readJson, restoreFolder } from './fixtures.mjs'
import { readLog } from './reading.mjs'

const fixtures = readJson('workflow.json')

// The local world prints each wake that a dead instance fails.
mock.method(console, 'error', () => {})

function redeploy(t, name, options) {
  const runs = []
  const { name: agent, ...harness } = appSettings(agentOf(name), { runs }).settings
  const deployment = deploy(t, { name: agent, harness, ...options })
  restoreFolder(deployment.dataDir, fixtures[name].files)
  const start = (changes) => {
    const instance = deployment.start(changes)
    return { ...instance, session: instance.agent.session(name) }
  }
  return { ...deployment, start, calls: runs, stored: fixtures[name] }
}

const payloadsOf = (runs) =>
  runs
    .flatMap(({ events }) => events)
    .map(({ eventData }) => eventData?.input ?? eventData?.payload)
    .filter(Boolean)
    .map((payload) => Buffer.from(payload))

describe('a run of the old release', { concurrency: true, timeout: 120_000 }, () => {
  for (const name of Object.keys(fixtures)) {
    test(`${name}: goes on, and a cold instance reads the same`, async (t) => {
      const { start, calls, stored, errors } = redeploy(t, name)
      const { session, close } = start()
      // A wake takes it up, before any read.
      if (SESSIONS[name].runs?.includes('look')) await until(() => calls.length > 0)
      await assertGoesOn(name, session, stored, () => calls)
      const log = await readLog(session)
      await close()
      await assertSameLog(start().session, log)
      assert.deepEqual(errors, [])
    })
  }

  test('is read without a write, by an instance that then follows its migration', async (t) => {
    const { start, runs, calls, stored } = redeploy(t, 'approval')
    const before = await runs()
    const reader = start()
    await assertSameLog(reader.session, stored)
    assert.deepEqual(await runs(), before)

    const { session } = start()
    await assertGoesOn('approval', session, stored, () => calls)
    await assertSameLog(reader.session, await readLog(session))
  })

  test('moves to a new run once it is migrated', async (t) => {
    const { start, runs, stored } = redeploy(t, 'compacted', { run_events: 10 })
    const { session, close } = start()
    await assertGoesOn('compacted', session, stored)
    const log = await readLog(session)
    await close()
    assert.ok((await runs()).length > 2)

    const next = start().session
    await assertSameLog(next, log)
    assert.equal(await (await next.send('More.')).text(), 'You said: More.')
  })

  test('loses nothing to a crash at any write of the drive that migrates it', async (t) => {
    const crashAt = async (point) => {
      const { start, calls, stored } = redeploy(t, 'compacted', { run_events: 10 })
      const doomed = start({ lease_ms: 1000 })
      let writes = 0
      doomed.faults.intercept = (_, write) => {
        doomed.faults.dead ||= ++writes === point
        return write()
      }
      await doomed.session.cancel('none').catch(() => {})
      await doomed.close()
      await assertGoesOn('compacted', start().session, stored, () => calls)
      return writes >= point
    }
    const crashed = []
    while (!crashed.includes(false)) {
      const points = Array.from({ length: 10 }, (_, index) => crashed.length + index + 1)
      crashed.push(...(await Promise.all(points.map(crashAt))))
    }
    assert.ok(crashed.indexOf(false) > 5)
  })

  test('stops that release at its first new batch, and no sooner', async (t) => {
    const { start, runs, calls, stored } = redeploy(t, 'approval')
    const known = payloadsOf(await runs()).length
    await assertGoesOn('approval', start().session, stored, () => calls)
    // It reads every payload before it claims a lease, and refuses any other mark.
    const payloads = payloadsOf(await runs()).slice(known)
    const refused = payloads.findIndex((payload) => payload.toString('utf8', 0, 4) !== 'crn1')
    const types = payloads.map((payload) => JSON.parse(inflateRawSync(payload.subarray(4))).type)
    assert.deepEqual(types.slice(0, refused + 1), ['message', 'claim', 'batch'])
  })
})
