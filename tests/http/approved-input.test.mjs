import assert from 'node:assert/strict'
import { test } from 'node:test'
import { z } from 'zod'
import { callThenEcho, startAgent } from '../agent/support.mjs'
import { assertMatchesHistory, chatClient, outline, sessionClient, until } from './client.mjs'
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

test('useChat shows the question again after an edit that fails the check', async (t) => {
  t.mock.method(console, 'error', () => {})
  const input = z.object({ amount: z.number().refine((amount) => amount !== 13, 'hunter2') })
  const tools = { refund: { input, approval: true, run: ({ amount }) => `paid ${amount}` } }
  const script = callThenEcho({ name: 'refund', input: { amount: 7 } })
  const { agent } = await startAgent(t, { script, tools })
  const host = await serveAgent(t, agent, { authorize: (_, { action }) => action !== 'approve' })
  const chat = chatClient(host)
  const sending = chat.sendMessage({ text: 'Go.' })
  await shows(chat, 'approval-requested')
  const { toolCallId } = chat.lastMessage.parts.at(-1)
  const session = agent.session(chat.id)
  await session.approve(toolCallId, { approved: true, input: { amount: 13 } })
  const asked = await until(async () => {
    const events = await sessionClient(host, chat.id).log()
    return events.find(({ event }) => event.type === 'approval.requested' && event.error)
  })
  assert.equal(asked.event.error, "The edited input did not pass the tool's check.")
  await until(() => chat.lastMessage.metadata.cursor >= asked.seq)
  await shows(chat, 'approval-requested')
  await assertMatchesHistory(host, chat)
  await session.approve(toolCallId, { approved: true, input: { amount: 5 } })
  await sending
  await assertMatchesHistory(host, chat)
})
