import assert from 'node:assert/strict'
import { test } from 'node:test'
import { assertAccessible, base, visit } from './support.mjs'

/** Runs an example, or the plan in the editor, and gives the text of the result. */
async function run(page, example) {
  if (example) await page.getByLabel('Example').selectOption(example)
  await page.getByRole('button', { name: 'Run' }).click()
  await page.waitForSelector('#run[aria-disabled="false"]')
  return page.textContent('#result')
}

test('each executor loads on first use, and runs every example', async (t) => {
  const { page, requests, problems } = await visit(t, 'playground.html')
  const loaded = () => requests.flatMap((url) => url.match(/\/(jailjs|sandbox)-/)?.[1] ?? [])
  const expected = []
  assert.equal(await page.getByLabel('Executor').inputValue(), 'jailjs')

  for (const [executor, file, limit] of [
    ['JailJS', 'jailjs', /operations|maxOps/i],
    ['QuickJS', 'sandbox', /time/i],
  ]) {
    await page.getByLabel('Executor').selectOption(executor)
    assert.deepEqual(loaded(), expected)
    expected.push(file)

    const combined = JSON.parse(await run(page, 'Combine calls'))
    assert.deepEqual(combined, { highest: { name: 'Col Hut', metres: 2310, free: 6 } })
    assert.match(await page.textContent('#status'), new RegExp(`^Done on ${executor} in`))
    assert.equal(await page.locator('[data-type="tool.completed"]').count(), 5)

    const { booking, refusals } = JSON.parse(await run(page, 'Recover from errors'))
    assert.deepEqual([booking, refusals.length], [{ name: 'Col Hut', euros: 128 }, 2])

    assert.match(await run(page, 'Run away'), limit)
    assert.match(await page.textContent('#trace'), /undefined undefined undefined/)

    await run(page, 'Return an interface')
    const row = page.getByRole('row', { name: 'Glacier Hut' })
    await row.getByRole('button').click()
    await row.getByText('2 free').waitFor()
    assert.deepEqual(loaded(), expected)
  }

  assert.deepEqual(problems, [])
  assert.ok(requests.every((url) => url.startsWith(base)))
  await assertAccessible(page)
})

test('results, logs and errors stay text', async (t) => {
  const { page, problems } = await visit(t, 'playground.html')
  const editor = page.getByRole('textbox', { name: 'Plan' })
  const markup = '<img src=x onerror="alert(1)">'
  for (const [plan, shown] of [
    [`console.log('${markup}'); return '${markup}'`, markup],
    [`throw new Error('${markup}')`, `Error: ${markup} (line 1)`],
    ['return [1n, new Set([2])].flat()', '[\n  "1n",\n  [\n    2\n  ]\n]'],
    ['return html`<img src=x>`', /img/],
    ['return (', /^SyntaxError/],
  ]) {
    await editor.fill(plan)
    const result = await run(page)
    if (shown instanceof RegExp) assert.match(result, shown)
    else assert.equal(result, shown)
    assert.equal(await page.textContent('#painted'), `${plan}\n`)
    assert.equal(await page.locator('main img').count(), 0)
  }
  assert.deepEqual(problems, [])
})

test('an executor that fails to load says so, and loads at the next run', async (t) => {
  const { page } = await visit(t, 'playground.html')
  await page.getByLabel('Executor').selectOption('QuickJS')
  await page.route('**/*.wasm', (route) => route.fulfill({ status: 503 }), { times: 1 })
  assert.match(await run(page), /^Cannot start QuickJS: .*HTTP 503/)
  await page.getByRole('textbox', { name: 'Plan' }).press('Control+Enter')
  await page.getByText('Done on QuickJS').waitFor()
})
