import assert from 'node:assert/strict'
import { test } from 'node:test'
import { callThenEcho, startAgent } from '../agent/support.mjs'
import { until } from './client.mjs'
import { serveAgent } from './support.mjs'

test('the list of approvals pages over what the asker may not see, and names none of it', async (t) => {
  const tools = { refund: { approval: true, run: () => 'paid' } }
  const { agent } = await startAgent(t, { script: callThenEcho({ name: 'refund' }), tools })
  const names = ['hidden-1', 'read-1', 'hidden-2', 'hidden-3', 'approve-1', 'hidden-4']
  for (const name of names) await agent.session(name).send('Go.')
  await until(async () => (await agent.approvals()).length === names.length)
  const authorize = (_, { session, action }) => action === 'list' || session.startsWith(action)
  const { url } = await serveAgent(t, agent, { authorize })

  const pages = []
  for (let after = ''; after !== null; after = pages.at(-1).next_after) {
    const query = new URLSearchParams({ limit: 1, after })
    pages.push(await (await fetch(`${url}/api/approvals?${query}`)).json())
  }
  const shown = pages.flatMap(({ approvals }) => approvals.map(({ session }) => session))
  assert.deepEqual([shown.sort(), pages.length], [['approve-1', 'read-1'], 3])
  assert.doesNotMatch(JSON.stringify(pages), /hidden/)
})
