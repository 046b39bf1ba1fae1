// What holds for the page on any database: how it is served, what it makes of text, and the keyboard.
import assert from 'node:assert/strict'
import { writeFileSync } from 'node:fs'
import { describe, test } from 'node:test'
import { createHandler } from 'cairn-agent/http'
import { serve } from 'cairn-agent/node'
import { build } from 'vite'
import { scratchFolder } from '../support/docs.mjs'
import { PROMPTS } from './desk.mjs'
import {
  assertAccessible,
  blankPage,
  button,
  DATABASES,
  lists,
  region,
  sees,
  serveDesk,
  visit,
} from './support.mjs'

const open = DATABASES.SQLite

describe('the page', { concurrency: 4 }, () => {
  test('is served only when it is asked for, under a strict policy', async (t) => {
    const desk = await serveDesk(t, open)
    const off = createHandler(desk.agent, { base: '/api', authorize: () => true })
    assert.equal((await off(new Request(desk.url))).status, 404)

    const { headers } = await fetch(desk.url)
    assert.match(headers.get('content-security-policy'), /^default-src 'none'; script-src 'self';/)
    assert.doesNotMatch(headers.get('content-security-policy'), /unsafe|data:|\*/)
    const again = await fetch(desk.url, { headers: { 'if-none-match': headers.get('etag') } })
    assert.equal(again.status, 304)
    assert.equal((await fetch(`${desk.url}constructor`)).status, 404)

    const page = await visit(t, desk.url.slice(0, -1))
    await sees(page, 'No sessions yet')
    const fonts = await page.evaluate(() =>
      document.fonts.load('1em Newsreader').then((all) => all.length),
    )
    assert.equal(fonts, 1)
  })

  test('is a small chunk of its own in a bundle, and works from there', async (t) => {
    const root = scratchFolder(t)
    writeFileSync(`${root}/entry.mjs`, "export { createHandler } from 'cairn-agent/http'")
    const { output } = await build({
      root,
      configFile: false,
      logLevel: 'error',
      ssr: { noExternal: true },
      build: { ssr: 'entry.mjs' },
    })
    const [entry, ...chunks] = output
    assert.ok(!entry.code.includes('<!doctype'))
    assert.ok(chunks.reduce((bytes, { code }) => bytes + code.length, 0) < 90_000)

    const bundled = await import(`${root}/dist/${entry.fileName}`)
    const { agent } = await serveDesk(t, open)
    const server = await serve(
      bundled.createHandler(agent, { inspector: true, authorize: () => true }),
    )
    t.after(() => server.close())
    await sees(await visit(t, `${server.url}/inspector`), 'No sessions yet')
  })

  test('shows markup from the journal as text, and what an input hides', async (t) => {
    const markup = '<img src=x><b>bold</b>'
    const desk = await serveDesk(t, open)
    const calls = [{ name: 'ask_customer', input: { question: `${markup}\u202e` } }]
    desk.model.script({ text: markup, calls })
    await desk.until('tool.suspended', markup, markup)
    const page = await desk.show('sessions')
    const assertText = async (locator, expected) => {
      await lists(locator, expected)
      assert.equal(await page.locator('main img').count(), 0)
    }
    await assertText(page.locator('td.name, td.title'), [markup, markup])
    await page.getByRole('link', { name: 'Inbox' }).click()
    await assertText(page.locator('pre .string'), [`"${markup}\\u202e"`])
    await page.getByRole('link', { name: markup }).click()
    await assertText(page.locator('h1, .speech'), [markup, markup, markup])
    await page.locator('.item[data-kind="request"]').click()
    await assertText(region(page, 'Details').locator('pre'), [markup])
  })

  test('works with the keyboard alone', async (t) => {
    const desk = await serveDesk(t, open)
    await desk.ask('bo', 'Hello.')
    const reply = await desk.until('approval.requested', 'ada', PROMPTS.refund)
    const page = await desk.show('sessions')
    const { keyboard } = page
    const hasFocus = (locator) => locator.evaluate((element) => element === document.activeElement)
    async function tabTo(locator) {
      await locator.waitFor()
      for (let presses = 0; !(await hasFocus(locator)); presses++) {
        assert.ok(presses < 40, `Tab does not reach ${locator}`)
        await keyboard.press('Tab')
      }
    }
    await tabTo(page.getByRole('searchbox'))
    await keyboard.type('ad')
    await lists(page.locator('td.name'), ['ada'])
    await keyboard.press('Tab')
    await keyboard.press('ArrowRight')
    await sees(page, 'No session matches')
    await keyboard.press('ArrowLeft')
    await tabTo(page.getByRole('link', { name: 'ada' }))
    await keyboard.press('Enter')

    await tabTo(page.locator('.item').last())
    await keyboard.press('ArrowUp')
    await page.waitForResponse(/timeline/)
    await keyboard.press('Enter')
    await sees(region(page, 'Details'), '"euros": 64')
    assert.ok(await hasFocus(region(page, 'Details')))
    await keyboard.press('Escape')
    assert.ok(await hasFocus(page.locator('.item[data-kind="call"]')))

    await tabTo(button(page, 'Deny'))
    await keyboard.press('Enter')
    await keyboard.type('Too late.')
    await keyboard.press('Enter')
    assert.match(await reply.text(), /Too late/)
    await sees(region(page, 'Conversation'), 'Too late')
    assert.ok(await hasFocus(region(page, 'Conversation')))
    await tabTo(page.getByRole('link', { name: 'Usage' }))
    await keyboard.press('Enter')
    await tabTo(region(page, 'By model'))
  })

  test('passes axe on every screen, and fits a small phone', async (t) => {
    const desk = await serveDesk(t, open)
    await desk.ask('ada', PROMPTS.refused)
    await desk.until('approval.requested', 'ada', PROMPTS.refund)
    const page = await blankPage(t, desk.url)
    await page.goto(desk.url)
    for (const [target, shown] of [
      [page.getByRole('link', { name: 'Sessions' }), 'td.name'],
      [page.getByRole('link', { name: 'Usage' }), '.chart'],
      [page.getByRole('link', { name: 'Inbox' }), '.waiting'],
      [page.getByRole('link', { name: 'ada' }), '.item'],
      [page.locator('.chip'), '.details pre'],
      [button(page, 'Edit'), 'dialog'],
    ]) {
      await target.click()
      await page.locator(shown).first().waitFor()
      await assertAccessible(page)
    }
  })
})
