// Backups, and databases that cannot be written.
import assert from 'node:assert/strict'
import fs from 'node:fs'
import { dirname } from 'node:path'
import { test } from 'node:test'
import { NodeSql } from 'cairn-agent/node'
import { startAgent } from '../agent/support.mjs'
import { PROGRAM, ROOT, setUp } from '../program/support.mjs'

/** Root may write anything, unless it gives up the capability. */
const AS_USER = process.getuid() === 0 ? ['setpriv', '--bounding-set=-dac_override'] : ['env']
const asUser = (...command) => [[...AS_USER.slice(1), ...command], { command: AS_USER[0] }]

const modeOf = (path) => fs.statSync(path).mode & 0o777

const BACKUPS = {
  'cairn backup': (world) => async (path) => {
    const { status, stderr } = await world.cairn(['backup', path])
    if (status !== 0) throw new Error(stderr)
  },
  'NodeSql.backup': (_world, sql) => (path) => sql.backup(path),
}

for (const [name, using] of Object.entries(BACKUPS)) {
  async function begin(t) {
    const world = await setUp(t)
    const sql = new NodeSql(world.db)
    t.after(() => sql.close())
    await world.ok(['run', '-s', 'kept', 'Remember me.'])
    return { world, backUp: using(world, sql) }
  }

  test(`${name} makes one private file, with what is still in the log`, async (t) => {
    const { world, backUp } = await begin(t)
    const copy = world.path("new/it's 写し?%41#.db")
    await backUp(copy)
    assert.deepEqual([modeOf(dirname(copy)), modeOf(copy)], [0o700, 0o600])
    assert.equal(fs.readdirSync(dirname(copy)).length, 1)
    assert.equal(await world.ok(['export', '--db', copy]), await world.ok(['export']))
    await world.ok(['run', '--db', copy, '-s', 'kept', 'Again.'])
    assert.deepEqual(world.mock.last.prompts, ['Remember me.', 'Again.'])
  })

  test(`${name} replaces nothing`, async (t) => {
    const { world, backUp } = await begin(t)
    world.write('empty', '')
    world.write('old-wal', 'A log.')
    fs.symlinkSync('nowhere', world.path('link'))
    for (const path of [...['empty', 'old', 'link', '.'].map(world.path), world.db])
      await assert.rejects(backUp(path), /cannot back up to .*exists/)
    for (const path of ['', ':memory:', `${world.folder}/new/`])
      await assert.rejects(backUp(path), /file/)
    const results = await Promise.allSettled([1, 2].map(() => backUp(world.path('once'))))
    assert.deepEqual(results.map(({ status }) => status).sort(), ['fulfilled', 'rejected'])
    assert.deepEqual(fs.readdirSync(world.folder).sort(), ['empty', 'link', 'old-wal', 'once'])
    assert.equal(world.read('empty'), '')
  })
}

/** The arguments that have Node run `body` with `sql` open. */
const inNode = (path, body) => [
  process.execPath,
  '-e',
  `import('${ROOT}dist/node/index.js').then(async ({ NodeSql }) => {
     const sql = new NodeSql(process.argv[1])
     const run = (text) => sql.transaction('store', 'test', [[text]])
     ${body}
   })`,
  path,
]

test('a backup that cannot be finished leaves nothing', async (t) => {
  const world = await setUp(t)
  await world.ok(['run'], { input: 'Long. '.repeat(50_000) })
  const limited = ['-c', `trap '' XFSZ; ulimit -f 200; exec "$@"`, 'sh']
  for (const command of [
    [PROGRAM, 'backup', 'copy'],
    inNode(world.db, "await sql.backup('copy')"),
  ]) {
    const { status, stderr } = await world.cairn([...limited, ...command], { command: 'sh' })
    assert.deepEqual([status, fs.readdirSync(world.folder)], [1, []])
    assert.match(stderr, /cannot back up to .*copy: /)
  }
  await world.refused(['backup', '--db', 'absent.db', 'copy'], 1, /no database at absent\.db/)
})

test('a database in memory is backed up too', async (t) => {
  const world = await setUp(t)
  const { ask, sql } = await startAgent(t, { script: 'Noted.' })
  await ask('Remember me.')
  await sql.backup(world.db)
  assert.match(await world.ok(['log']), /Remember me\.\nNoted\./)
})

test('NodeSql asks for full syncs, and refuses an option that it does not know', async (t) => {
  const { db } = await setUp(t)
  const sql = new NodeSql(db)
  t.after(() => sql.close())
  assert.deepEqual(sql.transaction('store', 'test', [['PRAGMA fullfsync']]), [[[1]]])
  assert.throws(() => new NodeSql(db, { readOnly: true }), /no option `readOnly`/)
  assert.throws(() => new NodeSql(db, { sync: 'false' }), /`sync` must be true or false/)
})

const TITLES = `console.log(run('SELECT title FROM cairn_scopes').join())`

for (const suffixes of [[''], ['', '-wal'], ['', '-wal', '-shm']]) {
  test(`a read-only folder with ${suffixes.map((each) => `a.db${each}`)} is read`, async (t) => {
    const world = await setUp(t)
    const holder = new NodeSql(world.db)
    await world.ok(['run', 'Remember me.'])
    if (suffixes.length === 1) holder.close()
    const db = world.path('ro ?%41#/a.db')
    fs.mkdirSync(dirname(db))
    for (const suffix of suffixes) {
      fs.copyFileSync(world.db + suffix, db + suffix)
      fs.chmodSync(db + suffix, suffixes.length === 1 ? 0o600 : 0o400)
    }
    holder.close()
    fs.chmodSync(dirname(db), 0o500)
    try {
      for (const command of ['log', 'sessions', 'export'])
        assert.match(await world.ok(...asUser(PROGRAM, command, '--db', db)), /Remember me/)
      assert.match(await world.ok(...asUser(...inNode(db, TITLES))), /Remember me/)
      await world.ok(...asUser(PROGRAM, 'backup', '--db', db, 'one.db'))
      await world.ok(...asUser(...inNode(db, "await sql.backup('two.db')")))
      for (const copy of ['one.db', 'two.db'])
        assert.match(await world.ok(['log', '--db', copy]), /Remember me/)
      const { stderr } = await world.cairn(...asUser(PROGRAM, 'fork', '--db', db))
      assert.match(stderr, /ro \?%41#(\/a\.db)? is read-only/)
    } finally {
      fs.chmodSync(dirname(db), 0o700)
    }
  })
}

test('reading a read-only database leaves nothing that blocks a later writer', async (t) => {
  const world = await setUp(t)
  await world.ok(['run', 'Remember me.'])
  fs.chmodSync(world.db, 0o400)
  await world.ok(...asUser(PROGRAM, 'log'))
  await world.ok(...asUser(...inNode(world.db, TITLES)))
  const { stderr } = await world.cairn(...asUser(PROGRAM, 'run', 'More.'))
  assert.match(stderr, /sessions\.db is read-only/)
  fs.chmodSync(world.db, 0o600)
  await world.ok(...asUser(PROGRAM, 'run', 'More.'))
})

test('a read-only side file is named, and does not stop a reader', async (t) => {
  const world = await setUp(t)
  await world.ok(['run', 'Remember me.'])
  fs.writeFileSync(`${world.db}-wal`, '')
  fs.writeFileSync(`${world.db}-shm`, Buffer.alloc(32768), { mode: 0o400 })
  assert.match(await world.ok(...asUser(PROGRAM, 'log')), /Remember me/)
  for (const command of [
    [PROGRAM, 'run', 'More.'],
    inNode(world.db, "run('CREATE TABLE t (a)')"),
  ]) {
    const { status, stderr } = await world.cairn(...asUser(...command))
    assert.equal(status, 1)
    assert.match(stderr, /sessions\.db-shm is read-only/)
  }
})
