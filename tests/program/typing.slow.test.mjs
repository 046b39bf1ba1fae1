// The keyboard and the bottom of the screen while a turn runs, on a real terminal.
import assert from 'node:assert/strict'
import { readFileSync } from 'node:fs'
import { describe, test } from 'node:test'
import { gate } from 'cairn-agent/testing'
import { bash, PROGRAM, until } from './support.mjs'
import { converse, openShell, PROMPT } from './terminal.mjs'

const LISTENING = /Esc stops$/
const QUESTION = /Allow\?[^⠀-⣿]*:$/u
const SHELL = /\n\$$/
const ANYTHING_TRANSIENT = /[⠀-⣿]|Esc stops|queued:|after this turn:/u

/** A conversation in which the model's first reply waits for `release`. */
async function duringTurn(t, [first, ...rest], options) {
  const held = gate()
  const shell = await converse(
    t,
    [{ ...first, hold: { gate: held, ...first.hold } }, ...rest],
    options,
  )
  await shell.enter('Go.')
  await until(() => shell.mock.requests.length === 1)
  if (!options?.env?.CAIRN?.includes('dumb')) await shell.shows(LISTENING)
  return { ...shell, release: () => held.release() }
}

/** The same for `command` at the shell. */
async function duringCommand(t, command, ...rest) {
  const held = gate()
  const shell = await openShell(t, [{ text: 'First.', hold: { gate: held } }, ...rest])
  await shell.enter(command)
  await until(() => shell.mock.requests.length === 1)
  return { ...shell, release: () => held.release() }
}

describe('typing during a turn', { concurrency: 3 }, () => {
  test('a line is seen, queued on disk, shown when the model gets it, and recalled', async (t) => {
    const { mock, type, press, shows, release, events, scrollback, db, ok, screen } =
      await duringTurn(t, [{ text: 'First.' }, 'Second.'])
    await type('use tabs')
    await shows(/Esc stops\n> use tabs$/)
    await press('Enter')
    await shows(/Esc stops\n {2}queued: use tabs$/)
    assert.equal((await events()).find((event) => event.type === 'steer.queued').prompt, 'use tabs')
    release()
    await shows(/> Go\.\nFirst\.\n+> use tabs\n+Second\.\n[^>]*\n>$/)
    assert.deepEqual(mock.last.prompts, ['Go.', 'use tabs'])
    assert.equal((await events()).filter((event) => event.type === 'queued').length, 1)
    assert.doesNotMatch(await scrollback(), ANYTHING_TRANSIENT)
    await press('Up')
    await shows(/\n\n> use tabs$/)
    const [, session] = /session (\w+)/.exec(await screen())
    await press('C-u', 'C-d')
    await shows(SHELL)
    await ok(['rm', session])
    assert.doesNotMatch(readFileSync(`${db}-history`, 'latin1'), /tabs/)
  })

  test('it is edited in any script, pasted, and wrapped at 40 columns', async (t) => {
    const { mock, type, press, paste, shows, release } = await duringTurn(
      t,
      [{ text: 'First.' }, 'Second.'],
      { columns: 40, env: { LC_ALL: 'C' } },
    )
    await type('all of this')
    await press('C-u')
    await type(`x${'世'.repeat(20)}界 wrong`)
    await shows(/Esc stops\n> x世{18}\n {2}世世界 wrong$/)
    await press('C-w', 'BSpace', 'BSpace', 'Home', 'Delete', 'Right', 'é', 'End', 'M-Enter')
    await paste('one\n\t/two\x1B[31m\n')
    await type('привет')
    await shows(/\n> 世é世{17}\n {2}世世\n {2}one\n {3}\/two␛\[31m\n {2}привет$/)
    await press('Enter')
    await shows(/queued: 世é世+…$/)
    release()
    await shows(/Second\./)
    assert.equal(mock.last.prompt, `世é${'世'.repeat(19)}\none\n\t/two\x1B[31m\nпривет`)
  })

  test('a long paste shows its end, and is sent whole', async (t) => {
    const { mock, press, paste, shows, release } = await duringTurn(t, [{ text: '1' }, 'Second.'])
    const long = Array.from({ length: 1000 }, (_, index) => `世 line ${index}`).join('\n')
    await paste(long)
    await shows(/Esc stops\n… 世 line 995\n(.*\n){3} {2}世 line 999$/)
    await press('Enter')
    await shows(/queued:/)
    release()
    await shows(/Second\./)
    assert.equal(mock.last.prompt, long)
  })

  test('an unfinished line carries over to the prompt, with its cursor', async (t) => {
    const { mock, type, enter, press, shows, release, property } = await duringTurn(t, [
      { text: 'First.' },
      'Second.',
    ])
    await type('half 世界')
    await press('Left')
    await shows(/half 世.\[7m界/, '-e')
    release()
    await shows(/First\.\n[^>]*\n\n> half 世界$/)
    assert.equal(await property('cursor_flag'), '1')
    await enter('and')
    await shows(/Second\./)
    assert.deepEqual(mock.last.prompts, ['Go.', 'half 世and界'])
  })

  test('each line is sent once and in order, whenever the turns end', async (t) => {
    const { mock, enter, shows } = await converse(t, 'Fine.')
    const lines = Array.from({ length: 30 }, (_, index) => `line ${index}`)
    for (const line of lines) await enter(line)
    const sent = () => mock.last?.prompts.flatMap((prompt) => prompt.match(/line \d+/g)) ?? []
    await until(() => sent().length >= lines.length, sent)
    await shows(PROMPT)
    assert.deepEqual(sent(), lines)
  })

  test('a line that a turn cannot take becomes the next message', async (t) => {
    const held = gate()
    const script = ['First.', { text: 'A summary.', hold: { gate: held } }, 'Third.']
    const { mock, enter, shows } = await converse(t, script)
    await enter('Go.')
    await shows(/First\.\n[^>]*\n>$/)
    await enter('/compact')
    await shows(LISTENING)
    await enter('afterwards')
    await shows(/after this turn: afterwards$/)
    held.release()
    await shows(/\n> afterwards\nThird\./)
    assert.deepEqual([mock.requests.length, mock.last.prompt], [3, 'afterwards'])
  })

  test('a command waits for the end of the turn, and a path is no command', async (t) => {
    const { mock, enter, press, shows, release } = await duringTurn(t, [{ text: '1' }, 'Second.'])
    await enter('/Help')
    await enter('/etc is the folder')
    await press('C-d')
    await shows(/this turn: \/Help\n {2}queued: \/etc is the folder\n.*this turn: \/exit$/)
    release()
    await shows(/Second\.\n[\s\S]*> \/Help\n[\s\S]*\/compact[\s\S]*> \/exit\n[\s\S]*\$$/)
    assert.deepEqual(mock.last.prompts, ['Go.', '/etc is the folder'])
  })

  for (const key of ['Escape', 'C-c']) {
    test(`${key} stops the turn, and unused steering comes back to the prompt`, async (t) => {
      const { mock, enter, type, press, shows } = await duringTurn(t, [{ text: '1' }, 'Second.'])
      await enter('one')
      await type('two')
      await shows(/queued: one\n> two$/)
      await press(key)
      await shows(/Cancelled\.\n\n> one\s+two$/)
      assert.equal(mock.requests.length, 1)
      await enter('!')
      await shows(/Second\./)
      assert.deepEqual(mock.last.prompts, ['Go.', 'one\ntwo!'])
    })
  }

  test('steering outlasts a kill, and comes back if the resumed turn is stopped', async (t) => {
    const held = gate()
    const { mock, write, enter, press, shows, lineOf } = await openShell(
      t,
      { calls: [bash('true')], hold: { gate: held } },
      { env: { CAIRN: 'sh start' } },
    )
    write('start', `echo $$ > pid; exec ${PROGRAM} "$@"`)
    await enter('$CAIRN')
    await shows(PROMPT)
    await enter('Go.')
    await until(() => mock.requests.length === 1)
    await enter('kept é')
    await shows(/queued: kept é$/)
    held.release()
    await shows(QUESTION)
    process.kill(Number(await lineOf('pid')), 'SIGKILL')
    await shows(/Killed[\s\S]*\$$/)
    await enter('clear; $CAIRN -c')
    await shows(/> kept é\n[\s\S]*Allow\?/)
    await press('Escape')
    await shows(/Cancelled\.\n\n> kept é$/)
  })

  test('arrows, Alt-keys and pastes are not Esc, even byte by byte', async (t) => {
    const { trickle, shows, release, mock } = await duringTurn(t, [{ text: '1' }, 'Second.'])
    await trickle('a\x1B[A\x1BOB\x1Bx\x1B\x1B[A\x1B[15~c\x1B[D世\x1B[200~\r\n\x1B[201~\r')
    await shows(/queued: a世 c$/)
    release()
    await shows(/Second\./)
    assert.equal(mock.last.prompt, 'a世\nc')
  })

  test('Esc stops the turn at a question, and an arrow does not', async (t) => {
    const { mock, has, enter, type, press, shows } = await converse(t, [
      { calls: [bash('touch ran')] },
      'Second.',
    ])
    await enter('Go.')
    await shows(QUESTION)
    await type('y')
    await press('Left', 'x')
    await shows(/: xy$/)
    await press('Escape', 'Escape')
    await shows(/Cancelled\.\n\n>$/)
    await enter('Again.')
    await shows(/Second\./)
    assert.deepEqual([mock.last.prompt, has('ran')], ['Again.', false])
  })

  test('a question waits for the end of a sentence, which does not answer it', async (t) => {
    const { mock, has, enter, type, shows, release } = await duringTurn(
      t,
      [{ calls: [bash('touch ran')] }, 'Second.'],
      { columns: 40 },
    )
    await type('be read')
    await shows(/> be read$/)
    release()
    await shows(/touch ran\n.*a question waits.*\n.*Tab sets it aside\.\n> be read$/)
    await type('y\ry\r')
    await shows(QUESTION)
    assert.equal(has('ran'), false)
    await enter('n')
    await shows(/> be ready\n+> y\n+Second\./)
    assert.equal(has('ran'), false)
    assert.match(mock.last.prompts.join('\n'), /be ready\s+y$/)
  })

  test('Tab sets a line aside for a question, and it is there afterwards', async (t) => {
    const { has, enter, type, press, shows, release } = await duringTurn(t, [
      { calls: [bash('touch ran')] },
      'Second.',
    ])
    await type('half')
    await shows(/> half$/)
    release()
    await shows(/a question waits/)
    await press('Tab')
    await shows(QUESTION)
    await enter('y')
    await shows(/Second\.\n[^>]*\n> half$/)
    assert.ok(has('ran'))
  })

  test('a question that is answered elsewhere leaves the line that it waited for', async (t) => {
    const { ok, type, shows, release } = await duringTurn(t, [{ calls: [bash('true')] }, 'Second.'])
    await type('half')
    await shows(/> half$/)
    release()
    await shows(/a question waits/)
    await ok(['deny'])
    assert.doesNotMatch(await shows(/elsewhere\.\n[^>]*Second\.\n[^>]*\n> half$/), /Allow\?/)
  })

  test('a dumb terminal steers and stops, and says why a question waits', async (t) => {
    const { enter, type, press, shows, release, record } = await duringTurn(
      t,
      [{ calls: [bash('true')] }, { text: ['Never', '.'], stall: 'text' }],
      { env: { CAIRN: `env TERM=dumb ${PROGRAM}` } },
    )
    const output = await record()
    await type('half')
    release()
    await shows(/> half\n.*Tab sets it aside\.$/)
    await enter(' more')
    await shows(QUESTION)
    await enter('y')
    await shows(/> half more$/)
    await press('Escape')
    await shows(/Cancelled\.\n\n>$/)
    assert.ok(!output().includes('\x1B'), JSON.stringify(output()))
  })
})

describe('the bottom of the screen', { concurrency: 3 }, () => {
  const words = Array.from({ length: 200 }, (_, index) => `w${index}`)

  for (const size of [
    { columns: 40, rows: 4 },
    { columns: 120, rows: 24 },
  ]) {
    test(`it leaves no trace in a reply at ${size.columns} by ${size.rows}`, async (t) => {
      const held = gate()
      const text = words.map((word) => `${word} `)
      const { enter, type, shows, scrollback } = await openShell(
        t,
        [{ text, delay: 2, hold: { gate: held } }],
        size,
      )
      await enter('$CAIRN')
      await shows(/\n>$/)
      await enter('Go.')
      await shows(LISTENING)
      await type(`${'typed '.repeat(14)}end`)
      await shows(/Esc stops\n[\s\S]*end$/)
      held.release()
      await until(async () => /w199[\s\S]*\n\n> typed/.test(await scrollback()))
      const [, reply] = /> Go\.\n([\s\S]*w199)/.exec(await scrollback())
      assert.deepEqual(reply.split(/\s+/), words)
      assert.doesNotMatch(await scrollback(), ANYTHING_TRANSIENT)
    })
  }

  test('it follows a resize, in the middle of a line', async (t) => {
    const { type, press, shows, resize, release, scrollback } = await duringTurn(
      t,
      [{ text: ['One two ', 'three.'], hold: { at: 'text' } }],
      { columns: 120, rows: 20 },
    )
    await type('x'.repeat(100))
    await shows(/One two\n.*Esc stops\n> x{100}$/)
    await resize(40)
    await shows(/One two\n.*Esc stops\n> x{38}\n {2}x{38}\n {2}x{24}$/)
    await resize(80, 5)
    await shows(/One two\n.*Esc stops\n> x{78}\n {2}x{22}$/)
    await press('C-u')
    await shows(LISTENING)
    release()
    await shows(PROMPT)
    assert.match(await scrollback(), /> Go\.\nOne two three\.\n/)
    assert.doesNotMatch(await scrollback(), /xx|Esc stops/)
  })

  test("a command's tail leaves no trace when a full screen is narrowed", async (t) => {
    const command = bash('printf "%0100d\\n" 1 2 3 4 5; sleep 600')
    const { enter, press, shows, resize, scrollback } = await converse(
      t,
      [{ text: words.slice(0, 30).join('\n\n'), calls: [command] }],
      { columns: 120, rows: 24, flags: '--yes' },
    )
    await enter('Go.')
    await shows(/w29\n+( {4}0{99}\d\n)+.*Esc stops$/)
    await resize(40)
    await shows(/w29\n+( {4}0+…\n)+.*Esc stops$/)
    await press('Escape')
    await shows(PROMPT)
    const [before] = (await scrollback()).split('· cancelled')
    assert.doesNotMatch(before, /0{20}|Esc stops/)
  })

  test('Ctrl-Z gives the shell a clean terminal, and fg brings the line back', async (t) => {
    const { mock, enter, type, press, shows, release, scrollback, property } = await duringTurn(t, [
      { text: 'First.' },
      'Second.',
    ])
    await type('half')
    await shows(/> half$/)
    await press('C-z')
    await shows(/> Go\.\n+\[1\]\+ +Stopped.*\n\$$/)
    assert.equal(await property('cursor_flag'), '1')
    await enter('fg')
    await shows(/Esc stops\n> half$/)
    await enter(' more')
    await shows(/queued: half more$/)
    release()
    await shows(/Second\.\n[^>]*\n>$/)
    assert.equal(mock.last.prompt, 'half more')
    assert.doesNotMatch(await scrollback(), ANYTHING_TRANSIENT)

    await type('ab')
    await shows(/> ab$/)
    await press('C-z')
    await shows(SHELL)
    await enter('fg')
    await shows(/CAIRN\n> ab$/)
    await press('Left', 'x')
    await shows(/CAIRN\n> axb$/)
  })
})

test('a conversation leaves unusual modes as it found them', async (t) => {
  const script = `sh -c 'stty -echoctl -iexten; stty -g > before; $CAIRN; stty -g > after'`
  const { enter, shows, lineOf } = await openShell(t, 'Fine.')
  await enter(script)
  await shows(PROMPT)
  await enter('Go.')
  await shows(/Fine\.\n[^>]*\n>$/)
  await enter('/exit')
  assert.equal(await lineOf('after'), await lineOf('before'))
})

describe('cairn run on a terminal', { concurrency: 3 }, () => {
  test('it is steered, and says what it did not send', async (t) => {
    const { mock, enter, type, shows, release } = await duringCommand(t, '$CAIRN run Go.', 'Two.')
    await shows(LISTENING)
    await enter('use tabs')
    await enter('!ls')
    await type('half')
    await shows(/queued: use tabs\n {2}not sent: !ls\n> half$/)
    release()
    await shows(/> use tabs\n+Two\.\n[\s\S]*not sent: !ls\ncairn: typed, and not sent: half\n\$$/)
    assert.deepEqual(mock.last.prompts, ['Go.', 'use tabs'])
  })

  test('Esc stops it', async (t) => {
    const { press, shows } = await duringCommand(t, '$CAIRN run Go.; echo status $?')
    await shows(LISTENING)
    await press('Escape')
    await shows(/Cancelled\.\nstatus 130\n\$$/)
  })

  test('it leaves input that was typed ahead to the shell', async (t) => {
    const { mock, shows, release } = await duringCommand(t, '$CAIRN run Go.\recho $((6 * 7))')
    assert.doesNotMatch(await shows(/working/), /Esc stops/)
    release()
    await shows(/\n42\n\$$/)
    assert.equal(mock.requests.length, 1)
  })

  test('it leaves the keys to the reader of its pipe', async (t) => {
    const command = '$CAIRN run Go. | { head -1 /dev/tty > keys; cat; }'
    const { enter, shows, release, lineOf } = await duringCommand(t, command)
    assert.doesNotMatch(await shows(/working/), /Esc stops/)
    await enter('for the pager')
    assert.equal(await lineOf('keys'), 'for the pager')
    release()
    await shows(/First\./)
  })

  test('in the background it neither listens nor draws, and after fg it does', async (t) => {
    const { enter, press, shows, release } = await duringCommand(t, '$CAIRN run Go. &')
    await enter('jobs')
    assert.doesNotMatch(await shows(/Running.*\n\$$/), ANYTHING_TRANSIENT)
    await enter('fg')
    await shows(LISTENING)
    await press('C-z')
    await shows(/Stopped.*\n\$$/)
    await enter('bg; wait %1; echo status $?')
    release()
    await shows(/First\.[\s\S]*status 0\n\$$/)
  })

  for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP', 'SIGQUIT']) {
    test(`the terminal is restored after ${signal}`, async (t) => {
      // Unlike an interactive shell, a script does not mend the modes itself.
      const run = `sh -c "echo \\$\\$ > pid; exec $CAIRN run Go."`
      const script = `sh -c 'ulimit -c 0; stty -g > before; ${run}; stty -g > after'`
      const { type, shows, lineOf, property } = await duringCommand(t, script)
      await shows(LISTENING)
      await type('half')
      await shows(/> half$/)
      process.kill(Number(await lineOf('pid')), signal)
      assert.equal(await lineOf('after'), await lineOf('before'))
      await until(async () => (await property('cursor_flag')) === '1')
    })
  }
})
