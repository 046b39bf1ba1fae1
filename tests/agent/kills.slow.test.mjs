// Each step is a process of its own, and none is alive while the turn waits.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { runExample } from '../support/docs.mjs'
import { temporaryFolder } from '../support/session.mjs'
import { storage } from '../support/storage.mjs'
import { PLACES } from './support.mjs'

async function steps(t, place) {
  const address = await storage.address(t)
  const folder = temporaryFolder(t)
  return async (step) => {
    const running = runExample(folder, `${import.meta.dirname}/kills-step.mjs`, {
      args: [address, place, step],
    })
    const { signal, stdout, stderr } = await running.then(assert.fail, (error) => error)
    assert.equal(signal, 'SIGKILL', stderr)
    return stdout
  }
}

for (const place of Object.keys(PLACES)) {
  test(`a turn for later calls from ${place}, waits for two people, and ends`, async (t) => {
    const run = await steps(t, place)
    assert.equal(await run('send'), '')
    assert.equal(await run('approval.requested'), 'instructions for ann\n')
    assert.equal(await run('approve'), 'true\n')
    assert.equal(await run('tool.suspended'), 'ran 71 for ann\n')
    assert.equal(await run('resolve'), 'true false\n')
    assert.match(await run('result'), /^completed .*Settled\./s)
  })
}

test('an answer stands in for a call that a kill cut short before it could suspend', async (t) => {
  const run = await steps(t, 'a reply')
  for (const step of ['send', 'approval.requested', 'approve', 'die in the tool']) await run(step)
  assert.equal(await run('resolve'), 'true false\n')
  assert.match(await run('result'), /^completed .*Settled\./s)
})
