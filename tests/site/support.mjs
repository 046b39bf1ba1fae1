// The built site, served from a sub-path, in one Chromium for each test file.
import assert from 'node:assert/strict'
import { existsSync, readFileSync } from 'node:fs'
import { after } from 'node:test'
import { launchChromium, servePages } from '../support/chromium.mjs'

assert.ok(existsSync('build/site/index.html'), 'Run `make site` first.')
const server = await servePages({ root: 'build' })
const browser = await launchChromium()
const AXE = readFileSync('site/node_modules/axe-core/axe.min.js', 'utf8')

after(() => Promise.all([browser.close(), server.close()]))

export const base = `${server.url}site/`

/** `requests` gathers every URL that the page and its workers ask for, and `problems` their errors. */
export async function visit(t, path, options = {}) {
  const context = await browser.newContext({ reducedMotion: 'reduce', ...options })
  t.after(() => context.close())
  context.setDefaultTimeout(120_000)
  const page = await context.newPage()
  const requests = []
  const problems = []
  page.context().on('request', (request) => requests.push(request.url()))
  page.on('pageerror', (error) => problems.push(error.message))
  page.on('console', (message) => message.type() === 'error' && problems.push(message.text()))
  await page.goto(base + path)
  return { page, requests, problems }
}

export const PHONE = { viewport: { width: 375, height: 600 } }

/** Whether nothing of the element is outside the window or a pane that scrolls. */
export function inView(locator) {
  return locator.evaluate(
    (element) =>
      new Promise((resolve) => {
        const seen = ([{ intersectionRatio }]) => resolve(intersectionRatio > 0.98)
        new IntersectionObserver(seen).observe(element)
      }),
  )
}

export async function chooseEndpoint(page, provider, origin, key) {
  await page.locator('#model').evaluate((details) => {
    details.open = true
  })
  await page.getByLabel('Model API').selectOption(provider)
  await page.fill('#endpoint', origin)
  await page.fill('#model-id', 'their-model')
  await page.getByLabel('API key').fill(key)
}

/** Runs an example, or the plan in the editor, and gives the text of the result. */
export async function run(page, example) {
  if (example) await page.getByLabel('Example').selectOption(example)
  await page.getByRole('button', { name: 'Run' }).click()
  await page.waitForSelector('#run[aria-disabled="false"]')
  return page.textContent('#result')
}

/** Checks the page as it stands with axe, light and dark, and that it fits a small phone. */
export async function assertAccessible(page) {
  await page.evaluate(AXE)
  for (const [colorScheme, width] of [
    ['light', 1280],
    ['dark', 320],
  ]) {
    await page.emulateMedia({ colorScheme })
    await page.setViewportSize({ width, height: 900 })
    const { violations } = await page.evaluate(() => axe.run({ resultTypes: ['violations'] }))
    const found = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`))
    assert.deepEqual(found, [], colorScheme)
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width)
  }
}
