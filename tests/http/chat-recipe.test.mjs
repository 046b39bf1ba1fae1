// The page of docs/chat.md.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { createHandler } from 'cairn-agent/http'
import { serve } from 'cairn-agent/node'
import { startAgent } from '../agent/support.mjs'
import { writeExamples } from '../support/docs.mjs'
import { BODY_BYTES, CUSTOMER_TOKEN, handlerOptions, MANAGER_TOKEN } from './app.mjs'
import { assertMatchesHistory, chatClient, until } from './client.mjs'
import { managerApproves, texts } from './scenarios/chat-waits.mjs'
import { call } from './scenarios/turns.mjs'

const parameters = { type: 'object', properties: { label: { type: 'string' } } }
const ran = { parameters, approval: true, run: () => 'ran' }
const tools = { gated: ran, confirm: ran, locate: { parameters }, act: { run: () => '' } }
for (const name of ['whoami', 'pay', 'track']) tools[name] = tools.act

const step = (...names) => ({ calls: names.map((name) => call(name, 'x')) })

/** Gives a way to open pages. While `host.isDown`, a proxy answers in the server's place. */
async function start(t, script) {
  const { agent } = await startAgent(t, { script, tools })
  const handler = createHandler(agent, handlerOptions)
  const host = await serve((request) =>
    host.isDown ? new Response('', { status: 502 }) : handler(request),
  )
  const { openChat } = await import(`${writeExamples(t, 'docs/chat.md')}/open-chat.mjs`)
  const pages = []
  t.after(async () => {
    for (const page of pages) page.resumeStream = () => {}
    await host.close()
  })
  async function open(token, more) {
    function construct(options) {
      return chatClient(host, { ...options, ...more })
    }
    const page = await openChat(construct, 'chat', token, `${host.url}/api/chat`)
    pages.push(page)
    return page
  }
  return { host, open }
}

const partOf = (page, name) =>
  page.messages.flatMap(({ parts }) => parts).findLast(({ type }) => type === `tool-${name}`)

async function approve(page, name) {
  const { id } = await until(() => partOf(page, name)?.approval)
  await page.addToolApprovalResponse({ id, approved: true })
}

async function settles(host, page, expected) {
  const isDone = () => page.lastMessage.metadata?.status === 'completed' && page.status === 'ready'
  await until(() => isDone() && texts(page).at(-1) === expected.at(-1))
  assert.deepEqual(texts(page), expected)
  await assertMatchesHistory(host, page)
}

async function askForNews(page) {
  page.sendMessage({ text: 'Go.' })
  await until(() => partOf(page, 'gated')?.approval)
  page.sendMessage({ text: 'News?' })
  await until(() => /is queued/.test(texts(page).at(-1)))
}

const BOTH = ['Go.', 'Done.', 'News?', 'Yes.']

test('a customer and a manager each answer their part of one step', async (t) => {
  const { host, open } = await start(t, [step('confirm', 'gated'), 'Done.'])
  const customer = await open(CUSTOMER_TOKEN)
  await customer.sendMessage({ text: 'Go.' })
  const manager = await open(MANAGER_TOKEN)
  await manager.resumeStream()
  await approve(customer, 'confirm')
  await until(() => partOf(customer, 'confirm').output)
  await approve(manager, 'gated')
  for (const page of [customer, manager]) await settles(host, page, ['Go.', 'Done.'])
})

test('a manager answers in a reply that is not the last', async (t) => {
  const { host, open } = await start(t, [step('gated'), 'Done.', 'Yes.'])
  const customer = await open(CUSTOMER_TOKEN)
  await askForNews(customer)
  const manager = await open(MANAGER_TOKEN)
  await manager.resumeStream()
  await approve(manager, 'gated')
  for (const page of [customer, manager]) await settles(host, page, BOTH)
})

test('the browser and its user answer a reply that has a message queued behind it', async (t) => {
  const script = [step('gated'), step('locate', 'locate'), step('confirm'), 'Done.', 'Yes.']
  const { host, open } = await start(t, script)
  const onToolCall = ({ toolCall: { toolCallId } }) =>
    void page.addToolOutput({ tool: 'locate', toolCallId, output: 'Oslo' })
  const page = await open(CUSTOMER_TOKEN, { onToolCall })
  await askForNews(page)
  await managerApproves(host, page)
  await until(() => partOf(page, 'confirm')?.approval && page.status === 'ready')
  await approve(page, 'confirm')
  await settles(host, page, BOTH)
})

test('a page outlasts a 502, a refused edit and a file that is too large', async (t) => {
  const { host, open } = await start(t, [step('gated'), 'Done.', 'Yes.'])
  const page = await open(CUSTOMER_TOKEN)
  const sending = page.sendMessage({ text: 'Go.' })
  await until(() => partOf(page, 'gated')?.approval)
  await Promise.all([page.stop(), sending])
  await page.sendMessage({ text: 'More.', messageId: page.messages[0].id })
  await until(() => page.messages.length === 2)
  assert.deepEqual([texts(page), page.error.statusCode], [['Go.', ''], 409])

  await managerApproves(host, page)
  host.isDown = true
  await page.resumeStream()
  host.isDown = false
  await settles(host, page, ['Go.', 'Done.'])

  await page.sendMessage({ files: [{ type: 'file', url: `data:,${'x'.repeat(BODY_BYTES)}` }] })
  await until(() => page.messages.length === 2)
  await page.sendMessage({ text: 'News?' })
  await settles(host, page, BOTH)
})
