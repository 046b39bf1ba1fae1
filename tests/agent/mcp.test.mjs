// Both major versions of the official client, against the official server.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { Client as Client2 } from '@modelcontextprotocol/client'
import { Client as Client1 } from '@modelcontextprotocol/sdk/client/index.js'
import { InMemoryTransport } from '@modelcontextprotocol/sdk/inMemory.js'
import { McpServer } from '@modelcontextprotocol/sdk/server/mcp.js'
import { mcpTools } from 'cairn-agent'
import { PNG } from '../program/support.mjs'
import { virtualClock } from '../support/clock.mjs'
import { callThenEcho, firstEvent, startAgent } from './support.mjs'

async function agentWith(t, Client, run) {
  const server = new McpServer({ name: 'server', version: '1' })
  server.registerTool('work', { description: 'Works.' }, run)
  const client = new Client({ name: 'client', version: '1' })
  const [near, far] = InMemoryTransport.createLinkedPair()
  await Promise.all([server.connect(far), client.connect(near)])
  t.after(() => client.close())
  return startAgent(t, { script: callThenEcho({ name: 'work' }), tools: await mcpTools(client) })
}

const text = (text) => ({ type: 'text', text })
const png = PNG.toString('base64')
const blob = Buffer.alloc(90_000, 7).toString('base64')
const resource = (resource) => ({ type: 'resource', resource: { uri: 'file:///a', ...resource } })

/** A result, what the model must read, and how many images it must see. */
const RESULTS = [
  [
    { content: [{ type: 'audio', data: blob, mimeType: 'audio/wav' }] },
    /90000 bytes of audio\/wav/,
  ],
  [
    { content: [resource({ blob, mimeType: 'application/pdf' })] },
    /application\/pdf from file:\/\/\/a/,
  ],
  [{ content: [resource({ blob: png, mimeType: 'image/png' })] }, /^$/, 1],
  [{ content: [resource({ blob: png })] }, /^$/, 1],
  [{ content: [resource({ text: 'Inside.' })] }, /file:\/\/\/a.*Inside\./],
  [{ content: [{ type: 'resource_link', uri: 'file:///b', name: 'b' }] }, /file:\/\/\/b/],
  [
    { content: [text('See.'), { type: 'image', data: png, mimeType: 'image/png' }], took: 5 },
    /See.*"took":5/s,
    1,
  ],
  [
    { content: [text('Two rows.')], structuredContent: { rows: [1, 2] } },
    /Two rows.*"rows":\[1,2]/s,
  ],
  [
    { content: [text('{ "a": 1, "b": 2 }')], structuredContent: { a: 1, b: 2 } },
    /^{ "a": 1, "b": 2 }$/,
  ],
  [{ content: [text('Once.')], structuredContent: { result: 'Once.' } }, /^Once\.$/],
  [{ content: [], structuredContent: { only: true } }, /"only":true/],
]

for (const [version, Client] of [
  [1, Client1],
  [2, Client2],
]) {
  test(`client ${version}: every shape of result reaches the model, and no base64 as text`, async (t) => {
    for (const [result, words, images = 0] of RESULTS) {
      const { ask, mock } = await agentWith(t, Client, () => result)
      mock.script([{ calls: [{ name: 'work' }] }, 'Seen.'])
      await ask('Go.')
      const [seen] = mock.last.newResults
      assert.match(seen.text, words)
      assert.deepEqual([seen.images.length, seen.text.length < 300], [images, true], seen.text)
    }
  })

  test(`client ${version}: a call may take longer than the client's minute`, async (t) => {
    const elapse = virtualClock(t)
    const slow = () => new Promise((done) => setTimeout(done, 65_000, { content: [text('Late.')] }))
    assert.equal(await elapse((await agentWith(t, Client, slow)).ask('Go.')), 'Late.')
  })

  test(`client ${version}: the server's progress becomes the call's`, async (t) => {
    const seen = Promise.withResolvers()
    const { session } = await agentWith(t, Client, async ({ _meta, sendNotification }) => {
      const params = { progressToken: _meta.progressToken, progress: 1, total: 2 }
      await sendNotification({ method: 'notifications/progress', params })
      return seen.promise
    })
    const reply = await session.send('Go.')
    assert.deepEqual((await firstEvent(reply, 'tool.progress')).data, { progress: 1, total: 2 })
    seen.resolve({ content: [text('Done.')] })
    assert.equal(await reply.text(), 'Done.')
  })

  test(`client ${version}: a cancel reaches the server`, async (t) => {
    const [started, aborted] = [Promise.withResolvers(), Promise.withResolvers()]
    const { session } = await agentWith(t, Client, ({ signal }) => {
      signal.addEventListener('abort', aborted.resolve)
      started.resolve()
      return new Promise(() => {})
    })
    const reply = await session.send('Go.')
    await started.promise
    await reply.cancel()
    await aborted.promise
    assert.equal((await reply.report()).status, 'cancelled')
  })
}
