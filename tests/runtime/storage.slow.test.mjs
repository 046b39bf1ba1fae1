import assert from 'node:assert/strict'
import { test } from 'node:test'
import { NodeSql } from 'cairn-agent/node'
import { gate, scriptedModel } from 'cairn-agent/testing'
import { openSession } from '../support/session.mjs'
import { bystander, call } from './common.mjs'

/** A host that counts what crosses it, and refuses values over `cap` bytes. */
function meteredSql({ cap = Number.POSITIVE_INFINITY, value_limit } = {}) {
  const real = new NodeSql(':memory:')
  const sql = {
    value_limit,
    written: 0,
    read: 0,
    syncs: 0,
    transaction(kind, operation, statements) {
      for (const [text, ...values] of statements) {
        for (const value of values) {
          if (Buffer.byteLength(value) > cap) throw new Error('string or blob too big')
          if (!text.startsWith('SELECT')) sql.written += Buffer.byteLength(value)
        }
      }
      const rows = real.transaction(kind, operation, statements)
      for (const cell of rows.flat(2)) sql.read += cell?.length ?? 0
      sql.syncs += kind === 'store'
      return rows
    },
  }
  return sql
}

test('a tool round costs its own bytes and two syncs, whatever the history', async (t) => {
  const sql = meteredSql()
  const mock = scriptedModel(['x'.repeat(800_000)], { strict: false })
  const session = await openSession(t, {
    sql,
    mock,
    config: { context_window: 10_000_000, limits: { tokens: 1e9 } },
    tools: { get: () => 'y'.repeat(5000) },
  })
  await session.run('Begin.')
  assert.equal(sql.syncs, 2)
  for (const rounds of [100, 200]) {
    sql.written = sql.syncs = 0
    mock.script(({ step }) => (step < rounds ? { calls: [call('get')] } : 'Done.'))
    await session.run('Go.')
    assert.ok(sql.written / rounds < 6500, `${sql.written / rounds} bytes a round`)
    assert.equal(sql.syncs, 2 + 2 * rounds)
  }
})

test('a prompt, a result and a reply larger than a SQL value are read back whole', async (t) => {
  const [prompt, result, reply] = ['p', 'r', 'a'].map((letter) => `${letter}語😀`.repeat(400_000))
  const first = await openSession(t, {
    sql: meteredSql({ cap: 2_000_000, value_limit: 8 << 20 }),
    mock: scriptedModel([{ calls: [call('get')] }, { text: [gate()] }, reply, 'Fine.']),
    config: { context_window: 100_000_000, limits: { tool_output_bytes: 8 << 20 } },
    tools: { get: () => result },
  })
  const id = await first.submit(prompt)
  // It restarts after each of the three is stored.
  const second = await first.reopen()
  void second.runtime.drive()
  await second.mock.received(2)
  await second.crash()
  await (await first.reopen()).finish()
  const session = await first.reopen()
  assert.ok((await session.runtime.turn('test', id)).report.ok.message === reply)
  const events = (await session.log()).map(({ event }) => event)
  assert.ok(events[0].prompt === prompt && events.some(({ output }) => output === result))
  await session.run('More.')
  const { prompts, results, texts } = session.mock.last
  assert.ok(prompts[0] === prompt && results[0].text === result && texts.includes(reply))
})

test('reopening a long session reads its live context and no more', async (t) => {
  const sql = meteredSql()
  const text = 'word '.repeat(200)
  const first = await openSession(t, { sql, script: text, config: { context_window: 8000 } })
  for (let n = 0; n < 300; n++) await first.run(`Prompt ${n}.`)
  assert.ok(sql.written < 300 * text.length * 4, `${sql.written} bytes were written`)
  sql.read = 0
  await (await first.reopen()).run('After.')
  assert.ok(sql.read < 8000 * 4 * 2, `${sql.read} bytes were read`)
})

test('commands for thousands of scopes at once keep their order, a bounded number at a time', async (t) => {
  const real = new NodeSql(':memory:')
  let open = 0
  let most = 0
  const runtime = await bystander(t, {
    async transaction(...request) {
      most = Math.max(most, ++open)
      await new Promise(setImmediate)
      open--
      return real.transaction(...request)
    },
  })
  const views = Array.from({ length: 2000 }, (_, n) => {
    void runtime.submit(`scope ${n}`, { request_id: 'r', prompt: 'Hi.' })
    return runtime.turn(`scope ${n}`, 'r')
  })
  await runtime.dispose()
  for (const view of await Promise.all(views)) assert.equal(view.report.status, 'queued')
  assert.ok(most <= 64, `${most} transactions were open at once`)
})
