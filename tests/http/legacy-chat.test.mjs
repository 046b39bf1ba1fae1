// useChat of version 6 of the AI SDK.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import * as sdk from 'ai-6'
import { callThenEcho, startAgent } from '../agent/support.mjs'
import { gate } from '../mock/index.mjs'
import { chatClient, outline, until } from './client.mjs'
import { answerAll, shows } from './scenarios/chat.mjs'
import { call } from './scenarios/turns.mjs'
import { serveAgent } from './support.mjs'

const sendAutomaticallyWhen = sdk.lastAssistantMessageIsCompleteWithApprovalResponses
const parameters = { type: 'object', properties: { label: { type: 'string' } } }
const tools = { gated: { description: 'Gated.', parameters, approval: true, run: () => 'ran' } }

async function openChat(t, script, options) {
  const { agent } = await startAgent(t, { script, tools, limits: { backoff_ms: 1 } })
  const host = await serveAgent(t, agent, options)
  return { host, chat: chatClient(host, { sdk, sendAutomaticallyWhen }) }
}

test('by default its first request says which version is needed', async (t) => {
  const { chat } = await openChat(t, callThenEcho(call('gated', 'x')))
  await chat.sendMessage({ text: 'Go.' })
  assert.match(chat.error?.message ?? '', /needs version 7\.0\.187 or later of the ai package/)
})

test('with legacy_chat it approves, denies and reloads', async (t) => {
  const script = [{ calls: [call('gated', 'yes'), call('gated', 'no')] }, 'Done.']
  const { host, chat } = await openChat(t, script, { legacy_chat: true })
  await chat.sendMessage({ text: 'Go.' })
  await answerAll(chat, ({ label }) => label === 'yes')
  await shows(chat, 'Done.')
  await until(() => chat.status === 'ready')
  await sdk.validateUIMessages({ messages: chat.messages })
  const reloaded = chatClient(host, { sdk, id: chat.id })
  await reloaded.resumeStream()
  for (const { lastMessage, error } of [chat, reloaded]) {
    assert.ifError(error)
    assert.deepEqual(outline(lastMessage), [
      ['tool-gated', 'output-available', 'ran'],
      ['tool-gated', 'output-denied'],
      ['text', 'Done.'],
    ])
  }
})

test('with legacy_chat an attempt that broke off is marked', async (t) => {
  const hold = gate()
  const script = [{ text: ['Cut', hold], cut: 'end' }, 'Whole.']
  const { chat } = await openChat(t, script, { legacy_chat: true })
  const sending = chat.sendMessage({ text: 'Go.' })
  await shows(chat, 'Cut')
  hold.release()
  await sending
  assert.ifError(chat.error)
  assert.deepEqual(outline(chat.lastMessage), [
    ['text', 'Cut\n[interrupted]\n'],
    ['text', 'Whole.'],
  ])
})
