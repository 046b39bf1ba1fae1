// Damage to a database is harmless or reported. It never changes a request or an event.
import assert from 'node:assert/strict'
import { readFileSync, rmSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { NodeSql } from 'cairn-agent/node'
import { scriptedModel } from 'cairn-agent/testing'
import { bystander, call } from '../runtime/common.mjs'
import { openSession, temporaryFolder } from '../support/session.mjs'
import { photo, query } from './support.mjs'

const FLIPS = Number(process.env.FLIPS ?? 300)

const settings = {
  script: ({ step, prompt }) =>
    step === 0 && prompt !== 'Next.' ? { thinking: 'Hm.', calls: [call('get')] } : `On ${prompt}`,
  tools: { get: () => 'A result.' },
  config: { instructions: 'Be brief.' },
}

/** Four turns, with a blob and a rewrite, beside another session. */
async function fill(t, sql) {
  // A low limit makes a small image a blob of several rows.
  sql.value_limit = 1024
  const first = await openSession(t, { ...settings, sql, config: {} })
  await first.run([{ type: 'text', text: 'One.' }, photo(500)], 'one')
  await first.run('Two.', 'two')
  const second = await first.reopen({ config: settings.config })
  await second.run('Three.', 'three')
  await second.run('Four.', 'four')
  await (await first.reopen({ scope: 'other' })).run('Other.')
}

/** The session's events, and the request of its next turn. */
async function observe(sql, scope = 'test') {
  const ends = []
  try {
    const mock = scriptedModel(settings.script, { strict: false })
    const t = { after: (end) => ends.push(end) }
    const reader = await bystander(t, sql)
    const { events } = await reader.page(scope, 0, 1000)
    const session = await openSession(t, { ...settings, sql, mock, scope })
    const result = await session.runtime.drive(await session.submit('Next.'))
    if (result.retry) throw Object.assign(new Error(result.error), result)
    return { events, request: mock.requests[0].body }
  } finally {
    for (const end of ends) await end()
  }
}

test(`${FLIPS} single bit flips in a file`, async (t) => {
  const path = join(temporaryFolder(t), 'agent.db')
  const original = new NodeSql(path)
  await fill(t, original)
  await original.close()
  const whole = readFileSync(path)

  async function observeBytes(bytes) {
    for (const suffix of ['-wal', '-shm']) rmSync(path + suffix, { force: true })
    writeFileSync(path, bytes)
    const sql = new NodeSql(path)
    // The outcome is the same without the syncs.
    const unsynced = { transaction: (_kind, ...rest) => sql.transaction('log', ...rest) }
    return observe(unsynced).finally(() => sql.close())
  }
  const expected = await observeBytes(whole)

  // Most of a small file is empty space, where a flip would prove nothing.
  const used = [...whole.keys()].filter((at) => whole.subarray(at, at + 8).some(Boolean))
  let random = 1
  let reported = 0
  for (let flip = 0; flip < FLIPS; flip++) {
    random = (random * 48271) % 0x7fffffff
    const at = used[(random >> 3) % used.length]
    const bytes = Buffer.from(whole)
    bytes[at] ^= 1 << (random % 8)
    const where = `bit ${random % 8} of byte ${at}`
    const outcome = await observeBytes(bytes).catch((error) => ({ error }))
    if (outcome.error) {
      reported++
      assert.match(`${outcome.error.kind}`, /^(format|storage)$/, `${where}: ${outcome.error}`)
    } else {
      assert.deepEqual(outcome, expected, where)
    }
  }
  t.diagnostic(`${reported} were reported`)
  assert.ok(reported > FLIPS / 10)
})

const OF_TEST = 'key >> 36 = 1'
const lastKey = (condition) =>
  `(SELECT max(key) FROM cairn_journal WHERE ${OF_TEST} AND ${condition})`
const DAMAGE = {
  'a changed letter': `UPDATE cairn_journal SET body = replace(body, 'Three', 'Threw') WHERE ${OF_TEST}`,
  'a tag that hides a commit from a context': `UPDATE cairn_journal SET tag = tag | 2 WHERE key = ${lastKey("body LIKE '%message.user%'")}`,
  'a lost commit': `DELETE FROM cairn_journal WHERE key = ${lastKey("body LIKE '%message.result%'")}`,
  'a lost last commit': `DELETE FROM cairn_journal WHERE key = ${lastKey('1')}`,
  'a lost blob': 'DELETE FROM cairn_blobs',
}

for (const [name, statement] of Object.entries(DAMAGE)) {
  test(`${name} is reported to a reader and a driver, for that session alone`, async (t) => {
    const sql = new NodeSql(':memory:')
    await fill(t, sql)
    query(sql, statement)
    const reader = await bystander(t, sql)
    await assert.rejects(reader.page('test', 0, 1000), { kind: 'format' })
    await assert.rejects(reader.export('test'), { kind: 'format' })
    await assert.rejects(reader.fork('test', 'fork'), { kind: 'format' })

    const mock = scriptedModel(settings.script)
    const drive = async () => {
      const session = await openSession(t, { ...settings, sql, mock })
      return session.runtime.drive(await session.submit('Next.'))
    }
    assert.equal((await drive().catch((error) => error)).kind, 'format')
    assert.equal(mock.requests.length, 0)

    assert.equal((await observe(sql, 'other')).events.at(-1).event.status, 'completed')
    assert.equal(await reader.remove('test'), true)
  })
}
