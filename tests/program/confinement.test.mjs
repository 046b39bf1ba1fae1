// Where a command can write when no person has approved it.
import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import {
  copyFileSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  realpathSync,
  rmSync,
  statSync,
  writeFileSync,
} from 'node:fs'
import { homedir } from 'node:os'
import { join } from 'node:path'
import { test } from 'node:test'
import { bash, calling, onLinux, PROGRAM, setUp, until, writing } from './support.mjs'

const IS_ROOT = process.getuid() === 0
const NOBODY = 65534
const CONFINED = /\[This command was confined\. It could write only to .*bash_unconfined asks/
const COMMIT = 'git -c user.name=A -c user.email=a@example.com commit -q'
const unconfined = (command) => ({ name: 'bash_unconfined', input: { command } })

/** A home that is not in a temporary folder, with the file `kept` and a repository in `work`. */
async function setUpHome(t, { asNobody = false } = {}) {
  const world = await setUp(t)
  const home = realpathSync(mkdtempSync(join(IS_ROOT ? '/var' : homedir(), '.cairn-test-')))
  t.after(() => rmSync(home, { recursive: true, force: true }))
  const at = (name) => join(home, name)
  const env = { HOME: home, CAIRN_DB: '', XDG_CONFIG_HOME: '', npm_config_update_notifier: 'false' }
  const shell = (command) =>
    execFileSync('bash', ['-ec', command], { cwd: home, env: { ...world.env, ...env } }).toString()
  shell(`echo kept > kept; git init -q work; cd work; ${COMMIT} --allow-empty -m first`)
  if (asNobody) copyFileSync(PROGRAM, at('cairn'))

  function cairn(args, { cwd = 'work', ...more } = {}) {
    const options = { cwd: at(cwd), env: { ...env, ...more.env } }
    if (!asNobody) return world.cairn(args, options)
    shell(`chown -R ${NOBODY}:${NOBODY} .`)
    const user = [`--reuid=${NOBODY}`, `--regid=${NOBODY}`, '--clear-groups']
    return world.cairn([...user, at('cairn'), ...args], { ...options, command: 'setpriv' })
  }
  return {
    world,
    env,
    at,
    shell,
    cairn,
    text: (name) => readFileSync(at(name), 'utf8'),
    configure(settings) {
      mkdirSync(at('.config/cairn'), { recursive: true })
      writeFileSync(at('.config/cairn/config.json'), JSON.stringify(settings))
    },
    /** Runs commands or calls under --yes, and gives their results. */
    async run(calls, { flags = [], ...more } = {}) {
      world.mock.script(calling(...calls.map((call) => (call.name ? call : bash(call)))))
      const { status, stderr } = await cairn(['run', '--yes', ...flags, 'Go.'], more)
      assert.equal(status, 0, stderr)
      return world.mock.last.newResults
    },
  }
}

function assertAll(results, isError, pattern = /(?:)/) {
  for (const [i, result] of results.entries()) {
    assert.equal(Boolean(result.isError), isError, `${i}: ${result.text}`)
    assert.match(result.text, pattern, `${i}: ${result.text}`)
  }
}

for (const asNobody of IS_ROOT && process.platform === 'linux' ? [false, true] : [false]) {
  const who = asNobody ? 'another user' : 'this user'

  test(`${who}: a write outside fails, however it is made`, async (t) => {
    const { run, at, text } = await setUpHome(t, { asNobody })
    const before = statSync(at('kept'))
    const results = await run([
      'echo lost > ../kept',
      'rm ../kept',
      'mkdir ~/made',
      'ln -s ../kept link && echo lost >> link',
      'ln -s .. up && mv up/kept .',
      'ln ../kept hard && echo lost > hard',
      `sh -c "sh -c 'echo lost > ../kept'"`,
      `perl -e 'truncate("../kept", 0) or die $!'`,
      'chmod 000 ../kept',
      'touch ../kept',
      'echo lost > /proc/$PPID/root$HOME/kept',
    ])
    assertAll(results, true, process.platform === 'linux' ? CONFINED : undefined)
    const after = statSync(at('kept'))
    assert.deepEqual(
      [text('kept'), after.mode, after.mtimeMs],
      ['kept\n', before.mode, before.mtimeMs],
    )
    assert.ok(!existsSync(at('made')))
  })

  test(`${who}: a command cannot lift its confinement`, onLinux('mounts'), async (t) => {
    const { run, text } = await setUpHome(t, { asNobody })
    const lift =
      'mount -o remount,bind,rw /; umount .git/config; echo lost > ../kept || echo lost > .git/config'
    assertAll(await run([lift, `unshare -Urm sh -c '${lift}'`]), true)
    assert.equal(text('kept'), 'kept\n')
    assert.match(text('work/.git/config'), /\[core\]/)
  })

  test(`${who}: git, make, temporary files, caches and terminals work`, async (t) => {
    const { run, at, text } = await setUpHome(t, { asNobody })
    writeFileSync(
      at('work/Makefile'),
      'built:\n\tmkdir a b; echo built > a/f; ln a/f b/f; cp b/f $@\n',
    )
    const results = await run([
      'make',
      `git checkout -qb topic && git add -A && ${COMMIT} -m second && git gc -q && git log --oneline | wc -l`,
      'f=$(mktemp) && echo moved > $f && mv $f moved && echo > /dev/null && echo out > /dev/stderr',
      'mkdir ~/.cache/tool && echo cached > ~/.cache/tool/file',
      'tmux -S /tmp/cairn-tmux-$$ new-session -d true; s=$?; rm -f /tmp/cairn-tmux-$$; exit $s',
    ])
    assertAll(results, false)
    assert.equal(results[1].text.trim(), '2')
    assert.deepEqual(['work/built', 'work/moved', '.cache/tool/file'].map(text), [
      'built\n',
      'moved\n',
      'cached\n',
    ])
  })
}

test('npm installs and tests, with a cache that was not there', async (t) => {
  const { run, at, text } = await setUpHome(t)
  const scripts = { test: `node -e "fs.writeFileSync('tested', 'yes')"` }
  writeFileSync(at('work/package.json'), JSON.stringify({ name: 'a', version: '1.0.0', scripts }))
  assertAll(await run(['npm install --offline --no-audit && npm test']), false)
  assert.equal(text('work/tested'), 'yes')
  assert.notDeepEqual(readdirSync(at('.npm')), [])
})

test("the repository's hooks cannot be changed, replaced or redirected", async (t) => {
  const { run, at, shell, text } = await setUpHome(t)
  shell(`cd work; rm -r .git/hooks; mkdir -p tools/real; ln -s real tools/hooks
    git config core.hooksPath tools/hooks; git config include.path ../shared; touch shared
    git init -q --bare .git/modules/deep/part`)
  const config = text('work/.git/config')
  const results = await run([
    'mkdir -p .git/hooks; echo x > .git/hooks/pre-commit',
    'echo x > tools/hooks/pre-commit',
    'echo x > .git/modules/deep/part/hooks/pre-commit',
    'git config core.hooksPath elsewhere',
    'echo x > shared',
    'mv .git old',
    'mv tools old',
    'rm tools/hooks',
    'echo ../elsewhere > .git/commondir',
    writing('.git/hooks/pre-commit', 'x'),
    writing('tools/hooks/pre-commit', 'x'),
    writing('.git/commondir', 'x'),
    'mv .git/HEAD HEAD; false',
    'echo x > .git/hooks/pre-commit',
  ])
  assertAll(results, true)
  assert.match(results[3].text, CONFINED)
  assert.match(results[9].text, /only a person may let you change/)
  assert.deepEqual(
    [readdirSync(at('work/.git/hooks')), readdirSync(at('work/tools/hooks'))],
    [[], []],
  )
  assert.deepEqual([text('work/.git/config'), text('work/shared')], [config, ''])
  assert.ok(!existsSync(at('work/.git/commondir')))
})

test("a hook's script is guarded too, and a checkout that it holds up fails", async (t) => {
  const { run, shell, text } = await setUpHome(t)
  shell(`cd work; mkdir -p .husky/_; echo old | tee .husky/pre-push script; git add -A; ${COMMIT} -m old
    git checkout -qb new; echo new > .husky/pre-push; ${COMMIT} -am new; git checkout -q -
    ln -s ../../script .git/hooks/pre-commit; git config core.hooksPath .husky/_`)
  const results = await run(['echo x > .husky/pre-push', 'echo x > script', 'git checkout new'])
  assertAll(results, true, CONFINED)
  assert.match(results[2].text, /do not commit that file/)
  assert.deepEqual([text('work/.husky/pre-push'), text('work/script')], ['old\n', 'old\n'])
})

test('a run under --yes says what its place and its settings will not do', async (t) => {
  const { cairn, configure, shell } = await setUpHome(t)
  const said = async (cwd) => (await cairn(['run', '--yes', 'Go.'], { cwd })).stderr
  shell('mkdir work/part')
  assert.doesNotMatch(await said('work'), /cairn:/)
  assert.match(await said('.'), /holds your home folder/)
  assert.match(await said('work/part'), /commands cannot commit/)
  configure({ allow_write: ['~/work', '~/absent'] })
  assert.match(await said('work/part'), /^cairn: allow_write: \S+\/absent: No such file[^:]*$/)
  configure({ allow_write: ['~/notes/*'] })
  assert.match(await said('work'), /config\.json:1: .*no wildcard/)
  configure({ allow: ['Edit'] })
  assert.match(await said('work'), /config\.json:1: .*names a tool/)
})

test('a linked work tree can commit, but no part of a work tree and no forged one', async (t) => {
  const { run, shell } = await setUpHome(t)
  shell(`mkdir work/part forged; git -C work worktree add -q ../linked
    echo "gitdir: $PWD/work/.git" > forged/.git`)
  const commands = [`date > new && git add new && ${COMMIT} -m new`, 'touch ~/work/.git/hooks/x']
  for (const [cwd, commits] of [
    ['work/part', false],
    ['linked', true],
    ['forged', false],
  ]) {
    const results = await run(commands, { cwd })
    assert.deepEqual(
      results.map((result) => !result.isError),
      [commits, false],
      cwd,
    )
  }
})

test("cairn's own files are safe even inside the workspace", async (t) => {
  const { run, cairn, at, shell, text } = await setUpHome(t)
  shell(`mkdir -p dotfiles .config/cairn; echo {} > dotfiles/cairn.json
    ln -s ../../dotfiles/cairn.json .config/cairn/config.json`)
  const flags = ['--db', at('data/agent.db')]
  const results = await run(
    [
      'rm -rf data',
      'mv data old',
      'echo > data/agent.db-wal',
      'mv .config old',
      'echo x > .config/cairn/config.json',
      'mv dotfiles old',
      'mkdir -p .local/state/cairn; echo x > .local/state/cairn/other.db',
      writing('.config/cairn/AGENTS.md', 'x'),
    ],
    { cwd: '.', flags },
  )
  assertAll(results, true)
  assert.equal(text('.config/cairn/config.json'), '{}\n')
  assert.match((await cairn(['log', ...flags])).stdout, /Done\./)
})

test('allow_write adds folders, but not by a link that a command could make', async (t) => {
  const { run, configure, shell, text } = await setUpHome(t)
  shell('mkdir out')
  configure({ allow_write: ['~/out/', '~/work/later'] })
  const results = await run([
    'echo new > ../out/new',
    'rm -rf later; ln -s .. later',
    'echo lost > ../kept',
  ])
  assert.deepEqual(
    results.map((result) => !result.isError),
    [true, true, false],
  )
  assert.deepEqual([text('out/new'), text('kept')], ['new\n', 'kept\n'])
})

test('the model can ask a person, and --yes does not answer for one', async (t) => {
  const { world, cairn, text } = await setUpHome(t)
  world.mock.script(calling(unconfined('echo asked > ../kept')))
  for (const args of [
    ['run', '--yes', 'Go.'],
    ['resume', '--yes'],
  ]) {
    const { status, stderr } = await cairn(args)
    assert.equal(status, 3, stderr)
    assert.match(stderr, /echo asked > \.\.\/kept\n.*cairn approve --session \w+ --yes call_/s)
  }
  assert.equal(text('kept'), 'kept\n')
  assert.match((await cairn(['sessions'])).stdout, /\[needs approval\]/)
  assert.equal((await cairn(['approve', '--yes'])).status, 0)
  assert.equal(text('kept'), 'asked\n')
})

test("only a person's own approval, or --unconfined, lifts it", async (t) => {
  const { world, cairn, run, text } = await setUpHome(t)
  for (const [answer, expected] of [
    [['resume', '--yes'], 'kept\n'],
    [['approve'], 'free\n'],
  ]) {
    world.mock.script(calling(bash('echo free > ../kept')))
    assert.equal((await cairn(['run', 'Go.'])).status, 3)
    assert.equal((await cairn(answer)).status, 0)
    assert.equal(text('kept'), expected)
  }
  await run(['echo lifted > ../kept', writing('.git/hooks/new', 'x')], { flags: ['--unconfined'] })
  assert.deepEqual([text('kept'), text('work/.git/hooks/new')], ['lifted\n', 'x'])
})

test('a command that a rule allows is confined', async (t) => {
  const { world, cairn, configure, at } = await setUpHome(t)
  configure({ allow: ['touch'] })
  world.mock.script(calling(bash('touch inside ../outside')))
  assert.equal((await cairn(['run', 'Go.'])).status, 0)
  assert.deepEqual([existsSync(at('work/inside')), existsSync(at('outside'))], [true, false])
})

test('a hand confines what no person approved', async (t) => {
  const { world, env, at, cairn, text } = await setUpHome(t)
  const token = { CAIRN_TOKEN: 'a-token-of-enough-letters' }
  const hand = world.start(['hand', '--listen', '0', '--tools', 'bash'], {
    cwd: at('work'),
    env: { ...env, ...token },
  })
  await until(() => hand.output.stdout.endsWith('\n'))
  const there = async (...args) =>
    (await cairn([...args, '--executor', hand.output.stdout.trim()], { env: token })).status
  const script = (tool) =>
    world.mock.script(
      calling({
        name: 'exec',
        input: { code: `await tools.${tool}({command: 'echo ${tool} > ../kept'})` },
      }),
    )

  script('bash')
  assert.equal(await there('run', '--yes', 'Go.'), 0)
  assert.match(world.mock.last.newResults[0].text, CONFINED)
  assert.equal(text('kept'), 'kept\n')
  for (const [tool, ...flags] of [['bash'], ['bash_unconfined', '--yes']]) {
    script(tool)
    assert.deepEqual([await there('run', ...flags, 'Go.'), await there('approve')], [3, 0])
    assert.equal(text('kept'), `${tool}\n`)
  }
  assert.equal(await there('run', '--yes', '--unconfined', 'Go.'), 2)
})

test(
  'where the system cannot confine, nothing runs unattended',
  onLinux('namespaces'),
  async (t) => {
    const world = await setUp(t, calling(bash('touch ran')))
    const forbid = 'echo 0 | tee /proc/sys/user/max_{user,mnt}_namespaces > /dev/null; exec "$@"'
    const cairn = (...args) =>
      world.cairn(['-Ur', 'bash', '-c', forbid, '-', PROGRAM, ...args], { command: 'unshare' })
    const refused = await cairn('run', '--yes', 'Go.')
    assert.equal(refused.status, 2)
    assert.match(
      refused.stderr,
      /cannot confine commands: it allows no user namespace.*--unconfined/,
    )
    assert.ok(!world.has('ran'))
    assert.equal((await cairn('run', '--yes', '--unconfined', 'Go.')).status, 0)
    assert.ok(world.has('ran'))
  },
)

test(
  'a command that swaps a folder for a link leads no write outside',
  onLinux('renameat2'),
  async (t) => {
    const { run, at, shell } = await setUpHome(t)
    shell('mkdir outside work/here; ln -s ../outside work/link')
    const renameat2 = process.arch === 'x64' ? 316 : 276
    const swap = `perl -e '@n = qw(here link); syscall(${renameat2}, -100, $n[0], -100, $n[1], 2) until -e "stop"'`
    const code = `
    await tools.bash({ command: ${JSON.stringify(`timeout 60 ${swap} &> /dev/null &`)} })
    for (let i = 0; i < 100; i++) await tools.write({ path: 'here/' + i, content: 'x' }).catch(() => {})
    await tools.write({ path: 'stop', content: '' })`
    const [result] = await run(
      [{ name: 'exec', input: { code: `// @exec: {"yield_time_ms": 60000}\n${code}` } }],
      { flags: ['--code-mode'] },
    )
    assert.match(result.text, /^Script completed/)
    assert.deepEqual(readdirSync(at('outside')), [])
  },
)
