// /undo, on a real terminal.
import assert from 'node:assert/strict'
import {
  mkdirSync,
  readdirSync,
  readFileSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
} from 'node:fs'
import { join } from 'node:path'
import { DatabaseSync } from 'node:sqlite'
import { test } from 'node:test'
import { createAgent } from 'cairn-agent'
import { NodeSql } from 'cairn-agent/node'
import { flat, talk } from './slash.mjs'
import { bash, editing, KEY, reading, setUp, until, writing } from './support.mjs'

/** A script with a reply for each call. */
const inOrder =
  (...calls) =>
  ({ step }) =>
    step < calls.length ? { calls: [calls[step]] } : 'Done.'

async function start(t, flags = '') {
  const world = await talk(t, 'Fine.', { flags: `--yes ${flags}` })
  const { mock, say, press, shows } = world
  return {
    ...world,
    async turn(prompt, ...calls) {
      mock.script(inOrder(...calls))
      await press('C-u')
      return say(prompt)
    },
    undo: async () => flat(await say('/undo')),
    async leave() {
      await press('C-u', 'C-d')
      await shows(/\$$/)
    },
  }
}

function sql(db, text) {
  const database = new DatabaseSync(db, { timeout: 10_000 })
  try {
    return database.prepare(text).all()
  } finally {
    database.close()
  }
}

test('files come back byte for byte, turn by turn, and after a restart', async (t) => {
  const { turn, undo, leave, say, mock, write, read, path, folder } = await start(t, `-s 'a "b"\\'`)
  const odd = Buffer.from('caf\xE9 one\r\n\x1D0\x1E\x1F\x1D', 'latin1')
  const wide = Buffer.from('\uFEFFone\r\n', 'utf16le')
  write('odd\x1E', odd, { mode: 0o751 })
  write('wide', wide)
  write('empty', '')
  mkdirSync(path('old'))
  await turn(
    'First.',
    editing('odd\x1E', 'one', 'two'),
    editing('odd\x1E', 'two', 'three'),
    editing('wide', 'one', 'two'),
    writing('empty', 'full'),
    writing('old/a/b/x', 'x'),
    writing('old/a/c/y', 'y'),
  )
  await turn('Second.', editing('wide', 'two', 'three'), writing('kept/z', 'z'), bash('>kept/own'))
  assert.equal(
    await undo(),
    'Removed kept/z Restored wide Undid the last turn. What commands did is not undone.',
  )
  assert.deepEqual([read('wide', 'utf16le'), readdirSync(path('kept'))], ['\uFEFFtwo\r\n', ['own']])

  await leave()
  assert.doesNotMatch(await say('$CAIRN -c --yes'), /Second/)
  assert.match(await undo(), /Removed old\/a\/c\/y .* Restored odd/)
  assert.deepEqual([read('odd\x1E', null), read('wide', null), read('empty')], [odd, wide, ''])
  assert.equal(statSync(path('odd\x1E')).mode & 0o777, 0o751)
  assert.deepEqual([readdirSync(path('old')), readdirSync(folder).length], [[], 5])
  assert.equal(await undo(), 'Nothing to undo.')
  await turn('Third.')
  const body = JSON.stringify(mock.last.body)
  assert.doesNotMatch(body, /First\.|Second\./)
  assert.match(body, /not been undone, except that files changed by write and edit were put back/)
})

test('what someone else has changed, and what a link now leads to, is left and named', async (t) => {
  const { turn, undo, write, read, path, home, has } = await start(t)
  const names = ['saved', 'mixed', 'gone', 'link', 'dir/file', 'plain']
  for (const name of names) write(name, 'one\n')
  await turn(
    'Go.',
    ...names.map((name) => editing(name, 'one', 'two')),
    bash('echo own >> mixed'),
    editing('mixed', 'two', 'three'),
    writing('made', 'new'),
    writing('dir/made', 'new'),
  )
  write('saved', 'mine\n')
  write('made', 'mine\n')
  rmSync(path('gone'))
  renameSync(path('link'), path('target'))
  symlinkSync('target', path('link'))
  renameSync(path('dir'), join(home, 'away'))
  symlinkSync(join(home, 'away'), path('dir'))
  const said = await undo()
  assert.deepEqual(said.match(/(?<=Left )[^:]+/g).sort(), [
    'dir/file',
    'dir/made',
    'gone',
    'link',
    'made',
    'mixed',
    'saved',
  ])
  assert.deepEqual(
    ['saved', 'made', 'mixed', 'target', 'dir/file', 'dir/made', 'plain'].map((name) => read(name)),
    ['mine\n', 'mine\n', 'three\nown\n', 'two\n', 'two\n', 'new', 'one\n'],
  )
  assert.ok(!has('gone'))
})

test('it covers subagents and cells, also after a switch of the model', async (t) => {
  const { say, undo, mock, write, read, has } = await start(t, '--subagents --code-mode')
  const exec = (code) => ({ name: 'exec', input: { code } })
  write('file', 'one')
  mock.script((request) => {
    if (request.prompts[0] === 'Task.')
      return inOrder(exec(`await tools.write({ path: 'child', content: 'x' })`))(request)
    if (request.prompts.at(-1) !== 'Go.') return 'Done.'
    return inOrder(
      exec(`await tools.edit({ path: 'file', old_text: 'one', new_text: 'two' })
        const { agent_id } = await tools.spawn_agent({ task: 'Task.' })
        await tools.wait_agent({ agent_ids: [agent_id] })`),
    )(request)
  })
  for (const model of ['gpt-5', 'claude-other']) {
    await say('Go.')
    assert.deepEqual([read('file'), read('child')], ['two', 'x'])
    assert.match(await undo(), /^Removed child Restored file/)
    assert.deepEqual([read('file'), has('child')], ['one', false])
    assert.match(await say(`/model ${model}`), /Now using/)
  }
})

test('on an executor it only rewinds, and /model and /new keep the executor', async (t) => {
  const far = await setUp(t)
  const env = { CAIRN_TOKEN: 'a-token-that-is-long-enough-0123456789' }
  const hand = far.start(['hand', '--listen', '0', '--tools', 'write'], { env })
  await until(() => hand.output.stdout.endsWith('\n'))
  const script = ({ step, index }) => {
    const code = `await tools.write({ path: 'file${index}', content: 'x' })`
    return step === 0 ? { calls: [{ name: 'exec', input: { code } }] } : 'Done.'
  }
  const flags = `--yes --executor ${hand.output.stdout.trim()}`
  const { say, mock } = await talk(t, script, { flags, env })
  await say('Go.')
  assert.match(flat(await say('/undo')), /any change on the executor, is not undone/)
  await say('/model gpt-5')
  await say('Go.')
  assert.match(JSON.stringify(mock.last.body), /has not been undone:/)
  await say('/new')
  await say('Go.')
  assert.deepEqual(readdirSync(far.folder), ['file0', 'file2', 'file4'])
})

test('after an undo the model has to read again', async (t) => {
  const { turn, undo, mock, write, read } = await start(t)
  write('file', 'one')
  await turn('Look.', reading('file'))
  assert.match(await undo(), /No file was put back/)
  await turn('Write.', writing('file', 'two'))
  assert.match(JSON.stringify(mock.last.newResults), /Read it first/)
  await turn('Again.', reading('file'), writing('file', 'two'))
  assert.equal(read('file'), 'two')
})

test('the undone prompt is back at the input, to be edited', async (t) => {
  const { turn, undo, say, shows, mock } = await start(t)
  await turn('Say héllo')
  await undo()
  await shows(/\n> Say héllo$/)
  await say(' twice/thrice')
  assert.deepEqual(mock.last.prompts, ['Say héllo twice/thrice'])
})

test('a copy brings no secret into the database, and the oldest make room', async (t) => {
  const { turn, undo, write, read, db } = await start(t)
  write('.env', 'A=1\nPASSWORD=unread-secret\n')
  write('seen/.env', 'A=1\n')
  write('keyed', `A=1 ${KEY}`)
  write('old', 'A=1')
  const edit = (name) => editing(name, 'A=1', 'A=2')
  await turn('One.', edit('old'))
  // As if 128 MiB of other copies had come since.
  sql(db, 'UPDATE cairn_copies SET stop = stop + (128 << 20)')
  await turn('Two.', edit('.env'), edit('keyed'), reading('seen/.env'), edit('seen/.env'))
  const stored = readFileSync(db, 'latin1') + readFileSync(`${db}-wal`, 'latin1')
  assert.ok(!stored.includes('unread-secret') && !stored.includes(KEY))
  assert.match(
    await undo(),
    /^Restored seen\/\.env Left keyed: it may hold secrets.* Left \.env: it may hold secrets/,
  )
  assert.match(await undo(), /^Left old: its copy has made room/)
  assert.deepEqual([read('seen/.env'), read('old')], ['A=1\n', 'A=2'])
})

/** The shell's words for a program that dies when it writes more than 1 MiB to a file. */
const LIMITED = 'ulimit -c 0 -f 1024; exec $CAIRN -c --yes'

test('an undo that fails or crashes half way loses nothing, and can be finished', async (t) => {
  const { turn, undo, leave, say, enter, shows, write, read, has } = await start(t)
  const large = `one${' '.repeat(2 << 20)}`
  write('large', large)
  write('small', 'one')
  const calls = [editing('large', 'one', 'two'), editing('small', 'one', 'two')]
  await turn('Go.', writing('made', 'x'), ...calls)
  await leave()
  await say(`(${LIMITED})`)
  await enter('/undo')
  await shows(/size limit exceeded[\s\S]*\$$/)
  assert.deepEqual([read('small'), read('large').slice(0, 3), has('made')], ['one', 'two', true])

  await say(`(trap '' XFSZ; ${LIMITED})`)
  assert.match(await undo(), /cannot put back large: File too large Removed made .* not undone yet/)
  await leave()
  await say('$CAIRN -c')
  assert.match(await undo(), /^small is as it was.* Restored large made is as it was.* Undid/)
  assert.ok(read('large') === large)
})

test('a turn that crashed between a copy and its write can be undone', async (t) => {
  const { undo, leave, say, enter, shows, mock, write, read } = await start(t)
  await say('Hello.')
  await leave()
  const original = `one${'x'.repeat(2000)}`
  write('file', original)
  const growing = editing('file', 'x', 'y'.repeat(1000), { replace_all: true })
  mock.script(inOrder(editing('file', 'one', 'two'), growing))
  await say(`(${LIMITED})`)
  await enter('Go.')
  await shows(/size limit exceeded[\s\S]*\$$/)
  assert.match(await say('$CAIRN -c --yes'), /outcome unknown/)
  assert.match(await undo(), /^Restored file/)
  assert.equal(read('file'), original)
})

test('copies are in no export, and go with their session, whoever removes it', async (t) => {
  const { ok, write, db, mock } = await setUp(t, inOrder(editing('file', 'one', 'two')))
  for (const name of ['first', 'second']) {
    write('file', `one\nunread-line-of-${name}`)
    await ok(['run', '--yes', '-s', name, 'Go.'])
    assert.ok(readFileSync(db).includes(`unread-line-of-${name}`))
    assert.doesNotMatch(await ok(['export', name]), /unread-line/)
  }
  await ok(['rm', 'first'])
  assert.deepEqual(readFileSync(db, 'latin1').match(/unread-line-of-(first|second)/g), [
    'unread-line-of-second',
  ])
  const agent = await createAgent({ ...mock.settings, sql: new NodeSql(db) })
  await agent.session('second').remove()
  await agent.close()
  assert.deepEqual(sql(db, 'SELECT id FROM cairn_copies UNION SELECT id FROM cairn_changes'), [])
})
