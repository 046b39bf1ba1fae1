import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { test } from 'node:test'
import { promisify } from 'node:util'
import { gate, scriptedModel } from 'cairn-agent/testing'
import { serve } from 'cairn-agent/testing/node'
import { temporaryFolder } from '../support/session.mjs'
import { DOWN, FIRST, SECOND } from './support.mjs'

const CALL = {
  thinking: 'I need the time.',
  calls: [{ name: 'now' }],
  usage: { input: 1000, output: 100 },
}

/** Runs a turn until `held` is reached, kills its process, and finishes it in another with the settings of `change`. */
async function killAndFinish(t, scripts, held, { limits, change } = {}) {
  const [first, second] = scripts.map((script) => scriptedModel(script))
  const servers = await Promise.all([serve(first), serve(second)])
  t.after(() => Promise.all(servers.map((server) => server.close())))
  const settings = {
    ...FIRST,
    base_url: servers[0].url,
    fallbacks: [{ ...SECOND, base_url: servers[1].url }],
    limits: { backoff_ms: 1, ...limits },
    database: `${temporaryFolder(t)}/agent.db`,
  }
  const start = (more) =>
    promisify(execFile)(process.execPath, [
      'tests/models/worker.mjs',
      JSON.stringify({ ...settings, ...more }),
    ])

  const doomed = start()
  await Promise.race([held.reached, doomed])
  doomed.child.kill('SIGKILL')
  await assert.rejects(doomed, { signal: 'SIGKILL' })
  const report = JSON.parse((await start(change)).stdout)
  assert.deepEqual([...first.rejections, ...second.rejections], [])
  return { ...report, requests: [first.requests.length, second.requests.length] }
}

for (const at of ['head', 'end']) {
  test(`killed at the ${at} of a fallback's first reply, the turn goes on with that model`, async (t) => {
    const held = gate()
    const second = [{ text: 'Lost.', hold: { gate: held, at } }, 'Hi.']
    const { ok, requests } = await killAndFinish(t, [[CALL, DOWN], second], held)
    assert.deepEqual([ok.message, ok.model, requests], ['Hi.', SECOND.model, [2, 2]])
  })
}

test('killed in a round, the turn still waits for a model that failed before', async (t) => {
  const held = gate()
  const { ok, requests } = await killAndFinish(
    t,
    [
      [DOWN, 'Back.'],
      [{ hold: { gate: held } }, { http: 'quota' }],
    ],
    held,
  )
  assert.deepEqual([ok.model, requests], [FIRST.model, [2, 2]])
})

test('a turn whose fallback has been taken away goes back to the first model', async (t) => {
  const held = gate()
  const { ok } = await killAndFinish(
    t,
    [
      [DOWN, 'Back.'],
      [CALL, { hold: { gate: held } }],
    ],
    held,
    { change: { fallbacks: [] } },
  )
  assert.deepEqual([ok.message, ok.model], ['Back.', FIRST.model])
})

test('what was spent before a kill counts towards limits.cost, at the price of its day', async (t) => {
  const held = gate()
  const change = { prices: { [FIRST.model]: { input: 1, output: 0 } } }
  const first = [CALL, CALL, { hold: { gate: held } }, CALL, CALL]
  const { kind, usage } = await killAndFinish(t, [first, []], held, {
    limits: { cost: 0.008 },
    change,
  })
  assert.deepEqual([kind, usage.cost], ['limit', 0.008])
})
