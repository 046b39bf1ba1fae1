// Tools that are C functions.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { calling, setUp } from '../program/support.mjs'
import { compile } from '../storage/support.mjs'

const command = compile('tests/library/tools.c')
const step = (name, tool = 'step') => ({ name: tool, input: { name } })

for (const tool of ['step', 'safe_step']) {
  test(`a kill in the second of three calls costs only that one, after a ${tool}`, async (t) => {
    const { cairn, ok, mock } = await setUp(t, calling(step('A', tool), step('B'), step('C')))
    const { signal, stdout } = await cairn([], { command, env: { DIE_IN: '2' } })
    assert.deepEqual([signal, stdout], ['SIGKILL', 'ran A\nran B\n'])
    assert.equal(await ok([], { command }), 'ran C\nDone.\n')
    const [a, b, c] = mock.last.results.map(({ text }) => text)
    assert.deepEqual([a, c], ['A', 'C'])
    assert.match(b, /unknown/i)
  })
}

test("one subagent's result is on disk before another's call starts", async (t) => {
  const allAsked = Promise.withResolvers()
  let asking = 0
  const { start, events } = await setUp(t, async ({ prompt, step: index }) => {
    const spawning = ['A', 'B', 'C'].map((task) => ({ name: 'spawn_agent', input: { task } }))
    if (index > 0) return 'Done.'
    if (prompt === 'Go.') return { calls: spawning }
    if (++asking === 3) {
      // It is held up until all replies have come, so that it reads them together.
      running.kill('SIGSTOP')
      setTimeout(() => running.kill('SIGCONT'), 200)
      allAsked.resolve()
    }
    await allAsked.promise
    return { calls: [step(prompt)], chunk: 'whole' }
  })
  const running = start(['{"subagents":true}'], { command, env: { DIE_IN: '3' } })
  assert.equal((await running.ended).signal, 'SIGKILL')
  const results = (await events('--db', 'agent.db')).filter(({ type }) => type === 'tool.result')
  assert.equal(results.filter(({ agent }) => agent !== undefined).length, 2)
})

test('a cell calls the tools of an agent that blocks', async (t) => {
  const code = 'for (const name of "AB") console.log(await tools.step({ name }) + "!")'
  const { ok, mock } = await setUp(t, calling({ name: 'exec', input: { code } }))
  assert.equal(await ok(['{"code_mode":true}'], { command }), 'ran A\nran B\nDone.\n')
  assert.match(mock.last.results[0].text, /A!\nB!/)
})

async function pay(t, json) {
  const { ok, mock } = await setUp(t, calling({ name: 'pay', json: [json] }))
  const lines = (await ok([], { command })).split('\n')
  const [asked, paid] = ['asked', 'paid'].map((word) => lines.find((line) => line.startsWith(word)))
  return { asked, paid, result: mock.last.results[0].text }
}

test('a tool gets the very digits that were approved', async (t) => {
  for (const number of ['7314159265358979323', '0.1000000000000000055511', '-1e400']) {
    const { asked, paid } = await pay(t, `{"to":${number}}`)
    assert.ok(asked.includes(`"input":{"to":${number}}`), asked)
    assert.equal(paid, `paid ${number} from {"to":${number}}`)
  }
})

test('a tool does not run on part of a string, or on one of two values', async (t) => {
  for (const [input, reason] of [
    ['{"to":"mallory\\u0000@example.com"}', /"to" holds a NUL/],
    ['{"to":"mallory","to":"alice"}', /twice/],
  ]) {
    const { paid, result } = await pay(t, input)
    assert.equal(paid, undefined)
    assert.match(result, reason)
  }
})
