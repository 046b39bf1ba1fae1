import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { scriptedModel } from 'cairn-agent/testing'
import { bundlePage, launchChromium, openPage, servePages } from '../support/chromium.mjs'
import { example, writeExamples } from '../support/docs.mjs'

test('the examples of docs/browser.md run, under its Content Security Policy', async (t) => {
  const expose = (code) => `${code}\nglobalThis.finished = true`
  const folder = writeExamples(t, 'docs/browser.md', expose)
  const html = '<title>Notes</title><body><script type="module" src="./main.js"></script>'
  writeFileSync(join(folder, 'index.html'), html)
  const files = { ...(await bundlePage(folder)), '/blank.html': '' }
  const policy = "default-src 'self'; script-src 'self' 'wasm-unsafe-eval'"
  const site = await servePages({ files, headers: { 'content-security-policy': policy } })
  const browser = await launchChromium()
  const { page, problems } = await openPage(t, browser, `${site.url}blank.html`)
  t.after(() => Promise.all([browser.close(), site.close()]))

  const mock = scriptedModel(({ step, prompts, results }) =>
    step ? `${results[0].text}, turn ${prompts.length}` : { calls: [{ name: 'page_title' }] },
  )
  await page.route('**/model/v1/messages', async (route, request) => {
    const init = { method: 'POST', headers: request.headers(), body: request.postData() }
    const response = await mock.fetch(request.url(), init)
    await route.fulfill({ contentType: 'text/event-stream', body: await response.text() })
  })
  const visit = async () => {
    await page.goto(site.url)
    await page.waitForFunction(() => globalThis.finished)
    return page.innerText('body')
  }

  assert.equal(await visit(), 'Notes, turn 1')
  assert.equal(await visit(), 'Notes, turn 2')
  await page.goto(`${site.url}blank.html`)
  // The files of a page that has just gone are held a moment longer.
  const remove = `(async () => {${example('docs/browser.md', 'remove.js')}; return true})()`
  while (!(await page.evaluate(remove).catch(ignoreHeld)));
  assert.equal(await visit(), 'Notes, turn 1')
  assert.deepEqual(problems, [])
})

function ignoreHeld(error) {
  if (!/NoModificationAllowed/.test(error.message)) throw error
}
