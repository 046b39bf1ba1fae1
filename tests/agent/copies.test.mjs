// Forking, exporting, importing, removing and pruning.
import assert from 'node:assert/strict'
import { createReadStream } from 'node:fs'
import { writeFile } from 'node:fs/promises'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { temporaryFolder } from '../support/session.mjs'
import { storage } from '../support/storage.mjs'
import { callThenEcho, firstEvent, startAgent } from './support.mjs'

const HOUR = 3_600_000
const script = ({ prompt }) => `Heard ${prompt}`
const namesOf = async (agent) => (await agent.sessions()).map(({ scope }) => scope).sort()

test('a fork goes its own way from a turn, and takes no name that is in use', async (t) => {
  const { session, ask, mock } = await startAgent(t, { script })
  await session.send('a', { request_id: 'a' })
  await ask('b')
  await (await (await session.fork('fork', 'a')).send('c')).text()
  assert.deepEqual(mock.last.prompts, ['a', 'c'])
  await assert.rejects(session.fork('fork'), /already a session/)
  await assert.rejects(session.fork(), { kind: 'invalid', message: /`to`/ })
})

test('an export goes through a file in pages, each read only when it is wanted', async (t) => {
  const { session, ask } = await startAgent(t, {
    script: 'Hi.',
    context_window: 1_000_000,
    limits: { page_bytes: 100_000 },
  })
  for (let n = 0; n < 12; n++) await ask(`${n} é`.padEnd(100_000, '.'))
  const path = `${temporaryFolder(t)}/a.jsonl`
  await writeFile(path, session.export())
  const { agent } = await startAgent(t)
  const copy = await agent.import('copy', createReadStream(path))
  assert.deepEqual(await copy.messages(), await session.messages())

  const pages = session.export()
  assert.ok((await pages.next()).value.length < 400_000)
  await session.remove()
  await assert.rejects(pages.next(), /no session/)
  await assert.rejects(agent.import('none', session.export()), /no session/)
  assert.deepEqual(await namesOf(agent), ['copy'])
})

test('a waiting call can be answered in an imported session', async (t) => {
  const options = { script: callThenEcho({ name: 'ask' }), tools: { ask: {} } }
  const { session } = await startAgent(t, options)
  const { call_id } = await firstEvent(
    await session.send('Go.', { request_id: 'go' }),
    'tool.suspended',
  )
  const { agent } = await startAgent(t, options)
  const copy = await agent.import('copy', session.export())
  assert.equal(await copy.resolve(call_id, { output: 'Yes.' }), true)
  assert.equal(await (await copy.send('Go.', { request_id: 'go' })).text(), 'Yes.')
})

test('removing a session stops its tool, and its readers are told', async (t) => {
  const started = Promise.withResolvers()
  const run = (_, { signal }) => new Promise(() => started.resolve(signal))
  const { agent, session, errors } = await startAgent(t, {
    script: callThenEcho({ name: 'work' }),
    tools: { work: { run } },
  })
  const reply = await session.send('Go.')
  const readers = [reply.text(), Array.fromAsync(reply)].map((reader) =>
    assert.rejects(reader, /removed/),
  )
  const signal = await started.promise
  assert.deepEqual([await session.remove(), await session.remove()], [true, false])
  await Promise.all(readers)
  assert.deepEqual([signal.aborted, await namesOf(agent), errors], [true, [], []])
})

const REMOVALS = {
  remove: ({ session }) => session.remove(),
  prune: ({ agent }) => agent.prune({ before: Date.now() + 1000 }),
  "another agent's remove": async ({ sql }, t) =>
    (await startAgent(t, { sql, name: 'admin', drive: false })).session.remove(),
}

for (const [how, remove] of Object.entries(REMOVALS)) {
  test(`after ${how}, the name and the request_id start afresh, also for a reader`, async (t) => {
    const started = await startAgent(t, { script, sql: (await storage.share(t))() })
    const { session, mock } = started
    const send = async (prompt) => (await session.send(prompt, { request_id: 'r' })).text()
    const reader = session.events()
    t.after(() => reader.return())
    const readTurn = async () => {
      const prompt = (await reader.next()).value.event.prompt
      while ((await reader.next()).value.event.type !== 'result');
      return prompt
    }
    await send('Old.')
    assert.equal(await readTurn(), 'Old.')
    assert.ok(await remove(started, t))
    assert.equal(await send('New.'), 'Heard New.')
    assert.deepEqual(mock.last.prompts, ['New.'])
    assert.equal(await readTurn(), 'New.')
  })
}

test('a reader that waits in another process follows the name to its next session', async (t) => {
  const connect = await storage.share(t)
  const worker = await startAgent(t, { script, name: 'desk', sql: connect() })
  const published = t.mock.fn()
  const web = await startAgent(t, { name: 'desk', drive: false, sql: connect(), published })
  const reading = (async () => {
    for await (const entry of web.session.events()) if (entry.event.prompt === 'New.') return entry
  })()
  // Events are published there once the reader has begun to watch the database.
  while (published.mock.callCount() === 0) await Promise.all([worker.ask('Old.'), sleep(200)])
  await worker.session.remove()
  await worker.ask('New.')
  assert.equal((await reading).seq, (await worker.session.latest()).first_seq)
})

test('prune takes only sessions that are old and have nothing unfinished', async (t) => {
  const script = ({ prompt }) => (prompt === 'Wait.' ? { calls: [{ name: 'ask' }] } : 'Hi.')
  const { agent, ask } = await startAgent(t, { script, tools: { ask: {} } })
  await Promise.all(Array.from({ length: 150 }, (_, n) => ask('Hi.', `old ${n}`)))
  await ask('Hi.', 'reused')
  await firstEvent(await agent.session('waiting').send('Wait.'), 'tool.suspended')
  await agent.session('later').send('Hi.', { at: Date.now() + 9 * HOUR })
  const { now } = Date
  t.mock.method(Date, 'now', () => now() + 2 * HOUR)
  await ask('Hi.', 'reused')
  assert.equal(await agent.prune({ before: new Date(now() + HOUR) }), 150)
  assert.deepEqual(await namesOf(agent), ['later', 'reused', 'waiting'])
  for (const options of [{}, { before: new Date('old') }, { before: '2030' }]) {
    await assert.rejects(agent.prune(options), { kind: 'invalid', message: /`before`/ })
  }
  await assert.rejects(agent.prune(new Date()), /object/)
})
