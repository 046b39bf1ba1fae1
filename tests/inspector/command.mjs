// `cairn-agent inspect`, and the server of the manual.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { readdirSync, readFileSync, writeFileSync } from 'node:fs'
import { createServer } from 'node:net'
import { resolve } from 'node:path'
import { createInterface } from 'node:readline'
import { DatabaseSync } from 'node:sqlite'
import { text } from 'node:stream/consumers'
import { describe, test } from 'node:test'
import { writeExamples } from '../support/docs.mjs'
import { openDatabase } from '../support/postgres.mjs'
import { temporaryFolder } from '../support/session.mjs'
import { openDesk, PROMPTS } from './desk.mjs'
import { approve, button, DATABASES, lists, onEachDatabase, sees, visit } from './support.mjs'

const COMMAND = resolve(JSON.parse(readFileSync('package.json')).bin['cairn-agent'])

function start(t, args, { cwd, env } = {}) {
  const child = spawn(process.execPath, args, { cwd, env: { NODE_NO_WARNINGS: '1', ...env } })
  t.after(() => child.kill('SIGKILL'))
  const ended = Promise.all([once(child, 'close'), text(child.stderr)])
  const outcome = ended.then(([[status], errors]) => ({ status, errors }))
  const printed = once(createInterface(child.stdout), 'line').then(([line]) => line)
  const address = () => Promise.race([printed, outcome.then(({ errors }) => assert.fail(errors))])
  return { child, outcome, address }
}

async function assertRefused(t, args, status, message, options) {
  const outcome = await start(t, [COMMAND, ...args], options).outcome
  assert.match(outcome.errors, message)
  assert.doesNotMatch(outcome.errors, /hunter|^\s+at /m)
  assert.equal(outcome.status, status)
}

/** A port of ours that hangs up on whoever comes. */
async function takePort(t) {
  const server = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1')
  await once(server, 'listening')
  t.after(() => server.close())
  return server.address().port
}

onEachDatabase((open) => {
  test('it drives nothing, and the agent carries out what it recorded', async (t) => {
    const { connect, args } = await open(t)
    const desk = await openDesk(t, connect)
    await desk.ask('failed', PROMPTS.refused)
    await desk.until('approval.requested', 'asking', PROMPTS.refund)
    await desk.agent.close()

    const { child, address, outcome } = start(t, [COMMAND, 'inspect', ...args])
    const url = await address()
    const [, origin, token] = url.match(/^(http:\/\/127\.0\.0\.1:\d+)\/inspector\/#token=(.{32})$/)
    assert.equal((await fetch(`${origin}/sessions`)).status, 401)
    const submitting = { method: 'POST', headers: { authorization: `Bearer ${token}` }, body: '{}' }
    assert.equal((await fetch(`${origin}/sessions/new/turns`, submitting)).status, 401)
    await sees(await visit(t, origin), 'Not allowed')

    const page = await visit(t, url)
    await page.getByRole('link', { name: 'failed' }).click()
    assert.ok(!page.url().includes(token))
    await button(page, 'Retry').click()
    await lists(page.locator('.ending .badge'), ['failed', 'queued'])
    await button(page, 'Fork').click()
    await button(page.getByRole('dialog'), 'Fork').click()
    await lists(page.locator('h1'), ['failed-fork'])
    await page.getByRole('link', { name: 'Inbox' }).click()
    await button(page, 'Edit').click()
    await page.getByLabel('Input, as JSON').fill('{"order": 1042, "euros": 640}')
    await approve(page, 'Approve with this input')
    await sees(page, 'Nothing waits')
    assert.equal(desk.model.requests.length, 2)

    desk.model.script('Done.')
    await desk.start()
    await sees(page, 'The last edit was refused')
    await page.getByRole('link', { name: 'asking' }).click()
    await button(page, 'Edit').click()
    await page.getByLabel('Input, as JSON').fill('{"order": 1042, "euros": 15}')
    await approve(page, 'Approve with this input')
    const edited = page.locator('.item').filter({ hasText: 'edited' })
    await lists(edited.locator('small'), ['edited', 'edited, refused', 'edited'])
    for (const [row, euros] of [15, 640, 15].entries()) {
      await edited.nth(row).click()
      await sees(page.locator('[data-label="Edited to"]'), `"euros": ${euros}`)
      await sees(page.locator('[data-label="Asked"]'), /"euros": 64\b/)
      if (euros > 100) await sees(page.locator('[data-label^="Why the edit"]'), /euros.*100/)
    }
    await page.getByRole('link', { name: 'Sessions' }).click()
    for (const name of ['asking', 'failed']) {
      await lists(page.locator(`tr[data-key="${name}"] .state`), ['idle'])
    }
    assert.equal(desk.model.requests.length, 4)
    child.kill('SIGINT')
    assert.deepEqual(await outcome, { status: 0, errors: '' })
  })
})

describe('the command', { concurrency: 4 }, () => {
  test('names a mistake in its arguments', async (t) => {
    for (const [args, message] of [
      [[], /the only command is inspect\n\nUsage/],
      [['inspect'], /one file or Postgres URL/],
      [['inspect', 'a.db', '--host=0'], /Unknown option '--host'/],
      [['inspect', 'a.db', '--port', '65536'], /--port takes a number/],
      [['inspect', 'a.db', '--schema', 'a'], /only for Postgres/],
      [['inspect', 'postgress://app:hunter2@127.0.0.1/shop'], /must begin with postgres:/],
    ]) {
      await assertRefused(t, args, 2, message)
    }
  })

  test('leaves alone what is not its database', async (t) => {
    const cwd = temporaryFolder(t)
    writeFileSync(`${cwd}/empty.db`, '')
    writeFileSync(`${cwd}/notes.txt`, 'Some notes. '.repeat(100))
    const make = (name, sql) => {
      using database = new DatabaseSync(`${cwd}/${name}`)
      database.exec(sql)
    }
    make('other.db', 'CREATE TABLE orders (id)')
    make('old.db', readFileSync('tests/migration/fixtures/database.sql', 'utf8'))
    const contents = () => readdirSync(cwd).map((name) => [name, readFileSync(`${cwd}/${name}`)])
    const before = contents()
    for (const [path, message] of [
      ['missing.db', /cannot open missing\.db: there is no such file/],
      ['.', /it is not a file/],
      ['notes.txt', /file is not a database/],
      ['empty.db', /not a database of cairn's/],
      ['other.db', /not a database of cairn's/],
      ['old.db', /from cairn 0\.1\.0/],
    ]) {
      await assertRefused(t, ['inspect', path], 1, message, { cwd })
    }
    assert.deepEqual(contents(), before)
  })

  test('listens on the port that it is given', async (t) => {
    const { connect, args } = await DATABASES.SQLite(t)
    await openDesk(t, connect)
    const port = await takePort(t)
    await assertRefused(
      t,
      ['inspect', ...args, `--port=${port}`],
      1,
      RegExp(`port ${port} is in use`),
    )
  })

  test('creates no Postgres schema, and prints no password', async (t) => {
    const database = await openDatabase(t)
    await openDesk(t, database.sql)
    const others = /the schema cairn has no tables of cairn's\. Try --schema with test_/
    await assertRefused(t, ['inspect', database.url], 1, others)
    assert.deepEqual(await database.query("SELECT 1 FROM pg_namespace WHERE nspname = 'cairn'"), [])

    const wrong = Object.assign(new URL(database.url), { password: 'hunter2' })
    await assertRefused(t, ['inspect', wrong.href], 1, /password authentication failed/)
    await assertRefused(t, ['inspect', 'app:hunter2@127.0.0.1/shop'], 1, /open app:\[redacted]@127/)
    const place = `127.0.0.1:${await takePort(t)}/shop`
    await assertRefused(
      t,
      ['inspect', `postgres://app:hunter2@${place}`],
      1,
      /cannot open the Postgres/,
    )
    await assertRefused(t, ['inspect', `postgres://app:hunter#2@${place}`], 1, /Invalid URL/)
  })

  test("the manual's server serves the page", async (t) => {
    const cwd = writeExamples(t, 'docs/inspector.md')
    const ANTHROPIC_BASE_URL = `http://127.0.0.1:${await takePort(t)}`
    const env = { PORT: '0', CAIRN_TOKEN: 'staff', ANTHROPIC_API_KEY: 'unused', ANTHROPIC_BASE_URL }
    const url = await start(t, ['server.mjs'], { cwd, env }).address()
    await sees(await visit(t, `${url}#token=staff`), 'No sessions yet')
  })
})
