import assert from 'node:assert/strict'
import { mkdtempSync, rmSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { after, test } from 'node:test'
import { chromium } from 'playwright-core'
import { bundlePage, launchOptions, servePages } from '../support/chromium.mjs'

const files = await bundlePage(join(import.meta.dirname, 'page'))
const site = await servePages({ files })
const profile = mkdtempSync(join(tmpdir(), 'cairn-profile-'))
// A context with a profile keeps the origin's files on disk, as a user's browser does.
const launch = () => chromium.launchPersistentContext(profile, launchOptions())
let context = await launch()

after(async () => {
  await context.close()
  await site.close()
  rmSync(profile, { recursive: true, force: true, maxRetries: 5 })
})

async function openTab(t, url = site.url) {
  const page = await context.newPage()
  t.after(() => page.close())
  await page.goto(url)
  return page
}

async function killTab(page) {
  const crashed = page.waitForEvent('crash')
  const devtools = await context.newCDPSession(page)
  devtools.send('Page.crash').catch(() => {})
  await crashed
}

async function killBrowser() {
  const devtools = await context.browser().newBrowserCDPSession()
  const { processInfo } = await devtools.send('SystemInfo.getProcessInfo')
  const closed = context.waitForEvent('close')
  // Playwright makes the browser the leader of a process group, so this ends its children too.
  process.kill(-processInfo.find(({ type }) => type === 'browser').id, 'SIGKILL')
  await closed
  context = await launch()
}

for (const name of [':memory:', 'named']) {
  test(`${name}: a turn with a tool runs, and a second runtime reads it`, async (t) => {
    const page = await openTab(t)
    const text = `\ufeffé 山 🪨 ${'long '.repeat(100_000)}`
    const seen = await page.evaluate(
      async ([name, text]) => {
        const sql = await BrowserSql.open(name)
        const script = [{ calls: [{ name: 'echo' }] }, ({ prompt }) => prompt]
        const first = await openRuntime(sql, script, { echo: () => 'echoed' })
        await first.submit('main', { request_id: 'r1', prompt: text })
        await first.drive()
        await first.dispose()

        const second = await openRuntime(sql, ({ results }) => results[0].text)
        await second.submit('main', { request_id: 'r2', prompt: 'What did the tool say?' })
        await second.drive()
        const turns = [await second.turn('main', 'r1'), await second.turn('main', 'r2')]
        return turns.map(({ report }) => report.ok.message)
      },
      [name, text],
    )
    assert.deepEqual(seen, [text, 'echoed'])
  })

  test(`${name}: cells keep their bytes, and a failed transaction leaves nothing`, async (t) => {
    const page = await openTab(t)
    const seen = await page.evaluate(async (name) => {
      const sql = await BrowserSql.open(name)
      await query(sql, ['CREATE TABLE t (v PRIMARY KEY)'], ['INSERT INTO t VALUES (?)', 'kept'])
      const insert = (value) => ['INSERT INTO t VALUES (?)', value]
      const conflict = await failure(() => query(sql, insert('lost'), insert('kept')))
      // More statements than are cached.
      for (let index = 0; index < 300; index++) await query(sql, [`SELECT ${index}`])
      const rows = await query(sql, ['SELECT v, NULL, ?, ? FROM t', '', '\ufeffa\0b'])
      await sql.close()
      await sql.close()
      return { conflict, rows, closed: await failure(() => query(sql, ['SELECT 1'])) }
    }, name)
    assert.match(seen.conflict.message, /UNIQUE constraint failed/)
    assert.deepEqual(seen.rows, [['kept', null, '', '\ufeffa\0b']])
    assert.deepEqual(seen.closed, { kind: 'storage', message: `the database ${name} is closed` })
  })
}

test('a turn outlives a killed browser, and no tool runs twice', async (t) => {
  const ran = []
  const hung = Promise.withResolvers()
  const run = async (first) => {
    const page = await openTab(t)
    await page.exposeFunction('note', (tool) => ran.push(tool) === 2 && hung.resolve())
    return page.evaluate(async (first) => {
      const script = ({ step }) =>
        step < 2 ? { calls: [{ name: ['reserve', 'charge'][step] }] } : 'Done.'
      const runtime = await openRuntime(await BrowserSql.open('killed'), script, {
        reserve: () => note('reserve'),
        charge: () => note('charge').then(() => new Promise(() => {})),
      })
      if (first) await runtime.submit('main', { request_id: 'r1', prompt: 'Book it.' })
      await runtime.drive()
      return (await runtime.page('main', 0, 100)).events.map(({ event }) => event)
    }, first)
  }

  const cut = assert.rejects(run(true), /closed|crashed/)
  await hung.promise
  await killBrowser()
  await cut

  const events = await run(false)
  const results = events.filter(({ type }) => type === 'tool.result')
  assert.deepEqual(ran, ['reserve', 'charge'])
  assert.deepEqual(
    results.map(({ status }) => status),
    ['completed', 'unknown'],
  )
  assert.equal(events.at(-1).ok.message, 'Done.')
})

test('a tab killed as it writes loses no answered transaction and tears none', async (t) => {
  let answered = 0
  for (let life = 0; life < 4; life++) {
    const page = await openTab(t)
    const [[rows, check]] = await page.evaluate(async () => {
      globalThis.sql = await BrowserSql.open('torn')
      const count = 'SELECT count(*), (SELECT * FROM pragma_integrity_check) FROM t'
      return query(sql, ['CREATE TABLE IF NOT EXISTS t (v)'], [count])
    })
    assert.equal(check, 'ok')
    assert.equal(rows % 2, 0)
    assert.ok(Number(rows) >= answered, `${rows} of ${answered} rows`)

    const enough = Promise.withResolvers()
    await page.exposeFunction('note', (count) => {
      answered = count
      if (count >= Number(rows) + 40) enough.resolve()
    })
    const writing = page.evaluate(async (count) => {
      const insert = ['INSERT INTO t VALUES (?)', 'x'.repeat(50_000)]
      for (;;) {
        await sql.transaction(count % 8 ? 'log' : 'store', 'test', [insert, insert])
        count += 2
        note(count)
      }
    }, Number(rows))
    const cut = assert.rejects(writing, /crashed/)
    await enough.promise
    await killTab(page)
    await cut
  }
})

test('a second agent in the page leaves a running turn to the first', async (t) => {
  const page = await openTab(t)
  const results = await page.evaluate(async () => {
    const sql = await BrowserSql.open(':memory:')
    const mock = scriptedModel([{ calls: [{ name: 'pay' }] }, ({ results }) => results[0].text])
    const start = (more) =>
      createAgent({ ...mock.config('claude'), dispatch: mock.dispatch, sql, tools, ...more })
    async function run() {
      await (await start({ resume: false, schedule() {} })).resume()
      return 'Paid.'
    }
    const tools = { pay: { description: 'Pays.', run } }
    return (await (await start()).session('main').send('Pay.')).text()
  })
  assert.equal(results, 'Paid.')
})

test('a second tab is refused, or waits and takes over', async (t) => {
  const first = await openTab(t)
  await first.evaluate(async () => {
    await query(await BrowserSql.open('tabs'), ["CREATE TABLE t AS SELECT 'from the first'"])
  })
  const second = await openTab(t)
  for (const wait_ms of [0, 50]) {
    assert.deepEqual(
      await second.evaluate(
        (wait_ms) => failure(() => BrowserSql.open('tabs', { wait_ms })),
        wait_ms,
      ),
      { kind: 'storage', message: 'cannot open tabs: it is open already, in this tab or another' },
    )
  }
  assert.equal(await second.evaluate(() => failure(() => BrowserSql.open('山 2'))), null)

  const taken = second.evaluate(async () => {
    await (await BrowserSql.open('tabs', { wait_ms: Infinity })).close()
    return query(await BrowserSql.open('tabs'), ['SELECT * FROM t'])
  })
  await first.close()
  assert.deepEqual(await taken, [['from the first']])
})

test('past the quota a write fails, and what was stored stays', async (t) => {
  const small = await servePages({ files })
  t.after(small.close)
  const page = await openTab(t, small.url)
  const devtools = await context.newCDPSession(page)
  const { origin } = new URL(small.url)
  await devtools.send('Storage.overrideQuotaForOrigin', { origin, quotaSize: 16_000_000 })
  const { written, refusal, counts } = await page.evaluate(async () => {
    const sql = await BrowserSql.open('full')
    await query(sql, ['CREATE TABLE t (v)'])
    const insert = ['INSERT INTO t VALUES (?)', 'x'.repeat(100_000)]
    let written = 0
    let refusal
    while (!refusal && written < 1000) {
      refusal = await failure(() => query(sql, insert, insert))
      if (!refusal) written += 2
    }
    const count = ['SELECT count(*) FROM t']
    const before = await query(sql, count)
    await sql.close()
    const reopened = await query(await BrowserSql.open('full'), count)
    return { written, refusal, counts: [before, reopened].map(Number) }
  })
  assert.match(refusal.message, /storage may be full/)
  assert.ok(written > 0)
  // As the core expects, a write that reports a failure may still have landed, but only whole.
  for (const count of counts) assert.ok([written, written + 2].includes(count), `${count} rows`)
})

test('opening a named database asks the browser not to evict it', async (t) => {
  const page = await openTab(t)
  const asked = await page.evaluate(async () => {
    let times = 0
    // As when the browser asks the user, who does not answer.
    navigator.storage.persist = () => new Promise(() => times++)
    await BrowserSql.open(':memory:')
    await BrowserSql.open('kept')
    return times
  })
  assert.equal(asked, 1)
})

test('bad arguments are refused', async (t) => {
  const page = await openTab(t)
  const failures = await page.evaluate(() => {
    const names = [undefined, '', 'a/b', '..', 'x'.repeat(65)].map((name) => [name])
    const calls = [...names, ['a', { wait_ms: -1 }], ['a', { waitMs: 0 }], ['a', 0]]
    return Promise.all(calls.map((call) => failure(() => BrowserSql.open(...call))))
  })
  assert.deepEqual(
    failures.map(({ kind }) => kind),
    Array(8).fill('configuration'),
  )
})

test('a file that is not served fails the open, and a later try succeeds', async (t) => {
  const served = { ...files }
  const flaky = await servePages({ files: served })
  t.after(flaky.close)
  const page = await openTab(t, flaky.url)
  for (const [pattern, name] of [
    [/\/worker-.*\.js$/, 'first'],
    [/\/sqlite3-.*\.wasm$/, 'second'],
    [/\/sqlite3-.*\.wasm$/, ':memory:'],
  ]) {
    const open = () => page.evaluate((name) => failure(() => BrowserSql.open(name)), name)
    for (const path of Object.keys(files)) if (pattern.test(path)) delete served[path]
    assert.match((await open()).message, /^cannot open /)
    Object.assign(served, files)
    assert.equal(await open(), null)
  }
})
