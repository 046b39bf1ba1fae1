// Large values are stored once, and rewrites store what changed.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { NodeSql } from 'cairn-agent/node'
import { PROVIDERS } from 'cairn-agent/testing'
import { bystander, call } from '../runtime/common.mjs'
import { openSession } from '../support/session.mjs'
import { count, exportAll, photo, query, storedBytes } from './support.mjs'

const look = { type: 'text', text: 'Look at "this".' }
const lastBody = (session) => session.mock.requests.at(-1).body

async function withPhoto(t, picture, settings) {
  const session = await openSession(t, {
    script: ({ step }) => (step === 0 ? { calls: [call('shot')] } : 'Seen.'),
    tools: { shot: () => ({ content: [look, picture] }) },
    ...settings,
  })
  assert.equal((await session.run([look, picture], 'one')).status, 'completed')
  return session
}

test('an image in a prompt, a result and their messages is stored once, under its BLAKE2b', async (t) => {
  const picture = photo(300_000)
  const session = await withPhoto(t, picture)
  assert.ok(storedBytes(session.sql) < picture.data.length + 5000)
  // From `b2sum -l 256`.
  assert.deepEqual(query(session.sql, 'SELECT DISTINCT digest FROM cairn_blobs'), [
    ['84562568ea6260b6f2d014eebf807e99e25d22cf1a4123d59776b79f7099c3ff'],
  ])

  const reopened = await session.reopen()
  assert.deepEqual(await reopened.log(), session.events)
  assert.deepEqual(session.ofType('queued')[0].prompt, [look, picture])
  await reopened.run('Again.')
  assert.equal(JSON.stringify(lastBody(reopened)).split(picture.data).length - 1, 3)
})

test('long texts with quotes, escapes and wide characters come back as they were', async (t) => {
  const text = `${'a "b" \\ 語🙂\n'.repeat(20_000)}\\`
  const data = { rows: Array.from({ length: 9000 }, (_, id) => ({ id })), text, [text]: [text] }
  const session = await openSession(t, {
    script: ({ step }) => (step === 0 ? { calls: [call('get')] } : text),
    tools: { get: () => data },
  })
  assert.equal((await session.run(text, 'one')).ok.message, text)
  const reopened = await session.reopen()
  assert.deepEqual(await reopened.log(), session.events)
  assert.deepEqual(session.ofType('tool.result')[0].output, data)
  const again = await reopened.runtime.submit('test', { request_id: 'one', prompt: text })
  assert.equal(again.submitted, 'existing')
  assert.equal(again.turn.report.ok.message, text)
})

test('a long string that is not valid JSON is refused, and a lone surrogate is mended', async (t) => {
  const { runtime } = await openSession(t)
  const long = 'word '.repeat(40_000)
  const importing = (payload) =>
    runtime.import(
      'copy',
      `{"cairn":"session","format":2}
{"seq":1,"time":1,"records":[{"kind":"queued","request_id":"r","fields":{},"payload":"${payload}"}]}
{"end":true}`,
    )
  for (const flaw of ['\\x', '\t', '\\'])
    await assert.rejects(importing(long + flaw), /line 2: it is not JSON/)
  await importing(`${long}\\ud800`)
  const { events } = await runtime.page('copy', 0, 1)
  assert.ok(events[0].event.prompt === `${long}\ufffd`)
})

test('forks and imports share a blob, and it goes with the last of them', async (t) => {
  const picture = photo(300_000)
  const { sql, runtime, events } = await withPhoto(t, picture)
  const lines = await exportAll(runtime, 'test')
  await runtime.fork('test', 'fork')
  await runtime.import('imported', lines)
  assert.ok(storedBytes(sql) < picture.data.length + 15_000)

  await runtime.remove('test')
  assert.equal(await exportAll(runtime, 'imported'), lines)
  await runtime.remove('imported')
  const page = await runtime.page('fork', 0, 1)
  assert.deepEqual(page.events[0], events[0])
  await runtime.remove('fork')
  for (const table of ['cairn_blobs', 'cairn_blob_uses', 'cairn_journal'])
    assert.equal(count(sql, table), 0)

  const elsewhere = await bystander(t, new NodeSql(':memory:'))
  await elsewhere.import('test', lines)
  assert.equal(await exportAll(elsewhere, 'test'), lines)
})

test('a damaged blob is reported, and is not passed on to the next session that stores it', async (t) => {
  const picture = photo(300_000)
  const session = await withPhoto(t, picture)
  query(session.sql, "UPDATE cairn_blobs SET body = replace(body, 'A', 'B') WHERE start > 0")
  await assert.rejects(session.log(), { kind: 'format' })
  const other = await withPhoto(t, picture, { sql: session.sql, scope: 'other' })
  assert.deepEqual(await other.log(), other.events)
})

for (const provider of PROVIDERS) {
  test(`${provider}: new instructions store neither screenshots nor text again`, async (t) => {
    let shots = 0
    let session = await openSession(t, {
      provider,
      config: { context_window: 1_000_000 },
      script: ({ step, prompt }) =>
        prompt === 'Go.' && step < 5
          ? { thinking: 'Hm.', text: 'word '.repeat(2000), calls: [call('shot'), call('shot')] }
          : { thinking: 'So.', text: 'Done.' },
      tools: { shot: () => ({ content: [photo(shots % 2 ? 10_000 : 100_000, shots++)] }) },
    })
    await session.run('Go.')
    for (const instructions of ['Be brief.', 'Be kind.', 'Be quick.']) {
      const before = storedBytes(session.sql)
      session = await session.reopen({ config: { context_window: 1_000_000, instructions } })
      assert.equal((await session.run('More.')).status, 'completed')
      if (provider === 'claude') assert.equal(session.ofType('context.rewritten').length, 1)
      assert.ok(storedBytes(session.sql) - before < 3000)
    }

    // What is read back is what was in memory.
    const sql = new NodeSql(':memory:')
    await (await bystander(t, sql)).import('test', await exportAll(session.runtime, 'test'))
    await session.run('Last.')
    const sent = lastBody(session)
    await (await session.reopen({ sql })).run('Last.')
    assert.deepEqual(lastBody(session), sent)
  })
}
