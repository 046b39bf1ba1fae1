// What progress says in a pipe or a log file, and what `cairn log` adds to it.
import assert from 'node:assert/strict'
import { once } from 'node:events'
import { test } from 'node:test'
import { bash, calling, editing, KEY, reading, setUp, writing } from './support.mjs'

test('a failed command leaves its last lines, and one that works leaves none', async (t) => {
  const failing = `seq 100; printf '\\033[31mred\\033[0m\\n1%%\\r99%%\\n'; cat key; exit 3`
  const { cairn, ok, write } = await setUp(t, calling(bash('seq 700 710'), bash(failing)))
  write('key', KEY)
  const tail = [94, 95, 96, 97, 98, 99, 100, 'red', '99%', '\\[redacted\\]']
  const shown = new RegExp(
    `✓ bash seq.*\n  ✗ bash .* · \\[exit status 3\\] · \\S+\n    ${tail.join('\n    ')}\n\\S* `,
  )
  assert.match((await cairn(['run', '--yes', 'Go.'])).stderr, shown)
  assert.match(await ok(['log']), /\n {4}99%\n {4}\[redacted\]\nDone\./)
})

test('a change shows its diff, bounded and without secrets', async (t) => {
  const { cairn, write, read } = await setUp(t, [
    { calls: [reading('old')] },
    {
      calls: [
        editing('a', 'two', 'new\x1B'),
        writing('old', 'kept\nadded\n'),
        writing('long', `${'x'.repeat(999)}\n`.repeat(100)),
        editing('.env', 'DEBUG=0', 'DEBUG=1'),
      ],
    },
    'Done.',
  ])
  write('a', `${KEY}\ntwo\n`)
  write('old', 'kept\ndropped\n')
  write('.env', 'PASSWORD=hunter2\nDEBUG=0\n')
  const { stderr } = await cairn(['run', '--yes', 'Go.'])
  assert.match(stderr, /✓ edit a .*\n +1 {3}\[redacted\]\n +2 - two\n +2 \+ new␛\n/)
  assert.match(stderr, /✓ write old .*\n +1 {3}kept\n +2 - dropped\n +2 \+ added\n/)
  assert.match(stderr, /✓ write long .*\n( +\d+ \+ x{199}…\n){24} +… and 76 more lines\n/)
  assert.match(stderr, /✓ edit \.env .*\n {4}- DEBUG=0\n {4}\+ DEBUG=1\n/)
  assert.match(read('.env'), /DEBUG=1/)
  assert.doesNotMatch(stderr, /hunter2|sk-test/)
})

test("on an executor, a failure and an edit are shown from the call's own texts", async (t) => {
  const code = `await tools.edit({ path: 'a', old_text: 'old', new_text: 'new' })
    await tools.bash({ command: 'echo why; exit 2' }).catch(() => {})`
  const world = await setUp(t, calling({ name: 'exec', input: { code } }))
  world.write('a', 'old\n')
  world.env.CAIRN_TOKEN = 'a-token-for-tests'
  const hand = world.start(['hand', '--listen', '0', '--tools', 'bash,edit'])
  await once(hand.stdout, 'data')
  const url = hand.output.stdout.trim()
  const { stderr } = await world.cairn(['run', '--yes', '--executor', url, 'Go.'])
  assert.match(stderr, /✓ edit a .*\n {4}- old\n {4}\+ new\n.*✗ bash .*status 2.*\n {4}why\n/)
})

test('a pipe gets the source of Markdown', async (t) => {
  const source = `# Title\n\n\n- **bold** ${'word '.repeat(50)}\n|a|\n|-|\n`
  const { ok } = await setUp(t, source)
  assert.equal(await ok(['run', 'Go.']), source)
})

test('the last line has the cost and the context, as far as they are known', async (t) => {
  const usage = { input: 49_000, output: 1000 }
  const { cairn } = await setUp(t, { text: 'Hello.', usage })
  const line = async (config) =>
    (await cairn(['run', '--model', 'own', '--config', JSON.stringify(config), 'Go.'])).stderr
  assert.match(await line({}), /^ {2}49k tokens in, 1\.0k out · context 50k · \S+ · own\n$/)
  assert.match(
    await line({ context_window: 200_000, prices: { own: { input: 10, output: 10 } } }),
    / out · \$0\.5000 · context 25% · /,
  )
})

test("a subagent is named, and adds to the turn's cost but not to its context", async (t) => {
  const { cairn, ok } = await setUp(t, ({ prompts, step, index }) => {
    const usage = { input: prompts[0] === 'Help.' ? 90_000 : 1000, output: 0 }
    if (prompts[0] === 'Help.') {
      return step === 0 ? { calls: [bash('echo inner')], usage } : { text: 'Helped.', usage }
    }
    if (index === 0) return { calls: [{ name: 'spawn_agent', input: { task: 'Help.' } }], usage }
    return { text: 'Done.', usage }
  })
  const config = { context_window: 200_000, prices: { own: { input: 10, output: 10 } } }
  const flags = ['--yes', '--subagents', '--model', 'own', '--config', JSON.stringify(config)]
  const { stderr } = await cairn(['run', ...flags, 'Go.'])
  assert.match(stderr, /\[(a\d+)\] starts: Help\.\n[\s\S]*✓ \[\1\] bash echo inner/)
  assert.match(stderr, / · \$1\.8\d · context <1% · /)
  assert.match(await ok(['log', '-v']), /\[(a\d+)\] says:\n {4}Helped\.\n[\s\S]*\[\1\] completed\n/)
})

test('`cairn log --verbose` has what the plain log leaves out', async (t) => {
  const { cairn, ok, write } = await setUp(t, [
    { thinking: 'First this.\nThen that.', calls: [bash('seq 500 |\n  cat', { timeout: 9 })] },
    { calls: [editing('a', 'old', `new ${'x'.repeat(900)}`)] },
    { calls: [bash('touch no')] },
    'Done.',
  ])
  write('a', 'old\n')
  await cairn(['run', 'Go.'])
  await cairn(['approve'])
  await cairn(['approve'])
  await ok(['deny', '--reason', 'Not now.'])
  const [plain, verbose] = [await ok(['log']), await ok(['log', '--verbose'])]
  for (const detail of [
    /Thinking:\n {4}First this\.\n {4}Then that\.\n/,
    /→ bash\n {4}command:\n {4}seq 500 \|\n {6}cat\n {4}timeout: 9\n/,
    /bash is approved by a person\n {2}✓ bash.*\n( {4}\d+\n){500} {2}\S/,
    /path: a\n {4}- old\n {4}\+ new x{900}\n/,
    /bash is denied by a person: Not now\.\n/,
    /Request: \S+ tokens in, \d+ out · \$0\.\d+ · claude/,
  ]) {
    assert.match(verbose, detail)
    assert.doesNotMatch(plain, detail)
  }
})

test('the log says which turn a retry carries on', async (t) => {
  const { cairn, ok } = await setUp(t, [{ http: 400 }, 'Done.'])
  await cairn(['run', 'Go.'])
  await ok(['retry'])
  assert.match(
    await ok(['log']),
    /turn (\w+)\n> Go\.\n.*left the conversation.*\n {2}Failed: .*\n\n.* turn \S+\n {2}Carries on turn \1\.\n(> Go\.\n)?Done\./,
  )
})
