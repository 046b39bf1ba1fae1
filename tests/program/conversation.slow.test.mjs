// The conversation, on a real terminal.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { test } from 'node:test'
import { gate } from 'cairn-agent/testing'
import { bash, editing, PROGRAM, reading, until, writing } from './support.mjs'
import { converse, PROMPT } from './terminal.mjs'

test('lines are edited, pasted and recalled, in any locale', async (t) => {
  const { mock, enter, type, press, paste, shows } = await converse(
    t,
    ({ index }) => `Reply ${index}.`,
    { env: { LC_ALL: 'C' } },
  )
  const answered = (count) => until(() => mock.requests.length === count).then(() => shows(PROMPT))
  await type('界x')
  await press('BSpace', 'C-a')
  await enter('世')
  await answered(1)
  await paste('one\n\ttwo\n')
  await type('three')
  await press('M-Enter')
  await enter('four')
  await answered(2)
  assert.deepEqual(mock.last.prompts, ['世界', 'one\n\ttwo\nthree\nfour'])

  await press('C-d')
  await shows(/To carry on: cairn --session \w+\n\$$/)
  await enter('clear; $CAIRN --continue')
  await shows(/> four\nReply \d\.\n.* tokens in.*\n\n>$/)
  await press('Up', 'Up', 'Enter')
  await answered(3)
  assert.equal(mock.last.prompts[2], '世界')
})

test('a line that wraps is redrawn as it is edited', async (t) => {
  const { mock, type, press, shows } = await converse(t, 'Fine.')
  const digits = '0123456789'.repeat(25)
  const displays = (line) => shows(new RegExp(`\n${`> ${line}`.match(/.{1,100}/g).join('\n')}$`))
  await type(digits)
  await displays(digits)
  await press('Home', 'Delete', 'Right', 'a', 'b')
  await displays(`1ab${digits.slice(2)}`)
  await press('End', 'Left', 'BSpace', 'z')
  const edited = `1ab${digits.slice(2, -2)}z9`
  await displays(edited)
  await press('C-l')
  await shows(/^> 1ab/)
  await press('Enter')
  await shows(/Fine\.\n.*\n\n>$/)
  assert.deepEqual(mock.last.prompts, [edited])
  await press('Up')
  await displays(edited)
  await press('Down')
  await shows(PROMPT)
})

for (const setting of ['TERM=dumb', '-u TERM']) {
  test(`under env ${setting}, editing moves the cursor with no escape code`, async (t) => {
    const { mock, enter, type, press, shows, record } = await converse(t, 'Fine.')
    await press('C-d')
    await shows(/\$$/)
    await enter(`clear; env ${setting} NO_COLOR=1 $CAIRN`)
    await shows(/^.*session \w+.*\n\n>$/)
    const output = await record()
    await type('0123456789')
    await press('Home', 'Delete', 'x')
    await shows(/> x123456789$/)
    await until(() => output().includes('x'))
    assert.ok(!output().includes('\x1B'), JSON.stringify(output()))
    await press('Enter')
    await until(() => mock.requests.length === 1)
    assert.deepEqual(mock.last.prompts, ['x123456789'])
  })
}

test('a removed session leaves the history, and others stay in it', async (t) => {
  const { db, ok, enter, press, shows } = await converse(t, 'Fine.')
  await enter('kept é')
  await shows(/Fine\.\n.*\n\n>$/)
  await press('C-d')
  await shows(/\$$/)
  await enter('clear; $CAIRN -s gone')
  await shows(/session gone.*\n\n>$/)
  await enter('private é 世')
  await shows(/Fine\.\n.*\n\n>$/)
  await press('C-d')
  await shows(/\$$/)
  await ok(['rm', 'gone'])
  assert.doesNotMatch(readFileSync(`${db}-history`, 'latin1'), /private/)
  await enter('clear; $CAIRN')
  await shows(PROMPT)
  await press('Up')
  await shows(/> kept é$/)
})

test('a diff and a command are approved and refused', async (t) => {
  const held = gate()
  const { mock, write, read, has, enter, shows } = await converse(t, [
    {
      calls: [{ name: 'edit', input: { path: 'a.txt', old_text: 'old', new_text: 'new' } }],
      hold: { gate: held },
    },
    { calls: [bash('touch refused')] },
    'Done.',
  ])
  write('a.txt', 'old\n')
  await enter('Go.')
  await shows(/[⠋-⠿] working/u)
  await enter('y') // Typed before the question, this must not answer it.
  held.release()
  await shows(/\? edit a\.txt\n +1 - old\n +1 \+ new\n {2}Allow\?.*:$/)
  assert.equal(read('a.txt'), 'old\n')
  await enter('y')
  await shows(/✓ edit a\.txt · \S+\n> y\n {2}\? bash\n {4}touch refused\n {2}Allow\?.*:$/)
  await enter('yesterday you did')
  await shows(/Done\.\n.*\n\n>$/)
  assert.match(mock.last.results[1].text, /yesterday you did/)
  assert.deepEqual([read('a.txt'), has('refused')], ['new\n', false])
})

test('"always" covers the command or the file that it was asked about, and says so', async (t) => {
  const count = 'echo ran >> count'
  const steps = [
    bash(count),
    bash(count, { timeout: 9 }),
    bash(`${count}; touch other`),
    writing('.env', 'one'),
    editing('./.env', 'one', 'two'),
    writing('other', ''),
    reading('.env'),
  ]
  const { read, has, enter, shows } = await converse(t, [
    ...steps.map((call) => ({ calls: [call] })),
    'Done.',
  ])
  await enter('Go.')
  await shows(/Allow\?.*:$/)
  await enter('a')
  await shows(/touch other\n {2}Allow\?.*:$|Done\./)
  assert.deepEqual([read('count'), has('other')], ['ran\nran\n', false])
  await shows(
    /\[a\]lways for this command.* a\n {2}This exact command is allowed until cairn exits/,
  )
  await enter('n')
  await shows(/\+ one\n {2}Allow\?.*\[a\]lways for this file.*:$/)
  await enter('a')
  await shows(/\? write other\n.*\n {2}Allow\?.*:$/)
  assert.equal(read('.env'), 'two')
  await enter('n')
  await shows(/\? read \.env\n.*may hold secrets.*\n {2}Allow\?.*:$/)
})

for (const [command, note, ran] of [
  ['approve', 'approved', true],
  ['deny', 'denied or cancelled', false],
  ['cancel', 'denied or cancelled', false],
]) {
  test(`\`cairn ${command}\` elsewhere clears the question`, async (t) => {
    const { ok, has, enter, type, shows } = await converse(t, [
      { calls: [bash('touch ran')] },
      'Done.',
    ])
    await enter('Go.')
    await shows(/Allow\?.*:$/)
    await type('unfinis')
    await ok([command])
    await shows(new RegExp(`This call was ${note} elsewhere\\.\\n[^>]*\\n>$`))
    assert.equal(has('ran'), ran)
  })
}

test('a refusal that comes just after an approval elsewhere starts nothing', async (t) => {
  const script = [{ calls: [bash('echo $PPID > pid')] }, { calls: [bash('touch ran')] }, 'Done.']
  // Under another program, it can be stopped without the shell taking the terminal back.
  const env = { CAIRN: `timeout --foreground 600 ${PROGRAM}` }
  const { ok, has, enter, shows, lineOf } = await converse(t, script, { env })
  await enter('Go.')
  await shows(/Allow\?.*:$/)
  await enter('y')
  await shows(/touch ran\n {2}Allow\?.*:$/)
  const pid = Number(await lineOf('pid'))
  process.kill(pid, 'SIGSTOP')
  await ok(['approve'])
  await enter('no')
  process.kill(pid, 'SIGCONT')
  await shows(/tokens in|Cancelled/)
  assert.equal(has('ran'), false)
})

test('Ctrl-C ends a reply or a question, and keeps the conversation', async (t) => {
  const script = [
    { text: ['Let me think', '...'], stall: 'text' },
    { calls: [bash('touch ran')] },
    'Still here.',
  ]
  const { mock, has, enter, press, shows } = await converse(t, script)
  await enter('One.')
  await shows(/Let me think\n {2}. working/u)
  await press('C-c')
  await shows(/Let me think\n.* tokens in.*\n {2}Cancelled\.\n\n>$/)
  await enter('Two.')
  await shows(/Allow\?.*:$/)
  await press('C-c')
  await shows(/touch ran · cancelled\n.* tokens in.*\n {2}Cancelled\.\n\n>$/)
  await enter('Three.')
  await shows(/Still here\./)
  assert.deepEqual(
    [mock.last.prompts, has('ran'), mock.rejections],
    [['One.', 'Two.', 'Three.'], false, []],
  )
})

test('a killed conversation is taken up where it was', async (t) => {
  const held = gate()
  const { enter, shows, read } = await converse(t, [
    { calls: [bash('echo ran >> count; kill -9 $PPID')] },
    { text: 'Half', hold: { gate: held, at: 'text' }, cut: 'end' },
    'Recovered.',
  ])
  await enter('Go.')
  await shows(/Allow\?.*:$/)
  await enter('y')
  await shows(/Killed[\s\S]*\$$/)
  await enter('clear; $CAIRN -c')
  await shows(/Half/)
  held.release()
  await shows(
    /> Go\.\n[\s\S]*outcome unknown\nHalf\n.*discarded\.\n {2}Retrying.*\nRecovered\.\n.*\n\n>$/,
  )
  assert.equal(read('count'), 'ran\n')
})

test('NO_COLOR leaves no colour, and the terminal is left as it was', async (t) => {
  const { enter, shows, screen } = await converse(t, 'Plain.', { env: { NO_COLOR: '1' } })
  await enter('Hi.')
  await shows(/Plain\.\n.*\n\n>$/)
  assert.ok(!(await screen('-e')).includes('\x1b'))
  await enter('/exit')
  await shows(/\$$/)
  await enter('stty -a | grep -oE ".echo |.icanon" | xargs')
  await shows(/\nicanon echo\n/)
})

test('a command that scrolls off the screen is said to do so', async (t) => {
  const padded = bash(`touch hidden${'\n'.repeat(80)}ls`)
  const { enter, shows } = await converse(t, { calls: [padded] })
  await enter('Go.')
  await shows(/ls\n {2}This call begins above the screen.*\n {2}Allow\?/)
})

test('prose is wrapped between words, and code is left whole', async (t) => {
  const words = Array.from({ length: 150 }, (_, index) => `w${'é世x'.repeat(index % 4)}${index}`)
  const code = `echo ${'argument '.repeat(20)}end`
  const text = `${words.join(' ')}\n\`\`\`\n${code}\n\`\`\`\n`.match(/[\s\S]{1,7}/gu)
  const { enter, shows, screen } = await converse(t, { text, delay: 1 })
  await enter('Go.')
  await shows(/tokens in/)
  assert.deepEqual(/> Go\.\n([^`]*)\n`/.exec(await screen())[1].split(/\s+/), words)
  assert.ok((await screen('-J')).includes(code))
})
