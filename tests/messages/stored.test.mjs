// Logs that this release did not write: those of 0.1.0, imports with any content, and damaged ones.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { oldFile, openFile, stored } from '../migration/support.mjs'
import { randomOf } from './random.mjs'
import { call, eventOf, exportOf, messagesOf, PNG, play, startAgent } from './support.mjs'

test('the sessions of release 0.1.0 have their prompts, answers and open calls', async (t) => {
  const { agent } = await startAgent(t, {
    sql: openFile(t, oldFile(t)),
    name: 'reader',
    drive: false,
  })
  for (const [name, { turns }] of Object.entries(stored.sessions)) {
    const messages = await messagesOf(agent.session(name))
    const shown = turns.filter(({ report }) => messages.some(({ id }) => id === report.request_id))
    assert.equal(shown.length, turns.length - Number(['compacted', 'forked'].includes(name)), name)
    for (const [index, { report, approvals }] of shown.entries()) {
      const { id, metadata, parts } = messages[2 * index + 1]
      assert.deepEqual([id, metadata.status], [`reply-${report.request_id}`, report.status])
      if (report.ok) assert.equal(parts.at(-1).text, report.ok.message)
      const asking = parts.filter(({ state }) => state === 'approval-requested')
      assert.deepEqual(
        asking.map(({ toolCallId }) => toolCallId),
        approvals.map(({ call_id }) => call_id),
      )
    }
  }
  assert.ok((await agent.session('image').messages())[0].parts[1].url.length > 300_000)
})

const ODD = [
  null,
  7,
  true,
  '',
  'a',
  '"\\\n\ud800',
  [],
  [7],
  [{}],
  {},
  { url: 'https:"', title: 7 },
  [{ type: 'image', mimeType: '"', data: 7, name: 7 }],
  'completed',
  'denied',
  'failed',
]
const FIELDS = 'call_id id tool parent status approved reason error kind retry_of'.split(' ')

/** Changes, repeats, drops or moves some records of a turn, but not its first or its last. */
function spoil(commits, { pick, chance }) {
  const records = commits.flatMap(({ records }) => records)
  const inner = records.filter(({ kind, event }) => event && kind !== 'queued' && kind !== 'result')
  for (const commit of commits) {
    if (chance(0.5)) commit.records.splice(-1, 0, structuredClone(pick(inner)))
    for (const record of commit.records.filter(({ event }) => event)) {
      const isText =
        typeof record.payload === 'string' &&
        /delta|message|result/.test(record.kind) &&
        !/tool/.test(record.kind)
      if (chance(0.2)) record.fields = { ...record.fields, [pick(FIELDS)]: pick(ODD) }
      if (chance(0.2) && 'payload' in record)
        record.payload = isText ? String(pick(ODD)) : pick(ODD)
      if (chance(0.05) && !['tool.call', 'steer.queued'].includes(record.kind))
        delete record.payload
      if (chance(0.05) && inner.includes(record))
        record.kind = pick([
          'tool.progress',
          'attempt.retracted',
          'output.rejected',
          'usage',
          'steer.taken',
          'tool.suspended',
        ])
      if (chance(0.05)) record.session = 'a1'
    }
  }
}

test('an import with any content gives messages that the AI SDK accepts', async (t) => {
  const pages = [{ url: 'https://example.invalid/', title: 'A' }]
  const first = {
    thinking: 'Hm.',
    text: 'So.',
    search: { query: 'q', results: pages },
    citations: pages,
    calls: [call('pay'), call('none')],
  }
  const tools = { pay: { approval: true, run: () => 'paid' } }
  const { agent, session } = await startAgent(t, {
    script: [first, 'Paid.', { http: 'auth' }],
    tools,
  })
  await session.send([{ type: 'image', mimeType: 'image/png', data: PNG }])
  const { call_id } = await eventOf(session, 'approval.requested')
  await session.steer('s', 'Quickly.')
  await session.approve(call_id, { approved: true })
  await play(session, 'b')
  const lines = (await exportOf(session)).trim().split('\n')

  const states = new Set()
  for (let seed = 1; seed <= 150; seed++) {
    const parsed = lines.map((line) => JSON.parse(line))
    spoil(parsed.slice(1, -1), randomOf(seed))
    const copy = parsed.map((line) => `${JSON.stringify(line)}\n`).join('')
    const refusal = await agent.import(`s${seed}`, copy).then(
      () => null,
      (error) => error,
    )
    assert.equal(refusal?.kind ?? 'invalid', 'invalid')
    for (const { parts } of await messagesOf(agent.session(`s${seed}`)))
      for (const { type, state } of parts) states.add(state ?? type)
    assert.equal(typeof (await agent.session(`s${seed}`).usage()), 'object')
  }
  assert.ok(states.size >= 10, `the imports showed only ${[...states]}`)
})

test('a row that is missing or changed is reported, and never passed over', async (t) => {
  const { session, sql } = await startAgent(t, { script: 'Yes.' })
  for (const id of 'abc') await play(session, id)
  const run = (text, ...values) => sql.transaction('store', 'test', [[text, ...values]])[0]
  const rows = run(
    "SELECT CAST(key AS TEXT) FROM cairn_journal WHERE body LIKE '%Yes.%' OR body LIKE '%queued%'",
  )
  assert.ok(rows.length >= 6)
  for (const [key] of rows) {
    run('CREATE TABLE kept AS SELECT * FROM cairn_journal WHERE key = ?', key)
    for (const damage of [
      "UPDATE cairn_journal SET body = body || ' '",
      'DELETE FROM cairn_journal',
    ]) {
      run(`${damage} WHERE key = ?`, key)
      await assert.rejects(session.messages(), { kind: 'format' })
      await assert.rejects(session.usage(), { kind: 'format' })
    }
    run('INSERT INTO cairn_journal SELECT * FROM kept')
    run('DROP TABLE kept')
  }
  assert.equal((await messagesOf(session)).length, 6)
})
