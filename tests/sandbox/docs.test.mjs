import assert from 'node:assert/strict'
import { execFileSync } from 'node:child_process'
import { test } from 'node:test'
import { codeBlocks } from '../support/docs.mjs'

test('the example of sandbox.md prints what its comments say', () => {
  const [{ code }] = codeBlocks('docs/sandbox.md')
  const expected = Array.from(code.matchAll(/\) \/\/ (.*\n)/g), ([, line]) => line)
  assert.equal(expected.length, 2)
  const options = { input: code, encoding: 'utf8' }
  assert.equal(execFileSync(process.execPath, ['--input-type=module'], options), expected.join(''))
})
