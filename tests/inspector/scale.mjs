// What the browser fetches for a first screen does not grow with the database.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { blankPage, onEachDatabase, serveDesk } from './support.mjs'

/** Every request of a cold browser until `selector` is drawn. A number counts as one byte, however long. */
async function firstScreen(t, desk, place, selector) {
  const page = await blankPage(t, desk.url)
  // With the page's timers stopped, it does not poll.
  await page.addInitScript('setTimeout = () => 0')
  const bodies = []
  page.on('response', (response) => bodies.push(response.body()))
  await page.goto(`${desk.url}#/${place}`)
  const rows = page.locator(selector)
  await rows.first().waitFor()
  await page.evaluate(() => document.fonts.ready)
  await page.waitForLoadState('networkidle')
  const all = Buffer.concat(await Promise.all(bodies))
  const bytes = all.toString('latin1').replace(/\d+/g, '0').length
  return { rows: await rows.count(), requests: bodies.length, bytes, sent: all.length }
}

function assertNoDearer(t, large, small) {
  t.diagnostic(JSON.stringify({ small, large }))
  assert.equal(large.rows, small.rows)
  assert.ok(large.requests <= small.requests && large.bytes <= small.bytes)
}

/** The export of `session`, with the commits that `repeats` picks repeated until it has so many events. */
async function* lengthened(session, repeats, events) {
  const lines = (await Array.fromAsync(session.export())).join('').trimEnd().split('\n')
  const commits = lines.slice(1, -1).map((line) => JSON.parse(line))
  const [from, until] = repeats(commits)
  const part = commits.slice(from, until)
  const span = commits[until].seq - part[0].seq
  const each = part.flatMap(({ records }) => records).filter(({ event }) => event).length
  const moved = (some, times) =>
    some
      .map((commit) => `${JSON.stringify({ ...commit, seq: commit.seq + times * span })}\n`)
      .join('')
  yield `${lines[0]}\n${moved(commits.slice(0, from), 0)}`
  let times = 0
  for (; times * each < events; times++)
    yield moved(part, times).replaceAll('repeated', `r${times}`)
  yield `${moved(commits.slice(until), times - 1)}${lines.at(-1)}\n`
}

const having = (text) => (commit) => JSON.stringify(commit).includes(text)

onEachDatabase((open) => {
  test('100,000 sessions cost no more than 100', async (t) => {
    const desk = await serveDesk(t, open)
    await desk.ask('first', 'Hello.')
    // So many turns would take minutes, and the list reads only these rows of a finished session.
    async function grow(first, last) {
      await desk.database.run(`INSERT INTO cairn_scopes (name, title, used_at)
        WITH RECURSIVE n (i) AS (SELECT ${first} UNION ALL SELECT i + 1 FROM n WHERE i < ${last})
        SELECT 'user-' || i, 'Hello.', ${Date.now()} + i FROM n`)
      return firstScreen(t, desk, 'sessions', 'td.name')
    }
    const small = await grow(2, 100)
    assertNoDearer(t, await grow(101, 100_000), small)
  })

  test('a session of 100,000 events costs no more than one of 100', async (t) => {
    const desk = await serveDesk(t, open)
    for (const request_id of ['first', 'repeated', 'last'])
      await desk.ask('seed', 'Hi.', { request_id })
    const turn = (commits) => ['"repeated"', '"last"'].map((id) => commits.findIndex(having(id)))
    const costs = []
    for (const events of [100, 100_000]) {
      await desk.agent.import(`of-${events}`, lengthened(desk.agent.session('seed'), turn, events))
      costs.unshift(await firstScreen(t, desk, `session?name=of-${events}`, '.item'))
    }
    assertNoDearer(t, ...costs)
  })
})
