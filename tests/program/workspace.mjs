// What the workspace tools promise in every place where they run.
import assert from 'node:assert/strict'
import { appendFileSync, statSync, symlinkSync, utimesSync } from 'node:fs'
import { test } from 'node:test'
import { bash, editing, KEY, reading, writing } from './support.mjs'

function assertMatches(results, patterns) {
  assert.equal(results.length, patterns.length)
  for (const [index, pattern] of patterns.entries()) assert.match(results[index], pattern)
}

export function testWorkspace(where, setUp) {
  test(`${where}: calls that change things keep their order`, async (t) => {
    const { use, write } = await setUp(t)
    write('file', 'zero')
    const results = await use(
      reading('file'),
      bash('sleep 0.2; echo one > file'),
      bash('cat file'),
      editing('file', 'one', 'two'),
      reading('file'),
      writing('other', 'three'),
      bash('cat other'),
    )
    assertMatches(results, [/^zero/, /^$/, /^one/, /^Made/, /^two/, /^Wrote/, /^three/])
  })

  test(`${where}: a file is replaced only once it has been read as it is now`, async (t) => {
    const { use, write, read, path } = await setUp(t)
    const names = ['same', 'appended', 'disguised', 'emptied', 'by-bash', 'edited', 'both']
    for (const name of [...names, 'unread']) write(name, 'old\n')
    await use(...names.map((name) => reading(name)))
    const { atime, mtime } = statSync(path('disguised'))
    write('disguised', 'OLD\n')
    utimesSync(path('disguised'), atime, mtime)
    write('same', 'old\n')
    write('emptied', '')
    for (const name of ['appended', 'both']) appendFileSync(path(name), 'mine\n')
    await use(
      bash('echo more >> by-bash'),
      editing('edited', 'old', 'older'),
      editing('both', 'old', 'older'),
      writing('made', 'first'),
    )
    const all = [...names, 'unread', 'made']
    const stale = /changed since you read it/
    assertMatches(await use(...all.map((name) => writing(name, 'new'))), [
      ...[/^Wrote/, stale, stale, stale, stale, /^Wrote/, stale],
      ...[/you have not read it/, /^Wrote/],
    ])
    assert.deepEqual(
      all.map((name) => read(name)),
      ['new', 'old\nmine\n', 'OLD\n', '', 'old\nmore\n', 'new', 'older\nmine\n', 'old\n', 'new'],
    )
  })

  test(`${where}: a read counts only for a write that is made after its result`, async (t) => {
    const { use, ask, write, read, path } = await setUp(t)
    for (const name of ['file', 'edited', 'known']) write(name, 'old\n')
    await use(reading('file'), reading('known'))
    appendFileSync(path('file'), 'mine\n')
    const early = /was read only after you made this call/
    const { asked, results } = await ask(reading('file'), writing('file', 'new'))
    assert.deepEqual(asked, [])
    assertMatches(results, [/mine/, early])
    assertMatches(
      await use(reading('edited'), editing('edited', 'old', 'older'), writing('edited', 'new')),
      [/^old/, /^Made/, early],
    )
    assert.deepEqual([read('file'), read('edited')], ['old\nmine\n', 'older\n'])
    assertMatches(
      await use(
        ...[writing('file', 'merged'), writing('edited', 'new')],
        ...[reading('known'), writing('known', 'new')],
        ...[writing('own', '1'), editing('own', '1', '2'), reading('own'), writing('own', '3')],
      ),
      [/^Wrote/, /^Wrote/, /^old/, /^Wrote/, /^Wrote/, /^Made/, /^2/, /^Wrote/],
    )
  })

  test(`${where}: a part of a file does not count as all of it`, async (t) => {
    const { use, write } = await setUp(t)
    write('file', '1\n2\n3\n')
    const replacing = writing('file', 'new')
    const results = await use(
      ...[reading('file', { offset: 3 }), replacing],
      ...[reading('file', { limit: 1 }), replacing],
      ...[reading('file', { offset: 2 }), replacing],
    )
    assertMatches(results, [/^3/, /from offset 1/, /^1/, /from offset 2/, /^2/, /only after/])
    assertMatches(await use(reading('file', { limit: 1 }), replacing), [/^1/, /^Wrote/])
  })

  test(`${where}: pages of two versions do not add up to a file`, async (t) => {
    const { use, write } = await setUp(t)
    write('file', '1\n2\n')
    await use(reading('file', { limit: 1 }))
    write('file', '7\n2\n')
    await use(reading('file', { offset: 2 }))
    assertMatches(await use(writing('file', 'new')), [/from offset 1/])
  })

  test(`${where}: no file gains a note that stands for omitted text`, async (t) => {
    const { use, write, read, has } = await setUp(t)
    const notes = ['[12 bytes omitted]', '[... 12 bytes omitted ...]', '[12 bytes left out]']
    const texts = [...notes, '[There is more. Continue with offset 3.]'].map((note) => `a\n${note}`)
    write('file', 'old')
    write('log', `old\n${notes[0]}`)
    const calls = texts.flatMap((text) => [writing('new', text), editing('file', 'old', text)])
    assertMatches(await use(...calls, editing('log', 'old', 'new')), [
      ...calls.map(() => /nothing was written: the text holds .*note/),
      /^Made/,
    ])
    assert.deepEqual([has('new'), read('file')], [false, 'old'])
  })

  for (const [how, look] of Object.entries({
    read: reading('config'),
    bash: bash('cat config'),
    'long output': bash('cat config; seq 20000'),
  })) {
    test(`${where}: the mark of a key that ${how} showed is not written anywhere`, async (t) => {
      const { use, write, read, has } = await setUp(t)
      write('config', `key=${KEY}\n`)
      write('about', 'Keys become [redacted].')
      const text = 'key=[redacted]\n'
      assertMatches(await use(reading('about'), writing('free', text), look), [
        /^Keys/,
        /^Wrote/,
        /^key=\[redacted]/,
      ])
      const refused = /shown in place of a key/
      assertMatches(
        await use(
          writing('copy', text),
          editing('about', 'Keys', text),
          bash(`echo '${text}' > config`),
          editing('about', 'Keys', 'Secrets'),
        ),
        [refused, refused, refused, /^Made/],
      )
      assert.deepEqual([has('copy'), read('config')], [false, `key=${KEY}\n`])
    })
  }

  test(`${where}: a key in a wide encoding is redacted too`, async (t) => {
    const { use, write } = await setUp(t)
    const wide = Buffer.from(`\ufeffkey=${KEY};`, 'utf16le')
    write('little', wide)
    write('big', Buffer.from(wide).swap16())
    write('widest', [...`key=${KEY};`].join('\0\0\0'))
    write('cut', Buffer.concat([Buffer.alloc(11_960, 'x'), wide, Buffer.alloc(30_000, 'x')]))
    const results = await use(...['little', 'big', 'widest', 'cut'].map((n) => bash(`cat ${n}`)))
    assertMatches(
      results.map((text) => text.replace(/[\0\ufffdx]/g, '')),
      [...Array(3).fill(/^key=\[redacted];/), /^key=\n\[\d+ bytes omitted]/],
    )
  })

  test(`${where}: what one session has read is nothing to another`, async (t) => {
    const { use, inOtherSession, write, read } = await setUp(t)
    if (!inOtherSession) return t.skip('it has one session')
    write('file', 'old')
    await use(reading('file'))
    await inOtherSession(reading('file'))
    await inOtherSession(writing('file', 'theirs'))
    assertMatches(await use(writing('file', 'ours')), [/changed since you read it/])
    assert.equal(read('file'), 'theirs')
  })

  test(`${where}: an approval covers the file as it was shown`, async (t) => {
    const { use, ask, approve, write, read, path } = await setUp(t)
    write('file', 'x\n')
    await use(reading('file'))
    assert.ok((await ask(writing('file', 'x x\n'))).waits)
    assertMatches((await approve()).results, [/^Wrote/])
    for (const [call, refusal] of [
      [writing('file', 'new'), /changed since you read it/],
      [editing('file', 'x', 'y', { replace_all: true }), /4 times now, and not 3/],
    ]) {
      assert.ok((await ask(call)).waits)
      appendFileSync(path('file'), 'x\n')
      assertMatches((await approve()).results, [refusal])
    }
    assert.equal(read('file'), 'x x\nx\nx\n')
  })

  test(`${where}: a call is checked once those before it have run`, async (t) => {
    const { ask, approve, read } = await setUp(t)
    await ask(writing('file', 'one'), editing('file', 'one', 'two'))
    await approve()
    await approve()
    assert.equal(read('file'), 'two')
  })

  const REFUSED = [
    [bash('rm *.csv', { cwd: 'scratch' }), /no argument "cwd". Its arguments are: command timeout/],
    [bash('rm *.csv', { timeout: 0 }), /"timeout" to be of type integer, from 1/],
    [bash('rm *.csv', { timeout: '5' }), /"timeout" to be of type integer/],
    [bash('rm *.csv', { timeout: 120_000 }), /"timeout" is in seconds, and at most 600/],
    [bash('rm *.csv\0'), /NUL/],
    [{ name: 'write', input: { path: 'new', content: '', append: true } }, /no argument "append"/],
    [editing('a.csv', 'a', 'b', { dry_run: true }), /no argument "dry_run"/],
    [editing('a.csv', 'absent', 'b'), /old_text is not in/],
    [reading('a.csv', { tail: 1 }), /no argument "tail"/],
    [reading('a.csv', { limit: 0 }), /"limit" to be of type integer, from 1/],
    [reading('a.csv', { limit: 2 ** 53 }), /"limit" .* to 9007199254740991|past 2\^53/],
    [reading('.env'), /No such file/],
    [writing('~/notes', ''), /nothing in a path is expanded/],
    [writing('../outside', ''), /outside the workspace/],
    [writing('a.csv', ''), /you have not read it/],
  ]
  const [calls, refusals] = [0, 1].map((column) => REFUSED.map((row) => row[column]))

  test(`${where}: an argument that cannot be honoured is refused by name`, async (t) => {
    const { use, write, read, has } = await setUp(t)
    write('a.csv', 'a')
    assertMatches(await use(...calls), refusals)
    assert.deepEqual([read('a.csv'), has('new'), has('~')], ['a', false, false])
  })

  test(`${where}: nobody is asked about a call that would be refused`, async (t) => {
    const { ask, write } = await setUp(t)
    write('a.csv', 'a')
    const { asked, results } = await ask(...calls)
    assert.deepEqual(asked, [])
    assertMatches(results, refusals)
  })

  test(`${where}: a file in another encoding is never damaged`, async (t) => {
    const { use, write, read } = await setUp(t)
    const bytes = (text) => Buffer.from(text, 'latin1')
    const cases = {
      'latin-1': [bytes('caf\xe9\n'), (name) => writing(name, 'café!\n')],
      guessed: [bytes('caf\xe9\n'), (name) => writing(name, 'cafe\n')],
      'shift-jis': [
        bytes('\x95\x5c \\\n'),
        (name) => editing(name, '\\', '/', { replace_all: true }),
      ],
      gbk: [bytes('\xd6\x78\xd6\xa1\n'), (name) => editing(name, 'x', 'y')],
      'euc-kr': [bytes('\xb0\xc3\xa9\xa1\n'), (name) => editing(name, 'é', 'e')],
      'iso-2022-jp': [bytes('\x1b$BF|K\\\x1b(B\n'), (name) => editing(name, '|', '/')],
      'utf-16-unmarked': [bytes('a\0\n\0'), (name) => writing(name, 'b\n')],
      'utf-32': [bytes('\xff\xfe\0\0a\0\0\0'), (name) => writing(name, 'b')],
    }
    const entries = Object.entries(cases)
    for (const [name, [content]] of entries) write(name, content)
    await use(...entries.map(([name]) => reading(name)))
    const results = await use(...entries.map(([name, [, call]]) => call(name)))
    for (const [index, [name, [content]]] of entries.entries()) {
      assert.deepEqual(read(name, null), content, name)
      assert.match(results[index], /not UTF-8|not text in an encoding/)
    }
  })

  test(`${where}: a file that usually holds secrets asks first`, async (t) => {
    const { ask, approve, use, write, path, mock } = await setUp(t)
    write('.env', 'PASSWORD=hunter2-hunter2\n')
    symlinkSync('.env', path('notes'))
    assert.deepEqual((await ask(reading('notes'))).asked, [{ path: 'notes' }])
    assert.doesNotMatch(JSON.stringify(mock.last.body), /hunter2/)
    assertMatches((await approve()).results, [/hunter2/])
    assertMatches(await use(reading('.env')), [/hunter2/])
  })
}
