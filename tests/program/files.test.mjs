import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import {
  chmodSync,
  lstatSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { bash, calling, editing, KEY, PNG, PROGRAM, reading, setUp, writing } from './support.mjs'

const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le')

test('read gives pages of text with LF, and images', async (t) => {
  const { use, write, mock, path } = await setUp(t)
  write('windows.txt', '\ufeffone\r\ntwo\r\nthree')
  write('wide.txt', `${'😀'.repeat(50_000)}\nnext\n`)
  write('mac.txt', 'one\rtwo\r')
  write('empty', '')
  write('latin.txt', Buffer.from('café\n', 'latin1'))
  write('utf16.txt', utf16('one\r\n世😀\r\n'))
  write('utf16be.txt', utf16('one').swap16())
  write('utf16-cut.txt', utf16('one').subarray(0, -1))
  write('binary', '\0\x01')
  write('picture', PNG)
  const cases = [
    [reading(path('windows.txt')), /^one\ntwo\nthree$/],
    [
      reading('windows.txt', { offset: 2, limit: 1 }),
      /^two\n\n\[There is more. Continue with offset 3.\]$/,
    ],
    [reading('windows.txt', { offset: 4 }), /ends before line 4/],
    [reading('wide.txt'), /^(😀)+\n\[The rest is left out of line 1, .* offset 2.\]$/],
    [reading('mac.txt', { offset: 2 }), /^two\n$/],
    [reading('empty'), /empty/],
    [reading('latin.txt'), /^caf�\n\n\[This file is not UTF-8/],
    [reading('utf16.txt', { offset: 2 }), /^世😀\n$/],
    [reading('utf16be.txt'), /^one$/],
    [reading('utf16-cut.txt'), /is not text/],
    [reading('binary'), /is not text/],
    [reading('absent'), /^absent: No such file/],
    [reading('.'), /is a folder/],
  ]
  const results = await use(...cases.map(([call]) => call), reading('picture'))
  for (const [index, [, pattern]] of cases.entries()) assert.match(results[index].text, pattern)
  assert.equal(mock.last.images[0].data, PNG.toString('base64'))
})

test('following the offsets reads every line once', async (t) => {
  const text = Array.from({ length: 5000 }, (_, line) => `${line} ${'é'.repeat(line % 40)}\n`).join(
    '',
  )
  const note = /\n\[There is more. Continue with offset (\d+).\]$/
  const { ok, write, mock } = await setUp(t, ({ step, newResults }) => {
    const offset = step === 0 ? 1 : Number(note.exec(newResults[0].text)?.[1])
    return offset ? { calls: [reading('long.txt', { offset })] } : 'Done.'
  })
  write('long.txt', text)
  await ok(['run', 'Read it.'])
  assert.ok(mock.last.results.length > 3)
  assert.equal(mock.last.results.map((result) => result.text.replace(note, '')).join(''), text)
})

test('a page of a large file is read without the rest', async (t) => {
  const { use, write } = await setUp(t)
  write('large', 'line\n'.repeat(2_000_000))
  const bytesRead = bash("sed -n 's/^rchar: //p' /proc/$PPID/io")
  const [before, , , after] = await use(
    ...[bytesRead, reading('large'), reading('large', { offset: 9000 }), bytesRead],
  )
  if (!(Number(before.text) > 0)) return t.skip('this kernel does not count what is read')
  assert.ok(after.text - before.text < 2_000_000, `${before.text} grew to ${after.text}`)
})

test('write and edit keep line ends, marks and other bytes', async (t) => {
  const { useInSteps, write, read } = await setUp(t)
  const latin = (text) => Buffer.from(text, 'latin1')
  const cases = [
    ['\ufeffa\r\nb\r\n', (name) => writing(name, 'c\nd\n'), '\ufeffc\r\nd\r\n'],
    ['a\n', (name) => writing(name, ''), ''],
    ['a\nb\r\nc\nd\r\n', (name) => writing(name, 'a\nB\nc\nd\n'), 'a\nB\r\nc\nd\r\n'],
    ['a\r\n', (name) => writing(name, 'a\na\n'), 'a\r\na\r\n'],
    ['a\r\nb', (name) => writing(name, 'a\r\nb'), 'a\r\nb'],
    ['\ufeffa\r\nb\r\nc', (name) => editing(name, 'a\nb', 'x\ny\nz'), '\ufeffx\r\ny\r\nz\r\nc'],
    ['a\rb\rc', (name) => editing(name, 'a\nb', 'x\ny'), 'x\ry\rc'],
    ['a\r\nb', (name) => editing(name, 'b', 'b\nc'), 'a\r\nb\r\nc'],
    ['a\r\nb\r\n', (name) => editing(name, '\nb', ''), 'a\r\n'],
    ['k\nk\r\n', (name) => editing(name, 'k', '1\n2', { replace_all: true }), '1\n2\n1\r\n2\r\n'],
    ['$& 世界', (name) => editing(name, '世', '$1\\'), '$& $1\\界'],
    [latin('café a'), (name) => editing(name, ' a', ' b'), latin('café b')],
    [latin('é\rb'), (name) => editing(name, '\nb', '\nc\r\nd'), latin('é\rc\rd')],
    [latin('café a'), (name) => editing(name, ' a', ' é'), latin('café a'), /not UTF-8/],
    [utf16('a\r\nb\r\n'), (name) => editing(name, 'a\nb', '世\n😀'), utf16('世\r\n😀\r\n')],
    [utf16('a\r\n').swap16(), (name) => writing(name, 'é\n'), utf16('é\r\n').swap16()],
    [
      latin('café a'),
      (name) => writing(name, 'caf\ufffd b'),
      latin('café a'),
      /nothing was written/,
    ],
    [`${KEY} a`, (name) => writing(name, '[redacted] b'), `${KEY} a`, /in place of a key/],
    [`${KEY} a`, (name) => editing(name, '[redacted] a', 'b'), `${KEY} a`, /leave out/],
    ['a', (name) => writing(name, '\ufffd'), '\ufffd'],
    ['aaa', (name) => editing(name, 'aa', 'b'), 'aaa', /more than once/],
    ['a', (name) => editing(name, 'b', 'c'), 'a', /is not in/],
    ['a', (name) => editing(name, '', 'c'), 'a', /old_text is empty/],
    ['a\r\n', (name) => editing(name, 'a\r\n', 'a\n'), 'a\r\n', /would change nothing/],
    ['', (name) => writing(name, '[The file is empty.]a'), '', /read's note/],
    ['a', (name) => writing(name), 'a', /needs "content"/],
  ]
  for (const [index, [before]] of cases.entries()) write(`${index}`, before)
  const results = await useInSteps(
    cases.map((_, index) => reading(`${index}`)),
    cases.map(([, call], index) => call(`${index}`)),
  )
  for (const [index, [, , after, error]] of cases.entries()) {
    assert.deepEqual(read(`${index}`, null), Buffer.from(after), `case ${index}`)
    assert.match(results[index].text, error ?? /^(Wrote|Made)/)
  }
})

test('a write makes folders, keeps modes and goes through a link', async (t) => {
  const { useInSteps, write, read, path, folder } = await setUp(t)
  write('run.sh', 'old')
  chmodSync(path('run.sh'), 0o751)
  symlinkSync(path('run.sh'), path('link'))
  await useInSteps([reading('run.sh')], [writing('link', 'new'), writing('a/./b//ü.txt', 'deep')])
  assert.deepEqual([read('run.sh'), read('a/b/ü.txt')], ['new', 'deep'])
  assert.equal(statSync(path('run.sh')).mode & 0o777, 0o751)
  assert.ok(lstatSync(path('link')).isSymbolicLink())
  assert.deepEqual(readdirSync(folder).sort(), ['a', 'link', 'run.sh'])
})

test('an edit keeps extended attributes', async (t) => {
  const { use, write } = await setUp(t)
  const python = (code) => bash(`python3 -c 'import os; ${code}'`)
  write('tagged', 'old')
  const [set] = await use(python('os.setxattr("tagged", "user.tag", b"kept")'))
  if (set.isError) return t.skip(`they cannot be set here: ${set.text}`)
  await use(editing('tagged', 'old', 'new'))
  assert.match((await use(python('print(os.getxattr("tagged", "user.tag"))')))[0].text, /kept/)
})

test('a write that runs out of room leaves the old file', async (t) => {
  const growing = editing('small', '.', '-'.repeat(1000), { replace_all: true })
  const script = calling(editing('big', 'old', 'new'), growing)
  const { ok, mock, write, read, folder } = await setUp(t, script)
  const content = `old${'.'.repeat(3_000_000)}`
  write('big', content)
  write('small', content.slice(0, 3000))
  await ok(['-c', `trap '' XFSZ; ulimit -f 2000; exec "$0" run --yes Go.`, PROGRAM], {
    command: 'bash',
  })
  assert.match(mock.last.newResults[0].text, /nothing was written: cannot keep a copy of big/)
  assert.match(mock.last.newResults[1].text, /small: File too large/)
  assert.ok(read('big') === content && read('small') === content.slice(0, 3000))
  assert.deepEqual(readdirSync(folder), ['big', 'small'])
})

test('no path leads out of the workspace', async (t) => {
  const { use, home, path } = await setUp(t)
  const outside = join(home, 'work-other')
  mkdirSync(outside)
  writeFileSync(join(outside, 'secret'), 'hidden')
  symlinkSync(outside, path('folder'))
  symlinkSync('../work-other/secret', path('file'))
  symlinkSync(join(outside, 'new'), path('dangling'))
  execFileSync('mkfifo', [path('pipe')])
  const paths = [
    '../work-other/secret',
    join(outside, 'secret'),
    'folder/secret',
    'folder/new/file',
    'file',
  ]
  paths.push('dangling', 'dangling/file', 'absent/../../work-other/new', 'pipe', 'a\0b', '', '/')
  const results = await use(
    ...paths.flatMap((name) => [reading(name), writing(name, 'x'), editing(name, 'hidden', 'x')]),
  )
  assert.equal(results.filter((result) => result.isError).length, 3 * paths.length)
  assert.deepEqual(readdirSync(outside), ['secret'])
  assert.equal(readFileSync(join(outside, 'secret'), 'utf8'), 'hidden')
})

test('the file tools keep away from a journal in the workspace', async (t) => {
  const { ok, mock } = await setUp(t, calling(reading('own.db-shm'), writing('own.db', '')))
  await ok(['run', '--yes', '--db', 'own.db', 'Go.'])
  for (const index of [0, 1]) assert.match(mock.last.newResults[index].text, /session's journal/)
})
