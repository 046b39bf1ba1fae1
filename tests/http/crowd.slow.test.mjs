import assert from 'node:assert/strict'
import { test } from 'node:test'
import { bearer, createHandler } from 'cairn-agent/http'
import { serve } from 'cairn-agent/node'
import { gate, scriptedModel } from 'cairn-agent/testing'
import { serve as serveMock } from 'cairn-agent/testing/node'
import { startAgent } from '../agent/support.mjs'
import { storage } from '../support/storage.mjs'
import { TOKEN } from './app.mjs'
import { screen, sessionClient } from './client.mjs'

const SESSIONS = 1000

test('one process runs 1,000 sessions at once and loses no event', async (t) => {
  // No reply goes on until every session has one half sent.
  const everyone = gate()
  let halfway = 0
  const mock = scriptedModel(({ step, prompt, newResults }) => {
    if (step === 0) return { calls: [{ name: 'who' }] }
    return { text: [`${prompt} `, everyone, 'is ', newResults[0].text] }
  })
  const provider = await serveMock(mock)
  t.after(() => provider.close())
  const { agent, errors } = await startAgent(t, {
    ...provider.config('claude'),
    dispatch: undefined,
    api_key: 'key',
    sql: (await storage.share(t))(),
    tools: { who: { description: 'Names the session.', run: (_input, { session }) => session } },
  })
  const host = await serve(createHandler(agent, { base: '/api', authorize: bearer(TOKEN) }))
  t.after(() => host.close())

  const converse = async (_, index) => {
    const session = sessionClient(host, `session ${index}`)
    const body = JSON.stringify({ prompt: `Number ${index}` })
    const events = []
    for await (const logged of session.stream('/turns', { method: 'POST', body })) {
      events.push(logged)
      if (logged.event.text === `Number ${index} ` && ++halfway === SESSIONS) everyone.release()
    }
    assert.equal(screen(events), `Number ${index} is session ${index}`)
    assert.equal(events.at(-1).event.status, 'completed')
    assert.deepEqual(events, await session.log())
  }
  await Promise.all(Array.from({ length: SESSIONS }, converse))
  assert.deepEqual([errors, mock.rejections], [[], []])
})
