import assert from 'node:assert/strict'
import { test } from 'node:test'
import { assertAccessible, base, inView, PHONE, run, visit } from './support.mjs'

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
    ['return [1n, new Set([2])].flat()', '[\n  1n,\n  Set [\n    2\n  ]\n]'],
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

test('an executor whose script is not served says how to go on', async (t) => {
  const { page } = await visit(t, 'playground.html')
  await page.route('**/jailjs-*.js', (route) => route.fulfill({ status: 503 }), { times: 1 })
  await page.fill('#plan', 'return 1')
  assert.match(await run(page), /Reload the page/)
  await page.reload()
  assert.equal(await run(page), '1')
})

for (const executor of ['JailJS', 'QuickJS']) {
  test(`${executor}: values are shown as they are, and logs whole`, async (t) => {
    const { page } = await visit(t, 'playground.html', PHONE)
    await page.getByLabel('Executor').selectOption(executor)
    for (const [value, shown] of [
      ['0/0', 'NaN'],
      ['""', '""'],
      ['undefined', 'undefined'],
      [
        '[-1/0, -0, undefined, { a: undefined }]',
        '[ -Infinity, -0, undefined, { "a": undefined } ]',
      ],
      ['new Map([[1, new Date(0/0)]])', 'Map { 1 => Date(invalid) }'],
      ['new Uint8Array([7])', 'Uint8Array [ 7 ]'],
    ]) {
      await page.fill('#plan', `const value = ${value}; console.log(value); return value`)
      assert.equal((await run(page)).replace(/\s+/g, ' '), shown)
      const logged = await page.textContent('#trace .row:nth-child(2) .detail')
      assert.equal(logged.replaceAll(' ', ''), shown.replaceAll(' ', ''))
    }

    const data = { a: { b: { c: Array.from({ length: 30 }, () => 'x'.repeat(1100)) } } }
    await page.fill('#plan', `console.log({ a: { b: { c: Array(30).fill('x'.repeat(1100)) } } })`)
    await run(page)
    const detail = page.locator('#trace .row:nth-child(2) .detail')
    assert.deepEqual(JSON.parse(await detail.textContent()), data)
    assert.ok(await detail.evaluate((it) => it.scrollWidth <= it.clientWidth))

    await page.fill('#plan', 'for (let i = 0; i < 600; i++) console.log(i); throw new Error("no")')
    await run(page)
    assert.match(await page.textContent('#trace'), /Not shown: 101 more\.plan\.failed$/)
  })

  test(`${executor}: the status follows the interface, and an error goes with its cause`, async (t) => {
    const { page } = await visit(t, 'playground.html', PHONE)
    await page.getByLabel('Executor').selectOption(executor)
    for (const plan of ['return () => null.x', 'return html`<img>`', 'return () => 1']) {
      await page.fill('#plan', plan)
      await run(page)
      assert.match(await page.textContent('#status'), /failed/i)
      assert.ok(await inView(page.locator('.failure')))
    }

    await page.fill(
      '#plan',
      `const reserve = (name) => () => tools.huts.reserve({ name, bunks: 1 })
      return html\`<button onclick=\${reserve('Ridge Bivouac')}>Full</button>
        <button onclick=\${reserve('Col Hut')}>Free</button>\``,
    )
    await run(page)
    await page.getByRole('button', { name: 'Full' }).click()
    assert.match(await page.textContent('.failure'), /has 0 free/)
    assert.match(await page.textContent('#status'), /failed/)
    await page.getByRole('button', { name: 'Free' }).click()
    await page.waitForSelector('[data-type="tool.completed"]')
    assert.equal(await page.locator('.failure').count(), 0)
    assert.match(await page.textContent('#status'), /^Done/)

    await page.fill('#plan', 'await Promise.allSettled([tools.huts.reserve({})]); return "Booked"')
    await run(page)
    assert.match(await page.textContent('#status'), /with 1 failed call$/)
  })
}
