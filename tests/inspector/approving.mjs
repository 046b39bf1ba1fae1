// Nothing is approved that the person has not had in front of them. The page's clock moves only when told to.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { tool } from 'cairn-agent'
import { z } from 'zod'
import { PROMPTS } from './desk.mjs'
import { blankPage, button, DATABASES, lists, sees, serveDesk } from './support.mjs'

/** Long enough for a poll, and for a button to become steady. */
const A_WHILE_MS = 1500

async function showPaused(t, desk, place) {
  const page = await blankPage(t, desk.url)
  await page.clock.install({ time: 0 })
  await page.clock.pauseAt(3_600_000)
  await page.goto(`${desk.url}#/${place}`)
  await button(page, 'Approve').first().waitFor()
  return page
}

async function centreOf(locator) {
  const { x, y, width, height } = await locator.boundingBox()
  return [x + width / 2, y + height / 2]
}

async function assertStopped(page, act) {
  await page.locator('#notice').evaluate((notice) => notice.replaceChildren())
  await act()
  assert.match(await page.getByRole('status').textContent(), /^Not approved/)
}

const waiting = async (desk) => (await desk.agent.approvals()).map(({ session }) => session)

describe('approving', { concurrency: 3 }, () => {
  test('a card that has taken the place of another takes no click at first', async (t) => {
    const desk = await serveDesk(t, DATABASES.SQLite)
    for (const name of ['ada', 'bob', 'cyd', 'dan']) {
      await desk.until('approval.requested', name, PROMPTS.refund)
    }
    const page = await showPaused(t, desk, 'inbox')
    const first = button(page, 'Approve').first()
    const spot = await centreOf(first)
    const click = () => page.mouse.click(...spot)
    const look = () => first.evaluate((element) => getComputedStyle(element).backgroundColor)
    await assertStopped(page, click)
    await page.clock.fastForward(A_WHILE_MS)
    const ready = await look()
    await click()
    await lists(page.locator('.where a'), ['bob', 'cyd', 'dan'])
    await page.clock.fastForward(250)
    await assertStopped(page, click)
    assert.notEqual(await look(), ready)

    await page.clock.fastForward(A_WHILE_MS - 500)
    assert.ok(await first.isEnabled())
    const [{ call_id }] = await desk.agent.approvals()
    await desk.agent.session('bob').approve(call_id, { approved: false })
    await page.clock.fastForward(A_WHILE_MS)
    await lists(page.locator('.where a'), ['cyd', 'dan'])
    await assertStopped(page, click)

    // A dialog's own button has just appeared, and so has what it covered once it closes.
    await page.clock.fastForward(A_WHILE_MS)
    await button(page, 'Edit').last().click()
    await assertStopped(page, () => button(page, 'Approve with this input').press('Enter'))
    await button(page, 'Close').click()
    await assertStopped(page, click)
    assert.deepEqual(await waiting(desk), ['cyd', 'dan'])
  })

  test('in a session, neither does a card that is scrolled into view', async (t) => {
    const desk = await serveDesk(t, DATABASES.SQLite)
    const calls = [1, 2, 3, 4, 5].map((order) => ({ name: 'refund', input: { order, euros: 1 } }))
    desk.model.script({ calls })
    await desk.send('ada', 'All five.')
    await desk.agent.resume()
    const page = await showPaused(t, desk, 'session?name=ada')
    await page.clock.fastForward(A_WHILE_MS)
    const all = button(page, 'Approve')
    await assertStopped(page, () => all.first().press('Enter'))
    await page.clock.fastForward(A_WHILE_MS)
    const spot = await centreOf(all.first())
    await page.mouse.click(...spot)
    await lists(all, Array(4).fill('Approve'))
    await assertStopped(page, () => page.mouse.click(...spot))
    assert.equal((await waiting(desk)).length, 4)
  })

  test('an input that has changed is not approved, before the page shows it or just after', async (t) => {
    const refund = tool({
      description: 'Refunds whole euros.',
      input: z.object({ order: z.number(), euros: z.number().transform(Math.ceil) }),
      approval: true,
      run: () => 'Refunded.',
    })
    const desk = await serveDesk(t, DATABASES.SQLite, { tools: { refund } })
    await desk.until('approval.requested', 'ada', PROMPTS.refund)
    const page = await showPaused(t, desk, 'inbox')
    await page.clock.fastForward(1000)
    const [{ call_id }] = await desk.agent.approvals()
    const input = { order: 1042, euros: 98.5 }
    await desk.agent.session('ada').approve(call_id, { approved: true, input })
    await desk.agent.resume()

    await sees(page, '"euros": 64')
    await button(page, 'Approve').press('Enter')
    await sees(page.getByRole('status'), 'another input')
    await sees(page, '"euros": 99')
    await assertStopped(page, () => button(page, 'Approve').press('Space'))
    assert.deepEqual(await waiting(desk), ['ada'])
  })
})
