// What useChat does alike on every platform, and the shared scenarios leave out.
import assert from 'node:assert/strict'
import { AsyncLocalStorage } from 'node:async_hooks'
import { test } from 'node:test'
import { createHandler } from 'cairn-agent/http'
import { gate } from 'cairn-agent/testing'
import { startAgent } from '../agent/support.mjs'
import { PNG, pdf } from '../support/samples.mjs'
import { TOKEN } from './app.mjs'
import { assertMatchesHistory, chatClient, history, reload, until } from './client.mjs'
import { shows } from './scenarios/chat.mjs'
import { CUSTOMER, texts } from './scenarios/chat-waits.mjs'
import { serveAgent } from './support.mjs'

async function openChat(t, settings, options) {
  const { agent, mock } = await startAgent(t, settings)
  const host = await serveAgent(t, agent, options)
  return { agent, mock, host, chat: chatClient(host, { ...CUSTOMER, token: TOKEN }) }
}

const file = (filename, mediaType, url) => ({ type: 'file', filename, mediaType, url })

test('attachments reach the model in every form, and again after a reload', async (t) => {
  const { mock, host, chat } = await openChat(t, { script: 'Read.' })
  const files = [
    file('scan', '', `data:application/octet-stream;base64,${pdf()}`),
    file('dot.txt', 'text/plain', `data:text/plain;base64,${encodeURIComponent(PNG)}`),
    file('a.ts', 'video/mp2t', `data:video/mp2t;base64,${btoa('let a')}`),
    file('tea.csv', 'text/csv', 'data:,茶,100%25 or 5%'),
    file('old.txt', 'text/plain', 'data:text/plain;charset=iso-8859-1,caf%E9'),
    file('empty.txt', 'text/plain', 'data:text/plain;base64,'),
  ]
  await chat.sendMessage({ files })
  const page = await reload(host, chat.id)
  await page.resuming
  assert.deepEqual(
    page.messages[0].parts.map(({ filename }) => filename),
    files.map(({ filename }) => filename),
  )
  await page.regenerate()
  assert.equal(mock.requests.length, 2)
  for (const { prompts, files, images } of mock.requests) {
    assert.deepEqual(files, [{ mimeType: 'application/pdf', data: pdf(), name: 'scan' }])
    assert.deepEqual(images, [{ mimeType: 'image/png', data: PNG }])
    assert.match(prompts.join(), /a\.ts.*let a.*tea\.csv.*茶,100% or 5%.*café/s)
  }

  await page.sendMessage({
    files: [file('a.zip', 'application/zip', 'data:application/zip,PK%03%04')],
  })
  assert.match(page.error.message, /a\.zip/)
})

test('a link is named to the model, and not fetched', async (t) => {
  const { agent, mock, chat } = await openChat(t, { script: 'Seen.' })
  const authorize = t.mock.fn(() => false)
  const url = `${(await serveAgent(t, agent, { authorize })).url}/api/sessions/a/events`
  await chat.sendMessage({ files: [file('bill.pdf', 'application/pdf', url)] })
  assert.equal(mock.last.prompt, `[Attached link "bill.pdf", not opened: ${url}]`)
  assert.equal(authorize.mock.callCount(), 0)
})

test('without `rewind` a user may regenerate, and takes back only the last reply', async (t) => {
  const authorize = (_, { action }) => ['read', 'submit', 'steer', 'cancel'].includes(action)
  const script = ({ prompts }) => prompts.join('+')
  const { host, chat } = await openChat(t, { script }, { authorize })
  const stored = async () => texts({ messages: await history(host, chat.id) })
  for (const text of ['a', 'b']) await chat.sendMessage({ text })
  await chat.regenerate()
  assert.deepEqual(await stored(), ['a', 'a', 'b', 'a+b'])
  await chat.sendMessage({ text: 'B', messageId: chat.messages[2].id })
  assert.match(chat.error.message, /not authorized/)
  chat.messages[0].parts[0].text = 'forged'
  await chat.regenerate({ messageId: chat.messages[1].id })
  assert.deepEqual(await stored(), ['a', 'a', 'b', 'a+b', 'forged', 'a+b+forged'])
})

test('the browser answers a call from a cell', async (t) => {
  const code = 'text(await tools.locate({}))'
  const script = [{ calls: [{ name: 'exec', input: { code } }] }, 'Done.']
  const tools = { locate: { description: 'Where.' } }
  const { mock, host, chat } = await openChat(t, { script, tools, code_mode: true })
  await chat.sendMessage({ text: 'Go.' })
  await assertMatchesHistory(host, chat)
  const { toolCallId } = chat.lastMessage.parts.at(-1)
  await chat.addToolOutput({ tool: 'locate', toolCallId, output: 'Oslo' })
  await shows(chat, 'Done.')
  await until(() => chat.status === 'ready')
  assert.match(mock.last.results[0].text, /Oslo/)
  await assertMatchesHistory(host, chat)
})

test("authorize has the request's async context while a stream is read outside it", async (t) => {
  const script = [{ calls: [{ name: 'locate' }] }]
  const { agent } = await startAgent(t, { script, tools: { locate: {} } })
  const cookies = new AsyncLocalStorage()
  const handler = createHandler(agent, { authorize: () => cookies.getStore().isKnown })
  const messages = [{ id: 'a', role: 'user', parts: [{ type: 'text', text: 'Where?' }] }]
  const init = { method: 'POST', body: JSON.stringify({ id: 'chat', messages }) }
  const response = await cookies.run(
    { isKnown: true },
    handler,
    new Request('http://a.test/chat', init),
  )
  assert.match(await response.text(), /"finishReason":"tool-calls"/)
})

test("a provider's own search is a part that needs no answer", async (t) => {
  const search = { query: 'tea', results: [{ url: 'https://tea.invalid/', title: 'Tea' }] }
  const { host, chat } = await openChat(t, { script: [{ search, text: 'Found.' }] })
  await chat.sendMessage({ text: 'Look.' })
  const part = chat.lastMessage.parts.find(({ type }) => type === 'tool-web_search')
  assert.deepEqual([part.state, part.providerExecuted], ['output-available', true])
  await assertMatchesHistory(host, chat)
})

test('a steer stands where the model took it', async (t) => {
  const hold = gate()
  const script = [{ text: ['One ', hold, 'two.'] }, 'Three.']
  const { agent, host, chat } = await openChat(t, { script })
  const sending = chat.sendMessage({ text: 'Go.' })
  await shows(chat, 'One ')
  await agent.session(chat.id).steer('more', 'And on.')
  hold.release()
  await sending
  assert.ok(chat.lastMessage.parts.some(({ type }) => type === 'steering-message'))
  assert.match(texts(chat).at(-1), /Three\.$/)
  await assertMatchesHistory(host, chat)
})
