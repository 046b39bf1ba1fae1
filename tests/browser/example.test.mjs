// examples/browser, when things go wrong. tests/package has it on the packed tarball.
import assert from 'node:assert/strict'
import { cpSync } from 'node:fs'
import { after, test } from 'node:test'
import { scriptedModel } from 'cairn-agent/testing'
import { bundlePage, launchChromium, servePages } from '../support/chromium.mjs'
import { scratchFolder } from '../support/docs.mjs'
import { serveEndpoint } from './endpoint.mjs'

const KEY = 'the-right-key'

const root = scratchFolder({ after })
cpSync('examples/browser', root, {
  recursive: true,
  filter: (path) => !/package|node_m/.test(path),
})
const site = await servePages({ files: await bundlePage(root) })
const browser = await launchChromium()
after(() => Promise.all([browser.close(), site.close()]))

const press = (page, name) => page.getByRole('button', { name }).click()
const shows = (page, text) => page.getByText(text).waitFor()

async function connect(page, key) {
  await page.getByLabel('API key').fill(key)
  await press(page, 'Connect')
}

async function send(page, text) {
  await page.getByLabel('Message').fill(text)
  await press(page, 'Send')
}

async function visit(t, script, options) {
  const mock = scriptedModel(script, { key: KEY })
  const endpoint = await serveEndpoint(t, mock.dispatch, options)
  const context = await browser.newContext()
  t.after(() => context.close())
  context.setDefaultTimeout(60_000)
  const page = await context.newPage()
  await page.goto(site.url)
  await page.getByLabel('Base URL').fill(endpoint)
  return { page, endpoint }
}

test('a reload keeps the URL and a half-written message, and not the key', async (t) => {
  const { page, endpoint } = await visit(t, 'Hello.')
  await connect(page, KEY)
  await page.getByLabel('Message').fill('Half a')
  await page.reload()
  const values = await page.$$eval('input', (all) => all.map(({ value }) => value))
  assert.deepEqual(values, [endpoint, '', 'Half a'])
  const stored = await page.evaluate(() => JSON.stringify([localStorage, sessionStorage]))
  assert.ok(!stored.includes(KEY))
})

test('a wrong key can be put right, and the message sent again', async (t) => {
  const { page } = await visit(t, 'Hello.')
  await connect(page, 'with a space')
  await shows(page, 'api_key holds a space')
  assert.ok(await page.getByLabel('API key').isVisible())
  await connect(page, 'a-wrong-key')
  await send(page, 'Hi')
  await shows(page, 'Failed:')
  await connect(page, KEY)
  await press(page, 'Send')
  await shows(page, 'Hello.')
  assert.match(await page.innerText('#log'), /^You: Hi\s+Failed: .*\s+You: Hi\s+Hello\.$/)
})

test('a second tab has the URL, and connects once the first is closed', async (t) => {
  const { page, endpoint } = await visit(t, 'Hello.')
  await connect(page, KEY)
  await send(page, 'Hi')
  await shows(page, 'Hello.')
  const second = await page.context().newPage()
  await second.goto(site.url)
  assert.equal(await second.getByLabel('Base URL').inputValue(), endpoint)
  await connect(second, KEY)
  await shows(second, 'open already')
  await page.close()
  await press(second, 'Connect')
  await shows(second, 'Hello.')
})

test('a wait can be stopped, and a cut reply is marked', async (t) => {
  const { page } = await visit(t, ({ prompt }) =>
    prompt === 'Hi' ? { http: 'rate_limit' } : { text: 'You have', stop: 'length' },
  )
  await connect(page, KEY)
  await send(page, 'Hi')
  await shows(page, 'Trying again')
  await press(page, 'Stop')
  await shows(page, 'Stopped.')
  await send(page, 'Again')
  await shows(page, 'cut short')
})

test('an endpoint without CORS is named as such', async (t) => {
  const { page } = await visit(t, 'Hello.', { cors: 'none' })
  await connect(page, KEY)
  await send(page, 'Hi')
  assert.match(await page.getByText('Failed:').textContent(), /through CORS/)
})
