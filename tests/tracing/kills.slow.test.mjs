// The first worker is killed inside a tool, the second inside the next model request, and the third finishes.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { runExample } from '../support/docs.mjs'
import { temporaryFolder } from '../support/session.mjs'
import { treeOf } from './support.mjs'

async function spansOf(t, place, roles) {
  const folder = temporaryFolder(t)
  let output = ''
  for (const role of roles) {
    const running = runExample(folder, `${import.meta.dirname}/worker.mjs`, { args: [place, role] })
    if (role === 'first' || role === 'second') {
      const { signal, stdout, stderr } = await running.then(assert.fail, (error) => error)
      assert.equal(signal, 'SIGKILL', stderr)
      output += stdout
    } else {
      output += await running
    }
  }
  return JSON.parse(`[${output.trim().split('\n')}]`)
}

const WORKERS = ['first', 'second', 'third']
const CRASHES = ['  interrupted !interrupted', '  interrupted !interrupted']

test("a turn that is killed twice is one tree, under its submitter's span", async (t) => {
  const spans = await spansOf(t, 'a reply', ['submitter', ...WORKERS])
  assert.deepEqual(treeOf(spans), [
    'checkout',
    '  invoke_agent desk',
    '    POST by second',
    '    chat',
    '    chat',
    '    execute_tool pay',
    '      charge by first',
    '      charge by second',
    ...CRASHES.map((line) => `  ${line}`),
  ])
  const find = (name) => spans.find((span) => span.name.startsWith(name))
  const [turn, call, crash] = ['invoke_agent', 'execute_tool', 'interrupted'].map(find)
  assert.ok(turn.start <= find('chat').start && find('chat').end <= call.start)
  assert.ok(call.start <= crash.start && crash.end <= call.end)
  const tokens = ({ attributes }) => attributes['gen_ai.usage.output_tokens']
  const chats = spans.filter(({ name }) => name.startsWith('chat'))
  assert.equal(tokens(turn), tokens(chats[0]) + tokens(chats[1]))
})

test('so is one that began its trace, and is killed in a cell', async (t) => {
  assert.deepEqual(treeOf(await spansOf(t, 'a cell', WORKERS)), [
    'invoke_agent desk',
    '  POST by second',
    '  chat',
    '  chat',
    '  execute_tool exec',
    '    cell',
    '      execute_tool pay',
    '        charge by first',
    '        charge by second',
    ...CRASHES,
  ])
})

test('and one that is killed in a subagent', async (t) => {
  const tree = treeOf(await spansOf(t, 'a subagent', WORKERS))
  assert.deepEqual(tree.slice(tree.indexOf('  execute_tool spawn_agent')), [
    '  execute_tool spawn_agent',
    '  execute_tool wait_agent',
    ...CRASHES,
    '  invoke_agent subagent',
    '    POST by second',
    '    chat',
    '    chat',
    '    execute_tool pay',
    '      charge by first',
    '      charge by second',
  ])
})
