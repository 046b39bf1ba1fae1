// What a server, a network or a slow program can do to a Python worker on Postgres.
import assert from 'node:assert/strict'
import { randomBytes } from 'node:crypto'
import { describe, test } from 'node:test'
import { startPgBouncer, startPostgres } from '../../scripts/local-postgres.mjs'
import { writing } from '../postgres/support.mjs'
import { until } from '../program/support.mjs'
import { openDatabase, ROUTES } from '../support/postgres.mjs'
import { openShop } from './support.mjs'

const withoutTls = (proxy) => `${proxy.url}?sslmode=disable`

/** A worker behind a proxy, in the middle of a payment. */
async function startPayment(t, database) {
  const shop = await openShop(t, database)
  const proxy = await database.proxy()
  const python = await shop.start('Python', { database: withoutTls(proxy) })
  await python.send('paying', 'pay slowly')
  await until(() => shop.runs().length === 1)
  async function assertPaidOnce() {
    assert.equal(await shop.ending('paying'), 'pay done')
    assert.equal(shop.runs().length, 1)
    await python.close()
  }
  return { shop, proxy, python, assertPaidOnce }
}

describe('Python on Postgres', { concurrency: 4 }, () => {
  for (const route of Object.keys(ROUTES)) {
    test(`any text is stored as SQLite stores it, and sessions are copied, ${route}`, async (t) => {
      const texts = [
        'a\0b',
        'lone \ud800 \udfff',
        '\\x00 \'";$1 %s ?1 \x1e\x1f\r\n',
        '山🪨'.repeat(30_000),
      ]
      const seen = []
      for (const database of [undefined, await openDatabase(t, { route })]) {
        const shop = await openShop(t, database)
        shop.mock.script(({ prompt }) => prompt.slice(0, 30))
        const python = await shop.start('Python', { lease_ms: database && 10_000 })
        const answers = []
        for (const [at, text] of texts.entries()) answers.push(await python.ask(`名 '${at}`, text))
        await python.call("名 '3", 'fork', ['fork'])
        await python.agent('import_session', ['copy', await python.call('fork', 'export')])
        assert.equal((await shop.events('copy', 'queued'))[0].prompt, texts[3])
        assert.equal(await python.call('fork', 'remove'), true)
        const titles = (await python.agent('sessions')).map(({ scope, title }) => [scope, title])
        seen.push({ answers, titles, pruned: await python.agent('prune') })
        await python.close()
      }
      assert.deepEqual(seen[1], seen[0])
      assert.deepEqual(seen[0].answers.slice(0, 3), [texts[0], texts[1].toWellFormed(), texts[2]])
    })
  }

  test('a wrong password, database or schema fails the start, and no error has the password', async (t) => {
    const database = await openDatabase(t)
    const shop = await openShop(t, database)
    const url = new URL(database.url)
    const changed = (part) => ({ database: Object.assign(new URL(url), part).href })
    for (const [settings, cause] of [
      [changed({ password: `${url.password}0` }), /password authentication failed/],
      [changed({ pathname: '/absent' }), /database "absent" does not exist/],
      [{ schema: 'pg_shop' }, /pg_/],
    ]) {
      await assert.rejects(shop.start('Python', settings), ({ message, kind }) => {
        assert.match(message, cause)
        assert.match(kind, /storage|configuration/)
        return !message.includes(url.password)
      })
    }
  })

  test('a prompt that no socket can take at once is stored whole', async (t) => {
    const shop = await openShop(t, await openDatabase(t))
    const python = await shop.start('Python', { drive: false })
    const prompt = randomBytes(7_000_000).toString('hex')
    await python.send('long', prompt)
    assert.ok((await shop.events('long', 'queued'))[0].prompt === prompt)
    await python.close()
  })

  for (const route of Object.keys(ROUTES)) {
    test(`results and commands outlast a crash and a restart of the server, ${route}`, async (t) => {
      const server = await startPostgres({ fsync: 'off' })
      const bouncer =
        route !== 'directly' && (await startPgBouncer(server.url, { server_login_retry: 1 }))
      const database = await openDatabase(t, { server: bouncer || server })
      t.after(() => Promise.all([server.close(), bouncer.close?.()]))
      const { shop, python, assertPaidOnce } = await startPayment(t, database)
      await server.crash()
      shop.release()
      const during = python.ask('other', 'During.')
      await server.start()
      assert.equal(await during, 'Heard During.')
      await shop.ending('paying')
      // A fork is not tried again, so it must not be given a connection that closed while it was idle.
      await server.restart()
      await python.call('other', 'fork', ['copy'])
      await assertPaidOnce()
    })
  }

  for (const when of ['before', 'after']) {
    test(`a result is kept if the connection breaks ${when} its commit`, async (t) => {
      const { shop, proxy, assertPaidOnce } = await startPayment(t, await openDatabase(t))
      const holding = proxy.hold(when, writing('pay done'))
      shop.release()
      ;(await holding).cut()
      await assertPaidOnce()
    })
  }

  test('a worker replaces connections that have gone silent, and hears notices again', async (t) => {
    const { shop, proxy, assertPaidOnce } = await startPayment(t, await openDatabase(t))
    proxy.forget()
    proxy.requests.length = 0
    await until(() => proxy.requests.some((text) => text.includes('LISTEN')))
    shop.release()
    await assertPaidOnce()
  })

  test('a notice wakes a worker that would not look for an hour', async (t) => {
    const database = await openDatabase(t)
    const [shop, proxy] = [await openShop(t, database), await database.proxy()]
    const python = await shop.start('Python', { database: withoutTls(proxy), lease_ms: 3_600_000 })
    await until(() => proxy.requests.some((text) => text.includes('LISTEN')))
    const session = (await shop.front()).session('woken')
    for (const prompt of ['One.', 'Two.']) {
      assert.equal(await (await session.send(prompt)).text(), `Heard ${prompt}`)
    }
    await python.close()
  })

  test('a blocked loop loses its turns, and writes nothing to them afterwards', async (t) => {
    const { shop, python } = await startPayment(t, await openDatabase(t))
    const blocked = python.agent('block', ['released'])
    await shop.start('Python')
    assert.match(await shop.ending('paying'), /unknown/)
    const log = await shop.log('paying')
    shop.release()
    await blocked
    assert.equal(await python.ask('other', 'Awake.'), 'Heard Awake.')
    await python.close()
    assert.deepEqual(await shop.log('paying'), log)
    assert.equal(shop.runs().length, 1)
  })
})
