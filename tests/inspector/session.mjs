// One session: its conversation, its timeline and what can be done to it.
import assert from 'node:assert/strict'
import { text } from 'node:stream/consumers'
import { describe, test } from 'node:test'
import { gate } from 'cairn-agent/testing'
import { PROMPTS } from './desk.mjs'
import {
  approve,
  button,
  DATABASES,
  lists,
  onEachDatabase,
  region,
  sees,
  serveDesk,
} from './support.mjs'

const speeches = (page) => page.locator('.speech p')
const rows = (page, kind) => page.locator(`.item[data-kind="${kind}"]`)
const value = (page, label) => region(page, 'Details').locator(`[data-label="${label}"] pre`)

onEachDatabase((open) => {
  test('a turn shows its inputs, its results and the request that was sent', async (t) => {
    const desk = await serveDesk(t, open)
    await desk.ask('ada', PROMPTS.order, { context: { card: 'private-4242' } })
    const page = await desk.show('session?name=ada')
    const bodies = []
    page.on('response', (response) => bodies.push(response.text().catch(() => '')))
    await page.reload()
    await lists(speeches(page), [PROMPTS.order, 'It left the depot today.'])

    await page.locator('.chip').click()
    assert.deepEqual(JSON.parse(await value(page, 'Input').textContent()), { id: 1042 })
    await sees(value(page, 'Result'), 'shipped')
    await rows(page, 'turn').click()
    await lists(value(page, 'Prompt'), [PROMPTS.order])
    await rows(page, 'request').first().click()
    await lists(value(page, 'Reasoning'), ['I should look it up.'])
    await rows(page, 'request').last().click()
    await page.reload()
    await button(page, 'Show the request').click()
    assert.deepEqual(JSON.parse(await value(page, 'Request').textContent()), desk.model.last.body)
    assert.doesNotMatch((await Promise.all(bodies)).join(), /private-4242/)
  })

  test('cells, subagents, retries and waits are nested, and to scale', async (t) => {
    const desk = await serveDesk(t, open, { code_mode: true, subagents: true, pace_ms: 10 })
    const reply = await desk.until('approval.requested', 'ada', PROMPTS.audit)
    const page = await desk.show('session?name=ada')
    await lists(page.locator('.ending .badge'), ['waiting'])
    await lists(rows(page, 'turn').locator('small'), ['waiting'])
    await approve(page)
    await reply.text()
    await lists(page.locator('.ending .badge'), ['completed'])

    const drawn = () =>
      page.locator('.item').evaluateAll((all) =>
        all.map((row) => {
          const [track, bar] = ['.track', 'i'].map((part) => row.querySelector(part))
          const line = '-'.repeat(row.style.getPropertyValue('--depth')) + row.dataset.kind
          const { clientWidth } = track
          return {
            id: row.dataset.key,
            line,
            left: bar.offsetLeft,
            width: bar.offsetWidth,
            clientWidth,
          }
        }),
      )
    const bars = await drawn()
    assert.equal(
      bars.map(({ line }) => line).join(' '),
      'turn request cell -call -call -call request retry request ' +
        'cell -call --subagent ---request ---cell ----call ---request -call request ' +
        'cell -call --wait request',
    )
    const { items } = await (await fetch(new URL('../sessions/ada/timeline', desk.url))).json()
    const [{ start: first, end: last }] = items
    for (const { id, left, width, clientWidth } of bars) {
      const { start, end } = items.find((item) => item.id === id)
      const pixels = (time) => (clientWidth * time) / (last - first)
      assert.ok(Math.abs(left - pixels(start - first)) <= 4, `${id} begins at ${left}`)
      assert.ok(Math.abs(width - pixels(end - start)) <= 4, `${id} is ${width} wide`)
    }
    await page.getByLabel('Shorten waits').check()
    const wait = (all) => all.find(({ line }) => line === '--wait').width
    assert.ok(wait(await drawn()) < wait(bars))

    await rows(page, 'retry').click()
    await sees(value(page, 'Error'), /overloaded/i)
    await rows(page, 'cell').first().click()
    await sees(value(page, 'Input'), 'const ids = [1040, 1041, 1042]\nconst orders')
    await rows(page, 'subagent').click()
    await lists(value(page, 'Reply'), ['Line 2 had five claims this week.'])
  })

  test('a reply is followed through a crash, a steer and a compaction', async (t) => {
    const desk = await serveDesk(t, open)
    const page = await desk.show('session?name=ada')
    const held = gate()
    await desk.send('ada', PROMPTS.slow)
    await lists(speeches(page), [PROMPTS.slow, 'We are very'])
    await desk.crash()
    desk.pause.release()
    await desk.start()
    await lists(speeches(page), [PROMPTS.slow, 'We are very sorry.'])
    await lists(rows(page, 'request').locator('small'), ['interrupted'])
    desk.model.script([{ text: ['Well, ', held, 'yes.'] }, 'Gladly.', 'They talked.'])
    const reply = await desk.until('assistant.delta', 'ada', 'Really?')
    await desk.agent.session('ada').steer('kind', 'Be kind.')
    held.release()
    await reply.text()
    await lists(page.locator('.speech.user p'), [PROMPTS.slow, 'Really?', 'Be kind.'])
    await desk.agent.session('ada').submit({ request_id: 'compact', compact: true })
    await lists(page.locator('.break'), ['Crash', 'Compaction'])
    await lists(rows(page, 'crash').or(rows(page, 'compaction')).locator('.what'), [
      'Crash',
      'Compaction',
    ])
  })

  test('a turn is cancelled, and a failed one retried', async (t) => {
    const desk = await serveDesk(t, open)
    const reply = await desk.until('assistant.delta', 'ada', PROMPTS.slow)
    const page = await desk.show('session?name=ada')
    await button(page, 'Cancel').click()
    await button(page, 'Cancel the turn').click()
    assert.equal((await reply.report()).status, 'cancelled')

    const { error, request_id } = await desk.ask('ada', PROMPTS.refused)
    const failed = page.getByRole('article', { name: request_id })
    await sees(failed, error.slice(0, 40))
    desk.model.script('I cannot tell you that.')
    await button(failed, 'Retry').click()
    await lists(page.locator('.ending .badge'), ['cancelled', 'failed', 'completed'])
    await sees(page, 'I cannot tell you that.')
    await button(failed, 'Retry').click()
    await sees(page.getByRole('status'), 'has been retried already')
  })

  test('a session is exported, and forked whole or at a turn', async (t) => {
    const desk = await serveDesk(t, open)
    await desk.ask('ada', 'One.')
    await desk.ask('ada', 'Two.')
    const page = await desk.show('session?name=ada')
    const [file] = await Promise.all([
      page.waitForEvent('download'),
      button(page, 'Export').click(),
    ])
    assert.equal(file.suggestedFilename(), 'ada.jsonl')
    const lines = await Array.fromAsync(desk.agent.session('ada').export())
    assert.equal(await text(await file.createReadStream()), lines.join(''))

    const fork = async (to) => {
      await page.getByLabel('Name of the new session').fill(to)
      await button(page.getByRole('dialog'), 'Fork').click()
    }
    await button(page, 'Fork').click()
    await fork('whole')
    await lists(page.locator('h1'), ['whole'])
    await lists(speeches(page), ['One.', 'You said: One.', 'Two.', 'You said: Two.'])
    await button(page, 'Fork here').first().click()
    await fork('ada')
    await sees(page.getByRole('dialog').getByRole('alert'), 'already')
    await fork('half')
    await lists(speeches(page), ['One.', 'You said: One.'])
  })

  test('a turn that is longer than the first page can still be retried', async (t) => {
    const desk = await serveDesk(t, open)
    const calls = Array.from({ length: 35 }, (_, id) => ({ name: 'find_order', input: { id } }))
    desk.model.script([{ calls }, { http: 'auth' }, 'All are shipped.'])
    await desk.ask('ada', 'Find them all.')
    const page = await desk.show('session?name=ada')
    await sees(region(page, 'Timeline'), 'Began earlier')
    await button(page, 'Retry').click()
    await lists(page.locator('.ending .badge'), ['failed', 'completed'])
    await button(region(page, 'Conversation'), 'Show earlier').click()
    await lists(speeches(page), ['Find them all.', 'Find them all.', 'All are shipped.'])
    assert.equal(await rows(page, 'call').count(), 35)
  })

  test('earlier turns and long texts are read on request, and kept', async (t) => {
    const desk = await serveDesk(t, open)
    const long = `${'Ünïcödé '.repeat(500)}The end.`
    for (let turn = 0; turn < 20; turn++) await desk.ask('ada', `Turn ${turn}.`)
    await desk.ask('ada', long)
    const page = await desk.show('session?name=ada&item=call-1')
    await sees(region(page, 'Details'), 'no such item')
    assert.equal(await page.getByText('The end.').count(), 0)
    await button(page, 'Show all').last().click()
    await sees(page, `You said: ${long}`)
    await button(page, 'Show all').click()
    await lists(page.locator('.speech.user p').last(), [long])

    assert.equal(await page.getByText('Turn 0.').count(), 0)
    await button(region(page, 'Timeline'), 'Show earlier').click()
    await sees(page, 'Turn 0.')
    await desk.ask('ada', 'One more.')
    const turns = Array.from({ length: 20 }, (_, turn) => `Turn ${turn}.`)
    await lists(page.locator('.speech.user p'), [...turns, long, 'One more.'])
    assert.equal(await button(page, 'Show earlier').count(), 0)
  })
})

// What the page decides by itself is the same on any database.
describe('a session', { concurrency: 3 }, () => {
  const open = DATABASES.SQLite

  test('each action that is forbidden, or fails, says so and changes nothing', async (t) => {
    const desk = await serveDesk(t, open)
    await desk.ask('ada', PROMPTS.refused)
    desk.model.script({
      calls: [
        { name: 'refund', input: { order: 1, euros: 1 } },
        { name: 'ask_customer', input: { question: 'Why?' } },
      ],
    })
    await desk.send('ada', 'Both.')
    const page = await desk.show('session?name=ada')
    await button(page, 'Answer').waitFor()
    const exported = () => Array.fromAsync(desk.agent.session('ada').export())
    await desk.agent.resume()
    const before = await exported()
    const dialog = page.getByRole('dialog')
    const isRead = ({ action }) => action === 'read' || action === 'inspect'
    const failing = new Response('', { status: 502 })
    for (const [authorize, message] of [
      [isRead, 'Not allowed'],
      [(access) => isRead(access) || failing.clone(), 'status 502'],
    ]) {
      desk.authorize = authorize
      for (const name of ['Approve', 'Retry', 'Export']) {
        await page.locator('#notice').evaluate((notice) => notice.replaceChildren())
        await (name === 'Approve' ? approve(page) : button(page, name).click())
        await sees(page.getByRole('status'), message)
      }
      for (const name of ['Edit', 'Deny', 'Answer', 'Cancel', 'Fork']) {
        await button(page, name).click()
        await dialog.locator('.primary').click()
        await sees(dialog.getByRole('alert'), message)
        await button(dialog, 'Close').click()
      }
    }
    assert.deepEqual(await exported(), before)
    assert.equal((await desk.agent.sessions()).length, 1)
  })

  test('a cancel that comes too late says so', async (t) => {
    const desk = await serveDesk(t, open)
    const reply = await desk.until('assistant.delta', 'ada', PROMPTS.slow)
    const page = await desk.show('session?name=ada')
    await button(page, 'Cancel').click()
    desk.pause.release()
    await reply.text()
    await button(page, 'Cancel the turn').click()
    await sees(page.getByRole('dialog').getByRole('alert'), 'had already completed')
  })

  test('may be named with dots alone', async (t) => {
    const desk = await serveDesk(t, open)
    const page = await desk.show()
    for (const name of ['.', '..']) {
      const reply = await desk.until('approval.requested', name, PROMPTS.refund)
      await page.goto(`${desk.url}#/session?name=${name}`)
      await lists(page.locator('h1'), [name])
      await approve(page)
      assert.match(await reply.text(), /Refunded 64/)
    }
  })
})
