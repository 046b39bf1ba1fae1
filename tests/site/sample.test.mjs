import assert from 'node:assert/strict'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { createMock } from '../mock/index.mjs'
import { serve } from '../mock/server.mjs'
import { runExample, scratchFolder } from '../support/docs.mjs'

test('the code on the home page runs', async (t) => {
  const call = { name: 'reserve', input: { bunks: 2 } }
  const server = await serve(createMock([{ calls: [call] }, ({ results }) => results[0].text]))
  t.after(server.close)
  const [, code] = readFileSync('site/index.html', 'utf8').match(/<code id="sample">(.*?)<\/code>/s)
  const folder = scratchFolder(t)
  writeFileSync(join(folder, 'sample.mjs'), code.replaceAll('&gt;', '>'))
  assert.equal(await runExample(folder, 'sample.mjs', { env: server.env }), 'Reserved 2.')
})
