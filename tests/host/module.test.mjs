import assert from 'node:assert/strict'
import { existsSync, readFileSync, writeFileSync } from 'node:fs'
import { test } from 'node:test'
import { fileURLToPath } from 'node:url'
import { example, runExample, scratchFolder } from '../support/docs.mjs'
import { wasm } from '../support/session.mjs'

test('the module imports and exports exactly what the bridge documents', () => {
  const imports = WebAssembly.Module.imports(wasm).map(({ module, name }) => `${module}.${name}`)
  const exports = WebAssembly.Module.exports(wasm).map(({ name }) => name)
  const expected = ['cancel', 'clock', 'dispatch', 'dispatch_body', 'panicked', 'random', 'reply']
  assert.deepEqual(
    imports.sort(),
    expected.map((name) => `host.${name}`),
  )
  assert.deepEqual(exports.sort(), [
    'allocate',
    'command',
    'complete',
    'complete_bytes',
    'memory',
    'poll',
  ])
})

// The specification of the runtime is another project's text, so it is read where it lies.
const SPECIFICATION = fileURLToPath(new URL('../../../shared/target/runtime.md', import.meta.url))
const skip = !existsSync(SPECIFICATION) && 'the specification is absent'

/** What the first example takes for granted. The mock answers in place of the real endpoint. */
const CONTEXT = `
  import { scriptedModel } from '${import.meta.resolve('cairn-agent/testing')}'
  import { sql } from './sql.mts'
  Object.assign(globalThis, { sql, fetch: scriptedModel('Hello.', { key: 'the-key' }).fetch })
  console.log = (events) => events.forEach(({ event }) => console.info(event.type))
`

test("the specification's examples run with only their imports changed", { skip }, async (t) => {
  const folder = scratchFolder(t)
  const module = fileURLToPath(import.meta.resolve('cairn-agent/cairn.wasm'))
  for (const name of ['host', 'sql']) {
    const code = example(SPECIFICATION, `${name}.ts`)
      .replace('node_modules/nanocode-ts/dist/nanocode_wasm.wasm', module)
      .replace("from 'nanocode-ts'", "from 'cairn-agent'")
    writeFileSync(`${folder}/${name}.mts`, code)
  }
  writeFileSync(`${folder}/context.mjs`, CONTEXT)
  const options = { node: ['--import', './context.mjs'], env: { ANTHROPIC_API_KEY: 'the-key' } }
  const types = (await runExample(folder, 'host.mts', options)).trim().split('\n')
  assert.deepEqual(types, [
    'queued',
    'running',
    'assistant.delta',
    'assistant.message',
    'usage',
    'result',
  ])
  assert.ok(readFileSync(`${folder}/session.db`).includes('Say hello.'))
})
