// useChat while a turn waits: for its user, for the browser, or for somebody else.
import assert from 'node:assert/strict'
import {
  lastAssistantMessageIsCompleteWithApprovalResponses,
  lastAssistantMessageIsCompleteWithToolCalls,
} from 'ai'
import { CUSTOMER_TOKEN, MANAGER_TOKEN, WEBHOOK_TOKEN } from '../app.mjs'
import {
  assertMatchesHistory,
  chatClient,
  outline,
  reload,
  sessionClient,
  until,
} from '../client.mjs'
import { answerAll, shows } from './chat.mjs'
import { call } from './turns.mjs'
import { echo, waiting } from './waits.mjs'

export const CUSTOMER = {
  token: CUSTOMER_TOKEN,
  sendAutomaticallyWhen: (chat) =>
    lastAssistantMessageIsCompleteWithApprovalResponses(chat) ||
    lastAssistantMessageIsCompleteWithToolCalls(chat),
}

export const texts = ({ messages }) =>
  messages.map(({ parts }) => parts.map(({ type, text }) => (type === 'text' ? text : '')).join(''))

const isToldOfQueue = (chat) => until(() => /is queued/.test(texts(chat).at(-1)))

async function ends(host, chat, text) {
  await shows(chat, text)
  await until(() => chat.status === 'ready')
  await assertMatchesHistory(host, chat)
}

export async function managerApproves(host, { id }, more) {
  const manager = sessionClient(host, id, MANAGER_TOKEN)
  const { call_id } = (await waiting(manager, 'approvals')).find(({ tool }) => tool === 'gated')
  assert.equal(
    (await manager.post(`/approvals/${call_id}`, { approved: true, ...more })).status,
    200,
  )
}

export const chatWaitScenarios = {
  async "a customer writes on, and sees a manager's edit and both replies"({ mock, host }) {
    mock.script([{ calls: [call('gated', 'x')] }, 'Refunded.', 'It is done.'])
    const chat = chatClient(host, CUSTOMER)
    const first = chat.sendMessage({ text: 'Refund me.' })
    await shows(chat, 'approval-requested')
    await assertMatchesHistory(host, chat)
    const second = chat.sendMessage({ text: 'Any news?' })
    await isToldOfQueue(chat)
    await managerApproves(host, chat, { input: { label: 'half' } })
    await Promise.all([first, second])
    assert.deepEqual(texts(chat), ['Refund me.', 'Refunded.', 'Any news?', 'It is done.'])
    assert.deepEqual(chat.messages[1].parts[1].input, { label: 'half' })
    await assertMatchesHistory(host, chat)
  },

  async 'a webhook reaches a reloaded page, and one that was cut off'({ mock, host }) {
    mock.script([{ calls: [call('pay', 'x')] }, echo, 'It is done.'])
    const cut = chatClient(host, CUSTOMER)
    const sending = [cut.sendMessage({ text: 'Pay me.' })]
    await until(() => cut.lastMessage?.parts[1]?.providerExecuted === false)
    sending.push(cut.sendMessage({ text: 'Any news?' }))
    await isToldOfQueue(cut)
    await Promise.all([host.restart(), ...sending])

    const page = await reload(host, cut.id, CUSTOMER)
    await isToldOfQueue(page)
    const [{ call_id }] = await waiting(sessionClient(host, cut.id), 'suspended')
    await sessionClient(host, cut.id, WEBHOOK_TOKEN).post(`/results/${call_id}`, {
      output: 'Paid.',
    })
    await page.resuming
    await cut.resumeStream()
    for (const chat of [page, cut]) {
      assert.deepEqual(texts(chat), ['Pay me.', 'Paid.', 'Any news?', 'It is done.'])
      await assertMatchesHistory(host, chat)
    }
  },

  async 'the browser answers with an output, and then with an error'({ mock, host }) {
    mock.script([{ calls: [call('locate', 'yes')] }, { calls: [call('locate', 'no')] }, 'Done.'])
    const asked = []
    const onToolCall = ({ toolCall: { toolCallId, input } }) => {
      asked.push(input.label)
      const answer =
        input.label === 'yes'
          ? { output: { city: 'Oslo' } }
          : { state: 'output-error', errorText: 'No GPS' }
      chat.addToolOutput({ tool: 'locate', toolCallId, ...answer })
    }
    const chat = chatClient(host, { ...CUSTOMER, onToolCall })
    await chat.sendMessage({ text: 'Where am I?' })
    await ends(host, chat, 'Done.')
    assert.match(mock.last.results.map(({ text }) => text).join(), /Oslo.*No GPS/)
    await (await reload(host, chat.id, { ...CUSTOMER, onToolCall })).resuming
    assert.deepEqual(asked, ['yes', 'no'])
  },

  async 'an approval and a browser tool are answered after a reload'({ mock, host, effects }) {
    mock.script([
      'Hello.',
      { text: 'So.', calls: [call('confirm', 'x'), call('locate', 'x')] },
      echo,
    ])
    const first = chatClient(host, CUSTOMER)
    await first.sendMessage({ text: 'Hi.' })
    await first.sendMessage({ text: 'Go.' })
    await assertMatchesHistory(host, first)
    await host.restart()
    const chat = await reload(host, first.id, CUSTOMER)
    await chat.resuming
    await assertMatchesHistory(host, chat)
    await answerAll(chat, () => true)
    const { toolCallId } = chat.lastMessage.parts.at(-1)
    await chat.addToolOutput({ tool: 'locate', toolCallId, output: 'Oslo' })
    await ends(host, chat, 'did x,Oslo')
    assert.equal(effects.length, 1)
  },

  async 'a step that asks two people takes their answers one by one'({ mock, host }) {
    mock.script([{ calls: [call('gated', 'x'), call('confirm', 'y')] }, echo])
    const chat = chatClient(host, CUSTOMER)
    await chat.sendMessage({ text: 'Go.' })
    const { id } = chat.lastMessage.parts[2].approval
    await chat.addToolApprovalResponse({ id, approved: true })
    const sending = chat.sendMessage()
    await shows(chat, 'output-available')
    await managerApproves(host, chat)
    await sending
    await ends(host, chat, 'did x,did y')
  },

  async 'a message that was queued for a manager cancels no later question'({ mock, host }) {
    mock.script([
      { calls: [call('gated', 'x')] },
      { calls: [call('confirm', 'y')] },
      'Closed.',
      'Yes.',
    ])
    const chat = chatClient(host, CUSTOMER)
    const sending = [chat.sendMessage({ text: 'Go.' })]
    await shows(chat, 'approval-requested')
    sending.push(chat.sendMessage({ text: 'Any news?' }))
    await isToldOfQueue(chat)
    await managerApproves(host, chat)
    await Promise.all(sending)
    const { id } = chat.messages[1].parts.at(-1).approval
    await chat.addToolApprovalResponse({ id, approved: true })
    await chat.sendMessage()
    await chat.resumeStream()
    assert.deepEqual(texts(chat), ['Go.', 'Closed.', 'Any news?', 'Yes.'])
    await assertMatchesHistory(host, chat)
  },

  async "a new message cancels the sender's own question"({ mock, host, effects }) {
    mock.script([{ calls: [call('confirm', 'x')] }, { calls: [call('locate', 'x')] }, 'Fine.'])
    const chat = chatClient(host, CUSTOMER)
    for (const text of ['One.', 'Two.', 'Never mind.']) await chat.sendMessage({ text })
    assert.equal(texts(chat).at(-1), 'Fine.')
    const page = await reload(host, chat.id, CUSTOMER)
    await page.resuming
    const statuses = page.messages.flatMap(({ metadata }) => metadata?.status ?? [])
    assert.deepEqual(statuses, ['cancelled', 'cancelled', 'completed'])
    assert.deepEqual(effects, [])
  },

  async 'progress is a preliminary output, live and after a reload'({ mock, host, effects }) {
    mock.script([{ calls: [call('track', 'hang')] }, 'Done.'])
    const chat = chatClient(host, CUSTOMER)
    const sending = chat.sendMessage({ text: 'Go.' })
    await until(() => chat.lastMessage?.parts[1]?.preliminary && effects.length > 0)
    assert.deepEqual(outline(chat.lastMessage), [['tool-track', 'output-available', { done: 1 }]])
    await assertMatchesHistory(host, chat)
    effects[0].finish()
    await sending
    await ends(host, chat, 'Done.')
  },
}
