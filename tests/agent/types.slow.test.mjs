import assert from 'node:assert/strict'
import { test } from 'node:test'
import { runExample } from '../support/docs.mjs'

for (const project of ['tests/agent/types', 'examples/extract']) {
  test(`${project} compiles`, async () => {
    const checking = runExample('.', 'node_modules/typescript/bin/tsc', { args: ['-p', project] })
    assert.equal(await checking.catch(({ stdout, message }) => stdout || message), '')
  })
}
