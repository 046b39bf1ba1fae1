// Turns that one host begins and the other finishes, after a SIGKILL.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { readJson, restoreDatabase } from '../migration/fixtures.mjs'
import { jsonLines, until } from '../program/support.mjs'
import { openDatabase } from '../support/postgres.mjs'
import { LEASE_MS, openShop } from './support.mjs'

const DATABASES = {
  SQLite: () => undefined,
  Postgres: (t) => openDatabase(t),
  'Postgres through PgBouncer': (t) => openDatabase(t, { route: 'through PgBouncer' }),
}

/** By session: its prompt, and the event at which it is left. */
const TURNS = {
  reply: ['talk', 'assistant.delta'],
  unsafe: ['pay slowly', 'tool.call'],
  safe: ['look slowly', 'tool.call'],
  approval: ['refund', 'approval.requested'],
  suspension: ['order', 'tool.suspended'],
  typed: ['look slowly, pay', 'tool.call'],
}
const context = { user: 'Zoë 山', orders: [1, 2.5, null] }

const briefly = (worker) =>
  worker
    .printed('ran')
    .map(({ session, ran }) => `${session} ${ran}`)
    .sort()

async function handOver(t, postgres, from, to) {
  const shop = await openShop(t, postgres)
  const first = await shop.start(from)
  for (const [name, [prompt, type]] of Object.entries(TURNS)) {
    await first.send(name, prompt, { context, ...(name === 'typed' && { output: 'Receipt' }) })
    await shop.events(name, type)
  }
  await until(() => shop.runs().length === 4)

  // While the first lives, the second leaves its turns alone, for longer than a lease.
  const second = await shop.start(to)
  const logs = () => Promise.all(Object.keys(TURNS).map(shop.log))
  const before = await logs()
  await sleep(postgres ? 1.2 * LEASE_MS : 500)
  assert.deepEqual(await logs(), before)

  await first.kill()
  shop.release()
  const [{ call_id: asked }] = await second.agent('approvals')
  assert.equal(await second.call('approval', 'approve', [asked], { approved: true }), true)
  const [{ call_id: suspended }] = await shop.events('suspension', 'tool.suspended')
  assert.equal(await second.call('suspension', 'resolve', [suspended], { output: 'Sent.' }), true)

  assert.equal(await shop.ending('reply'), 'One, two.')
  assert.match(await shop.ending('unsafe'), /unknown/)
  assert.equal(await shop.ending('safe'), 'look done')
  assert.equal(await shop.ending('approval'), 'refund done')
  assert.equal(await shop.ending('suspension'), 'Sent.')
  assert.deepEqual((await shop.events('typed', 'result'))[0].ok.output, { total: 7 })
  await second.close()

  assert.deepEqual(briefly(first), ['safe look', 'suspension order', 'typed look', 'unsafe pay'])
  assert.deepEqual(briefly(second), ['approval refund', 'safe look', 'typed look', 'typed pay'])
  for (const run of shop.runs()) assert.deepEqual(run.context, context)
  const [once, again] = shop.runs().filter(({ session }) => session === 'safe')
  assert.equal(again.call_id, once.call_id)
  for (const [index, log] of (await logs()).entries()) {
    assert.deepEqual(log.slice(0, before[index].length), before[index])
  }
  assert.deepEqual([shop.mock.rejections, second.printed('reported')], [[], []])
}

describe('after a kill', { concurrency: 3 }, () => {
  for (const [name, open] of Object.entries(DATABASES)) {
    for (const [from, to] of [
      ['Python', 'Node'],
      ['Node', 'Python'],
    ]) {
      test(`${to} finishes the turns of ${from}, on ${name}`, async (t) =>
        handOver(t, await open(t), from, to))
    }
  }
})

test('the program lists and reads what Python has stored', async (t) => {
  const shop = await openShop(t)
  const python = await shop.start('Python')
  assert.equal(await python.ask('山', 'pay'), 'pay done')
  assert.match(await shop.ok(['sessions']), /^山 .* pay\n$/)
  assert.deepEqual(jsonLines(await shop.ok(['log', '--json', '山'])), await shop.log('山'))
  assert.equal(await shop.ok(['export', '山']), await python.call('山', 'export'))
})

test('Python migrates a file of format 1, reads it whole and goes on with its turns', async (t) => {
  const { scopes, sessions } = readJson('database.json')
  const shop = await openShop(t)
  restoreDatabase(shop.db)
  const python = await shop.start('Python', { resume: false })
  assert.deepEqual(await python.agent('sessions'), scopes)
  for (const [name, { events }] of Object.entries(sessions)) {
    assert.deepEqual(await python.call(name, 'log', [events.at(-1).seq]), events, name)
  }
  assert.equal(await python.ask('image', 'Again.'), 'Heard Again.')
  assert.equal(shop.mock.last.images.length, 2)
  const [{ call_id }] = sessions.approval.turns[0].approvals
  await python.call('approval', 'approve', [call_id], { approved: true })
  assert.equal(await shop.ending('approval'), 'refund done')
  await python.close()
})
