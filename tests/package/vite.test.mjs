// examples/browser, outside the checkout, on the packed tarball and with no configuration of Vite.
import assert from 'node:assert/strict'
import { cpSync } from 'node:fs'
import { join } from 'node:path'
import { after, test } from 'node:test'
import { scriptedModel } from 'cairn-agent/testing'
import { build, createServer } from 'vite'
import { serveEndpoint } from '../browser/endpoint.mjs'
import { launchChromium, openPage, servePages } from '../support/chromium.mjs'
import { addPackages, installTarball, makeProject } from './support.mjs'

const root = makeProject(after, 'examples/browser')
await installTarball(root)
// Copies, because Vite treats a linked package as the project's own source.
const copy = (from, to) => cpSync(from, to, { recursive: true })
addPackages(root, ['@sqlite.org/sqlite-wasm', 'zod'], copy)

const browser = await launchChromium()
after(() => browser.close())

async function assertSurvivesReload(t, url) {
  const mock = scriptedModel([
    { calls: [{ name: 'set_title', input: { title: 'Renamed' } }] },
    { text: ['I have ', 'never sent'], stall: 'text' },
    'I have renamed it.',
  ])
  const endpoint = await serveEndpoint(t, mock.dispatch)
  const { page, problems } = await openPage(t, browser, url)
  page.setDefaultTimeout(120_000)
  const connect = async () => {
    await page.getByLabel('Base URL').fill(endpoint)
    await page.getByLabel('API key').fill('a-key')
    await page.getByRole('button', { name: 'Connect' }).click()
  }

  await connect()
  await page.getByLabel('Message').fill('Rename the page.')
  await page.getByRole('button', { name: 'Send' }).click()
  await page.getByText('I have').waitFor()
  assert.equal(await page.title(), 'Renamed')

  await page.reload()
  await connect()
  await page.getByText('I have renamed it.').waitFor()
  assert.deepEqual(await page.locator('#log p').allTextContents(), [
    'You: Rename the page.',
    'I have renamed it.',
  ])
  assert.notEqual(await page.title(), 'Renamed', 'the tool ran again')
  assert.deepEqual([mock.rejections, problems], [[], []])
}

test('a turn survives a reload in a Vite build', async (t) => {
  await build({ root, base: './', logLevel: 'error' })
  const site = await servePages({ root })
  t.after(site.close)
  await assertSurvivesReload(t, `${site.url}dist/`)
})

test("a turn survives a reload on Vite's development server", async (t) => {
  const cacheDir = join(root, 'node_modules/.vite')
  const server = { host: '127.0.0.1', port: 0, watch: null }
  const vite = await createServer({ root, cacheDir, server, logLevel: 'error' })
  await vite.listen()
  t.after(() => vite.close())
  await assertSurvivesReload(t, vite.resolvedUrls.local[0])
})
