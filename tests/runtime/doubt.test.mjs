// Storage that answers late, out of order or wrongly.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { setImmediate } from 'node:timers/promises'
import { NodeSql } from 'cairn-agent/node'
import { openSession } from '../support/session.mjs'

const holds = (statements, text) => statements.flat().some((part) => part.includes(text))

/** Reports a failure for the first write that holds `text`, and lands it when `lands` says. */
function lateSql(text, lands) {
  const sql = new NodeSql(':memory:')
  let late
  let isSpent = false
  return {
    transaction(...request) {
      if (!isSpent && holds(request[2], text)) {
        isSpent = true
        late = request
        throw new Error('it timed out')
      }
      if (late && lands(...request)) {
        sql.transaction(...late)
        late = undefined
      }
      return sql.transaction(...request)
    },
  }
}

test('a write that reports failure and lands after the reread runs its tool once', async (t) => {
  const sql = lateSql('tool.started', (kind) => kind === 'store')
  const script = (request) => (request.step === 0 ? { calls: [{ name: 'pay' }] } : 'Paid.')
  const session = await openSession(t, { sql, script, tools: { pay: () => 'ok' } })
  assert.equal((await session.run('Pay.')).ok.message, 'Paid.')
  assert.equal(session.calls.length, 1)
  assert.equal(session.ofType('tool.call').length, 1)
})

test('a removal that lands late spares a new session of that name', async (t) => {
  let isDue = false
  const sql = lateSql('INSERT OR REPLACE INTO cairn_removals', () => isDue)
  const { runtime } = await openSession(t, { sql })
  await runtime.submit('cart', { request_id: 'a', prompt: 'Old.' })
  await assert.rejects(runtime.remove('cart'), { kind: 'storage' })
  assert.equal(await runtime.remove('cart'), true)
  await runtime.submit('cart', { request_id: 'b', prompt: 'New.' })
  isDue = true
  assert.equal((await runtime.pending('cart')).length, 1)
})

/** As under group commit: reads are answered at once, and writes a little later. */
function groupedSql() {
  const sql = new NodeSql(':memory:')
  return {
    async transaction(kind, ...request) {
      if (kind === 'store') await setImmediate()
      return sql.transaction(kind, ...request)
    },
  }
}

test('commands that are sent together take effect in order', async (t) => {
  const session = await openSession(t, { sql: groupedSql(), script: () => 'Hi.' })
  const { runtime } = session
  await session.run('Hello.', 'first')
  const turn = { request_id: 'a', prompt: 'Again.' }
  await runtime.submit('cart', turn)
  const [removed, again] = await Promise.all([runtime.remove('cart'), runtime.submit('cart', turn)])
  assert.deepEqual([removed, again.submitted], [true, 'accepted'])
  assert.equal((await runtime.pending('cart')).length, 1)

  const { lines } = await runtime.export('test')
  const results = await Promise.all([
    runtime.remove('cart'),
    runtime.import('cart', lines),
    runtime.fork('cart', 'copy'),
    runtime.remove('cart'),
    runtime.submit('copy', turn),
    runtime.scopes(),
  ])
  assert.equal(results[4].submitted, 'accepted')
  assert.ok(!results[5].some(({ scope }) => scope === 'cart'))
  assert.equal((await runtime.turn('copy', 'first')).report.ok.message, 'Hi.')
})

/** Runs a turn whose process dies after its `count`th write, and finishes it in another. */
async function reportAfterCrash(t, count, { prompt = 'Go.', ...settings }) {
  const sql = new NodeSql(':memory:')
  let left = Number.POSITIVE_INFINITY
  const mortal = {
    transaction(kind, operation, statements) {
      if (operation === 'drive' && left-- <= 0) return sql.transaction('log', 'dead', [['DEAD']])
      return sql.transaction(kind, operation, statements)
    },
  }
  const first = await openSession(t, { ...settings, sql: mortal })
  const id = await first.submit(prompt)
  left = count
  const { finished } = await first.runtime.drive()
  if (finished) return { report: finished.report, isWhole: true }
  return { report: await (await first.reopen({ sql })).finish(id) }
}

test('a turn that is bound to fail does so after a crash at any later point', async (t) => {
  const data = `iVBORw0KGgo${'A'.repeat(201)}`
  const prompt = [{ type: 'image', mimeType: 'image/png', data }]
  const settings = { prompt, script: () => 'I see.', config: { limits: { image_bytes: 100 } } }
  let count = 0
  for (let isWhole = false; !isWhole; count++) {
    const outcome = await reportAfterCrash(t, count, settings)
    assert.deepEqual([outcome.report.status, outcome.report.kind], ['failed', 'limit'])
    isWhole = outcome.isWhole
  }
  assert.ok(count > 2)
})
