// useChat of version 6 of the AI SDK.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import * as sdk from 'ai-6'
import { gate } from 'cairn-agent/testing'
import { callThenEcho, startAgent } from '../agent/support.mjs'
import { chatClient, outline, reload, until } from './client.mjs'
import { answerAll, shows } from './scenarios/chat.mjs'
import { call } from './scenarios/turns.mjs'
import { serveAgent } from './support.mjs'

const sendAutomaticallyWhen = sdk.lastAssistantMessageIsCompleteWithApprovalResponses
const parameters = { type: 'object', properties: { label: { type: 'string' } } }
const tools = {
  gated: { description: 'Gated.', parameters, approval: true, run: () => 'ran' },
  locate: { parameters },
}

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

test('with legacy_chat it loads a history, answers a call and edits', async (t) => {
  const script = [{ calls: [call('locate', 'x')] }, 'In Oslo.', 'Edited.']
  const { host, chat: first } = await openChat(t, script, { legacy_chat: true })
  await first.sendMessage({ text: 'Where?' })
  const options = { sdk, sendAutomaticallyWhen: sdk.lastAssistantMessageIsCompleteWithToolCalls }
  const chat = await reload(host, first.id, options)
  await chat.resuming
  const { toolCallId } = chat.lastMessage.parts.at(-1)
  await chat.addToolOutput({ tool: 'locate', toolCallId, output: 'Oslo' })
  await shows(chat, 'In Oslo.')
  await until(() => chat.status === 'ready')
  await sdk.validateUIMessages({ messages: chat.messages })
  await chat.sendMessage({ text: 'Who?', messageId: chat.messages[0].id })
  assert.deepEqual(chat.messages.map(outline), [[['text', 'Who?']], [['text', 'Edited.']]])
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
