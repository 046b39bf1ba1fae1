import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { test } from 'node:test'
import { ATTRIBUTES, TAGS } from '../../dist/plans/markup/policy.js'
import { codeBlocks, scratchFolder } from '../support/docs.mjs'

function output(t, name, source) {
  const path = `${scratchFolder(t)}/${name}`
  writeFileSync(path, source)
  return execFileSync(process.execPath, [path], { encoding: 'utf8' }).trim().split('\n')
}

test('the examples of code-plans.md print what their comments say', (t) => {
  const source = codeBlocks('docs/code-plans.md')
    .map(({ code }) => code)
    .join('')
  const expected = Array.from(
    source.matchAll(/^console\.log\(.*\) \/\/ (.*)$/gm),
    ([, line]) => line,
  )
  assert.equal(expected.length, 4)
  assert.deepEqual(output(t, 'example.mjs', source), expected)
})

test('generated-ui.md names every tag, and every attribute but those of SVG', () => {
  const words = new Set(readFileSync('docs/generated-ui.md', 'utf8').split(/\W+/))
  const names = [...TAGS, ...ATTRIBUTES.slice(0, ATTRIBUTES.indexOf('viewBox'))]
  assert.deepEqual(
    names.filter((name) => !words.has(name)),
    ['h2', 'h3', 'h4', 'h5'],
  )
})

// The specification of executors is another project's text, so it is read where it lies.
const SPECIFICATION = '../shared/target/code-plan-executors.md'
const skip = !existsSync(SPECIFICATION) && `${SPECIFICATION} is absent`

/** What its examples take for granted. */
const CONTEXT = `
  import * as support from '${import.meta.resolve('./support.mjs')}'
  import { defineTools } from 'cairn-agent/plans/tool'
  const { anything, jail: jailJs, quick: quickJs } = support
  const tools = defineTools({ two: { description: 'Two', input: anything, output: anything } })
  const handlers = { two: ({ ok }) => (console.log('called'), ok(2)) }
  const code = 'return 1 + await tools.two()'
  const myInterpreter = { evaluate: async (_, { globals }) => 1 + await globals.tools.two() }
  const report = async (client) => {
    const onEvent = (event) => event.type === 'plan.completed' && console.log(event.executorId, event.result)
    await client.runCodePlan(code, { handlers, onEvent })
  }
`

test("the specification's examples run with only their imports changed", { skip }, (t) => {
  const text = readFileSync(SPECIFICATION, 'utf8')
    .replaceAll('gruntend-sdk/', 'cairn-agent/plans/')
    .replaceAll('{ createGruntendClient }', '{ createPlanClient as createGruntendClient }')
  const examples = text.match(/^(?:(?:import|const|await|[ }]).*\n+)+/gm)
  const [jail, quick, mixing, , custom] = examples
  const clientImport = jail.split('\n')[0]
  const run = (...parts) => output(t, 'example.mts', [CONTEXT, ...parts].join('\n'))
  assert.deepEqual(run(jail, 'await report(gruntend)'), ['called', 'jailjs 3'])
  assert.deepEqual(run(quick, 'await report(gruntend)'), ['called', 'quickjs-browser 3'])
  assert.deepEqual(run(clientImport, mixing), ['called'])
  assert.deepEqual(
    run(clientImport, custom, 'await report(createGruntendClient({ tools, executor }))'),
    ['called', 'my-browser-interpreter-v1 3'],
  )
})
