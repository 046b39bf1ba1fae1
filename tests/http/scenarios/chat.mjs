import assert from 'node:assert/strict'
import { lastAssistantMessageIsCompleteWithApprovalResponses, validateUIMessages } from 'ai'
import { gate } from 'cairn-agent/testing'
import { TOKEN } from '../app.mjs'
import { assertMatchesHistory, chatClient, outline, sessionClient, until } from '../client.mjs'
import { call } from './turns.mjs'

export const sendAutomaticallyWhen = lastAssistantMessageIsCompleteWithApprovalResponses

export function answerAll(chat, decide) {
  const asked = chat.lastMessage.parts.filter(({ state }) => state === 'approval-requested')
  const answer = ({ approval, input }) =>
    chat.addToolApprovalResponse({ id: approval.id, approved: decide(input) })
  return Promise.all(asked.map(answer))
}

export function shows(chat, text) {
  return until(() => {
    assert.ifError(chat.error)
    return outline(chat.lastMessage).at(-1)?.[1] === text
  })
}

export const chatScenarios = {
  async 'useChat gets the web pages that a reply cites'({ mock, host }) {
    const pages = ['https://example.invalid/a', 'javascript:alert(1)'].map((url) => ({
      url,
      title: 'A',
    }))
    mock.script([{ text: 'So.', citations: pages }])
    const chat = chatClient(host)
    await chat.sendMessage({ text: 'Why?' })
    const sources = chat.lastMessage.parts.filter(({ type }) => type === 'source-url')
    assert.deepEqual(
      sources.map(({ url, title }) => ({ url, title })),
      [pages[0]],
    )
  },

  async 'useChat shows reasoning, tools and text over two turns'({ mock, host }) {
    const first = { thinking: 'Hm.', text: 'Looking.', calls: [call('act', 'x')] }
    mock.script([first, { calls: [call('none', 'y')] }, { text: ['All ', 'done.'] }, 'A dot.'])
    const chat = chatClient(host, {
      onToolCall: () => assert.fail('a tool was left to the client'),
    })
    await chat.sendMessage({ text: 'Go.' })
    assert.ifError(chat.error)
    const parts = outline(chat.lastMessage)
    assert.deepEqual(parts.toSpliced(3, 1), [
      ['reasoning', 'Hm.'],
      ['text', 'Looking.'],
      ['tool-act', 'output-available', 'did x'],
      ['text', 'All done.'],
    ])
    assert.deepEqual(parts[3].slice(0, 2), ['tool-none', 'output-error'])
    assert.equal(chat.lastMessage.parts.filter(({ type }) => type === 'step-start').length, 3)

    const data =
      'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=='
    const files = [{ type: 'file', mediaType: 'image/png', url: `data:image/png;base64,${data}` }]
    await chat.sendMessage({ text: 'And this?', files })
    assert.deepEqual(mock.last.prompts, ['Go.', 'And this?'])
    assert.deepEqual(mock.last.images, [{ mimeType: 'image/png', data }])
    assert.equal((await validateUIMessages({ messages: chat.messages })).length, 4)
    await assertMatchesHistory(host, chat)
  },

  async 'useChat approves and denies, after a restart'({ mock, host, effects }) {
    const calls = [call('gated', 'yes'), call('act', 'free'), call('gated', 'no')]
    mock.script([{ text: 'May I?', calls }, { calls: [call('gated', 'more')] }, 'Done.'])
    const chat = chatClient(host, { sendAutomaticallyWhen })
    await chat.sendMessage({ text: 'Go.' })
    await host.restart()
    await answerAll(chat, ({ label }) => label === 'yes')
    await until(() => outline(chat.lastMessage).length === 5 && chat.status === 'ready')
    await answerAll(chat, () => true)
    await shows(chat, 'Done.')
    await until(() => chat.status === 'ready')
    assert.deepEqual(outline(chat.lastMessage), [
      ['text', 'May I?'],
      ['tool-gated', 'output-available', 'did yes'],
      ['tool-act', 'output-available', 'did free'],
      ['tool-gated', 'output-denied'],
      ['tool-gated', 'output-available', 'did more'],
      ['text', 'Done.'],
    ])
    assert.equal(effects.length, 3)

    const reloaded = chatClient(host, { id: chat.id })
    await reloaded.resumeStream()
    await assertMatchesHistory(host, chat)
    await assertMatchesHistory(host, reloaded, { isWhole: false })
    await validateUIMessages({ messages: chat.messages })
  },

  async 'useChat resumes half a reply, and so does a fresh client'({ mock, host }) {
    const hold = gate()
    mock.script([{ thinking: 'Hm.', text: ['One ', hold, 'two.'] }])
    const first = chatClient(host)
    await first.resumeStream()
    assert.deepEqual([first.status, first.messages], ['ready', []])
    const sending = first.sendMessage({ text: 'Go.' })
    await shows(first, 'One ')
    await Promise.all([first.stop(), sending])

    const loaded = chatClient(host, { id: first.id, messages: first.messages })
    const fresh = chatClient(host, { id: first.id })
    const resuming = [loaded.resumeStream(), fresh.resumeStream()]
    await shows(fresh, 'One ')
    hold.release()
    await Promise.all(resuming)
    await first.resumeStream()
    for (const chat of [loaded, fresh, first]) {
      assert.deepEqual(outline(chat.lastMessage), [
        ['reasoning', 'Hm.'],
        ['text', 'One two.'],
      ])
      assert.equal(chat.messages.length, chat === fresh ? 1 : 2)
    }
  },

  async 'useChat drops the text of a cut attempt and of a killed one'({ mock, host }) {
    const hold = gate()
    const cut = { text: ['Cut ', hold, 'short'], cut: 'end' }
    mock.script([cut, { text: ['Killed ', gate(), 'too'] }, 'Whole.'])
    const chat = chatClient(host)
    const sending = chat.sendMessage({ text: 'Go.' })
    await shows(chat, 'Cut ')
    hold.release()
    await shows(chat, 'Killed ')
    assert.equal(outline(chat.lastMessage).length, 1)
    await Promise.all([host.restart(), sending])
    await chat.resumeStream()
    assert.deepEqual(chat.messages.map(outline), [[['text', 'Go.']], [['text', 'Whole.']]])
    await assertMatchesHistory(host, chat)
  },

  async 'useChat moves on from a stopped reply that asks only later'({ mock, host, effects }) {
    const hold = gate()
    mock.script([{ text: ['Let me ', hold, 'see.'], calls: [call('gated', 'x')] }, 'Fine.'])
    const chat = chatClient(host)
    const first = chat.sendMessage({ text: 'Go.' })
    await shows(chat, 'Let me ')
    await Promise.all([chat.stop(), first])
    const second = chat.sendMessage({ text: 'Never mind.' })
    await until(async () => (await sessionClient(host, chat.id).get('/turns')).body.turns[1])
    hold.release()
    await shows(chat, 'Fine.')
    await second
    assert.deepEqual(effects, [])
  },

  async 'useChat reports a failure, regenerates, stops and moves on'({ mock, host, effects }) {
    const endless = { text: ['Long ', gate()] }
    mock.script([{ http: 'quota' }, 'Better.', endless, { calls: [call('gated', 'x')] }, 'Fine.'])
    const chat = chatClient(host)
    await chat.sendMessage({ text: 'One.' })
    assert.equal(chat.status, 'error')
    await chat.regenerate()
    assert.deepEqual(chat.messages.map(outline), [[['text', 'One.']], [['text', 'Better.']]])

    const sending = chat.sendMessage({ text: 'Two.' })
    await shows(chat, 'Long ')
    const headers = { authorization: `Bearer ${TOKEN}` }
    await fetch(`${host.url}/api/chat/${chat.id}/stream`, { method: 'DELETE', headers })
    await sending
    assert.equal(chat.status, 'ready')

    await chat.sendMessage({ text: 'Three.' })
    assert.deepEqual(outline(chat.lastMessage), [['tool-gated', 'approval-requested']])
    await chat.sendMessage({ text: 'Never mind.' })
    assert.deepEqual(outline(chat.lastMessage), [['text', 'Fine.']])
    assert.deepEqual((await sessionClient(host, chat.id).get('/turns')).body.turns, [])
    assert.deepEqual(effects, [])
  },
}
