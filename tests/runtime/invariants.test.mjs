// Records that no release would write: the state's checker fails that session, and no other.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { openSession } from '../support/session.mjs'

const record = (kind, fields, more) => ({ kind, session: 's1', request_id: 'a', fields, ...more })
const queued = (request_id) => ({ kind: 'queued', request_id, fields: {}, payload: 'Go.' })
const made = (call_id, more) =>
  record('tool.call', { call_id, tool: 't', ...more }, { payload: {} })
const about = (kind, more) => record(kind, { call_id: 'c', ...more })
const cell = (kind) => record(kind, undefined, { notes: { cell: 'c' } })
const ofAgent = (kind) => record(kind, {}, { session: 'a5', notes: { parent: 's1', depth: 1 } })
const ended = record('result', { status: 'cancelled' })
const running = [queued('a'), record('running')]

function exportOf(records) {
  // A session is folded from its oldest unfinished turn on.
  const commit = { seq: 1, time: 1, records: [queued('waiting'), ...records] }
  const lines = [{ cairn: 'session', format: 1 }, commit, { end: true }]
  return lines.map((line) => JSON.stringify(line)).join('\n')
}

const nested = [made('c'), cell('cell.started'), made('c_1', { parent: 'c' })]
const asking = [made('c'), about('approval.requested')]

for (const [name, records, cause] of [
  ['two turns run', [...running, { ...record('running'), request_id: 'waiting' }], /out of order/],
  ['a queued turn makes a call', [queued('a'), made('c')], /queued turn has done work/],
  ['a queued turn has a subagent', [queued('a'), ofAgent('agent.queued')], /out of order/],
  ['a root ends as a subagent', [...running, record('agent.result', {})], /does not suit/],
  [
    'a subagent is queued twice',
    [...running, ofAgent('agent.queued'), ofAgent('agent.queued')],
    /two turns/,
  ],
  ['a turn ends before its call', [...running, made('c'), ended], /still open/],
  ['a turn ends before its subagent', [...running, ofAgent('agent.queued'), ended], /still open/],
  ['two calls share an id', [...running, made('c'), made('c')], /no id of its own/],
  ['a call starts unapproved', [...running, ...asking, about('tool.started')], /call's records/],
  [
    'a call has two results',
    [...running, made('c'), about('tool.result'), about('tool.result')],
    /call's records/,
  ],
  ['a nested call has no cell', [...running, made('c', { parent: 'x' })], /lost its cell/],
  ['a cell ends before its call', [...running, ...nested, cell('cell.ended')], /lost a call/],
]) {
  test(`a session in which ${name} is damaged, alone`, async (t) => {
    const session = await openSession(t, { script: ['Fine.'] })
    const { runtime } = session
    await runtime.import('whole', exportOf(records.slice(0, -1)))
    await runtime.pending('whole')

    await runtime.import('edited', exportOf(records))
    const error = { kind: 'format', message: cause }
    await assert.rejects(runtime.pending('edited'), error)
    await assert.rejects(runtime.submit('edited', { request_id: 'b', prompt: 'Go.' }), error)
    assert.equal((await session.run('Go.')).ok.message, 'Fine.')

    assert.match((await runtime.export('edited')).lines, /waiting/)
    assert.equal(await runtime.remove('edited'), true)
    assert.deepEqual(await runtime.pending('edited'), [])
  })
}
