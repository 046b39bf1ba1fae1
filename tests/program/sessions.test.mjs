import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { DatabaseSync } from 'node:sqlite'
import { test } from 'node:test'
import { NodeSql } from 'cairn-agent/node'
import { openSession } from '../support/session.mjs'
import { bash, calling, jsonLines, setUp, until } from './support.mjs'

const echo = ({ prompt }) => ({ thinking: 'Hm.', text: `Heard ${prompt}` })

test('sessions are listed newest first, and removed', async (t) => {
  const { ok, refused } = await setUp(t)
  for (const name of ['old', '新しい', 'old']) await ok(['run', '-s', name, `About\n${name}.`])
  assert.match(
    await ok(['sessions']),
    /^old +\S+ \S+ {2}About old\.\n新しい +\S+ \S+ {2}About 新しい\.\n$/,
  )
  assert.deepEqual(
    jsonLines(await ok(['sessions', '-n', '1', '--json'])).map(({ scope }) => scope),
    ['old'],
  )
  await refused(['rm', 'absent', 'old'], 1, /no session "absent"/)
  assert.doesNotMatch(await ok(['sessions']), /old/)
})

test('log is a timeline, and follows another process', async (t) => {
  const { ok, start } = await setUp(t, calling(bash('exit 2')))
  await ok(['run', '-y', 'One.'])
  const turn =
    /\n[\d-]+ [\d:]+ {2}turn \w+\n> One\.\n {2}✗ bash exit 2 · \[exit status 2\] · \S+\nDone\.\n.* tokens in/
  assert.match(await ok(['log']), turn)
  const follower = start(['log', '--follow'])
  await until(() => follower.output.stdout.includes('tokens in'))
  await ok(['run', '-y', '-c', 'Two.'])
  await until(() => follower.output.stdout.match(/tokens in/g).length === 2)
  follower.kill('SIGINT')
  assert.equal((await follower.ended).stdout, await ok(['log']))
})

test('a fork goes its own way from a turn', async (t) => {
  const { ok, mock, events, refused } = await setUp(t, echo)
  for (const prompt of ['One.', 'Two.']) await ok(['run', '-s', 'main', prompt])
  const [{ request_id }] = await events()
  assert.equal(await ok(['fork', 'main', 'branch', '--turn', request_id]), 'branch\n')
  await ok(['run', '-s', 'branch', 'Other.'])
  assert.deepEqual(mock.last.prompts, ['One.', 'Other.'])
  await ok(['run', '-s', (await ok(['fork', 'main'])).trim(), 'Three.'])
  assert.deepEqual(mock.last.prompts, ['One.', 'Two.', 'Three.'])
  await refused(['fork', 'main', 'branch'], 1, /branch/)
})

test('an export of many pages is imported whole or not at all', async (t) => {
  const { ok, refused, write } = await setUp(t, () => `${'é'.repeat(400_000)}.`)
  const roomy = ['--config', '{"context_window":9000000}']
  for (const prompt of ['One.', 'Two.']) await ok(['run', ...roomy, '-s', 'main', prompt])
  const lines = await ok(['export'])
  write('saved', `\ufeff${lines.replaceAll('\n', '\r\n')}`)
  assert.equal(await ok(['import', 'saved', '--session', 'copy']), 'copy\n')
  assert.ok((await ok(['export', 'copy'])) === lines)
  await refused(['import', '-s', 'cut'], 1, /line|cut short/, { input: lines.slice(0, 500_000) })
  await refused(['import', '-s', 'other'], 1, /not a session exported by cairn/, { input: '{}' })
  assert.equal(jsonLines(await ok(['sessions', '--json'])).length, 2)
})

test('an export whose keys were sorted is imported', async (t) => {
  const { ok, mock, events } = await setUp(t, echo)
  await ok(['run', '-s', 'main', 'One.'])
  const sorted = (_key, value) =>
    value?.constructor === Object ? Object.fromEntries(Object.entries(value).sort()) : value
  const lines = jsonLines(await ok(['export'])).map((line) => JSON.stringify(line, sorted))
  await ok(['import', '-s', 'copy'], { input: lines.join('\n') })
  assert.deepEqual(await events('copy'), await events('main'))
  await ok(['run', '-s', 'copy', 'Two.'])
  assert.deepEqual(mock.last.texts, ['One.', 'Heard One.', 'Two.'])
})

test('a session passes between the program and Node through one file', async (t) => {
  const { ok, mock, db } = await setUp(t, echo, { mock: { key: undefined } })
  async function inNode(scope, prompt) {
    const sql = new NodeSql(db)
    const session = await openSession(t, { mock, scope, sql })
    assert.equal((await session.run(prompt)).status, 'completed')
    await session.runtime.dispose()
    sql.close()
  }
  await ok(['run', '-s', 'first', 'Program.'])
  await inNode('first', 'Node.')
  assert.deepEqual(mock.last.texts, ['Program.', 'Heard Program.', 'Node.'])
  await inNode('second', 'Node.')
  await ok(['run', '--continue', 'Program.'])
  assert.deepEqual(mock.last.texts, ['Node.', 'Heard Node.', 'Program.'])
})

test('exports pass between the program and Node', async (t) => {
  const { ok, mock } = await setUp(t, echo, { mock: { key: undefined } })
  await ok(['run', 'One.'])
  const first = await openSession(t, { mock })
  await first.runtime.import('moved', await ok(['export']))
  const moved = await first.reopen({ scope: 'moved' })
  await moved.run('Two.')
  const { lines } = await moved.runtime.export('moved')
  await ok(['run', '-s', (await ok(['import'], { input: lines })).trim(), 'Three.'])
  assert.deepEqual(mock.last.prompts, ['One.', 'Two.', 'Three.'])
})

test('an imported turn brings neither its approvals nor its folder', async (t) => {
  const { ok, cairn, has, home, folder } = await setUp(t, calling(bash('touch ran')))
  await cairn(['run', '-s', 'theirs', '-C', home, 'Go.'])
  const lines = jsonLines(await ok(['export']))
  const { seq, time, records } = lines.at(-2)
  const asked = lines
    .flatMap((line) => line.records ?? [])
    .find(({ kind }) => kind === 'approval.requested')
  const fields = { ...asked.fields, approved: true }
  const approval = { ...asked, kind: 'approval.resolved', fields, payload: undefined }
  lines.splice(-1, 0, { seq: seq + records.length, time, records: [approval] })
  await ok(['import', '-s', 'mine'], {
    input: lines.map((line) => JSON.stringify(line)).join('\n'),
  })

  const { status, stderr } = await cairn(['resume', '-s', 'mine'])
  assert.equal(status, 3)
  assert.match(stderr, /\? bash\n {4}touch ran\n/)
  await ok(['approve', '-s', 'mine'])
  assert.ok(has('ran'), `it ran outside ${folder}`)
})

test('rm leaves nothing readable, while another process has the database open', async (t) => {
  const { ok, db } = await setUp(t, echo)
  await ok(['run', '-s', 'kept', 'Ordinary.'])
  const other = new NodeSql(db)
  t.after(() => other.close())
  await ok(['run', '-s', 'private-name', 'private words '.repeat(2000)])
  await ok(['run', '--config', '{"context_window":9000000}', '-s', 'private-name'], {
    input: 'private words '.repeat(200_000),
  })
  await ok(['run', '-s', 'kept', 'More.'])
  // Opening the file in this process would drop its locks.
  const stored = () => execFileSync('cat', [db, `${db}-wal`], { maxBuffer: 1e8 })
  assert.ok(stored().includes('private'))
  await ok(['rm', 'private-name'])
  assert.ok(!stored().includes('private'))
  assert.match(await ok(['log', 'kept']), /Heard Ordinary[\s\S]*Heard More/)
})

/** Two sessions, and many pages of someone else's, which no removal has a reason to change. */
async function crowd(t) {
  const world = await setUp(t, echo)
  await world.ok(['run', '-s', 'gone', 'private words '.repeat(20)])
  await world.ok(['run', '-s', 'kept', 'Ordinary.'])
  world.sql = (text) => {
    const database = new DatabaseSync(world.db)
    database.exec(text)
    const verdict = database.prepare('PRAGMA integrity_check').get().integrity_check
    database.close()
    assert.equal(verdict, 'ok')
  }
  world.sql(`CREATE TABLE other (key INTEGER PRIMARY KEY, body);
    INSERT INTO other ${series(3000, 'n, randomblob(1 + n * 37 % 6000)')}`)
  return world
}

const series = (count, columns) =>
  `WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < ${count})
   SELECT ${columns} FROM s`

for (const setting of ['OFF', 'ON']) {
  test(`rm clears the copies that SQLite leaves with secure_delete ${setting}`, async (t) => {
    const { ok, sql, db } = await crowd(t)
    // Rows of many groups arrive interleaved, as the commits of sessions do, so pages are rebuilt.
    const text = "replace(hex(zeroblob(3 + n * n % 67)), '00', iif(n % 2, 'private ', 'harmless'))"
    sql(`PRAGMA secure_delete = ${setting}; CREATE TABLE copies (key INTEGER PRIMARY KEY, body);
      INSERT INTO copies ${series(8000, `n % 200 * 100000 + n, ${text}`)};
      DELETE FROM copies WHERE key % 2`)
    const count = () => readFileSync(db, 'latin1').split('private private').length - 1
    assert.ok(count() > 0)
    await ok(['rm', 'gone'])
    assert.ok(!readFileSync(db).includes('private'))
    sql('')
    assert.match(await ok(['log', 'kept']), /Heard Ordinary/)
  })
}

test('rm changes few pages of a large file', async (t) => {
  const { ok, db } = await crowd(t)
  await ok(['rm', 'kept'])
  const before = readFileSync(db)
  await ok(['rm', 'gone'])
  const after = readFileSync(db)
  let changed = 0
  for (let at = 0; at < before.length; at += 4096)
    changed += before.compare(after, at, at + 4096, at, at + 4096) !== 0
  assert.ok(before.length > 8e6 && changed < 20, `${changed} pages changed`)
})
