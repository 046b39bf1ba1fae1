// The home page on a phone, with a visitor's endpoint that does not answer as it should.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { scriptedModel } from 'cairn-agent/testing'
import { serveEndpoint } from '../browser/endpoint.mjs'
import { assertAccessible, chooseEndpoint, inView, PHONE, visit } from './support.mjs'

const KEY = 'sk-the-visitors-own-key'

async function ask(t, origin, key = KEY) {
  const { page } = await visit(t, '', PHONE)
  await chooseEndpoint(page, 'claude', origin, key)
  await page.click('#ask')
  return page
}

async function assertEnds(page, words) {
  await page.waitForSelector('#ask[aria-disabled="false"]')
  const ending = page.locator('#conversation > :last-child')
  assert.match(await ending.textContent(), words)
  assert.equal(await page.locator('.verdict').count(), 0)
  assert.ok(await inView(ending), 'the ending is out of view')
  assert.ok(await inView(page.locator('#ask')), 'Ask is out of view')
}

describe('the end of a turn', { concurrency: 3 }, () => {
  for (const [name, reply, words] of [
    ['refused', { text: 'I would rather not.', stop: 'refusal' }, /declined to answer/],
    ['cut at its limit', { text: 'You have two', stop: 'length' }, /cut short/],
    ['broken off', { text: ['You have ', 'two'], cut: 'text' }, /^The turn failed/],
    ['empty', { text: '' }, /reply was empty/],
    ['a 401', { http: 'auth' }, /Check the API key/],
  ]) {
    test(`a reply that is ${name} is no success, and the page says why`, async (t) => {
      await assertEnds(await ask(t, await serveEndpoint(t, scriptedModel(reply).dispatch)), words)
    })
  }

  for (const [cors, query] of [
    ['none', ''],
    ['origin', `?key=${KEY}`],
  ]) {
    test(`CORS is named when it allows ${cors}, and the check carries no key`, async (t) => {
      const seen = []
      const respond = (request) => seen.push(request) && new Response(null, { status: 404 })
      const origin = await serveEndpoint(t, respond, { cors })
      await assertEnds(await ask(t, origin + query), /is up, but .* through CORS/)
      assert.ok(seen.length > 0 && !JSON.stringify(seen).includes(KEY))
    })
  }

  test('CORS is not blamed for a connection that breaks', async (t) => {
    const onlyPosts = ({ method }) => (method === 'POST' ? undefined : new Response())
    for (const respond of [() => {}, onlyPosts]) {
      const page = await ask(t, await serveEndpoint(t, respond))
      await assertEnds(page, /could not be reached.*server is running/s)
      assert.match(await page.textContent('.retry'), /^Trying again/)
    }
  })

  test('a key that cannot be sent is named', async (t) => {
    const origin = await serveEndpoint(t, scriptedModel('Hello.').dispatch)
    await assertEnds(await ask(t, origin, 'a key'), /api_key holds a space/)
  })

  test('a silent endpoint is pointed out, Stop hangs up, and the next turn runs', async (t) => {
    const mock = scriptedModel([{ stall: 'start', ping: 0 }, 'Hello.'])
    const page = await ask(t, await serveEndpoint(t, mock.dispatch))
    const stop = page.getByRole('button', { name: 'Stop' })
    assert.ok(await inView(page.getByText('Waiting for the model')))
    assert.ok(await inView(stop))
    await stop.click()
    await assertEnds(page, /^Stopped/)
    await mock.requests[0].done
    assert.ok(mock.requests[0].aborted)

    await page.click('#ask')
    await page.waitForSelector('.verdict')
    assert.deepEqual(await page.locator('.reply').allTextContents(), ['Hello.'])
    await assertAccessible(page)
  })

  test('Stop while there is no runtime holds, and no further tool runs', async (t) => {
    const { page } = await visit(t, '', PHONE)
    const destroyAndStop = page.waitForFunction(
      () => {
        if (!document.querySelector('[data-effect="reserve_bunks"].done')) return false
        document.querySelector('#destroy').click()
        document.querySelector('#stop').click()
        return true
      },
      null,
      { polling: 5 },
    )
    await page.click('#ask')
    await destroyAndStop
    await assertEnds(page, /^Stopped/)
    assert.deepEqual(await page.locator('[data-effect]').allTextContents(), ['1×', '0×', '0×'])
  })
})
