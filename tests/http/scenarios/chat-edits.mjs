import assert from 'node:assert/strict'
import { CUSTOMER_TOKEN } from '../app.mjs'
import {
  assertMatchesHistory,
  chatClient,
  history,
  reload,
  serverEvents,
  until,
} from '../client.mjs'
import { shows } from './chat.mjs'
import { CUSTOMER, managerApproves, texts } from './chat-waits.mjs'
import { call } from './turns.mjs'

const recite = ({ prompts }) => prompts.join('+')

export const chatEditScenarios = {
  async 'useChat edits and regenerates, before a reload and after'({ mock, host }) {
    mock.script(recite)
    const chat = chatClient(host, CUSTOMER)
    for (const text of ['a', 'b', 'c']) await chat.sendMessage({ text })
    for (const text of ['B', 'BB']) await chat.sendMessage({ text, messageId: chat.messages[2].id })
    await chat.regenerate()
    assert.deepEqual(texts(chat), ['a', 'a', 'BB', 'a+BB'])
    assert.equal(mock.requests.length, 6)
    await assertMatchesHistory(host, chat)

    const page = await reload(host, chat.id, CUSTOMER)
    await page.resuming
    await page.sendMessage({ text: 'X', messageId: page.messages[2].id })
    assert.deepEqual(texts(page), ['a', 'a', 'X', 'a+X'])
    await page.regenerate({ messageId: page.messages[1].id })
    assert.deepEqual(texts({ messages: await history(host, chat.id) }), ['a', 'a'])
    await assertMatchesHistory(host, page)
  },

  async 'a repeated edit or regeneration is made once, and a bad one not at all'({ mock, host }) {
    mock.script(recite)
    const chat = chatClient(host, CUSTOMER)
    await chat.sendMessage({ text: 'a' })
    const { id } = chat.messages[0]
    const post = async (text, fields) => {
      const messages = [{ id, role: 'user', parts: [{ type: 'text', text }] }]
      const response = await fetch(`${host.url}/api/chat`, {
        method: 'POST',
        headers: { authorization: `Bearer ${CUSTOMER_TOKEN}` },
        body: JSON.stringify({ id: chat.id, messages, ...fields }),
      })
      if (response.ok) await Array.fromAsync(serverEvents(response))
      return response.status
    }
    const regeneration = { trigger: 'regenerate-message', messageId: chat.lastMessage.id }
    for (const _ of [1, 2]) assert.equal(await post('a', regeneration), 200)
    for (const _ of [1, 2]) assert.equal(await post('A', { messageId: id }), 200)
    assert.equal(await post(' ', { messageId: id }), 400)
    assert.equal(mock.requests.length, 3)
    assert.deepEqual(texts({ messages: await history(host, chat.id) }), ['A', 'A'])
  },

  async 'a page that is out of date takes nothing back'({ mock, host }) {
    mock.script(recite)
    const chat = chatClient(host, CUSTOMER)
    const pageAsOfNow = async () =>
      chatClient(host, { ...CUSTOMER, id: chat.id, messages: await history(host, chat.id) })
    const refuses = async (page, change) => {
      const before = await history(host, chat.id)
      await change(page)
      assert.match(page.error?.message ?? 'it passed', /has changed/)
      assert.deepEqual(await history(host, chat.id), before)
    }
    await chat.sendMessage({ text: 'a' })
    const [first, second] = [await pageAsOfNow(), await pageAsOfNow()]
    await chat.sendMessage({ text: 'b' })
    const third = await pageAsOfNow()
    await refuses(first, (page) => page.regenerate())
    await chat.sendMessage({ text: 'A', messageId: chat.messages[0].id })
    await refuses(second, (page) => page.regenerate())
    await refuses(third, (page) => page.sendMessage({ text: 'B', messageId: page.messages[2].id }))
  },

  async "an edit ends the user's own question, and not a manager's"({ mock, host, effects }) {
    mock.script([
      { calls: [call('confirm', 'x')] },
      { calls: [call('gated', 'hang')] },
      'Refunded.',
    ])
    const chat = chatClient(host, CUSTOMER)
    await chat.sendMessage({ text: 'Close it.' })
    const editing = chat.sendMessage({ text: 'Refund me.', messageId: chat.messages[0].id })
    await mock.received(2)
    await shows(chat, 'approval-requested')

    const messages = await history(host, chat.id)
    const other = chatClient(host, { ...CUSTOMER, id: chat.id, messages })
    await other.regenerate({ messageId: messages[1].id })
    assert.match(other.error.message, /waiting for someone else/)
    await other.sendMessage({ text: 'More.', messageId: messages[0].id })
    assert.match(other.error.message, /waiting for someone else/)
    await managerApproves(host, chat)
    await until(() => effects.length > 0)
    await other.sendMessage({ text: 'More.', messageId: messages[0].id })
    assert.match(other.error.message, /a reply is unfinished/)
    effects[0].finish()
    await editing
    assert.deepEqual(texts(chat), ['Refund me.', 'Refunded.'])
    assert.deepEqual(
      effects.map(({ name }) => name),
      ['gated'],
    )
    await assertMatchesHistory(host, chat)
  },
}
