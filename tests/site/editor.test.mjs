// The playground keeps the visitor's plans, and runs the one that it shows.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { base, run, visit } from './support.mjs'

const PLAN = 'return "山 mine"'

const pick = (page, name) => page.getByLabel('Example').selectOption(name)
const ownPlans = (page) => page.locator('#example option', { hasText: 'Your' }).allTextContents()

async function assertShows(page, plan) {
  assert.equal(await page.textContent('#painted'), `${plan}\n`)
  assert.equal(await page.inputValue('#plan'), plan)
}

for (const [name, leave] of Object.entries({
  'a reload': (page) => page.reload(),
  'another page and Back': async (page) => {
    await page.getByRole('link', { name: 'Demo' }).click()
    await page.waitForSelector('#composer')
    await page.goBack()
  },
})) {
  test(`the plan and its executor outlast ${name}`, async (t) => {
    const { page } = await visit(t, 'playground.html')
    await page.getByLabel('Executor').selectOption('QuickJS')
    await page.fill('#plan', PLAN)
    await leave(page)
    await assertShows(page, PLAN)
    assert.equal(await run(page), '山 mine')
    assert.match(await page.textContent('#status'), /^Done on QuickJS/)
  })
}

test('picking or editing an example replaces no plan, and an emptied plan is deleted', async (t) => {
  const { page } = await visit(t, 'playground.html')
  await page.fill('#plan', PLAN)
  await pick(page, 'Run away')
  assert.deepEqual(await ownPlans(page), ['Your plan 1'])
  const example = await page.inputValue('#plan')
  await page.locator('#plan').press('Control+End')
  await page.keyboard.type('// more')
  for (const [name, plan] of [
    ['Run away', example],
    ['Your plan 2', `${example}// more`],
    ['Your plan 1', PLAN],
  ]) {
    await pick(page, name)
    await assertShows(page, plan)
  }
  await page.fill('#plan', '')
  await page.reload()
  assert.deepEqual(await ownPlans(page), ['Your plan 2'])
})

test('a second tab has the plan, and neither tab overwrites the edits of the other', async (t) => {
  const { page } = await visit(t, 'playground.html')
  await page.fill('#plan', PLAN)
  const second = await page.context().newPage()
  await second.goto(`${base}playground.html`)
  assert.deepEqual(await ownPlans(second), ['Your plan 1'])
  await pick(second, 'Your plan 1')
  await second.fill('#plan', 'return 2')
  await page.waitForFunction(() => Object.values(localStorage).includes('return 2'))
  await page.fill('#plan', 'return 1')
  await Promise.all([page.reload(), second.reload()])
  await assertShows(page, 'return 1')
  await assertShows(second, 'return 2')
})

test('a result never passes for that of another plan', async (t) => {
  const { page } = await visit(t, 'playground.html')
  await page.getByLabel('Executor').selectOption('QuickJS')
  const download = Promise.withResolvers()
  await page.route('**/*.wasm', (route) => download.promise.then(() => route.continue()))
  await page.click('#run')
  await pick(page, 'Run away')
  assert.equal(await page.textContent('#status'), '')
  download.resolve()

  await page.fill('#plan', PLAN)
  assert.equal(await run(page), '山 mine')
  assert.equal(await page.locator('[data-type="plan.started"]').count(), 1)
  assert.equal(await page.isVisible('#outdated'), false)
  await page.fill('#plan', 'return 2')
  assert.equal(await page.isVisible('#outdated'), true)
  await pick(page, 'Run away')
  assert.match(await page.textContent('#result'), /^Press Run/)
})

test('where storage is full, the page says so and holds the plan itself', async (t) => {
  const { page, problems } = await visit(t, 'playground.html')
  await page.evaluate(() => {
    for (let size = 2 ** 23; size >= 1; size /= 2) {
      try {
        localStorage.setItem(size, 'x'.repeat(size))
      } catch {}
    }
  })
  await page.fill('#plan', PLAN)
  assert.match(await page.innerText('#toolbar'), /will not store your plan/)
  await pick(page, 'Run away')
  await pick(page, 'Your plan 1')
  await assertShows(page, PLAN)
  assert.deepEqual(problems, [])
})
