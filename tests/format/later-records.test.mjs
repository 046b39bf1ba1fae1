// Records of kinds that a later release has added.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { NodeSql } from 'cairn-agent/node'
import { bystander } from '../runtime/common.mjs'
import { openSession } from '../support/session.mjs'
import { exportAll, query } from './support.mjs'

/** As docs/format.md describes it. */
function checksum(place, body) {
  const mix = (sum, word) => {
    const product = BigInt.asUintN(64, (sum ^ word) * 0x9e3779b97f4a7c15n)
    return product ^ (product >> 32n)
  }
  const add = (first, bytes) => {
    const sums = [first, 1n, 2n, 3n]
    const whole = bytes.length - (bytes.length % 32)
    for (let at = 0; at < whole; at += 8)
      sums[(at / 8) % 4] = mix(sums[(at / 8) % 4], bytes.readBigUInt64LE(at))
    const rest = [...bytes.subarray(whole), ...sums.slice(1), bytes.length]
    return rest.map(BigInt).reduce(mix, sums[0])
  }
  const words = Buffer.from(BigUint64Array.from(place, BigInt).buffer)
  return String(mix(add(add(0n, words), Buffer.from(body)), 0n) >> 17n)
}

/** A finished turn, and then a commit with one record of this kind. */
async function withRecord(t, kind) {
  const session = await openSession(t, { script: () => 'Hello.' })
  await session.run('Hi.', 'one')
  const seq = session.events.at(-1).seq + 1
  const [[previous]] = query(session.sql, 'SELECT max(key) & 0xffff FROM cairn_journal')
  const place = [2 ** 36 + seq, 2, previous]
  const body = `1798761600000 0\n${kind}\ts1\tone\t{"stars":5}\t\t="Good."\n`
  const row = [...place.map(String), checksum(place, body), body]
  query(session.sql, 'INSERT INTO cairn_journal VALUES (?, ?, ?, ?, ?)', ...row)
  return { session, seq }
}

test('one that may be skipped keeps its seq, is not shown, and stays in copies', async (t) => {
  const { session, seq } = await withRecord(t, 'turn.rated es')
  const next = await session.reopen()
  assert.equal((await next.run('More.', 'two')).status, 'completed')
  const events = await next.log()
  assert.deepEqual(events, [...session.events, ...next.events])
  assert.ok(next.events[0].seq > seq)

  const record = /"kind":"turn.rated","event":true,"skippable":true,.*"stars":5.*"payload":"Good."/
  const lines = await exportAll(next.runtime, 'test')
  assert.match(lines, record)
  await next.runtime.fork('test', 'fork')
  assert.match(await exportAll(next.runtime, 'fork'), record)

  const elsewhere = await bystander(t, new NodeSql(':memory:'))
  await elsewhere.import('test', lines)
  assert.equal(await exportAll(elsewhere, 'test'), lines)
  assert.deepEqual((await elsewhere.page('test', 0, 1000)).events, events)
  await assert.rejects(elsewhere.import('needed', lines.replaceAll(',"skippable":true', '')), {
    kind: 'invalid',
    message: /upgrade cairn/,
  })
})

test('one that may not asks for an upgrade, for that session alone', async (t) => {
  const { session } = await withRecord(t, 'turn.rewound e')
  const refusal = { kind: 'format', message: /"turn.rewound": upgrade cairn/ }
  await assert.rejects(session.reopen(), refusal)
  await assert.rejects(session.log(), refusal)
  assert.equal((await (await session.reopen({ scope: 'other' })).run('Hi.')).status, 'completed')
})

test('an unknown kind without marks is damage', async (t) => {
  const { session } = await withRecord(t, 'queuef')
  await assert.rejects(session.log(), { kind: 'format', message: /damaged/ })
})
