// The screens that cover all sessions: their list, the inbox and usage.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { PROMPTS } from './desk.mjs'
import { approve, button, lists, onEachDatabase, region, sees, serveDesk } from './support.mjs'

const names = (page) => page.locator('td.name')
const card = (page, session) => page.getByRole('group').filter({ hasText: session })
const SCREENS = [
  ['sessions', 'Sessions', 'No sessions yet'],
  ['inbox', 'Inbox', 'Nothing waits'],
  ['usage', 'Usage', 'No usage'],
  ['session?name=ada', 'ada', 'Nothing here'],
]

onEachDatabase((open) => {
  test('sessions appear as they are used, and are searched and filtered', async (t) => {
    const desk = await serveDesk(t, open)
    const page = await desk.show('sessions')
    await sees(page, 'No sessions yet')
    await desk.ask('ada', PROMPTS.order)
    await desk.ask('bo', PROMPTS.refused)
    await desk.until('approval.requested', 'سارة/1', PROMPTS.refund)
    await desk.until('assistant.delta', 'dan', PROMPTS.slow)
    await lists(names(page), ['dan', 'سارة/1', 'bo', 'ada'])
    await lists(page.locator('td.state'), ['running', 'waiting', 'failed', 'idle'])

    for (const [state, found] of [
      ['Running', ['dan']],
      ['Waiting', ['سارة/1']],
      ['Failed', ['bo']],
      ['Idle', ['ada']],
      ['Queued', []],
    ]) {
      await page.getByRole('radio', { name: state }).check()
      await lists(names(page), found)
    }
    await sees(page, 'No session matches')
    await page.getByRole('radio', { name: 'All' }).check()
    await page.getByRole('searchbox').fill('order 1042')
    await lists(names(page), ['سارة/1', 'ada'])
    await page.getByRole('searchbox').fill('سار')
    await page.reload()
    await lists(names(page), ['سارة/1'])
    await page.getByRole('link', { name: 'سارة/1' }).click()
    await sees(region(page, 'Conversation'), PROMPTS.refund)
  })

  test('a long list has pages', async (t) => {
    const desk = await serveDesk(t, open)
    await desk.ask('oldest', 'Hello.')
    await Promise.all(Array.from({ length: 50 }, (_, index) => desk.ask(`s${index}`, 'Hello.')))
    const page = await desk.show('sessions')
    await page.getByRole('link', { name: 'Next page' }).click()
    await lists(names(page), ['oldest'])
    await page.getByRole('link', { name: 'First page' }).click()
    await names(page).nth(49).waitFor()
  })

  test('the inbox approves, edits and denies', async (t) => {
    const desk = await serveDesk(t, open)
    const page = await desk.show('inbox')
    const ask = (name) => desk.until('approval.requested', name, PROMPTS.refund)
    const [approved, edited, denied] = [await ask('ada'), await ask('bob'), await ask('cyd')]
    await lists(page.locator('.where a'), ['ada', 'bob', 'cyd'])
    await sees(card(page, 'ada'), '"euros": 64')

    await approve(card(page, 'ada'))
    assert.match(await approved.text(), /Refunded 64 euros/)

    const edit = async (text) => {
      await page.getByLabel('Input, as JSON').fill(text)
      await approve(page, 'Approve with this input')
    }
    await button(card(page, 'bob'), 'Edit').click()
    await edit('{"order": 1042,')
    await sees(page.getByRole('dialog').getByRole('alert'), /JSON/)
    await edit('{"order": 1042, "euros": 640}')
    await sees(page.getByRole('dialog').getByRole('alert'), /euros.*100/)
    await edit('{"order": 1042, "euros": 20}')
    assert.match(await edited.text(), /Refunded 20 euros/)

    await button(card(page, 'cyd'), 'Deny').click()
    await page.getByLabel('Reason').fill('It was worn.')
    await button(page.getByRole('dialog'), 'Deny').click()
    assert.match(await denied.text(), /It was worn/)
    await sees(page, 'Nothing waits')
  })

  test('the inbox answers a suspended call with text, JSON or an error', async (t) => {
    const desk = await serveDesk(t, open)
    const answers = [
      ['Text', '007', ['completed', '007']],
      ['JSON', '{"street": "Storgata"}', ['completed', { street: 'Storgata' }]],
      ['An error', 'No answer.', ['failed', 'No answer.']],
    ]
    const replies = {}
    for (const [form] of answers) {
      replies[form] = await desk.until('tool.suspended', `as ${form}`, PROMPTS.address)
    }
    const page = await desk.show('inbox')
    for (const [form, text, expected] of answers) {
      await button(card(page, `as ${form}`), 'Answer').click()
      await page.getByRole('textbox', { name: 'Result' }).fill(text)
      await page.getByLabel('Send it as').selectOption(form)
      await button(page, 'Send').click()
      const logged = await Array.fromAsync(replies[form].events())
      const { status, output } = logged.find(({ event }) => event.type === 'tool.result').event
      assert.deepEqual([status, output], expected)
    }
  })

  test('usage is charted by day and model', async (t) => {
    const desk = await serveDesk(t, open, {
      prices: { big: { input: 2, output: 10 } },
      model: 'big',
    })
    desk.model.script({ text: 'Yes.', usage: { input: 150_000, output: 10_000 } })
    await desk.ask('ada', 'Hello.')
    await desk.ask('bo', 'Hello.')
    await desk.agent.close()
    await desk.start({ model: 'unpriced' })
    desk.model.script({ text: 'Yes.', usage: { input: 79_000, output: 1000 } })
    await desk.ask('cy', 'Hello.')
    const page = await desk.show('usage')
    await lists(region(page, 'By model').locator('tbody tr > *'), [
      ...['big', '2', '300,000', '0', '20,000', '$0.80'],
      ...['unpriced', '1', '79,000', '0', '1,000', 'no price'],
    ])
    await lists(page.locator('.chart b'), ['400K', 'at least $0.80'])
    const bars = region(page, 'Tokens').locator('.columns i')
    const [big, small] = await bars.evaluateAll((all) => all.map((bar) => bar.offsetHeight))
    assert.equal(Math.round(big / small), 4)
    await page.getByRole('radio', { name: '7 days' }).check()
    await lists(region(page, 'Cost').locator('.columns > div'), Array(7).fill(''))
    await page.getByText('By day', { exact: true }).click()
    await sees(region(page, 'By day'), /^\d{4}-\d\d-\d\d$/)
  })

  test('each screen says when it is forbidden, empty or failing, and recovers', async (t) => {
    const desk = await serveDesk(t, open)
    desk.authorize = (_access, { headers }) => headers.get('authorization') === 'Bearer open'
    t.mock.method(console, 'error', () => {})
    const page = await desk.show()
    async function assertEach(alert) {
      for (const [screen, title, nothing] of SCREENS) {
        await page.goto(`${desk.url}#/${screen}`)
        await lists(page.locator('h1'), [title])
        await sees(alert ? page.getByRole('alert') : page, alert ?? nothing)
        assert.equal(await page.locator(alert ? '.empty' : '.failure').count(), 0)
      }
    }
    await assertEach('Not allowed')
    await page.getByLabel('Token').fill('open')
    await button(page, 'Sign in').click()
    await sees(page, 'Nothing here')
    await assertEach()
    desk.isDown = true
    await assertEach(/the server failed.* Trying again/)
    desk.isDown = false
    await sees(page, 'Nothing here')
    await lists(page.getByRole('alert'), [])
  })

  test('a reader sees only their own sessions, and loses them with the right', async (t) => {
    const desk = await serveDesk(t, open)
    await desk.until('approval.requested', 'mine', PROMPTS.refund)
    await desk.until('approval.requested', 'theirs', PROMPTS.refund)
    desk.authorize = ({ session }) => session !== 'theirs'
    const page = await desk.show('sessions')
    await lists(names(page), ['mine'])
    await page.getByRole('link', { name: 'Inbox' }).click()
    await lists(page.locator('.where a'), ['mine'])
    desk.authorize = ({ session, action }) => session !== 'theirs' && action !== 'usage'
    await page.getByRole('link', { name: 'Usage' }).click()
    await sees(page.getByRole('alert'), 'you lack the action `usage`')
    assert.equal(await page.getByLabel('Token').count(), 0)
    await page.getByRole('link', { name: 'Inbox' }).click()
    await lists(page.locator('.where a'), ['mine'])
    desk.authorize = ({ action }) => action !== 'inspect'
    await sees(page.getByRole('alert'), 'Not allowed')
    assert.equal(await page.getByText('mine').count(), 0)
  })
})
