// A day at examples/refund-desk, in Chromium. Each step goes on from where the one before it ended.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { after, test } from 'node:test'
import { scriptedModel } from 'cairn-agent/testing'
import { serve } from 'cairn-agent/testing/node'
import { until } from '../http/client.mjs'
import { node } from '../package/support.mjs'
import { launchChromium } from '../support/chromium.mjs'
import { freePort } from '../support/port.mjs'
import { deskModel, SUMMARY } from './model.mjs'
import { EXAMPLE, installExample, NEXT, photograph, relay, startProgram } from './support.mjs'

const RECEIPT = Buffer.from('%PDF-1.4\n% Espresso machine, $480\n%%EOF\n')
const FAULT_LOG = 'E14: the boiler loses pressure'

// It runs in reverse order, so that the server has stopped writing when its folder is removed.
const cleanup = new AsyncDisposableStack()
after(() => cleanup.disposeAsync())

const cwd = await installExample((remove) => cleanup.defer(remove))
const [port, paymentsPort] = [await freePort(), await freePort()]
const url = `http://127.0.0.1:${port}`
const mock = scriptedModel(deskModel)
const model = await serve(mock)
const payments = await relay(`http://127.0.0.1:${paymentsPort}/`)
const webhooks = await relay(`${url}/webhook`)
for (const { close } of [model, payments, webhooks]) cleanup.defer(close)
const secrets = {
  ANTHROPIC_API_KEY: 'the-key-for-everyone',
  MEMBERS_API_KEY: 'the-key-for-members',
  PAYMENTS_SECRET: 'the-secret-of-the-payments',
}
const env = {
  ...secrets,
  ANTHROPIC_BASE_URL: model.env.ANTHROPIC_BASE_URL,
  NEXT_TELEMETRY_DISABLED: '1',
  PATH: process.env.PATH,
  PAYMENTS_PORT: String(paymentsPort),
  PAYMENTS_URL: payments.url,
  SETTLE_MS: '0',
  WEBHOOK_URL: webhooks.url,
}
const provider = await startProgram(cwd, ['stand-in/payment-provider.ts'], env, 'listens')
cleanup.defer(provider.kill)
const browser = await launchChromium()
cleanup.defer(() => browser.close())
let problems = []
let server, ada, ben, mia, exportedWhileWaiting

let hasFailed = false

/** After a failure the later steps could only time out. */
function step(name, body) {
  test(name, async (t) => {
    if (hasFailed) return t.skip('an earlier step failed')
    try {
      await body()
    } catch (error) {
      hasFailed = true
      const pages = [ada, ben, mia].map((page) => page?.locator('body').innerText())
      console.error([server?.output(), ...problems, ...(await Promise.all(pages))].join('\n---\n'))
      throw error
    }
  })
}

async function startServer(more) {
  const args = [NEXT, 'start', '--hostname', '127.0.0.1', '--port', port]
  server = await startProgram(cwd, args, { ...env, ...more }, 'Ready')
  cleanup.defer(server.kill)
  await until(() => fetch(url).catch(() => undefined))
}

/** A browser of the user's own. It signs in by keyboard. */
async function signIn(name) {
  const page = await (await browser.newContext({ baseURL: url })).newPage()
  page.on('pageerror', (error) => problems.push(`${name}: ${error.message}`))
  await page.goto('/')
  if (name === 'Ben') await photograph(page, 'sign-in')
  const hydrated = page.waitForResponse(/\/(stream|changes)$/)
  await page.getByRole('button', { name }).press('Enter')
  await hydrated
  return page
}

const sees = (page, text) => page.getByText(text).last().waitFor()
const click = (within, name) => within.getByRole('button', { name, exact: true }).last().click()
const paymentsFor = (order) => provider.output().match(new RegExp(`Paid .* ${order}`, 'g')) ?? []
const approvalOf = (name) => mia.getByRole('form', { name })

async function say(page, text) {
  await page.getByLabel('Message', { exact: true }).fill(text)
  await page.getByRole('button', { name: 'Send', disabled: false }).waitFor()
  await page.keyboard.press('Enter')
}

const untilIdle = (page) => page.getByRole('button', { name: 'Regenerate' }).waitFor()

/** The page shows the same after a reload, once it has resumed its stream. */
async function assertSurvivesReload(page) {
  const log = page.getByRole('log')
  const before = await log.textContent()
  await Promise.all([page.waitForResponse(/\/stream$/), page.reload()])
  await until(async () => (await log.textContent()) === before)
}

async function waitingCall(page, session) {
  const messages = await (await page.request.get(`/api/chat/${session}/messages`)).json()
  return messages.flatMap(({ parts }) => parts).findLast((part) => part.toolCallId).toolCallId
}

test('the test installs the versions that the example names', () => {
  const read = (folder) => JSON.parse(readFileSync(`${folder}/package.json`))
  const [example, pinned] = [read(EXAMPLE), read('tests/desk/packages')]
  const { 'cairn-agent': _, ...dependencies } = example.dependencies
  assert.deepEqual(dependencies, pinned.dependencies)
  assert.deepEqual(example.devDependencies, pinned.devDependencies)
})

step('next build checks the types and drives nothing, and the server drives at once', async () => {
  const leaveTurn = `
    import { createAgent } from 'cairn-agent'
    import { NodeSql } from 'cairn-agent/node'
    import { findUser } from './lib/shop.ts'
    const agent = await createAgent({ sql: new NodeSql('desk.db'), name: 'refund-desk', drive: false })
    await agent.session('ben').send('Hello.', { context: { user: findUser('ben') } })`
  await node(cwd, ['--input-type=module', '--eval', leaveTurn], env)
  assert.match(await node(cwd, [NEXT, 'build'], env), /Running TypeScript/)
  assert.equal(mock.requests.length, 0)
  await startServer()
  await mock.received(1)
})

step('instructions, tools and the key depend on the customer', async () => {
  ben = await signIn('Ben')
  await sees(ben, 'Hello, Ben.')
  await say(ben, 'What have I bought?')
  await sees(ben, 'You have bought: Burr grinder, Pour-over kettle.')
  const forBen = mock.last
  ada = await signIn('Ada')
  await photograph(ada, 'chat-empty')
  await say(ada, 'What have I bought?')
  await sees(ada, 'You have bought: Espresso machine, Milk jug, Six cups.')

  const traits = ({ system, tools, headers }) => [
    system.includes('club member'),
    tools.some(({ name }) => name === 'follow_up'),
    headers['x-api-key'],
  ]
  assert.deepEqual(traits(forBen), [false, false, secrets.ANTHROPIC_API_KEY])
  assert.deepEqual(traits(mock.last), [true, true, secrets.MEMBERS_API_KEY])
})

step("a customer can neither read another's chat nor refund their order", async () => {
  for (const path of ['chat/ada/messages', 'sessions/ada/events', 'approvals']) {
    assert.equal((await ben.request.get(`/api/${path}`)).status(), 401, path)
  }
  for (const path of ['/manager', '/manager/ada', '/manager/ada/export', '/manager/changes']) {
    assert.equal((await ben.request.get(path)).url(), `${url}/`, path)
  }
  await say(ben, 'Refund order 1002.')
  await sees(ben, 'I could not get that refund confirmed')
  assert.match(mock.last.newResults[0].text, /has no order 1002/)
  assert.deepEqual(payments.posts, [])
})

step('the browser answers a tool, and only a signed webhook confirms a payment', async () => {
  await say(ben, 'One of my things is broken.')
  await sees(ben, 'Choose an order')
  await assertSurvivesReload(ben)
  await photograph(ben, 'chat-choose')
  const webhook = webhooks.hold('request')
  await ben.getByRole('button', { name: 'Pour-over kettle' }).click()
  await webhook.reached
  await sees(ben, 'Waiting for the payment provider')
  await photograph(ben, 'chat-suspended')

  const data = { output: { reference: 'none', amount: 65 } }
  const result = `/api/sessions/ben/results/${await waitingCall(ben, 'ben')}`
  assert.equal((await ben.request.post(result, { data })).status(), 401)
  const [signed] = webhooks.posts
  const post = (fields) => fetch(`${url}/webhook`, { method: 'POST', ...signed, ...fields })
  assert.equal((await post({ body: signed.body.replace('6500', '9900') })).status, 401)
  assert.equal((await post({ headers: {} })).status, 401)

  webhook.release()
  await sees(ben, 'I have refunded $65 to your card.')
  await sees(ben, 'Paid, with the reference RF-5001')
  assert.deepEqual(await (await post()).json(), { recorded: false })
  await untilIdle(ben)
  await assertSurvivesReload(ben)
})

step('after an edit and a regeneration, the model still knows of the refund', async () => {
  const assertKnows = () => {
    const sent = JSON.stringify(mock.last.body.messages)
    assert.match(sent, /RF-5001/)
    assert.doesNotMatch(sent, /One of my things is broken|citric acid/)
  }
  await click(ben, 'Edit')
  await ben.getByLabel('Your message').fill('How do I descale a kettle?')
  await photograph(ben, 'chat-edit')
  await ben.keyboard.press('Enter')
  await sees(ben, 'citric acid')
  assertKnows()

  mock.script(['Vinegar works too.'])
  await click(ben, 'Regenerate')
  await sees(ben, 'Vinegar works too.')
  mock.script(deskModel)
  assertKnows()
  assert.equal(await ben.getByText(/citric acid|One of my things/).count(), 0)
  await untilIdle(ben)
  await assertSurvivesReload(ben)
  assert.equal(paymentsFor(2002).length, 1)
})

step('a large refund, with a PDF and a text file, waits for a manager', async () => {
  mia = await signIn('Mia')
  await sees(mia, 'No refund is waiting.')
  await ada.getByLabel('Attach').setInputFiles([
    { name: 'receipt.pdf', mimeType: 'application/pdf', buffer: RECEIPT },
    { name: 'machine-log.txt', mimeType: 'text/plain', buffer: Buffer.from(FAULT_LOG) },
  ])
  await sees(ada, 'receipt.pdf, machine-log.txt')
  await photograph(ada, 'chat-attach')
  await say(ada, 'My espresso machine leaks.')
  await sees(ada, 'Waiting for a manager')
  const sent = JSON.stringify(mock.last.body.messages)
  assert.ok(sent.includes(RECEIPT.toString('base64')) && sent.includes(FAULT_LOG))

  const approval = `/api/sessions/ada/approvals/${await waitingCall(ada, 'ada')}`
  assert.equal((await ada.request.post(approval, { data: { approved: true } })).status(), 401)
  await approvalOf('Ada').waitFor()
})

step('"Any news?" is queued behind it, and the customer is told', async () => {
  const asked = mock.requests.length
  await say(ada, 'Any news?')
  await sees(ada, 'Your message is queued')
  await assertSurvivesReload(ada)
  await sees(ada, 'receipt.pdf')
  await sees(ada, 'Waiting for a manager')
  await photograph(ada, 'chat-queued')
  exportedWhileWaiting = await (await mia.request.get('/manager/ada/export')).body()
  assert.equal(mock.requests.length, asked)
})

step('the manager gets a typed summary, after a repair', async () => {
  await approvalOf('Ada').getByRole('link').click()
  await click(mia, 'Sum the case up')
  for (const value of Object.values(SUMMARY)) await sees(mia, value)
  assert.ok(JSON.stringify(mock.last.body).includes(RECEIPT.toString('base64')))
  assert.match(mock.last.prompt, /mood/)
  await photograph(mia, 'case-summary')
  await mia.getByRole('link', { name: 'All refunds' }).click()
})

step("the manager sees both customers' refunds, and denies one", async () => {
  await say(ben, 'The grinder is too loud.')
  await approvalOf('Ben').getByLabel('Note').fill('All grinders are loud.')
  assert.deepEqual(await mia.getByRole('heading', { level: 3 }).allInnerTexts(), [
    'Ada Lindqvist asks for $480.00',
    'Ben Okafor asks for $190.00',
  ])
  await photograph(mia, 'manager')
  await click(approvalOf('Ben'), 'Deny')
  await sees(ben, 'Declined by a manager. All grinders are loud.')
  await approvalOf('Ben').waitFor({ state: 'detached' })
  await photograph(ben, 'chat-denied')
  assert.deepEqual(paymentsFor(2001), [])
})

step(
  'an edited refund is paid once, though the server is killed twice in mid-payment',
  async () => {
    const [answer, webhook] = [payments.hold('response'), webhooks.hold('request')]
    await approvalOf('Ada').getByLabel('Amount').fill('400')
    await click(approvalOf('Ada'), 'Approve')
    await answer.reached
    await sees(ada, 'Sending the payment')
    await photograph(ada, 'chat-progress')

    // The provider has paid, and the desk does not know it.
    await server.kill()
    answer.release()
    await sees(ada, 'Reconnecting')
    await photograph(ada, 'chat-offline')
    await say(ben, 'Are you open on Sundays?')
    await sees(ben, 'Your message was not sent.')
    await photograph(ben, 'chat-unsent')
    await startServer()
    await ben.getByText('Reconnecting').waitFor({ state: 'detached' })
    await click(ben, 'Try again')
    await sees(ben, 'Yes, from ten to four.')
    await sees(ada, 'Waiting for the payment provider')
    const [first, second] = payments.posts.slice(-2)
    assert.equal(second.body, first.body)

    // The webhook finds no server, and is sent again.
    await server.kill()
    const sent = webhooks.posts.length
    webhook.release()
    await until(() => webhooks.posts.length > sent)
    await startServer({ PAYMENT_DEADLINE_MS: '1000' })
    await sees(ada, 'I have refunded $400 to your card.')
    await sees(ada, 'Yes: your refund has been paid.')
    await sees(ada, '$400.00')
    assert.deepEqual(paymentsFor(1001), ['Paid 40000 cents for order 1001'])
    await untilIdle(ada)
    await assertSurvivesReload(ada)
    await photograph(ada, 'chat-paid')
    // A kill may have cut a refresh of her page short, at which Next.js throws.
    await mia.goto('/manager')
    problems = problems.filter((problem) => problem !== 'Mia: network error')
  },
)

step("a new message cancels a question that is the customer's own", async () => {
  await say(ben, 'One of my things is broken.')
  await sees(ben, 'Choose an order')
  await say(ben, 'Do you ship to Norway?')
  await sees(ben, 'We do.')
  await untilIdle(ben)
  assert.equal(await ben.getByText('Choose an order').count(), 0)
})

step('a question can be answered with a message queued behind it', async () => {
  await say(ben, 'Please ask again.')
  await sees(ben, 'Waiting for a manager')
  await say(ben, 'Are you there?')
  await sees(ben, 'Your message is queued')
  await click(approvalOf('Ben'), 'Deny')
  await ben.getByRole('button', { name: 'Burr grinder' }).click()
  await sees(ben, 'I have noted a swap of: Burr grinder.')
  await sees(ben, 'I am.')
  await untilIdle(ben)
  await assertSurvivesReload(ben)
})

step('a follow-up comes to the open page at its time', async () => {
  await say(ada, 'Check on me soon.')
  await sees(ada, 'Has the money reached your account?')
  const [promise, , followUp] = mock.requests.slice(-3)
  assert.ok(followUp.time - promise.time >= 3000)
  assert.equal(await ada.getByText('Write the follow-up').count(), 0)
})

step('a payment that is not confirmed by its deadline is not shown as paid', async () => {
  const webhook = webhooks.hold('request')
  await say(ada, 'The milk jug is dented.')
  await sees(ada, 'No payment was confirmed')
  await sees(ada, 'I could not get that refund confirmed')
  await photograph(ada, 'chat-deadline')
  webhook.release()
  await until(() => provider.output().includes('Reported RF-5003'))
})

step('a failed turn is retried, and keeps its cause from the customer', async () => {
  mock.script({ http: { kind: 'auth', message: 'account 8812 is on hold' } })
  await say(ada, 'Do you ship to Norway?')
  await sees(ada, 'Try again')
  await assertSurvivesReload(ada)
  assert.match(server.output(), /account 8812/)
  assert.doesNotMatch(await ada.content(), /account 8812/)
  await photograph(ada, 'chat-failed')
  mock.script(deskModel)
  await click(ada, 'Try again')
  await sees(ada, 'We do.')
  assert.equal(await ada.getByText('Do you ship to Norway?').count(), 1)

  mock.script('Yes, in five days.')
  await click(ada, 'Regenerate')
  await sees(ada, 'Yes, in five days.')
  await untilIdle(ada)
  await assertSurvivesReload(ada)
})

step(
  'a fallback answers, and the case shows the cost of both models and who approved',
  async () => {
    mock.script((request) =>
      /sonnet/.test(request.model) ? { http: 'quota' } : deskModel(request),
    )
    await say(ada, 'Are you open on Sundays?')
    await sees(ada, 'Yes, from ten to four.')
    await mia.getByRole('link', { name: 'Ada Lindqvist' }).click()
    await sees(mia, 'Mia Torres approved $400.00 for order 1001.')
    for (const name of ['claude-sonnet-5', 'claude-haiku-4-5']) {
      const cost = await mia.getByRole('row', { name }).getByRole('cell').last().innerText()
      assert.ok(Number(cost.slice(1)) > 0, `${name} cost ${cost}`)
    }
    await photograph(mia, 'case')
  },
)

step('no page or model request holds a secret or a context', async () => {
  const log = await (await mia.request.get('/manager/ada/export')).text()
  const events = await (await ada.request.get('/api/sessions/ada/events?limit=1000')).text()
  const pages = await Promise.all([ada, ben, mia].map((page) => page.content()))
  const requests = JSON.stringify(mock.requests.map(({ body }) => body))
  for (const text of [log, events, requests, ...pages]) {
    assert.doesNotMatch(text, new RegExp([...Object.values(secrets), 'role\\W+member'].join('|')))
  }
})

step('a case is exported, closed, imported and pruned', async () => {
  const downloading = mia.waitForEvent('download')
  await mia.getByRole('link', { name: 'Export' }).click()
  const file = await (await downloading).path()
  await click(mia, 'Close the case')
  await mia.getByRole('link', { name: 'Ada Lindqvist, closed' }).click()
  await sees(mia, 'Mia Torres approved $400.00')
  await ada.reload()
  await sees(ada, 'Ask about an order')

  const openRecords = async () => {
    await mia.getByRole('link', { name: 'All refunds' }).click()
    await mia.getByText('Import or delete cases').click()
  }
  await openRecords()
  await photograph(mia, 'manager-records')
  await mia.getByLabel('An exported case').setInputFiles(file)
  await click(mia, 'Import')
  await mia.getByRole('heading', { name: 'imported on' }).waitFor()
  await sees(mia, 'Mia Torres approved $400.00')

  await openRecords()
  const waiting = { name: 'ada.jsonl', mimeType: 'text/plain', buffer: exportedWhileWaiting }
  await mia.getByLabel('An exported case').setInputFiles(waiting)
  await click(mia, 'Import')
  await sees(mia, 'There are none yet.')
  await openRecords()
  await sees(mia, 'No refund is waiting.')
  await mia.getByLabel('Cases idle').fill('0')
  await click(mia, 'Delete')
  await sees(mia, 'There are no cases.')
})

step('no page threw, and the model refused no request', () => {
  assert.deepEqual([problems, mock.rejections], [[], []])
})
