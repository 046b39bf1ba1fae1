// What a writer has acknowledged outlasts a kill, whatever was done to its files meanwhile.
import assert from 'node:assert/strict'
import { copyFileSync, existsSync, readdirSync, renameSync, rmSync, statSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { setTimeout } from 'node:timers/promises'
import { NodeSql } from 'cairn-agent/node'
import { jsonLines, onLinux, ROOT, setUp, until } from '../program/support.mjs'
import { PYTHON } from '../python/support.mjs'
import { compile, finishedTurns, startWriter } from './support.mjs'

const NODE = [process.execPath, join(ROOT, 'tests/storage/writer.mjs')]
const LIBRARY = [compile('tests/storage/writer.c')]
const IN_PYTHON = [PYTHON, join(ROOT, 'tests/storage/writer.py')]
const PLAIN = compile('tests/storage/plain.c', '-lsqlite3')
const SUFFIXES = ['', '-wal', '-shm']

const remove = ({ db }, ...suffixes) => {
  for (const suffix of suffixes) rmSync(db + suffix)
}
const look = (world) => world.ok([world.db], { command: PLAIN })
const sorted = (...writers) => writers.flatMap(({ acknowledged }) => acknowledged).sort()

const MISHAPS = {
  async 'reads its database, and the program lists the sessions'(world, writer) {
    await writer.must(`read ${world.db}`)
    await world.ok(['sessions'])
  },
  async 'reads all its files, and SQLite opens them'(world, writer) {
    for (const suffix of SUFFIXES) await writer.must(`read ${world.db}${suffix}`)
    await look(world)
  },
  async 'reads its database with a second connection open'(world, writer) {
    await writer.must('open-second')
    await writer.must(`read ${world.db}`)
    await look(world)
  },
  async 'closes a second connection'(world, writer) {
    await writer.must('open-second')
    await writer.must('close-second')
    await look(world)
  },
  'loses its log': (world) => remove(world, '-wal'),
  'loses its index': (world) => remove(world, '-shm'),
  async 'loses both, and SQLite opens what is left'(world) {
    remove(world, '-wal', '-shm')
    await look(world)
  },
}

for (const [host, command] of Object.entries({
  Node: NODE,
  libcairn: LIBRARY,
  Python: IN_PYTHON,
})) {
  async function begin(t) {
    const world = await setUp(t)
    const writer = await startWriter(world, command)
    await writer.ask(3)
    return { world, writer }
  }

  for (const [mishap, cause] of Object.entries(MISHAPS)) {
    test(`${host} keeps every turn when it ${mishap}`, async (t) => {
      const { world, writer } = await begin(t)
      for (const _ of [1, 2]) {
        await cause(world, writer)
        await writer.ask(3)
      }
      await writer.kill()
      assert.deepEqual(await finishedTurns(world), sorted(writer))
    })
  }

  for (const ending of ['ask main-3', 'close']) {
    test(`after a read, ${host} leaves the log of a killed process alone: ${ending}`, async (t) => {
      const { world, writer } = await begin(t)
      await writer.must(`read ${world.db}`)
      await look(world)
      const other = await startWriter(world, LIBRARY, 'other')
      await other.ask(2)
      await other.kill()
      await writer.must(ending)
      if (ending !== 'close') writer.acknowledged.push('main-3')
      await writer.kill()
      assert.deepEqual(await finishedTurns(world), sorted(writer, other))
    })
  }

  test(`${host} saves a deleted log as it closes`, async (t) => {
    const { world, writer } = await begin(t)
    remove(world, '-wal', '-shm')
    await writer.must('close')
    assert.deepEqual(await finishedTurns(world), sorted(writer))
  })

  for (const suffixes of [['-wal'], ['-wal', '-shm']]) {
    test(`${host} and another writer both go on without ${suffixes.join(' and ')}`, async (t) => {
      const { world, writer } = await begin(t)
      const other = await startWriter(world, LIBRARY, 'other')
      await other.ask(1)
      remove(world, ...suffixes)
      for (const each of [writer, other, writer]) await each.ask(2)
      await Promise.all([writer.kill(), other.kill()])
      assert.deepEqual(await finishedTurns(world), sorted(writer, other))
    })
  }

  test(`${host} keeps both histories if another writes past its deleted log`, async (t) => {
    const world = await setUp(t)
    await world.ok(['run', 'Earlier.'])
    const earlier = await finishedTurns(world)
    const writer = await startWriter(world, command)
    await writer.ask(2)
    writer.pause()
    remove(world, '-wal', '-shm')
    const other = await startWriter(world, LIBRARY, 'other')
    await other.ask(2)
    await other.kill()
    writer.resume()
    const [copy] = (await writer.send('ask late')).match(/(?<=They are in )\S+/)
    await writer.must('close')
    assert.deepEqual(await finishedTurns(world, copy), [...earlier, ...sorted(writer)].sort())
    assert.deepEqual(await finishedTurns(world), [...earlier, ...sorted(other)].sort())
  })

  const GONE = /^error .*sessions\.db was deleted, moved or replaced while it was open/

  test(`${host} refuses to go on in a moved database, and leaves it whole`, async (t) => {
    const { world, writer } = await begin(t)
    renameSync(world.db, world.path('moved.db'))
    assert.match(await writer.send('ask late'), GONE)
    await writer.kill()
    assert.deepEqual(await finishedTurns(world, world.path('moved.db')), sorted(writer))
    assert.ok(!existsSync(world.db))
  })

  test(`${host} refuses to go on in a deleted database, and leaves the next alone`, async (t) => {
    const { world, writer } = await begin(t)
    remove(world, '')
    const other = await startWriter(world, command, 'other')
    await other.ask(2)
    assert.match(await writer.send('ask late'), GONE)
    await writer.must('close')
    await other.kill()
    assert.deepEqual(await finishedTurns(world), sorted(other))
  })

  test(`${host} refuses to go on in a replaced database, and does not damage it`, async (t) => {
    const { world, writer } = await begin(t)
    await world.ok(['run', '--db', 'restored.db', 'Earlier.'])
    const restored = await finishedTurns(world, 'restored.db')
    renameSync(world.path('restored.db'), world.db)
    assert.match(await writer.send('ask late'), GONE)
    await writer.kill()
    assert.deepEqual(await finishedTurns(world), restored)
  })

  if (host === 'Python') continue // It has no call that locks a session.
  const seesHolder = host === 'Node' ? onLinux('/proc') : {}
  test(`${host} keeps a session whose lock file it reads, until it dies`, seesHolder, async (t) => {
    const world = await setUp(t)
    const writer = await startWriter(world, command)
    await writer.must('lock')
    const [name] = readdirSync(`${world.db}-locks`)
    await writer.must(`read ${world.db}-locks/${name}`)
    await world.refused(['run', '-s', 'main', 'Mine.'], 1, /busy/)
    const sql = new NodeSql(world.db)
    t.after(() => sql.close())
    assert.equal(sql.lock('main'), undefined)
    await writer.kill()
    sql.lock('main')()
    await world.ok(['run', '-s', 'main', 'Mine.'])
  })
}

test(
  'a forked child does not keep the session of a dead driver busy',
  onLinux('MADV_DONTFORK'),
  async (t) => {
    const world = await setUp(t)
    const writer = await startWriter(world, LIBRARY)
    const child = Number((await writer.send('fork')).split(' ')[1])
    assert.ok(child > 0)
    t.after(() => process.kill(child))
    await writer.kill()
    await world.ok(['run', '-s', 'main', 'Mine.'])
  },
)

for (const [host, command] of Object.entries({ Node: NODE, Python: IN_PYTHON })) {
  test(`${host} saves a deleted log while it is idle`, async (t) => {
    const world = await setUp(t)
    const writer = await startWriter(world, command)
    await writer.ask(3)
    const { size } = statSync(world.db)
    remove(world, '-wal', '-shm')
    await until(() => statSync(world.db).size > size)
    await writer.must(`read ${world.db}`) // It answers once the checkpoint is over.
    await writer.kill()
    assert.deepEqual(await finishedTurns(world), sorted(writer))
  })
}

test('Node goes on after a read while a worker thread has the database open', async (t) => {
  const world = await setUp(t)
  const writer = await startWriter(world, NODE)
  await writer.must('open-in-worker')
  await writer.ask(2)
  await writer.must(`read ${world.db}`)
  await look(world)
  await writer.ask(2)
  await writer.kill()
  assert.deepEqual(await finishedTurns(world), sorted(writer))
})

test('a writer waits for a connection beside it that keeps a deleted index', async (t) => {
  for (const [command, opening] of [
    [NODE, 'open-plain'],
    [LIBRARY, 'open-second'],
    [IN_PYTHON, 'open-plain'],
  ]) {
    const world = await setUp(t)
    const writer = await startWriter(world, command)
    await writer.must(opening)
    await writer.ask(2)
    remove(world, '-wal', '-shm')
    // Within a millisecond of its last commit, Node would save the prompt, and the turn would wait.
    await setTimeout(10)
    assert.match(await writer.send('ask main-2'), /^error .*-shm.* another connection of this/)
    await writer.must('close-second')
    await writer.ask(2)
    await writer.kill()
    assert.deepEqual(await finishedTurns(world), sorted(writer))
  }
})

test(
  'Node keeps every turn while it is read on another thread and others come and go',
  onLinux('/proc'),
  async (t) => {
    const world = await setUp(t)
    const writer = await startWriter(world, NODE)
    await writer.must(`keep-reading ${world.db}`)
    let isBusy = true
    const visits = (async () => {
      while (isBusy) await look(world)
    })()
    await writer.ask(100).finally(() => {
      isBusy = false
    })
    await Promise.all([writer.kill(), visits])
    assert.deepEqual(await finishedTurns(world), sorted(writer))
  },
)

test('the program keeps the steps that it takes after its log is deleted', async (t) => {
  const world = await setUp(t, ({ step }) => {
    if (step === 1) remove(world, '-wal', '-shm')
    if (step === 3) child.kill('SIGKILL')
    return { calls: [{ name: 'read', input: { path: `${step}.txt` } }] }
  })
  for (const step of [0, 1, 2]) world.write(`${step}.txt`, 'Text.')
  const child = world.start(['run', 'Go.'])
  assert.equal((await child.ended).signal, 'SIGKILL')
  const events = jsonLines(await world.ok(['log', '--json']))
  assert.equal(events.filter(({ event }) => event.type === 'tool.result').length, 3)
})

test('a backup taken in mid-stream has every turn from before it', async (t) => {
  const world = await setUp(t)
  const writer = await startWriter(world, LIBRARY)
  const sql = new NodeSql(world.db)
  t.after(() => sql.close())
  const copies = []
  await writer.ask(1)
  const asking = writer.ask(60)
  for (let i = 0; i < 6; i++) {
    const copy = { path: world.path(`${i}.db`), earlier: [...writer.acknowledged] }
    await (i % 2 ? sql.backup(copy.path) : world.ok(['backup', copy.path]))
    copies.push(copy)
  }
  await asking
  for (const { path, earlier } of copies) {
    copyFileSync(path, `${path}.alone`)
    const ids = await finishedTurns(world, `${path}.alone`)
    assert.deepEqual(
      earlier.filter((id) => !ids.includes(id)),
      [],
    )
  }
})
