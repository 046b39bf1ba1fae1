// The examples in docs/code-mode.md and docs/hands.md, given the names that the pages leave to the reader.
import assert from 'node:assert/strict'
import { execFile } from 'node:child_process'
import { writeFileSync } from 'node:fs'
import { dirname, join } from 'node:path'
import { test } from 'node:test'
import { pathToFileURL } from 'node:url'
import { promisify } from 'node:util'
import { AgentRuntime } from 'cairn-agent'
import { NodeSql } from 'cairn-agent/node'
import { scriptedModel } from 'cairn-agent/testing'
import { codeBlocks, scratchFolder } from '../support/docs.mjs'
import { freePort } from '../support/port.mjs'
import { temporaryFolder, wasm } from '../support/session.mjs'
import { PROGRAM, serveModel, startExecutor, startHand, TOKEN } from './program.mjs'
import { printed, runToEnd } from './support.mjs'

async function runBlock(t, page, index, names) {
  const { code } = codeBlocks(page).filter(({ language }) => language === 'js')[index]
  const file = join(scratchFolder(t), 'example.mjs')
  writeFileSync(file, `const { ${Object.keys(names)} } = globalThis.given\n${code}`)
  globalThis.given = names
  await import(pathToFileURL(file))
}

async function prepare(t) {
  const mock = scriptedModel(runToEnd('return tools.bash({ command: "echo passed" })'))
  const runtime = await AgentRuntime.instantiate(wasm, new NodeSql(':memory:'))
  t.after(() => runtime.dispose())
  return { runtime, config: { ...mock.config('claude'), scope: 'docs' }, dispatch: mock.dispatch }
}

const answerOf = async (runtime) => printed((await runtime.drive()).finished.report.ok.message)

test('Code Mode in process', async (t) => {
  const code = 'return await tools.price({ item: "tea" }) + await tools.price({ item: "milk" })'
  const { dispatch, config } = scriptedModel(runToEnd(code))
  const log = t.mock.fn()
  const { endpoint } = config('claude')
  await runBlock(t, 'docs/code-mode.md', 0, { endpoint, dispatch, console: { log } })
  assert.equal(printed(log.mock.calls[0].arguments[0]), '700')
})

test('an executor', async (t) => {
  const { url } = await startExecutor(t, ['--tools', 'bash'])
  const given = await prepare(t)
  await runBlock(t, 'docs/hands.md', 0, { ...given, url, token: TOKEN })
  await given.runtime.submit('docs', { request_id: 'first', prompt: 'Run the tests' })
  assert.match(await answerOf(given.runtime), /passed/)
})

test('a hand', async (t) => {
  const { dial } = await startHand(t, ['--name', 'laptop', '--tools', 'bash'])
  const given = await prepare(t)
  await runBlock(t, 'docs/hands.md', 1, { ...given, nextSocket: dial })
  assert.match(await answerOf(given.runtime), /passed/)
})

test('an executor that refuses the token', async (t) => {
  const { url } = await startExecutor(t)
  const example = runBlock(t, 'docs/hands.md', 0, { url, token: 'wrong' })
  await assert.rejects(example, /refused the link/)
})

test('an executor, from a terminal', async (t) => {
  const { code } = codeBlocks('docs/hands.md').find(({ language }) => language === 'sh')
  const script = `trap 'kill $!' EXIT\n${code.replaceAll('7000', await freePort())}`
  const model = await serveModel(t, runToEnd('return tools.read({ path: "report" })'))
  const cwd = temporaryFolder(t)
  writeFileSync(join(cwd, 'report'), 'passed')
  const env = { ...model.env, HOME: cwd, PATH: `${dirname(PROGRAM)}:${process.env.PATH}` }
  const { stdout } = await promisify(execFile)('sh', ['-ec', script], { cwd, env })
  assert.match(stdout, /Script completed.*passed/s)
})
