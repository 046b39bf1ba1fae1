// A web tier in Node, which runs no turn, in front of two Python workers on one Postgres.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { TOKEN } from '../http/app.mjs'
import { assertMatchesHistory, chatClient, outline, reload, until } from '../http/client.mjs'
import { answerAll, sendAutomaticallyWhen, shows } from '../http/scenarios/chat.mjs'
import { serveAgent } from '../http/support.mjs'
import { approve, lists, region, sees, visit } from '../inspector/support.mjs'
import { openDatabase } from '../support/postgres.mjs'
import { openShop } from './support.mjs'

test('Node serves the turns that Python runs', async (t) => {
  const shop = await openShop(t, await openDatabase(t))
  const workers = await Promise.all([1, 2].map(() => shop.start('Python', { lease_ms: 10_000 })))
  const agent = await shop.front()
  const host = await serveAgent(t, agent)
  const runsOf = (name) => shop.runs().filter(({ session }) => session === name)

  await t.test('useChat streams text, also to a page that is loaded in mid-reply', async () => {
    const chat = chatClient(host, { id: 'talk' })
    const sending = chat.sendMessage({ text: 'talk' })
    await shows(chat, 'One, ')
    const page = await reload(host, chat.id)
    await shows(page, 'One, ')
    shop.release()
    await Promise.all([sending, page.resuming])
    for (const each of [chat, page]) {
      assert.deepEqual(outline(each.lastMessage), [['text', 'One, two.']])
      await assertMatchesHistory(host, each)
    }
  })

  await t.test('useChat approves a call', async () => {
    const chat = chatClient(host, { id: 'approved', sendAutomaticallyWhen })
    await chat.sendMessage({ text: 'refund' })
    assert.deepEqual(outline(chat.lastMessage), [['tool-refund', 'approval-requested']])
    assert.deepEqual(runsOf('approved'), [])
    await answerAll(chat, () => true)
    await shows(chat, 'refund done')
    await until(() => chat.status === 'ready')
    await assertMatchesHistory(host, chat)
    assert.equal(runsOf('approved').length, 1)
  })

  await t.test('a cancel stops the tool in Python', async () => {
    const chat = chatClient(host, { id: 'cancelled' })
    const sending = chat.sendMessage({ text: 'watch' })
    await until(() => runsOf('cancelled').length > 0)
    const request = { method: 'DELETE', headers: { authorization: `Bearer ${TOKEN}` } }
    assert.ok((await fetch(`${host.url}/api/chat/cancelled/stream`, request)).ok)
    await sending
    assert.equal(chat.lastMessage.metadata.status, 'cancelled')
    await until(() => workers.some((worker) => worker.printed('stopped').length > 0))
  })

  await t.test('the inspector lists the sessions, and approves a call', async (t) => {
    const { url } = await serveAgent(t, agent, { inspector: true, authorize: () => true })
    await workers[0].send('waiting', 'refund')
    await shop.events('waiting', 'approval.requested')
    const page = await visit(t, `${url}/api/inspector/#/sessions`)
    await lists(page.locator('td.name'), ['waiting', 'cancelled', 'approved', 'talk'])
    await page.getByRole('link', { name: 'waiting', exact: true }).click()
    await approve(page)
    await sees(region(page, 'Conversation'), 'refund done')
    assert.equal(await shop.ending('waiting'), 'refund done')
  })

  for (const worker of workers) {
    await worker.close()
    assert.deepEqual(worker.printed('reported'), [])
  }
})
