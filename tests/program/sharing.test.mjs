// The program beside Node agents, and with a database or a system that fails it.
import assert from 'node:assert/strict'
import { readdirSync, rmSync } from 'node:fs'
import { DatabaseSync } from 'node:sqlite'
import { test } from 'node:test'
import { NodeSql } from 'cairn-agent/node'
import { gate } from 'cairn-agent/testing'
import { startAgent } from '../agent/support.mjs'
import { openSession } from '../support/session.mjs'
import { bash, calling, onLinux, reading, setUp, until } from './support.mjs'

const WAIT_FOR_GO = 'echo ran >> ledger; until [ -e go ]; do sleep 0.01; done; echo Finished.'

test('a session that a Node agent drives is refused, and nothing is queued', async (t) => {
  const { refused, ok, events, db } = await setUp(t)
  const held = gate()
  const script = { text: ['Held', held, '.'] }
  const { session } = await startAgent(t, { script, sql: new NodeSql(db) })
  const reply = await session.send('One.')
  await held.reached
  for (const command of ['run -s test Two.', 'resume -s test', 'rm test'])
    await refused(command.split(' '), 1, /"test" is busy: another process is running it/)
  held.release()
  assert.equal(await reply.text(), 'Held.')
  assert.equal((await events()).filter(({ type }) => type === 'queued').length, 1)
  await ok(['rm', 'test'])
})

test('the lock files of a killed program go when its turn is resumed', async (t) => {
  const { start, ok, mock, db } = await setUp(t, [{ text: ['Half', gate()] }, 'Whole.'])
  const child = start(['run', 'One.'])
  await mock.received(1)
  child.kill('SIGKILL')
  await child.ended
  assert.equal(readdirSync(`${db}-locks`).length, 2)
  assert.equal(await ok(['resume']), 'Whole.\n')
  assert.deepEqual(readdirSync(`${db}-locks`), [])
})

test('a turn that was taken over still brings no folder or model', async (t) => {
  const world = await setUp(t, [{ calls: [bash('true')] }, { calls: [reading('note')] }, 'Done.'])
  world.write('note', 'Here.')
  world.write('../other/note', 'Elsewhere.')
  const { agent, session } = await startAgent(t, {
    name: 'web',
    drive: false,
    sql: new NodeSql(world.db),
  })
  const program = { provider: 'claude', model: 'chosen', workspace: world.path('../other') }
  await session.send('One.', { metadata: { program } })
  await agent.close()
  assert.equal((await world.cairn(['resume', '-s', 'test'])).status, 3)
  await world.ok(['approve'])
  assert.match(world.mock.last.newResults[0].text, /Here\./)
  assert.notEqual(world.mock.last.model, 'chosen')
})

test('a runtime that opens the session stops the program', async (t) => {
  const { start, mock, db } = await setUp(t, { text: ['Half', gate()] })
  const child = start(['run', '-s', 'main', 'One.'])
  await mock.received(1)
  await openSession(t, { mock, scope: 'main', sql: new NodeSql(db) })
  const { status, stderr } = await child.ended
  assert.deepEqual([status, mock.requests.length], [1, 1])
  assert.match(stderr, /another instance has opened this session/)
})

test('a result is kept while writes fail, and the turn then goes on', async (t) => {
  const { start, lineOf, write, read, mock, db } = await setUp(t, calling(bash(WAIT_FOR_GO)))
  const child = start(['run', '--yes', 'Go.'])
  await lineOf('ledger')
  const other = new DatabaseSync(db, { timeout: 10_000 })
  t.after(() => other.close())
  other.exec(
    `CREATE TRIGGER outage BEFORE INSERT ON cairn_journal
     BEGIN SELECT RAISE(ABORT, 'no room'); END`,
  )
  write('go', '')
  await until(() => /no room; trying again for up to 2 min/.test(child.output.stderr))
  other.exec('DROP TRIGGER outage')
  assert.equal((await child.ended).stdout, 'Done.\n')
  assert.deepEqual([read('ledger'), mock.last.newResults[0].text.trim()], ['ran\n', 'Finished.'])
})

test('a database that goes in mid-turn is not waited for', async (t) => {
  const { start, lineOf, write, db } = await setUp(t, calling(bash(WAIT_FOR_GO)))
  const child = start(['run', '--yes', 'Go.'])
  await lineOf('ledger')
  rmSync(db)
  write('go', '')
  const { status, stderr } = await child.ended
  assert.equal(status, 1)
  assert.match(stderr, /^cairn: .*was deleted, moved or replaced while it was open\n$/)
})

test('a shortage of descriptors costs no attempt', onLinux('prlimit'), async (t) => {
  const headers = { 'retry-after': '2', connection: 'close' }
  const world = await setUp(t, [{ http: 'rate_limit', headers }, 'Done.'])
  // One is spare: a shortage that ends between a failure and the look for its cause goes unseen.
  const few = ['--config', '{"limits":{"backoff_ms":1,"attempts":3}}']
  const child = world.start(['run', ...few, 'Go.'])
  await until(() => child.output.stderr.includes('Retrying'))
  const limit = (count) =>
    world.cairn([`--pid=${child.pid}`, `--nofile=${count}:`], { command: 'prlimit' })
  await limit(3)
  await until(() => child.output.stderr.match(/too many open files/g)?.length > 3)
  await limit(100)
  const { stdout, stderr } = await child.ended
  assert.equal(stdout, 'Done.\n', stderr)
})
