// The database of release 0.1.0, in an origin's private file system in Chromium.
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { test } from 'node:test'
import { bundlePage, launchChromium, openPage, servePages } from '../support/chromium.mjs'
import { SESSIONS } from './app.mjs'
import { assertGoesOn } from './checks.mjs'
import { statementsOf } from './fixtures.mjs'
import { oldFile, stored } from './support.mjs'

test('a page opens it with the same events, and takes up its turns', async (t) => {
  const site = await servePages({ files: await bundlePage(join(import.meta.dirname, 'page')) })
  const browser = await launchChromium()
  const { page } = await openPage(t, browser, site.url)
  t.after(() => Promise.all([browser.close(), site.close()]))

  using database = new DatabaseSync(oldFile(t))
  const statements = statementsOf(database).map((statement) => [statement])
  await page.evaluate((statements) => restore(statements), statements)
  await page.reload()
  await page.evaluate(() => start())

  for (const name of Object.keys(SESSIONS)) {
    const method = (method) => [
      method,
      (...given) => page.evaluate((given) => ask(...given), [name, method, ...given]),
    ]
    const session = Object.fromEntries(['page', 'submit', 'approve'].map(method))
    const calls = () => page.evaluate(() => runs)
    await t.test(name, () => assertGoesOn(name, session, stored.sessions[name], calls))
  }
})
