// An agent that a framework's build has imported.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { gate } from 'cairn-agent/testing'
import { deploy, finish, run } from './support.mjs'

const LEASE_MS = 1000

const BUILDS = {
  'Next.js': { env: { NEXT_PHASE: 'phase-production-build' } },
  SvelteKit: { env: { SVELTEKIT_FORK: 'true' } },
  Astro: { argv: ['node', '/app/node_modules/.bin/astro', 'build'] },
}

function startIn({ env = {}, argv = process.argv }, deployment) {
  const before = { env: process.env, argv: process.argv }
  Object.assign(process, { env: { ...process.env, ...env }, argv })
  try {
    return deployment.start()
  } finally {
    Object.assign(process, before)
  }
}

test('a build runs only the turns that it sends', { concurrency: true }, async (t) => {
  t.mock.method(console, 'error', () => {})
  const check = async (t, build) => {
    const script = [{ text: ['Let me ', gate()] }, 'For the page.', 'Paid.']
    const deployment = deploy(t, { script, lease_ms: LEASE_MS })
    const server = deployment.start()
    await server.session.submit({ request_id: 'a', prompt: 'Pay.' })
    await deployment.mock.received(1)
    await server.die()
    // By then even a read would take the session up.
    await sleep(LEASE_MS * 2)

    const { agent, session, faults, close } = startIn(build, deployment)
    assert.equal((await session.pending()).length, 1)
    await assert.rejects(session.steer('s', 'Hurry.'), /a build sends nothing/)
    assert.equal(faults.topics.size, 0)
    assert.equal((await run(agent.session('page'), 'Write.')).ok.message, 'For the page.')
    await close()
    assert.equal((await finish(deployment.start().session, 'a')).ok.message, 'Paid.')
  }
  await Promise.all(
    Object.entries(BUILDS).map(([name, build]) => t.test(name, (t) => check(t, build))),
  )
})
