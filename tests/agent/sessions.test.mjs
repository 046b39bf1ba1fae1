import assert from 'node:assert/strict'

import { readdirSync, statSync, symlinkSync } from 'node:fs'
import { test } from 'node:test'
import { NodeSql } from 'cairn-agent/node'
import { gate, scriptedModel } from 'cairn-agent/testing'
import { until } from '../http/client.mjs'
import { virtualClock } from '../support/clock.mjs'
import { openSession, temporaryFolder } from '../support/session.mjs'
import { ONLY_SQLITE, storage } from '../support/storage.mjs'
import { startAgent } from './support.mjs'

/** Notes the operation of each transaction, and fails those that `fails` picks. */
async function watchedSql(t, fails = () => false) {
  const sql = await storage.open(t)
  const operations = []
  const transaction = async (kind, operation, statements) => {
    operations.push(operation)
    if (fails(operation)) throw new Error('the disk is full')
    return sql.transaction(kind, operation, statements)
  }
  return {
    transaction,
    postgres_schema: sql.postgres_schema,
    shared: false,
    contextReads: () => operations.filter((each) => each === 'context').length,
  }
}

test('a reply streams its messages apart, and marks text that a retry voided', async (t) => {
  const hold = gate()
  const script = [
    { text: 'Looking.', calls: [{ name: 'look' }] },
    { text: ['Cut', hold, ''], cut: 'end' },
    { thinking: 'Hm.', text: ['Who', 'le.'] },
  ]
  const tools = { look: { description: 'Looks.', run: () => 'Seen.' } }
  const { session } = await startAgent(t, { script, tools, limits: { backoff_ms: 1 } })
  const reply = await session.send('Go.')
  let printed = ''
  for await (const text of reply) {
    printed += text
    if (printed.endsWith('Cut')) hold.release()
  }
  assert.equal(printed, 'Looking.\n\nCut\n[interrupted]\nWhole.')
  assert.equal((await Array.fromAsync(reply)).join(''), printed)
  assert.equal(await reply.text(), 'Whole.')
})

test('a name or an id with a lone surrogate is refused, and a prompt is repaired', async (t) => {
  const { agent, mock } = await startAgent(t, { script: 'Hello.' })
  const session = agent.session('M\ufffdller')
  await (await session.send('"caf\udce9"', { request_id: '\ufffd' })).text()
  assert.equal(mock.last.prompt, '"caf\ufffd"')
  for (const use of [
    () => agent.session('M\udcfcller').send('Go.'),
    () => agent.session('M\udcfcller').messages(),
    () => session.fork('M\udcf6ller'),
    () => session.send('"caf\udce9"', { request_id: '\udcfc' }),
    () => session.steer('\ud83d', 'Go.'),
  ])
    await assert.rejects(async () => use(), { kind: 'invalid', message: /not valid text|one line/ })
})

test('a reply throws if its turn fails or is cancelled, and an id names one turn', async (t) => {
  const script = [{ http: 'quota' }, { text: ['Long', gate()] }, 'Once.']
  const { session, mock } = await startAgent(t, { script, limits: { prompt_bytes: 2000 } })
  await assert.rejects(Array.fromAsync(await session.send('One.')), { kind: 'quota' })
  const long = await session.send('Two.')
  await mock.received(2)
  await long.cancel()
  await assert.rejects(long.text(), { kind: 'cancelled' })

  const send = (prompt) => session.send(prompt, { request_id: 'three' })
  assert.equal(await (await send('Three.')).text(), 'Once.')
  assert.equal(await (await send('Three.')).text(), 'Once.')
  await assert.rejects(send('Other.'), { kind: 'conflict', message: /another prompt/ })
  await assert.rejects(session.send('x'.repeat(2001)), { kind: 'too_large', permanent: true })
})

test('turns that are sent together run in order', async (t) => {
  const { ask, mock } = await startAgent(t, {
    script: ({ prompt }) => prompt,
    sql: await watchedSql(t),
  })
  const prompts = Array.from({ length: 20 }, (_, index) => `Turn ${index}.`)
  assert.deepEqual(await Promise.all(prompts.map((prompt) => ask(prompt))), prompts)
  assert.deepEqual(mock.last.prompts, prompts)
})

test('closing aborts the work and its readers, and the next agent finishes it unasked', async (t) => {
  const first = await startAgent(t, { script: { text: ['Half', gate()] } })
  const refused = ['a', 'b'].map((name) =>
    assert.rejects(first.ask('Go.', name), { kind: 'closed' }),
  )
  await first.mock.received(2)
  await first.agent.close()
  await Promise.all(refused)
  await assert.rejects(first.ask('More.'), { kind: 'closed' })
  assert.ok(first.mock.requests.every(({ aborted }) => aborted))

  const { agent } = await startAgent(t, { script: 'Whole.', sql: first.sql })
  await until(async () => (await agent.sessions({ unfinished: true })).length === 0)
  assert.equal((await agent.session('b').latest()).report.ok.message, 'Whole.')
  assert.deepEqual(first.errors, [])
})

test('an agent takes up only its own turns, by their name or else their settings', async (t) => {
  const look = { description: 'Looks.', run: () => 'Seen.' }
  const base = { instructions: 'Help.', tools: { look, peek: look } }
  const cases = [
    [base, { ...base, tools: { peek: look, look }, limits: { steps: 9 } }, 'taken'],
    [base, { ...base, name: 'shop' }, 'taken'],
    [{ ...base, name: 'shop' }, { name: 'shop', instructions: 'Sell.' }, 'taken'],
    [{ ...base, name: 'shop' }, { ...base, name: 'bank' }, 'left'],
    [{ ...base, name: 'shop' }, base, 'left'],
    [base, { ...base, instructions: 'Sell.' }, 'reported'],
    [base, { ...base, model: 'another' }, 'reported'],
    [base, { ...base, tools: { look, peek: { ...look, approval: true } } }, 'reported'],
  ]
  for (const [before, after, outcome] of cases) {
    const first = await startAgent(t, { ...before, script: { text: ['Half', gate()] } })
    await first.session.send('Go.')
    await first.mock.received(1)
    await first.agent.close()

    const next = await startAgent(t, { ...after, script: 'Whole.', sql: first.sql, resume: false })
    await next.agent.resume()
    assert.equal(next.mock.requests.length, outcome === 'taken' ? 1 : 0)
    assert.deepEqual(
      next.errors.map(({ message }) => /left to the agent that began it/.test(message)),
      outcome === 'reported' ? [true] : [],
    )
    await next.session.resume()
    assert.equal((await next.session.latest()).report.ok.message, 'Whole.')
  }
})

test('a turn whose owner cannot be read is left, and `resume` says so', async (t) => {
  let isFailing = false
  const sql = await watchedSql(t, (operation) => isFailing && operation !== 'scopes')
  const first = await startAgent(t, { script: { text: ['Half', gate()] }, sql })
  await first.session.send('Go.')
  await first.agent.close()

  const { agent, session } = await startAgent(t, { script: 'Whole.', sql, resume: false })
  isFailing = true
  await assert.rejects(agent.resume(), { kind: 'storage' })
  isFailing = false
  await agent.resume()
  assert.equal((await session.latest()).report.ok.message, 'Whole.')
})

test('a session stays in memory until it is idle, and reading creates nothing', async (t) => {
  const sql = await watchedSql(t)
  const { agent, ask, mock } = await startAgent(t, { script: 'Yes.', sql, idle_ms: 60_000 })
  const began = performance.now()
  t.mock.timers.enable({ apis: ['setTimeout'] })
  await ask('One.')
  await ask('Two.')
  await agent.resume()
  await agent.session('test').resume()
  assert.equal(sql.contextReads(), 0)
  t.mock.method(performance, 'now', () => began + 120_000)
  t.mock.timers.tick(120_000)
  await ask('Three.')
  assert.notEqual(sql.contextReads(), 0)
  assert.deepEqual(mock.last.prompts, ['One.', 'Two.', 'Three.'])

  await agent.session('other').page(0, 10)
  await agent.session('other').cancel('none')
  assert.deepEqual(
    (await agent.sessions()).map(({ scope }) => scope),
    ['test'],
  )
  await agent.close()
})

test('a scheduler hears of a command before it is written, and then when to come back', async (t) => {
  const heard = []
  const schedule = async (name, activity) => {
    heard.push([activity, (await agent.session(name).pending()).length])
  }
  const script = [{ http: 'rate_limit', headers: { 'retry-after': '30' } }]
  const { agent, session } = await startAgent(t, { script, schedule })
  const reply = await session.send('Go.')
  await until(() => heard.length === 2)
  const { retry_at } = (await session.latest()).report
  await reply.cancel()
  await until(() => heard.length === 4)
  assert.deepEqual(heard, [
    ['busy', 0],
    [{ retry_at }, 1],
    ['busy', 1],
    ['idle', 0],
  ])
})

test('a failure of storage is reported and outlived', async (t) => {
  let isFull = false
  const script = () => {
    isFull = errors.length === 0
    return 'Stored.'
  }
  const sql = await watchedSql(
    t,
    (operation) => isFull && operation !== 'page' && errors.length === 0,
  )
  const { ask, errors } = await startAgent(t, { script, sql })
  assert.equal(await virtualClock(t, 100)(ask('Go.')), 'Stored.')
  assert.match(errors[0].message, /the disk is full/)
})

test('driving that keeps failing ends with an error for the reader', async (t) => {
  const remote = () => Promise.reject(new Error('the executor is away'))
  const schedule = (_name, { retry_at }) => retry_at && void setImmediate(() => session.resume())
  const { session, ask, errors } = await startAgent(t, { remote, schedule })
  await assert.rejects(ask('Go.'), /the executor is away/)
  assert.equal(errors.length, 10)
})

test('a second agent waits for the lock, reads along, and takes over', ONLY_SQLITE, async (t) => {
  const folder = temporaryFolder(t)
  const first = await startAgent(t, {
    script: { text: ['Half', gate()] },
    sql: new NodeSql(`${folder}/a.db`),
  })
  await first.session.send('One.')
  await first.mock.received(1)
  const [lock] = readdirSync(`${folder}/a.db-locks`)
  assert.equal(statSync(`${folder}/a.db-locks/${lock}`).size, 0)
  assert.equal(statSync(`${folder}/a.db-locks`).mode & 0o777, 0o700)

  symlinkSync('a.db', `${folder}/link.db`)
  const second = await startAgent(t, { script: 'Mine.', sql: new NodeSql(`${folder}/link.db`) })
  const answer = second.ask('Two.')
  await until(async () => (await first.session.pending()).length === 2)
  await second.session.resume()
  assert.equal(second.mock.requests.length, 0)
  await first.agent.close()
  assert.equal(await answer, 'Mine.')
  assert.deepEqual(second.mock.last.prompts, ['One.', 'Two.'])
  await second.agent.close()
  assert.deepEqual(readdirSync(`${folder}/a.db-locks`), [])
})

test('two agents take turns on a session, and a bare runtime always wins', async (t) => {
  const connect = await storage.share(t)
  const mock = scriptedModel(({ prompts }) => `${prompts.length}`)
  const agents = [
    await startAgent(t, { mock, sql: connect() }),
    await startAgent(t, { mock, sql: connect() }),
  ]
  for (let turn = 1; turn <= 4; turn++) assert.equal(await agents[turn % 2].ask('Go.'), `${turn}`)

  mock.script([{ text: ['Half', gate()] }, 'Taken.'])
  const answer = agents[0].ask('Go.')
  const request = await mock.received(5)
  const winner = await openSession(t, { mock, sql: connect() })
  await until(() => request.aborted)
  assert.equal((await winner.finish()).ok.message, 'Taken.')
  assert.equal(await answer, 'Taken.')
  assert.deepEqual(
    agents.flatMap(({ errors }) => errors),
    [],
  )
})

test("a driver notices another agent's cancel", async (t) => {
  const connect = await storage.share(t)
  const driver = await startAgent(t, {
    script: [{ text: ['Half', gate()] }],
    sql: connect(),
  })
  const other = await startAgent(t, { script: [], sql: connect() })
  const reply = await driver.session.send('Go.')
  await driver.mock.received(1)
  await other.session.cancel(reply.request_id)
  assert.equal((await reply.report()).status, 'cancelled')
  await until(() => driver.mock.last.aborted)
})
