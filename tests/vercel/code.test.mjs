import assert from 'node:assert/strict'
import { test } from 'node:test'
import { deploy, finish, tool } from './support.mjs'

test('a cell goes on after a crash without repeating a finished call', async (t) => {
  const code = 'text([await tools.pay({}), await tools.read({})].join())'
  const script = [{ calls: [{ name: 'exec', raw: code }] }, (request) => request.newResults[0].text]
  const reading = Promise.withResolvers()
  let payments = 0
  const toolsOf = (read) => ({
    pay: tool(() => `paid ${++payments}`),
    read: tool(read, { replay: 'safe' }),
  })
  const deployment = deploy(t, { script, harness: { code_mode: true } })

  const tools = toolsOf(() => new Promise(() => reading.resolve()))
  const one = deployment.start({ lease_ms: 1000, harness: { tools } })
  await one.session.submit({ request_id: 'a', prompt: 'Go.' })
  await reading.promise
  await one.die()

  const { session } = deployment.start({ harness: { tools: toolsOf(() => 'read') } })
  assert.match((await finish(session, 'a')).ok.message, /paid 1,read/)
  assert.equal(payments, 1)
})
