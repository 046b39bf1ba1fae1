// Settings at a terminal: above all the answers "always" and "every file".
import assert from 'node:assert/strict'
import {
  chmodSync,
  lstatSync,
  mkdirSync,
  readFileSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs'
import { dirname, join } from 'node:path'
import { test } from 'node:test'
import { call, pathOf } from '../mcp/support.mjs'
import { settingsPath, writeSettings } from './settings-file.mjs'
import { bash, PROGRAM, writing } from './support.mjs'
import { converse, openShell, openTerminal } from './terminal.mjs'

const inSteps = (...calls) => [...calls.map((call) => ({ calls: [call] })), 'Done.']
/** Runs the prompt as a command, and answers with it. */
const obeying = ({ step, prompt }) => (step === 0 ? { calls: [bash(prompt)] } : `Did ${prompt}.`)
const rulesIn = (path) => JSON.parse(readFileSync(path, 'utf8')).allow

test('"always" shows a rule, saves it, and is not asked again', async (t) => {
  const shell = await converse(t, inSteps(bash('ls -a'), bash('ls -l'), bash('ls; ls')))
  const path = settingsPath(shell)
  await shell.enter('Go.')
  await shell.shows(
    /ls -a\n {2}Allow\? \[y\]es, \[n\]o, \[a\]lways \(saves `ls`\), or say why not:$/,
  )
  await shell.enter('a')
  await shell.shows(/Saved `ls` in \S+config\.json\n.*ls; ls\n {2}Allow\?.*for this command.*:$/s)
  assert.equal(readFileSync(path, 'utf8'), '{\n  "allow": [\n    "ls"\n  ]\n}\n')
  assert.equal(statSync(path).mode & 0o777, 0o600)
  shell.mock.script(obeying)
  await shell.ok(['run', 'ls -t'])
})

test('a command runs confined from "always" on, and unconfined after "yes"', async (t) => {
  const hook = (name) => bash(`touch .git/hooks/${name}`)
  const shell = await converse(t, inSteps(hook('always'), hook('always'), hook('yes')))
  shell.write('.git/hooks/old', '')
  await shell.enter('Go.')
  await shell.shows(/always\n {2}Allow\?.*:$/)
  await shell.enter('a')
  await shell.shows(/yes\n {2}Allow\?.*:$/)
  await shell.enter('y')
  await shell.shows(/Done\./)
  assert.deepEqual([shell.has('.git/hooks/always'), shell.has('.git/hooks/yes')], [false, true])
})

test('"always" offers no rule that would allow any command', async (t) => {
  const offers = {
    'npm test -- cart': 'npm test',
    'npm run lint:fix -s': 'npm run lint:fix',
    'git status -s': 'git status',
    'make check -j2': 'make check',
    'python3 -m pytest -q': 'python3 -m pytest',
  }
  const others = ['python3 a.py', 'node a.js', 'sh a', 'sudo ls', 'env ls', 'xargs ls', 'rm a']
  others.push('npm exec a', 'npm run', 'make -f a', 'git push', 'git diff --output=a', 'A=b ls')
  const commands = [...Object.keys(offers), ...others]
  const { enter, shows } = await converse(t, inSteps(...commands.map((each) => bash(each))))
  await enter('Go.')
  for (const command of commands) {
    const screen = await shows(new RegExp(`${command}\\n {2}Allow\\?.*:$`))
    assert.equal(/saves `(.*)`.*$/.exec(screen)?.[1], offers[command], command)
    await enter('n')
  }
})

test('a command that would run unconfined has no "always"', async (t) => {
  const { enter, shows } = await converse(t, inSteps({ ...bash('ls'), name: 'bash_unconfined' }))
  await enter('Go.')
  await shows(/Allow\? \[y\]es, \[n\]o, or say why not:$/)
})

test('"always" saves the name of an MCP tool, and allows no other', async (t) => {
  const calls = [call('s__echo', { text: 'a' }), call('s__echo', { text: 'b' }), call('s__pid')]
  const shell = await openShell(t, inSteps(...calls))
  const s = {
    command: process.execPath,
    args: [pathOf('./unruly.mjs'), shell.path('log'), 'usual'],
  }
  const path = writeSettings(shell, { mcpServers: { s } })
  await shell.enter('$CAIRN run Go.')
  await shell.shows(/saves `mcp__s__echo`.*:$/)
  await shell.enter('a')
  await shell.shows(/saves `mcp__s__pid`.*:$/)
  await shell.enter('n')
  await shell.shows(/Done\./)
  assert.deepEqual(rulesIn(path), ['mcp__s__echo'])

  shell.mock.script(inSteps(...calls))
  const { status, stderr } = await shell.cairn(['run', 'Go.'])
  assert.deepEqual([status, stderr.match(/(?<=\? )mcp__\w+/g)], [3, ['mcp__s__pid']])
})

test('on a terminal too, --output-schema shows only the checked JSON', async (t) => {
  const { enter, shows, write } = await openShell(t, 'Here:\n```json\n{ "a": "*b*" }\n```')
  write('schema.json', '{"type": "object", "properties": {"a": {"type": "string"}}}')
  await enter('$CAIRN run --output-schema schema.json Go.')
  assert.doesNotMatch(await shows(/\n\{"a":"\*b\*"\}\n.*\n\$$/s), /Here/)
})

test('a saved rule changes nothing else of the file', async (t) => {
  const { enter, shows, ...world } = await converse(t, obeying)
  const utf16 = (text) => Buffer.from(`\ufeff${text}`, 'utf16le')
  // A bar marks what is added, with the rule in place of the %.
  const cases = [
    ['{"allow":["a"|, %|]}'],
    ['{"allow":["a","b"|,%|],"model":"é"}'],
    ['\ufeff{\r\n\t"allow": [\r\n\t\t"a \\"]"|,\r\n\t\t%|\r\n\t]\r\n}'],
    ['{ "allow": [|%|] }\n'],
    ['{\n    "limits": {"allow": [1.50]}|,\n    "allow": [%]|\n}\n\n'],
    ['{\r\n  "model": "世"|,\r\n  "allow": [%]|\r\n}\r\n', utf16],
    ['{"allow": ["a"|, %|]}', (text) => utf16(text).swap16()],
    ['{|\n  "allow": [\n    %\n  ]\n|}'],
  ]
  const target = join(world.home, 'dotfiles.json')
  mkdirSync(dirname(settingsPath(world)), { recursive: true })
  symlinkSync(target, settingsPath(world))
  for (const [i, [marked, encode = (text) => Buffer.from(text)]] of cases.entries()) {
    const [before, added, after] = marked.split('|')
    writeFileSync(target, encode(before + after))
    chmodSync(target, 0o640)
    await enter(`make t${i}`)
    await shows(new RegExp(`saves .make t${i}.*:$`))
    await enter('a')
    await shows(new RegExp(`Did make t${i}.*\\n\\n>$`, 's'))
    assert.deepEqual(
      readFileSync(target),
      encode(before + added.replace('%', `"make t${i}"`) + after),
    )
    assert.equal(statSync(target).mode & 0o777, 0o640)
  }
  assert.ok(lstatSync(settingsPath(world)).isSymbolicLink())
})

test('a file that has been broken meanwhile is left alone, and the rule lasts until the exit', async (t) => {
  const shell = await converse(t, inSteps(bash('ls'), bash('ls -a')), { columns: 200 })
  const path = writeSettings(shell, '{\n"allow": [')
  await shell.enter('Go.')
  await shell.shows(/Allow\?.*:$/)
  await shell.enter('a')
  await shell.shows(/not saved: \S+config\.json:2: not JSON.*`ls` is allowed until.*Done\./s)
  assert.equal(readFileSync(path, 'utf8'), '{\n"allow": [')
})

test("programs that save at once keep each other's rules", async (t) => {
  const terminals = []
  t.after(() => Promise.all(terminals.map((each) => each.close())))
  const world = await openShell(t, obeying)
  const rules = ['make a', 'make b', 'make c', 'make d']
  for (const rule of rules) {
    const home = join(world.home, rule)
    mkdirSync(home)
    terminals.push(await openTerminal({ ...world, home }, { env: { CAIRN: PROGRAM } }))
    await terminals.at(-1).enter(`$CAIRN run ${rule}`)
    await terminals.at(-1).shows(/Allow\?.*:$/)
  }
  await Promise.all(terminals.map((each) => each.enter('a')))
  await Promise.all(terminals.map((each) => each.shows(/Saved/)))
  assert.deepEqual(rulesIn(settingsPath(world)).sort(), rules)
})

test('"every file" covers the workspace, but not git, secrets or the settings', async (t) => {
  const asking = ['.git/info/exclude', '.env', 'xdg/cairn/config.json']
  const calls = ['a', 'src/b', ...asking].map((path) => writing(path, 'x'))
  const { enter, shows, has, path } = await openShell(t, inSteps(...calls), { columns: 40 })
  await enter(`XDG_CONFIG_HOME=${path('xdg')} $CAIRN run Go.`)
  await shows(
    /\n {2}Allow\? \[y\]es, \[n\]o,\n {2}\[a\]lways for this file, \[e\]very file,\n {2}or say why not:$/,
  )
  await enter('e')
  for (const name of asking) {
    await shows(
      new RegExp(`\\? write ${name}\\n.*\\n.*\\n {2}\\[a\\]lways for this file,\\n.*not:$`),
    )
    await enter('n')
  }
  await shows(/Done\./)
  assert.deepEqual(['a', 'src/b', ...asking].filter(has), ['a', 'src/b'])
})
