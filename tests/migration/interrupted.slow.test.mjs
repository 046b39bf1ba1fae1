// A migration that is cut short, shared, or met by release 0.1.0.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { join } from 'node:path'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { AgentRuntime } from 'cairn-agent'
import { temporaryFolder, wasm } from '../support/session.mjs'
import { FILLER } from './app.mjs'
import { assertEnding, assertGoesOn, assertSameLog } from './checks.mjs'
import { enlarge } from './enlarge.mjs'
import { readFixture, readJson, restoreDatabase } from './fixtures.mjs'
import { eventsOnce, onRuntime } from './reading.mjs'
import {
  assertAllGoOn,
  assertIntact,
  assertWhole,
  interceptWrites,
  oldFile,
  openFile,
  openRuntime,
  startAgents,
  stored,
} from './support.mjs'

/** Calls `check` with a database whose migration stopped for good before, or after, each write. */
async function atEachWrite(t, hasLanded, check) {
  for (let point = 1; ; point++) {
    const path = oldFile(t)
    const sql = openFile(t, path)
    const death = Promise.withResolvers()
    const mortal = interceptWrites(sql, async (run, count) => {
      if (count < point) return run()
      if (count === point && hasLanded) await run()
      death.resolve(true)
      return new Promise(() => {})
    })
    const runtime = await AgentRuntime.instantiate(wasm, mortal)
    if (!(await Promise.race([death.promise, runtime.scopes().then(() => false)]))) {
      assert.ok(point > 1, 'the migration wrote nothing')
      return t.diagnostic(`${point - 1} writes`)
    }
    await check(sql, point)
    sql.close()
    assertIntact(path)
  }
}

for (const hasLanded of [false, true]) {
  const when = hasLanded ? 'after' : 'before'

  test(`a kill ${when} any write loses nothing`, (t) =>
    atEachWrite(t, hasLanded, async (sql) => {
      await assertWhole(await openRuntime(t, sql))
      await assertAllGoOn(t, sql)
    }))

  test(`an instance goes on from errors that come ${when} its writes`, async (t) => {
    const sql = openFile(t, oldFile(t))
    const failing = interceptWrites(sql, async (run, count) => {
      if (count % 2 === 0) return run()
      if (hasLanded) await run()
      throw new Error('the disk is away')
    })
    const runtime = await openRuntime(t, failing)
    const refused = (error) => assert.match(error.message, /the disk is away/)
    for (let tries = 0; !(await runtime.scopes().catch(refused)); tries++) assert.ok(tries < 200)
    await assertWhole(runtime)
    await assertAllGoOn(t, sql)
  })
}

test('instances that migrate at once agree', async (t) => {
  // Each has a pace of its own, so their transactions interleave in several ways.
  for (const delays of [
    [0, 0],
    [0, 3],
    [2, 3, 7],
  ]) {
    const path = oldFile(t)
    const migrate = async (delay) => {
      const sql = openFile(t, path)
      const transaction = (...request) => sleep(delay).then(() => sql.transaction(...request))
      const runtime = await openRuntime(t, { transaction })
      assert.deepEqual(await runtime.scopes(), stored.scopes)
    }
    await Promise.all(delays.map(migrate))
    await assertWhole(await openRuntime(t, openFile(t, path)))
    await assertAllGoOn(t, openFile(t, path))
  }
})

test('a write that lands late, after another instance has migrated, changes nothing', async (t) => {
  for (let point = 1; ; point++) {
    const sql = openFile(t, oldFile(t))
    const [stalled, release] = [Promise.withResolvers(), Promise.withResolvers()]
    const slow = interceptWrites(sql, (run, count) => {
      if (count !== point) return run()
      stalled.resolve(true)
      return release.promise.then(run)
    })
    const runtime = await openRuntime(t, slow)
    const opened = runtime.scopes()
    if (!(await Promise.race([stalled.promise, opened.then(() => false)]))) return
    const other = await openRuntime(t, sql)
    await assertAllGoOn(t, sql)
    const scopes = await other.scopes()
    const page = await other.page('cell', 0, 1000)
    release.resolve()
    assert.deepEqual(await opened, scopes)
    assert.deepEqual(await runtime.page('cell', 0, 1000), page)
    await assertSameLog(onRuntime(runtime, 'image'), stored.sessions.image)
  }
})

test('once it has begun, the old release finds a newer format and can commit nothing', (t) => {
  const { start, writes } = readJson('statements.json')
  return atEachWrite(t, true, async (sql, point) => {
    const send = async (statements) => sql.transaction('store', 'old', statements)
    const [[found], [[version]]] = (await Promise.all(start.map(send))).flat()
    assert.ok(found && Number(version) > 1, `after write ${point} the format is ${version}`)
    for (const [action, transactions] of Object.entries(writes)) {
      const sendAll = async () => {
        for (const statements of transactions) await send(statements)
      }
      await assert.rejects(sendAll, `${action}, after write ${point}`)
    }
    await assertWhole(await openRuntime(t, sql))
    await assertAllGoOn(t, sql)
  })
})

test('what the old release commits just before the first write is kept', async (t) => {
  const sql = openFile(t, oldFile(t))
  const { writes } = readJson('statements.json')
  const overtaken = interceptWrites(sql, async (run, count) => {
    const early = count === 1 ? [...writes['a new session'], ...writes['an approval']] : []
    for (const statements of early) await sql.transaction('store', 'old', statements)
    return run()
  })
  const runtime = await openRuntime(t, overtaken)
  assert.equal((await runtime.turn('new', 'new')).report.status, 'queued')

  const { runs } = await startAgents(t, sql)
  await eventsOnce(onRuntime(runtime, 'new'), { result: 1 })
  const events = await eventsOnce(onRuntime(runtime, 'approval'), { result: 1 })
  assertEnding('approval', stored.sessions.approval, events, runs)
})

test('commits of 10 MB move whole, and their turn goes on', async (t) => {
  const path = restoreDatabase(join(temporaryFolder(t), 'a.db'), readFixture('large-commits.sql'))
  const { app, runs } = await startAgents(t, openFile(t, path))
  const { agent, mock } = app('safe')
  const log = readJson('large-commits.json')
  await mock.received(1)
  await assertGoesOn('safe', agent.session('safe'), log, () => runs)
  const sent = log.events[0].event.prompt.slice(0, 3)
  assert.ok(sent.every(({ data }, index) => mock.last.images[index].data === data))
})

async function assertEnlarged(runtime, period, { turns, copies }) {
  await assertSameLog(onRuntime(runtime, `copy-${copies}`), stored.sessions.finished)
  assert.equal((await runtime.scopes({ limit: 1e6 })).length, stored.scopes.length + copies + 1)
  const original = stored.sessions.image.events.filter(({ request_id }) => request_id === 'turn-1')
  const plain = (value, id) =>
    JSON.stringify(value)
      .replaceAll(`"${id}"`, '"turn-1"')
      .replaceAll(id, FILLER.slice(0, id.length))
  for (let turn = 1; turn <= turns; turn++) {
    const id = String(turn).padStart(6, '0')
    const { events } = await runtime.page('long', 0, 100, id)
    const moved = original.map((event) => ({ ...event, seq: event.seq + turn * period }))
    assert.ok(plain(events, id) === JSON.stringify(moved), `turn ${turn}`)
    assert.ok(JSON.stringify(events).includes(`${id}GHI`))
  }
}

test('SIGKILL in the middle of its writes loses nothing', async (t) => {
  const [path, size] = [oldFile(t), { turns: 12, copies: 1000 }]
  const period = enlarge(path, size)
  for (const writes of [1, 2, 3, 2]) {
    const args = [join(import.meta.dirname, 'opener.mjs'), path, writes]
    const child = spawn(process.execPath, args, { stdio: ['ignore', 'pipe', 'inherit'] })
    child.stdout.on('data', (lines) => lines.includes(`${writes}\n`) && child.kill('SIGKILL'))
    assert.deepEqual(await once(child, 'exit'), [null, 'SIGKILL'])
  }
  const sql = openFile(t, path)
  await assertEnlarged(await openRuntime(t, sql), period, size)
  await assertAllGoOn(t, sql)
  assertIntact(path)
})

test('60 MB migrate in 20 MiB of memory, and in transactions of at most 9 MiB', async (t) => {
  const [path, size] = [oldFile(t), { turns: 55, copies: 5000 }]
  const period = enlarge(path, size)
  const sql = openFile(t, path)
  let largest = 0
  const transaction = async (...request) => {
    const rows = await sql.transaction(...request)
    const values = [...request[2].flat(), ...rows.flat(2)]
    largest = Math.max(
      largest,
      values.reduce((sum, value) => sum + (value?.length ?? 0), 0),
    )
    return rows
  }
  const runtime = await openRuntime(t, { transaction })
  await runtime.scopes({ limit: 1 })
  t.diagnostic(`${runtime.memoryBytes} bytes of memory, ${largest} in a transaction`)
  assert.ok(runtime.memoryBytes <= 20 << 20 && largest <= 9 << 20)
  await assertEnlarged(runtime, period, size)
})
