import assert from 'node:assert/strict'
import { test } from 'node:test'
import { tool } from 'cairn-agent'
import { startAgent } from '../../agent/support.mjs'
import { inspectorOf, startInspected } from './support.mjs'

test("the inspector's retry runs on the turn's agent with the user's context, not the viewer's", async (t) => {
  const seen = []
  const whoami = tool({
    description: 'Who asks.',
    run: (_input, { context }) => seen.push(context),
  })
  const script = [{ http: 'auth' }, { calls: [{ name: 'whoami', input: {} }] }, 'Done.']
  const shop = await startInspected(t, { name: 'shop', script, tools: { whoami } })
  await (await shop.session.send('Go.', { request_id: 'go', context: { user: 'ada' } })).report()

  const desk = await startAgent(t, { name: 'desk', sql: shop.sql })
  const staff = inspectorOf(desk.agent, { authorize: () => ({ context: { user: 'root' } }) })
  const reader = inspectorOf(desk.agent, { authorize: (_, { action }) => action !== 'submit' })
  assert.equal(await reader.status('sessions/test/retries/go', {}), 403)
  assert.equal(await staff.status('sessions/test/retries/other', {}), 404)
  assert.equal(await staff.status('sessions/test/retries/go', {}), 202)
  assert.equal(await staff.status('sessions/test/retries/go', {}), 409)
  await shop.session.resume()
  assert.deepEqual(seen, [{ user: 'ada' }])
})
