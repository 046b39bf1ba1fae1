// One Chromium, and the inspector of a desk on each kind of database.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { after, describe } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { createHandler } from 'cairn-agent/http'
import { NodeSql, serve } from 'cairn-agent/node'
import { launchChromium } from '../support/chromium.mjs'
import { openDatabase } from '../support/postgres.mjs'
import { temporaryFolder } from '../support/session.mjs'
import { openDesk } from './desk.mjs'

const browser = await launchChromium()
after(() => browser.close())

/** Each gives `connect`, which makes a `SqlHost`, the command's `args`, and `run` for SQL. */
export const DATABASES = {
  async SQLite(t) {
    const path = `${temporaryFolder(t)}/desk.db`
    const connect = () => new NodeSql(path)
    return { connect, args: [path], run: (text) => connect().transaction('log', '', [[text]]) }
  },
  async Postgres(t) {
    const database = await openDatabase(t)
    return {
      connect: () => database.sql({ lease_ms: 1000 }),
      args: [database.url, '--schema', database.schema],
      run: database.query,
    }
  },
}

/** Tests mostly wait for the page's next poll, so several run at once. */
export function onEachDatabase(define) {
  for (const [name, open] of Object.entries(DATABASES)) {
    describe(name, { concurrency: 4 }, () => define(open))
  }
}

async function newPage() {
  const context = await browser.newContext({ viewport: { width: 1280, height: 900 } })
  context.setDefaultTimeout(60_000)
  return context.newPage()
}

/** The test fails if the page throws, breaks its Content Security Policy or leaves the origin of `url`. */
function watch(t, page, url, release) {
  const problems = []
  page.on('pageerror', (error) => problems.push(error.message))
  page.on('console', (message) => {
    const isStatus = message.text().startsWith('Failed to load resource')
    if (message.type() === 'error' && !isStatus) problems.push(message.text())
  })
  page.on('request', (request) => {
    if (new URL(request.url()).origin !== new URL(url).origin) problems.push(request.url())
  })
  t.after(async () => {
    await release()
    assert.deepEqual(problems, [])
  })
  return page
}

/** For a test that needs a cold cache, or changes the page's clock or size. */
export async function blankPage(t, url) {
  const page = await newPage()
  return watch(t, page, url, () => page.context().close())
}

/** A new page costs a process, so tests pass theirs on. */
const sparePages = []

export async function visit(t, url) {
  const page = sparePages.pop() ?? (await newPage())
  watch(t, page, url, async () => {
    await page.evaluate(() => sessionStorage.clear())
    await page.goto('about:blank')
    for (const event of ['pageerror', 'console', 'request', 'response']) {
      page.removeAllListeners(event)
    }
    sparePages.push(page)
  })
  await page.goto(url)
  return page
}

/** A desk that is served under /api. Set its `authorize` to refuse, and `isDown` to take its database away. */
export async function serveDesk(t, open, settings) {
  const database = await open(t)
  const desk = await openDesk(t, database.connect, settings)
  const authorize = (request, access) => desk.authorize?.(access, request) ?? true
  const server = await serve((request) => {
    const handler = createHandler(desk.agent, { base: '/api', inspector: true, authorize })
    return handler(request)
  })
  t.after(() => server.close())
  const url = `${server.url}/api/inspector/`
  const show = (place = '') => visit(t, `${url}#/${place}`)
  return Object.assign(desk, { database, url, show })
}

export const button = (within, name) => within.getByRole('button', { name, exact: true })
export const region = (page, name) => page.getByRole('region', { name, exact: true })
export const sees = (within, text) => within.getByText(text).first().waitFor()

/** A button that approves must be in view for a moment first. */
export async function approve(within, name = 'Approve') {
  const target = button(within, name)
  // Left to wait by itself, `click` would scroll again.
  await target.evaluate(async (element) => {
    element.scrollIntoView({ block: 'nearest', behavior: 'instant' })
    do await new Promise((resolve) => setTimeout(resolve, 150))
    while (element.isConnected && element.ariaDisabled === 'true')
  })
  await target.click()
}

/** Waits until the texts of what `locator` finds are these. */
export async function lists(locator, expected) {
  const texts = async () => (await locator.allTextContents()).map((text) => text.trim())
  for (let tries = 0; tries < 400; tries++) {
    if (JSON.stringify(await texts()) === JSON.stringify(expected)) return
    await sleep(150)
  }
  assert.deepEqual(await texts(), expected)
}

/** Checks the page as it stands with axe, light and wide, then dark on a small phone. */
export async function assertAccessible(page) {
  if (!(await page.evaluate(() => 'axe' in window))) {
    await page.evaluate(readFileSync('site/node_modules/axe-core/axe.min.js', 'utf8'))
  }
  for (const [colorScheme, width, runOnly] of [
    ['light', 1280],
    // Only these rules depend on colours and sizes.
    ['dark', 320, ['color-contrast', 'link-in-text-block', 'scrollable-region-focusable']],
  ]) {
    await page.emulateMedia({ colorScheme })
    await page.setViewportSize({ width, height: 900 })
    const { violations } = await page.evaluate(
      (only) =>
        axe
          .run({ resultTypes: ['violations'], preload: false, ...only })
          .then(({ violations }) => ({ violations })),
      runOnly && { runOnly },
    )
    const found = violations.flatMap(({ id, nodes }) => nodes.map(({ html }) => `${id}: ${html}`))
    assert.deepEqual(found, [], colorScheme)
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), width)
  }
}
