// libcairn returns errors, and leaves the process around it as it found it.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { test as nodeTest } from 'node:test'
import { bash, calling, PROGRAM, ROOT, setUp } from '../program/support.mjs'
import { compile } from '../storage/support.mjs'

// The guest takes the place of glibc's malloc.
const hasGlibc = 'glibcVersionRuntime' in process.report.getReport().header
const test = hasGlibc ? nodeTest : (name) => nodeTest(name, { skip: 'this needs glibc' })

const command = hasGlibc && compile('tests/library/guest.c', '-lsqlite3')
const symbols = hasGlibc
  ? `${execFileSync('nm', ['--print-size', `${ROOT}build/libcairn.so`])}`
  : ''
// Where libuv and SQLite allocate. They answer a failure in their own ways.
const FOREIGN = [...symbols.matchAll(/^(\w+ \w+) t (uv_|maybe_resize|sqlite3Mem)/gm)]
  .map(([, place]) => place)
  .join(' ')
const COUNT = { name: 'count' }

/** Runs a scene of guest.c, which must end well and in silence, and gives its lines. */
async function play(world, scene, env) {
  const { status, signal, stdout, stderr } = await world.cairn(scene.split(' '), { command, env })
  assert.deepEqual([status, signal, stderr], [0, null, ''], stdout.slice(-500))
  return stdout.trimEnd().split('\n')
}

test('with too few descriptors, every call returns', async (t) => {
  const lines = await play(await setUp(t, calling(COUNT, bash('true'))), 'descriptors')
  assert.deepEqual([lines[0], lines.at(-1)], ['system: too many open files', 'Done.'])
  for (const line of lines) assert.match(line, /^Done\.$|^(system|storage): .*many open files/)
})

for (const [manner, scene, env] of [
  ['and all later ones fail', 'memory'],
  ['fails', 'memory once'],
  ['of a started agent and all later ones fail', 'memory', { SEND: '1' }],
]) {
  test(`whichever allocation ${manner}, the turn goes on in the next agent`, async (t) => {
    const read = { name: 'read', input: { path: 'notes' } }
    const world = await setUp(t, calling(COUNT, bash('echo shell'), read))
    world.write('notes', 'Text.')
    const [_first, ...lines] = await play(world, scene, { FOREIGN, ...env })
    const failures = lines.filter((line) => line !== 'Done.')
    assert.ok(failures.length > 50)
    for (const line of failures) assert.match(line, /^system: .*out of memory$/)
    assert.ok(lines.every((line, index) => index % 2 === 0 || line === 'Done.'))
  })
}

test('a prompt or a result that does not fit in memory is an error', async (t) => {
  assert.deepEqual(await play(await setUp(t, calling(COUNT)), 'room'), [
    'system: out of memory',
    'system: out of memory',
    'Done.',
    '1 runs, 1 returns',
  ])
})

test('a process may have closed its standard streams', async (t) => {
  assert.deepEqual(await play(await setUp(t), 'streams'), ['Hello.'])
})

test('a process may open an agent of one session, and then become a daemon', async (t) => {
  const world = await setUp(t, calling(COUNT, bash('true')))
  assert.deepEqual(await play(world, 'daemon'), ['Done.', 'Done.'])
  assert.equal(world.mock.requests.length, 2)
})

test('a turn over TLS changes the handling of no signal', async (t) => {
  const world = await setUp(t, calling(COUNT), { tls: true })
  assert.deepEqual(await play(world, 'signals', { SSL_CERT_FILE: world.server.caFile }), ['Done.'])
})

test('a locale in which I is not the capital of i changes nothing', async (t) => {
  const world = await setUp(t)
  const letters = 'upper <U0049>\nlower <U0069>;<U0131>\ntolower (<U0049>,<U0131>)'
  world.write('source', `LC_CTYPE\n${letters}\nEND LC_CTYPE\n`)
  world.write('map', 'CHARMAP\n<U0000>..<U007F> \\x00\n<U0131> \\xfd\nEND CHARMAP\n')
  const files = ['-f', './map', '-i', './source', world.path('dotless')]
  await world.cairn(['-c', ...files], { command: 'localedef' })
  const env = { LOCPATH: world.folder, LC_CTYPE: 'dotless' }
  assert.deepEqual(await play(world, 'locale', env), ['set', 'Hello.'])
  assert.equal(world.mock.last.headers['x-id'], '7')
})

test('its connection asks for full syncs', async (t) => {
  const command = compile('tests/library/guest.c', 'build/tests/sdk/open.o', '-lcurl', '-lm')
  assert.equal(await (await setUp(t)).ok(['pragma'], { command }), 'fullfsync 1\n')
})

test("a tool may write to the database with the process's own SQLite", async (t) => {
  const other = bash(`'${PROGRAM}' sessions --db agent.db`)
  const world = await setUp(t, [{ calls: [COUNT, other, COUNT, other, COUNT] }, 'Done.'])
  assert.deepEqual(await play(world, 'sqlite'), ['Done.', 'rows 3', 'integrity_check ok'])
  assert.match(await world.ok(['log', '--db', 'agent.db', '-s', 'default']), /Go\.[\s\S]*Done\./)
})
