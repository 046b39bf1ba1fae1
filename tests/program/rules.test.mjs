// Which calls the `allow` rules of the settings file answer.
import assert from 'node:assert/strict'
import { existsSync, readdirSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { startExecutor, TOKEN } from '../code/program.mjs'
import { runToEnd } from '../code/support.mjs'
import { writeSettings } from './settings-file.mjs'
import { bash, calling, setUp } from './support.mjs'

const PROGRAMS = ['show', 'other', 'git', 'find', 'rg', 'make', 'go', 'sort', 'npm']
const PRINT_WORDS = `#!/bin/sh\nprintf '%s¦' "\${0##*/}" "$@"; echo ran\n`

/** Offers `commands` under `allow`, and refuses those that ask. Gives the output of each that ran. */
async function outputsOf(t, allow, commands) {
  const calls = commands.map((command, i) => ({ ...bash(command), id: `call_${i}` }))
  const world = await setUp(t, calling(...calls))
  for (const name of PROGRAMS) world.write(`bin/${name}`, PRINT_WORDS, { mode: 0o755 })
  for (const name of ['a', 'ab', '.env']) world.write(name, '')
  writeSettings(world, { allow })
  const env = { PATH: `${world.path('bin')}:${world.env.PATH}`, a: 'a variable' }
  let result = await world.cairn(['run', 'Go.'], { env })
  while (result.status === 3)
    result = await world.cairn(['deny', '--all', '--reason', 'ASKED'], { env })
  assert.equal(result.status, 0, result.stderr)
  assert.deepEqual(readdirSync(world.folder).sort(), ['.env', 'a', 'ab', 'bin'])
  return world.mock.last.newResults.map(({ text }) => (text.includes('ASKED') ? undefined : text))
}

/** Expects the commands of `allowed` to run, and those of `asking` not to. */
async function check(t, allow, allowed, asking) {
  const commands = [...asking, ...allowed]
  const outputs = await outputsOf(t, allow, commands)
  assert.deepEqual(
    commands.filter((_, i) => outputs[i]?.endsWith('ran\n')),
    allowed,
  )
  assert.ok(outputs.slice(0, asking.length).every((output) => output === undefined))
}

test('a rule matches whole words, however they are quoted', (t) =>
  check(
    t,
    ['show a', "other 'two words'"],
    [
      'show a',
      ' \tshow  a b -c --d=e ',
      `"sh"'ow' \\a`,
      `show a '; other $(other) > x' "&& \\$a \\\`" \\; "two\nlines"`,
      'show a HEAD~1 a#b café',
      'other two\\ words more',
    ],
    [
      'show',
      'show ab',
      'show b a',
      'showa',
      "'show a'",
      './bin/show a',
      'SHOW a',
      'other two words',
    ],
  ))

test('a command that is chained, substituted, redirected or expanded asks', (t) =>
  check(
    t,
    ['show'],
    ['show'],
    [
      ...[';', '&&', '||', '|', '|&', '&', '\n', '\r'].map((join) => `show ${join} other`),
      ...[
        '$(other)',
        '`other`',
        '"$(other)"',
        '"`other`"',
        '<(other)',
        '>(other)',
        '$((1))',
        '$[1]',
      ]
        .concat(['> x', '>> x', '2>x', '&>x', '2>&1', '< a', '<<< a', '<<END\na\nEND', '&'])
        .concat(['$a', '"$a"', `\${a:=b}`, "$'\\x41'", '$"a"', '*', 'a?', '[a]', '{a,b}'])
        .concat(['~', 'x=~', 'x=a:~', '# comment', 'a\\\nb', '"a\\\nb"', "'open", '"open', '\\'])
        .concat(['() { other; }', '"\\\\"; other "'])
        .map((rest) => `show ${rest}`),
      ...['a=b ', 'PATH=. ', '! ', 'time ', 'env ', '> x ', '\n'].map((lead) => `${lead}show`),
      '(show)',
      '{ show; }',
    ],
  ))

test('an option that runs or writes something else asks, unless the rule has it', (t) =>
  check(
    t,
    ['git', 'find', 'rg', 'make test', 'go test', 'sort -o', 'npm test'],
    [
      'git diff --stat --oneline --output-indicator-new=+',
      'git switch -c topic',
      'find . -name exec',
      'rg --pretty pre',
      'make test -j4',
      'go test -v ./...',
      'sort -o x',
      'npm test -- --watch',
    ],
    [
      'git -c core.pager=other log',
      'git --exec-path=. x',
      'git diff --output=x',
      'git log "--output" x',
      'git grep -nOother a',
      'git grep --open=other a',
      'git rebase -x other',
      'git fetch --upload-pack other',
      'git bisect run other',
      'find . -exec other \\;',
      'find . -delete',
      'rg --pre other a',
      'make test SHELL=other',
      'make test --eval=x',
      'go test -exec other',
      'sort -o x --compress-program=other',
      'npm test --script-shell=other',
    ],
  ))

test('a command that names a file with secrets asks', (t) =>
  check(
    t,
    ['show'],
    ['show a', 'show password'],
    ['show .env', 'show a "./.env"', 'show -r ../.ssh'],
  ))

/** What a reader would take the words to be, knowing only about quotes. */
function wordsAsWritten(command) {
  const piece = /'([^']*)'|"((?:\\.|[^"\\])*)"|\\(.)|([^ \t'"\\])/gs
  const unquote = (_, single, double, escaped, plain) =>
    single ?? double?.replace(/\\([$`"\\])/g, '$1') ?? escaped ?? plain
  const words = command.match(new RegExp(`(?:${piece.source})+`, 'gs'))
  return words.map((word) => word.replace(piece, unquote))
}

test('whatever a rule matches, bash runs as just those words', async (t) => {
  let state = Number(process.env.SEED ?? 1)
  const below = (count) => {
    state = (state * 48271) % 2147483647
    return state % count
  }
  const pick = (list) => list[below(list.length)]
  const MARKS = [...'!"#$%&\'()*+,-./:;<=>?@[\\]^_`{|}~ \t\n\r\x01\x7fé世']
  const PHRASES = ['a', 'a', 'a=', '$a', '$(other)', '`other`', ';other', '>x', '{a,b}', '~/']
  PHRASES.push(' * ', ' a? ', ' [a] ', ' ~ ', ' a=~ ', ' a=b:~ ')
  const atom = () => pick(below(2) ? MARKS : PHRASES)
  const some = (make) => Array.from({ length: 1 + below(3) }, make).join('')
  const piece = () =>
    pick([
      atom,
      atom,
      () => ' ',
      () => `\\${atom()}`,
      () => `'${some(atom)}'`,
      () => `"${some(atom)}"`,
    ])()
  const commands = Array.from(
    { length: 400 },
    () => `show${pick([' ', ' ', ' a', ''])}${some(piece)}`,
  )

  const outputs = await outputsOf(t, ['show'], commands)
  const ran = [...commands.keys()].filter((i) => outputs[i] !== undefined)
  assert.ok(ran.length > 100 && ran.length < 350, `${ran.length} ran`)
  for (const i of ran) {
    const expected = [...wordsAsWritten(commands[i]), 'ran\n'].join('¦')
    assert.equal(outputs[i], expected, JSON.stringify(commands[i]))
  }
})

test('with nobody to ask, only the calls that no rule covers are left waiting', async (t) => {
  const world = await setUp(t, calling(bash('touch a'), bash('mkdir b'), bash('touch b/c')))
  writeSettings(world, { allow: ['touch'] })
  const { status, stderr } = await world.cairn(['run', 'Go.'])
  assert.deepEqual([status, stderr.match(/(?<=\? bash\n {4}).*/g)], [3, ['mkdir b']])
  assert.ok(world.has('a'))
  await world.ok(['approve'])
  assert.ok(world.has('b/c'))
})

test("rules answer for an executor's commands", async (t) => {
  const executor = await startExecutor(t, ['--tools', 'bash'])
  const world = await setUp(t)
  writeSettings(world, { allow: ['touch'] })
  async function statusOf(command) {
    world.mock.script(runToEnd(`await tools.bash({ command: '${command}' })`))
    const args = ['run', '--executor', executor.url, 'Go.']
    return (await world.cairn(args, { env: { CAIRN_TOKEN: TOKEN } })).status
  }
  assert.equal(await statusOf('touch a'), 0)
  assert.equal(await statusOf('touch b; touch c'), 3)
  assert.equal(await statusOf('touch .env'), 3)
  const made = ['a', 'b', 'c', '.env'].filter((name) => existsSync(join(executor.folder, name)))
  assert.deepEqual(made, ['a'])
})
