import assert from 'node:assert/strict'
import { test } from 'node:test'
import {
  bash,
  calling,
  IGNORE_TERM,
  IS_LINUX,
  isAlive,
  KEY,
  LIST_DESCRIPTORS,
  onLinux,
  PROGRAM,
  setUp,
  until,
} from './support.mjs'

const STUBBORN = `echo partial; ${IGNORE_TERM}`

test('the model gets both streams, and how a command ended', async (t) => {
  const { use, folder } = await setUp(t)
  const results = await use(
    bash('pwd; cat; echo to stderr >&2'),
    bash('printf oops; exit 7'),
    bash('kill -9 $$'),
    bash('yes | head -1; echo "status ${PIPESTATUS[0]}"'),
    { name: 'bash', input: {} },
    bash(`: ${'x'.repeat(140_000)}`),
  )
  assert.deepEqual(
    results.map(({ text, isError }) => [text, Boolean(isError)]),
    [
      [`${folder}\nto stderr\n`, false],
      ['oops\n[exit status 7]', true],
      ['[killed by signal 9]', true],
      ['y\nstatus 141\n', false],
      ['bash needs "command" to be of type string', true],
      ['the command is too long: write it to a file, and run that', true],
    ],
  )
})

test('a command inherits no descriptor, not even one that the program did', async (t) => {
  const { ok, mock } = await setUp(t, calling(bash(`${LIST_DESCRIPTORS}; echo listed`)))
  await ok(['-c', 'exec "$0" run --yes Go. 3</dev/null 9</dev/null', PROGRAM], { command: 'sh' })
  assert.equal(mock.last.newResults[0].text, 'listed\n')
})

test('the model is told if there is no bash', async (t) => {
  const { ok, mock, folder } = await setUp(t, calling(bash('true')))
  await ok(['run', '--yes', 'Go.'], { env: { PATH: folder } })
  assert.match(mock.last.newResults[0].text, /bash.*: No such file or directory/)
})

test('a timeout kills the whole group, and gives the output so far', async (t) => {
  const { use, read } = await setUp(t)
  const [result] = await use(bash(STUBBORN, { timeout: 1 }))
  assert.equal(result.text, 'partial\n[timed out after 1 s, and was killed]')
  await until(() => !isAlive(read('pid').trim()))
})

for (const [signal, status, after] of [
  ['SIGINT', 130, /nothing to resume/],
  ['SIGTERM', 143, /outcome unknown/],
  ['SIGKILL', null, /outcome unknown/],
]) {
  test(`${signal} kills the whole group`, async (t) => {
    const { start, cairn, lineOf } = await setUp(t, calling(bash(STUBBORN)))
    const child = start(['run', '--yes', 'Go.'])
    const pid = await lineOf('pid')
    child.kill(signal)
    assert.equal((await child.ended).status, status)
    await until(() => !isAlive(pid))
    assert.match((await cairn(['resume', '--yes'])).stderr, after)
  })
}

test(
  '200 MB of output leaves memory flat, and the model a head and a tail',
  onLinux('/proc'),
  async (t) => {
    const peak = bash(`awk '/VmHWM/ { print $2 }' /proc/$PPID/status`)
    const flood = bash(`printf first; head -c 200000000 /dev/zero; printf '\\377last'`)
    const { ok, mock } = await setUp(t, [
      { calls: [peak] },
      { calls: [flood] },
      { calls: [peak] },
      'Done.',
    ])
    await ok(['run', '--yes', 'Go.'])
    const [before, output, after] = mock.last.results.map(({ text }) => text)
    const [, head, omitted, tail] = /^first(�+)\n\[(\d+) bytes omitted\]\n(�+)last$/.exec(output)
    assert.equal(head.length + Number(omitted) + tail.length, 200_000_001)
    assert.ok(after - before < 20_000, `${before} KiB grew to ${after} KiB`)
  },
)

test('characters survive one-byte writes and the cuts in long output', async (t) => {
  const { use } = await setUp(t)
  const bytes = [...Buffer.from('世😀')].map((byte) => byte.toString(8)).join(' ')
  const [slow, ...long] = await use(
    bash(`for byte in ${bytes}; do printf "\\\\$byte"; sleep 0.01; done`),
    ...['', 'a', 'ab', 'abc'].map((pad) =>
      bash(`printf '${pad}'; printf '😀%.0s' {1..20000}; printf '${pad}'`),
    ),
  )
  assert.equal(slow.text, '世😀')
  for (const { text } of long)
    assert.match(text, /^[abc]*(😀)+\n\[\d+ bytes omitted\]\n(😀)+[abc]*$/)
})

test('a background child neither blocks its call nor dies of its output', async (t) => {
  const waitFor = (name) => `until [ -e ${name} ]; do sleep 0.01; done`
  const { ok, mock } = await setUp(t, [
    {
      calls: [bash(`(${waitFor('go')}; head -c 1000000 /dev/zero && touch wrote) & echo started`)],
    },
    { calls: [bash(`touch go; ${waitFor('wrote')}; echo alive`)] },
    'Done.',
  ])
  await ok(['run', '--yes', 'Go.'])
  assert.deepEqual(
    mock.last.results.map(({ text }) => text),
    ['started\n', 'alive\n'],
  )
})

test('no credential reaches a command, or the journal through one', async (t) => {
  const showParent = IS_LINUX ? 'cat /proc/$PPID/environ' : 'ps -Eww -p $PPID'
  const { ok, mock, write, read } = await setUp(
    t,
    calling(bash(`env > seen; ${showParent} > parent; cat .env`)),
  )
  write('.env', `KEY=${KEY}\nOTHER=other-secret\n`)
  const env = {
    OPENAI_API_KEY: 'other-secret',
    AI_GATEWAY_API_KEY: 'other-secret',
    ORDINARY: 'kept',
  }
  await ok(['run', '--yes', '--unconfined', 'Go.'], { env })
  assert.equal(mock.last.newResults[0].text, 'KEY=[redacted]\nOTHER=[redacted]\n')
  assert.match(read('seen'), /ORDINARY=kept/)
  for (const name of ['seen', 'parent']) {
    assert.match(read(name), /PATH=/)
    assert.doesNotMatch(read(name), new RegExp(`${KEY}|other-secret`))
  }
  await ok(['run', '--yes', '--unconfined', 'Go.'], {
    env: { ...env, ALIAS: `Bearer ${KEY}`, ALIAS_2: 'other-secret' },
  })
  for (const name of ['seen', 'parent']) assert.doesNotMatch(read(name), /ALIAS/)
})

test('a placeholder for a key costs a command no other variable', async (t) => {
  const script = calling(bash('echo "$FOLDER" > seen'))
  const { ok, read } = await setUp(t, script, { mock: { key: 'lm-studio' } })
  const env = { ANTHROPIC_API_KEY: 'lm-studio', FOLDER: '/opt/lm-studio/bin' }
  await ok(['run', '--yes', 'Go.'], { env })
  assert.equal(read('seen'), '/opt/lm-studio/bin\n')
})

test('no part of a key is left where long output or a long line is cut', async (t) => {
  const { use, write } = await setUp(t)
  const dots = (count) => '.'.repeat(count)
  const splits = Array.from({ length: KEY.length + 1 }, (_, split) => split)
  for (const split of splits) {
    write(`output-${split}`, dots(11_999 - split) + KEY + dots(500) + KEY + dots(20_000 - split))
    write(`line-${split}`, dots(48_000 - split) + KEY + dots(500))
  }
  const outputs = await use(...splits.map((split) => bash(`cat output-${split}`)))
  const lines = await use(
    ...splits.map((split) => ({ name: 'read', input: { path: `line-${split}` } })),
  )
  for (const split of splits) {
    const whole = split === KEY.length ? '[redacted]' : ''
    const [omitted, after] = whole ? [500, 48_000] : [500 + 2 * KEY.length, 48_000 - split]
    assert.equal(
      outputs[split].text.replaceAll('.', ''),
      `${whole}\n[${omitted} bytes omitted]\n${whole}`,
    )
    assert.ok(
      lines[split].text
        .replaceAll('.', '')
        .startsWith(`${whole}\n[The rest is left out of line 1, after ${after} bytes`),
    )
  }
})

test('what a finished call left in the background outlives the program', async (t) => {
  const { use, write, lineOf } = await setUp(t)
  await use(bash('(until [ -e go ]; do sleep 0.01; done; echo alive > after) &> /dev/null &'))
  write('go', '')
  assert.equal(await lineOf('after'), 'alive')
})
