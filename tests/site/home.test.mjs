import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { gate, PROVIDERS, scriptedModel } from 'cairn-agent/testing'
import { serveEndpoint } from '../browser/endpoint.mjs'
import { assertAccessible, base, chooseEndpoint, visit } from './support.mjs'

const KEY = 'sk-the-visitors-own-key'
const MARKUP = '<img src=x onerror="alert(1)"><b>bold</b>'

const effects = (page) => page.locator('[data-effect]').allTextContents()
const rows = (page, type) =>
  page.locator(`#journal [data-type="${type}"] .detail`).allTextContents()

/** Presses the button from within the page as soon as `selector` matches, so that no step is missed. */
function destroyAt(page, selector) {
  const press = (selector) => {
    const button = document.querySelector('#destroy[aria-disabled="false"]')
    if (!button || !document.querySelector(selector)) return false
    button.click()
    return true
  }
  return page.waitForFunction(press, selector, { polling: 5 })
}

describe('the home page', { concurrency: 3 }, () => {
  test('the scripted turn finishes through two crashes, with each effect once', async (t) => {
    const { page, requests, problems } = await visit(t, '')
    assert.equal(await page.textContent('#model-name'), 'Scripted model')
    const inTool = destroyAt(page, '[data-effect="charge_card"].done')
    const inReply = inTool.then(() => destroyAt(page, '.crash ~ .reply[aria-hidden]'))
    await page.click('#ask')
    await inReply

    assert.equal(
      await page.textContent('.verdict'),
      'Finished through 2 crashes. Nothing was done twice.',
    )
    assert.deepEqual(await effects(page), ['1×', '1×', '1×'])
    assert.deepEqual(await rows(page, 'tool.result'), [
      'reserve_bunks completed',
      'charge_card unknown',
      'check_records completed',
      'send_email completed',
    ])
    assert.equal((await rows(page, 'attempt.retracted')).length, 1)
    const replies = await page.locator('.reply').allTextContents()
    assert.deepEqual(replies, await rows(page, 'assistant.message'))
    assert.match(replies.at(-1), /^You have 2 bunks at the Col Hut on Saturday/)
    assert.equal(await page.innerText('#runtime'), 'Runtime 3\nIdle')

    assert.deepEqual(problems, [])
    assert.ok(requests.some((url) => url.endsWith('.woff2')))
    assert.deepEqual(
      requests.filter((url) => !url.startsWith(base)),
      [],
    )
    await assertAccessible(page)
  })

  test('a crash before the first commit loses nothing, and a prompt stays text', async (t) => {
    const { page, problems } = await visit(t, '')
    await page.fill('#prompt', `${MARKUP} five on Monday`)
    const atOnce = destroyAt(page, 'body')
    await page.click('#ask')
    await atOnce
    assert.match(await page.textContent('.verdict'), /^Finished through 1 crash\./)
    assert.deepEqual(await effects(page), ['1×', '1×', '1×'])
    assert.equal(await page.textContent('.prompt'), `${MARKUP} five on Monday`)
    assert.match(await page.locator('.reply').first().textContent(), /^I am only a script/)
    assert.deepEqual(problems, [])
  })

  test("a visitor's endpoint gets the key, which goes nowhere else", async (t) => {
    const { page, requests, problems } = await visit(t, '')
    const mock = scriptedModel([], { key: KEY })
    const origin = await serveEndpoint(t, mock.dispatch)
    for (const [index, provider] of PROVIDERS.entries()) {
      const hold = gate()
      const call = { name: 'send_email', input: { subject: MARKUP } }
      mock.script([{ calls: [call] }, { text: ['Cut ', hold, 'off'] }, MARKUP])
      await chooseEndpoint(page, provider, origin, KEY)
      await page.click('#ask')
      await page.waitForSelector('.reply[aria-hidden]')
      await page.click('#destroy')
      await page.locator('.verdict').nth(index).waitFor()
      hold.release()
      assert.deepEqual(await effects(page), ['0×', '0×', '1×'])
      assert.equal(mock.last.provider, provider)
    }
    assert.deepEqual([mock.rejections, problems], [[], []])
    assert.deepEqual(await page.locator('.reply').allTextContents(), [MARKUP, MARKUP, MARKUP])
    assert.equal(await page.locator('.panes img').count(), 0)

    assert.ok(requests.every((url) => url.startsWith(base) || url.startsWith(`${origin}/v1/`)))
    assert.ok(![page.url(), await page.content(), ...requests].join().includes(KEY))
    const stored = await page.evaluate(
      async (key) => [
        document.cookie,
        JSON.stringify([localStorage, sessionStorage]).includes(key),
        await indexedDB.databases(),
        await Array.fromAsync((await navigator.storage.getDirectory()).keys()),
      ],
      KEY,
    )
    assert.deepEqual(stored, ['', false, [], []])
  })

  test('what the visitor typed is kept, and a key never moves to a URL of ours', async (t) => {
    const { page } = await visit(t, '')
    const values = () => page.$$eval('#demo :is(input, select)', (all) => all.map((it) => it.value))
    const own = 'http://models.invalid/v1'
    await page.click('#model summary')
    await page.getByLabel('Model API').selectOption('claude')
    await page.fill('#key', KEY)
    await page.getByLabel('Model API').selectOption('codex')
    assert.equal(await page.inputValue('#key'), '')

    const long = 'Two bunks. '.repeat(500)
    await page.fill('#prompt', long)
    await chooseEndpoint(page, 'claude', own, KEY)
    for (const provider of ['scripted', 'chat']) {
      await page.getByLabel('Model API').selectOption(provider)
    }
    assert.deepEqual(await values(), [long, 'chat', own, 'their-model', KEY])
    await page.reload()
    assert.deepEqual(await values(), [long, 'chat', own, 'their-model', ''])
    assert.match(await page.textContent('#model-note'), /to models\.invalid/)

    await chooseEndpoint(page, 'chat', `${own}?key=${KEY}`, '')
    await page.reload()
    assert.equal(await page.inputValue('#endpoint'), '')
  })

  test('after a start that failed, Ask starts the demo', async (t) => {
    const { page } = await visit(t, 'playground.html')
    await page.route('**/cairn-*.wasm', (route) => route.fulfill({ status: 503 }), { times: 1 })
    await page.goto(base)
    await page.getByRole('alert').getByText('503').waitFor()
    assert.equal(await page.textContent('#runtime-state'), 'Did not start')
    await page.click('#ask')
    await page.waitForSelector('.reply')
  })

  test('a redirect is not followed, and the page can be used after the failure', async (t) => {
    const { page } = await visit(t, '')
    const elsewhere = scriptedModel('Hello.')
    const target = await serveEndpoint(t, elsewhere.dispatch)
    const redirect = () => Response.redirect(`${target}/v1/messages`, 307)
    await chooseEndpoint(page, 'claude', await serveEndpoint(t, redirect), KEY)
    await page.click('#ask')
    assert.match(await page.textContent('.failure'), /^The turn failed: .*redirect/i)
    assert.equal(elsewhere.requests.length, 0)

    await chooseEndpoint(page, 'chat', target, KEY)
    await page.click('#ask')
    await page.waitForSelector('.verdict')
    assert.equal(await page.textContent('.reply'), 'Hello.')
  })
})
