// What a terminal shows while a turn runs, and what stays on it.
import assert from 'node:assert/strict'
import { describe, test } from 'node:test'
import { gate } from 'cairn-agent/testing'
import { bash, calling, editing, KEY } from './support.mjs'
import { converse, openShell, PROMPT } from './terminal.mjs'

const waitFor = (name) => `until [ -e ${name} ]; do sleep 0.02; done`
const spawning = (task) => ({ name: 'spawn_agent', input: { task } })

describe('the screen', { concurrency: 3 }, () => {
  test('a running command shows its tail, which goes when it succeeds', async (t) => {
    const command = `seq 200000; printf '\\033[2J\\033]0;title\\a\\033[31mred\\033[0m\\n'
      echo ${'世'.repeat(30)}; printf 'ab\\bc\\1\\n\\n10%%\\r50%%\\r'; ${waitFor('go')}`
    const { enter, shows, write, scrollback } = await converse(t, calling(bash(command)), {
      flags: '--yes',
      columns: 40,
    })
    await enter('Go.')
    await shows(/> Go\.\n {4}200000\n {4}red\n {4}世{17}…\n {4}ac␁\n {4}50%\n {2}. bash seq/u)
    write('go', '')
    await shows(/> Go\.\n {2}✓ bash seq.*\nDone\.\n {2}\$0\.\d+ · context \S+% · \S+\n\n>$/)
    assert.doesNotMatch(await scrollback(), /50%/)
  })

  test('the tail has no key, and no part of one that is still arriving', async (t) => {
    const command = `echo first; head -c 16 key; ${waitFor('go')}; tail -c +17 key; echo
      grep --color=always 0123 key; echo last; ${waitFor('end')}`
    const { enter, shows, write, record } = await converse(t, calling(bash(command)), {
      flags: '--yes',
    })
    write('key', KEY)
    const written = await record()
    await enter('Go.')
    await shows(/ {4}first\n {2}. bash/u)
    write('go', '')
    await shows(/ {4}first\n {4}\[redacted\]\n {4}\[redacted\]\n {4}last\n/)
    write('end', '')
    await shows(PROMPT)
    assert.doesNotMatch(written(), /sk-test/)
  })

  test('a diff and a failure fit 40 columns', async (t) => {
    const script = calling(
      editing('a.js', 'price', 'price * item.count'),
      editing('a.js', 'absent', 'x'),
    )
    const { enter, shows, write } = await converse(t, script, { flags: '--yes', columns: 40 })
    write('a.js', 'let sum = 0\nfor (item of items) sum += item.price\n')
    await enter('Go.')
    await shows(/ {5}2 \+ for \(item of items\) sum \+= item\n {9}\.price \* item\.count\n/)
    await shows(/✗ edit a\.js · \S+\n {4}old_text is not in a\.js: read the\n {4}file again\nDone/)
  })

  test('Markdown appears as it comes, and is styled once a span closes', async (t) => {
    const held = gate()
    const start = `# Plan\n- ${'word '.repeat(40)}and **half`
    const text = [start, ' of it**\n\n| a | b |\n|-|-|\n| 1 | 2 |']
    const { enter, shows } = await converse(
      t,
      { text, hold: { gate: held, at: 'text' } },
      { columns: 40, rows: 5 },
    )
    await enter('Go.')
    await shows(/\n {2}word.* and \*\*half\n {2}. working/u)
    held.release()
    await shows(PROMPT)
    await shows(/Plan.*\n.*• word.*\n( {2}word.*\n){5}.*it.*\n\n/, '-S', '-')
    await shows(/and .\[1mhalf of\n/, '-S', '-', '-e')
  })

  test("a subagent's progress waits for the end of a reply", async (t) => {
    const held = gate()
    const { enter, shows, lineOf, write, mock } = await converse(
      t,
      ({ prompts, step, index }) => {
        if (prompts[0] === 'Help.') {
          if (step > 0) write('helped', '\n')
          return step > 0 ? 'Helped.' : { calls: [bash(waitFor('go'))] }
        }
        if (index === 0) return { calls: [spawning('Help.')] }
        if (step !== 1) return 'Done.'
        return { text: ['```\none\n', '*two*\n```'], hold: { gate: held, at: 'text' } }
      },
      { flags: '--yes --subagents' },
    )
    await enter('Go.')
    await shows(/one\n {2}. \[a\d+\] bash until/u)
    write('go', '')
    await lineOf('helped')
    held.release()
    await shows(/```\none\n\*two\*\n```\n {4}✓ \[a\d+\] bash until[\s\S]*\n\n>$/)
    assert.deepEqual(mock.rejections, [])
  })

  test('a command of a script shows its tail too', async (t) => {
    const code = `await tools.bash({ command: 'echo inner; ${waitFor('go')}' })`
    const script = calling({ name: 'exec', input: { code } })
    const { enter, shows, write } = await converse(t, script, { flags: '--yes --code-mode' })
    await enter('Go.')
    await shows(/\n {4}inner\n {2}. bash echo inner/u)
    write('go', '')
    await shows(/\n {4}✓ bash echo inner.*\n {2}✓ exec /)
  })

  test('the log shows steering, and that a turn was undone', async (t) => {
    const held = gate()
    const script = [{ text: 'First.', hold: { gate: held } }, 'Second.']
    const { enter, shows, ok } = await converse(t, script)
    await enter('Go.')
    await shows(/Esc stops$/)
    await enter('Use tabs.')
    await shows(/queued:/)
    held.release()
    await shows(/Second\.\n.*\n\n>$/)
    await enter('/undo')
    await shows(/Undid/)
    assert.match(
      await ok(['log']),
      /turn (\w+)\n> Go\.\n> Use tabs\.\nFirst\.\n {2}The model gets the message above\.\nSecond\.\n.*\n\n {2}Undone: .* turn \1\.\n$/,
    )
  })

  const SOURCE = '## Title\n- **bold** and `code`'
  for (const [setting, shown] of [
    ['NO_COLOR=1', SOURCE.replace('-', '•')],
    ['TERM=dumb', SOURCE],
  ]) {
    test(`with ${setting} the markers of Markdown stay`, async (t) => {
      const { enter, shows, screen } = await openShell(t, SOURCE)
      await enter(`${setting} $CAIRN run Go.`)
      await shows(/tokens in.*\n\$$/)
      assert.ok((await screen('-e')).includes(`Go.\n${shown}\n`), await screen('-e'))
    })
  }
})
