import assert from 'node:assert/strict'
import { test } from 'node:test'
import { z } from 'zod'
import { callThenEcho, startAgent } from '../agent/support.mjs'
import { chatClient, outline } from './client.mjs'
import { answerAll, sendAutomaticallyWhen, shows } from './scenarios/chat.mjs'
import { serveAgent } from './support.mjs'

test('useChat shows for approval the input that will run', async (t) => {
  const input = z.object({ order: z.number(), amount: z.number().default(999) })
  const tools = { refund: { input, approval: true, run: ({ amount }) => `paid ${amount}` } }
  const script = callThenEcho({ name: 'refund', input: { order: 7 } })
  const { agent } = await startAgent(t, { script, tools })
  const chat = chatClient(await serveAgent(t, agent), { sendAutomaticallyWhen })
  await chat.sendMessage({ text: 'Go.' })
  const shown = []
  await answerAll(chat, (input) => shown.push(input) > 0)
  assert.deepEqual(shown, [{ order: 7, amount: 999 }])
  await shows(chat, 'paid 999')
  assert.equal(outline(chat.lastMessage).length, 2)
})
