// A database file and exports from release 0.1.0.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { NodeSql } from 'cairn-agent/node'
import { jsonLines, setUp } from '../program/support.mjs'
import { script } from './app.mjs'
import { assertGoesOn, assertSameLog, UNFINISHED } from './checks.mjs'
import { readJson, restoreDatabase } from './fixtures.mjs'
import { onRuntime, readLog } from './reading.mjs'
import { assertWhole, oldFile, openFile, openRuntime, startAgents, stored } from './support.mjs'

const FINISHED = ['finished', 'compacted', 'image', 'forked']

async function assertSameRequests(app) {
  for (const name of FINISHED) {
    const { agent, mock } = app(name)
    assert.equal(await (await agent.session(name).send('Again.')).text(), 'You said: Again.')
    const request = mock.requests.findLast(({ prompt }) => prompt === 'Again.')
    assert.deepEqual(request.body.messages, stored.sessions[name].next_request, name)
  }
}

test('a file opens with the same sessions, events, cursors and turns', async (t) => {
  const path = oldFile(t)
  await assertWhole(await openRuntime(t, openFile(t, path)))
  await assertWhole(await openRuntime(t, openFile(t, path)))
})

test('a finished session sends the model what the old release did', async (t) => {
  await assertSameRequests((await startAgents(t, openFile(t, oldFile(t)))).app)
})

test('a start takes up the unfinished turns of each agent, and no others', async (t) => {
  const sql = openFile(t, oldFile(t))
  const { app, runs, errors } = await startAgents(t, sql)
  const reader = await openRuntime(t, sql)
  for (const name of UNFINISHED) {
    // Only the approval goes through an agent.
    const session = name === 'approval' ? app(name).agent.session(name) : onRuntime(reader, name)
    await t.test(name, () => assertGoesOn(name, session, stored.sessions[name], () => runs))
  }
  for (const name of ['program-killed', 'program-approval'])
    await assertSameLog(onRuntime(reader, name), stored.sessions[name])
  // The named agents cannot tell whether the unnamed one was their former self.
  assert.deepEqual(
    errors.filter((error) => !error.startsWith('unnamed: ')),
    [],
  )
})

test('a migrated session can be forked, exported and removed', async (t) => {
  const runtime = await openRuntime(t, openFile(t, oldFile(t)))
  const bodies = ({ events }) => events.map(({ event }) => event)
  await runtime.fork('image', 'copy')
  let lines = ''
  for (let page = { has_more: true }; page.has_more; lines += page.lines) {
    page = await runtime.export('image', page.next_cursor)
  }
  assert.equal(await runtime.remove('image'), true)
  const withoutIds = (log) => JSON.stringify(bodies(log)).replace(/"session_id":"[^"]*"/g, '')
  assert.equal(
    withoutIds(await readLog(onRuntime(runtime, 'copy'))),
    withoutIds(stored.sessions.image),
  )
  await runtime.import('image', lines)
  await assertSameLog(onRuntime(runtime, 'image'), stored.sessions.image)
})

test('exports import with the same events and cursors, and go on', async (t) => {
  const exports = Object.entries(readJson('exports.json'))
  const sql = new NodeSql(':memory:')
  const runtime = await openRuntime(t, sql)
  for (const [name, lines] of exports) {
    await runtime.import(name, lines)
    await assertSameLog(onRuntime(runtime, name), stored.sessions[name])
  }

  const { app, runs } = await startAgents(t, sql, { resume: false })
  await assertSameRequests(app)
  for (const name of UNFINISHED) {
    const session = app(name).agent.session(name)
    await session.resume()
    await t.test(name, () => assertGoesOn(name, session, stored.sessions[name], () => runs))
  }
})

test('the program migrates a file, and goes on with its own sessions', async (t) => {
  const { db, folder, ok, mock } = await setUp(t, (request) => script(request))
  restoreDatabase(db)
  for (const [name, { events }] of Object.entries(stored.sessions)) {
    assert.deepEqual(jsonLines(await ok(['log', '--json', name])), events, name)
  }
  const here = ['--workspace', folder, '--session']
  assert.match(await ok(['resume', ...here, 'program-killed']), /unknown/)
  const [{ call_id }] = stored.sessions['program-approval'].turns[0].approvals
  assert.match(await ok(['approve', ...here, 'program-approval', call_id]), /^listed/)
  assert.equal(await ok(['run', ...here, 'program-finished', 'Again.']), 'You said: Again.\n')
  assert.deepEqual(mock.last.prompts, ['List the files.', 'Again.'])
})

test('the approvals that wait in a migrated file are listed until they are answered', async (t) => {
  const runtime = await openRuntime(t, openFile(t, oldFile(t)))
  const waiting = Object.entries(stored.sessions).flatMap(([session, { events, turns }]) =>
    turns.flatMap(({ approvals, report: { request_id } }) =>
      approvals.map(({ call_id, tool, input }) => {
        const { created_at } = events.find(({ event }) => event.type === 'approval.requested')
        return { session, request_id, call_id, tool, input, created_at }
      }),
    ),
  )
  waiting.sort((a, b) => a.created_at - b.created_at)
  assert.equal(waiting.length, 2)
  assert.deepEqual(await runtime.approvals(), waiting)
  await runtime.approve(waiting[0].session, waiting[0].call_id, { approved: false })
  assert.deepEqual(await runtime.approvals(), waiting.slice(1))
})

test('a migrated turn can be rewound, also past a summary', async (t) => {
  const { app } = await startAgents(t, openFile(t, oldFile(t)))
  const askAfterRewind = async (name, index) => {
    const { agent, mock } = app(name)
    const session = agent.session(name)
    assert.equal(await session.rewind(stored.sessions[name].turns[index].report.request_id), true)
    await (await session.send(`Again, ${name}.`)).text()
    const request = mock.requests.findLast(({ prompt }) => prompt.endsWith(`Again, ${name}.`))
    return JSON.stringify(request.body.messages)
  }
  const emptied = await askAfterRewind('finished', 0)
  assert.doesNotMatch(emptied, /Pay\.|Tabs/)
  assert.match(emptied, /pay\(\{\}\): completed/)
  const restored = await askAfterRewind('compacted', 1)
  assert.match(restored, /"Pay\.".*"tool_use"/)
  assert.doesNotMatch(restored, /And now\?|taken back/)
})

test('a migrated turn can be cancelled and retried', async (t) => {
  const { app, runs } = await startAgents(t, openFile(t, oldFile(t)))
  const { agent, mock } = app('approval')
  const session = agent.session('approval')
  const { request_id } = stored.sessions.approval.turns[0].report
  await session.cancel(request_id)
  await session.resume()
  await (await session.retry(request_id)).text()
  const { prompts } = mock.requests.findLast(({ prompt }) => prompt.includes('Carry on'))
  assert.equal(prompts.filter((prompt) => prompt.includes('Refund.')).length, 1)
  assert.ok(runs.every(({ tool }) => tool !== 'refund'))
})
