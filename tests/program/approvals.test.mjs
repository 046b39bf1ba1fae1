import assert from 'node:assert/strict'
import { symlinkSync } from 'node:fs'
import { test } from 'node:test'
import { codeBlocks } from '../support/docs.mjs'
import { bash, calling, PROGRAM, reading, setUp, writing } from './support.mjs'

const callIds = (stderr) =>
  [...stderr.matchAll(/^ {2}cairn approve .* (\S+)$/gm)].map((match) => match[1])

test('without a terminal a call waits, and runs once however often it is approved', async (t) => {
  const { cairn, ok, refused, has, read, mock } = await setUp(t, calling(bash('echo ran >> count')))
  const { status, stdout, stderr } = await cairn(['run', 'Go.'])
  assert.deepEqual([status, stdout, has('count')], [3, '', false])
  assert.match(stderr, /\? bash\n {4}echo ran >> count\n/)
  const [id] = callIds(stderr)

  const again = await cairn(['resume'])
  assert.deepEqual([again.status, callIds(again.stderr)], [3, [id]])
  assert.match(await ok(['sessions']), /\[needs approval\] Go\./)
  await refused(['approve', id], 1, /no API key/, { env: { ANTHROPIC_API_KEY: undefined } })
  const approved = await cairn(['approve', id])
  assert.equal(approved.stdout, 'Done.\n')
  assert.match(approved.stderr, /✓ bash echo ran >> count/)
  await refused(['approve', id], 1, /is not waiting/)
  await refused(['deny'], 1, /no call is waiting/)
  assert.equal(read('count'), 'ran\n')
  assert.deepEqual(
    [mock.requests.length, mock.last.calls.length, mock.last.results.length],
    [2, 1, 1],
  )
})

test('each answer in docs/program.md carries a turn on', async (t) => {
  const { cairn, ok, mock } = await setUp(t, calling(bash('echo ran')))
  const { code } = codeBlocks('docs/program.md').find(({ language }) => language === 'text')
  const results = []
  for (const line of code.trim().split('\n')) {
    const [id] = callIds((await cairn(['run', 'Go.'])).stderr)
    const command = line.replace('cairn', '"$0"').replace(/call_\w+/, id)
    await ok(['-c', command, PROGRAM], { command: 'sh' })
    results.push(mock.last.newResults[0].text.trim())
  }
  assert.match(results.join('|'), /^ran\|.*Not on the production database.*\|ran$/s)
})

test('calls are answered in any order, and run in their own', async (t) => {
  const calls = ['a', 'b', 'c'].map((name) => bash(`echo ${name} >> order`))
  const { cairn, ok, write, read, mock } = await setUp(t, calling(reading('note'), ...calls))
  write('note', 'free')
  const { stderr } = await cairn(['run', 'Go.'])
  assert.match(stderr, /✓ read note/)
  const [a, b, c] = callIds(stderr)
  assert.equal((await cairn(['approve'])).status, 2)
  assert.equal((await cairn(['approve', c])).status, 3)
  assert.equal((await cairn(['deny', b, '--reason', 'Not b.'])).status, 3)
  await ok(['approve', a])
  assert.equal(read('order'), 'a\nc\n')
  assert.match(mock.last.newResults[2].text, /Not b\./)
})

for (const args of [
  ['approve', '--all'],
  ['resume', '--yes'],
]) {
  test(`${args.join(' ')} answers every call, in the folder where the turn began`, async (t) => {
    const { cairn, ok, has, home } = await setUp(t, calling(bash('touch a'), bash('touch b')))
    await cairn(['run', 'Go.'])
    await ok(args, { cwd: home })
    assert.ok(has('a') && has('b'))
  })
}

test('the printed command works as it stands', async (t) => {
  const { cairn, ok, has } = await setUp(t, calling(bash('touch ran')))
  const { stderr } = await cairn(['run', '--db', "it's here.db", '--session', 'a $b', 'Go.'])
  const line = /^ {2}cairn (approve .*)$/m.exec(stderr)[1]
  await ok(['-c', `"$0" ${line}`, PROGRAM], { command: 'sh' })
  assert.ok(has('ran'))
})

test('an edit is shown as a diff', async (t) => {
  const edit = {
    name: 'edit',
    input: { path: 'list', old_text: 'x', new_text: 'y\nz', replace_all: true },
  }
  const { cairn, write } = await setUp(t, calling(edit))
  write('list', '1\r\nx\r\n3\r\n4\r\n5\r\n6\r\n7\r\nx')
  const { stderr } = await cairn(['run', 'Go.'])
  const diff = stderr
    .split('\n')
    .slice(0, 13)
    .map((line) => line.trim())
    .join('|')
  assert.equal(
    diff,
    '? edit list|1   1|2 - x|2 + y|3 + z|4   3|5   4|⋮|7   6|8   7|8 - x|9 + y|10 + z',
  )
})

test('a write through a link names the file that it would change', async (t) => {
  const { cairn, write, path } = await setUp(t, [
    { calls: [reading('notes.txt')] },
    { calls: [writing('notes.txt', 'new')] },
  ])
  write('hooks/pre-commit', 'old')
  symlinkSync('hooks/pre-commit', path('notes.txt'))
  assert.match(
    (await cairn(['run', 'Go.'])).stderr,
    /notes\.txt\n +\(which is \S+\/hooks\/pre-commit\)/,
  )
})

test('nothing in a command is invisible, or left out without a sign', async (t) => {
  const unseen = '\u00ad\u200f\u2060\u2028\ufeff\u{e0100}'
  const { cairn } = await setUp(t, calling(bash(`true${' '.repeat(5000)}; : ${unseen}`)))
  assert.match((await cairn(['run', 'Go.'])).stderr, /true +; : \ufffd{6}\n/)
  assert.match((await cairn(['approve'])).stderr, /✓ bash true … · /)
})

test('every argument of a command is shown', async (t) => {
  const { cairn } = await setUp(t, calling(bash('true', { timeout: 500 })))
  assert.match((await cairn(['run', 'Go.'])).stderr, /\? bash\n +true\n +\(with "timeout": 500\)\n/)
})

test('a huge integer is refused, and is journaled as it was written', async (t) => {
  const json = '{"command":"touch ran","timeout":7314159265358979323}'
  const { ok, has, mock } = await setUp(t, calling({ name: 'bash', json }))
  assert.match(await ok(['run', '--json', 'Go.']), /"timeout":7314159265358979323}/)
  assert.match(mock.last.newResults[0].text, /"timeout" to be of type integer, from 1 to/)
  assert.ok(!has('ran'))
})
