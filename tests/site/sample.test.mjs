import assert from 'node:assert/strict'
import { readFileSync, writeFileSync } from 'node:fs'
import { join } from 'node:path'
import { test } from 'node:test'
import { scriptedModel } from 'cairn-agent/testing'
import { serve } from 'cairn-agent/testing/node'
import { runExample, scratchFolder } from '../support/docs.mjs'

test('the code on the home page runs, and reserves nothing more if it is run again', async (t) => {
  const call = { name: 'reserve', input: { bunks: 2 } }
  const server = await serve(scriptedModel([{ calls: [call] }, ({ results }) => results[0].text]))
  t.after(server.close)
  const [, code] = readFileSync('site/index.html', 'utf8').match(/<code id="sample">(.*?)<\/code>/s)
  const folder = scratchFolder(t)
  writeFileSync(join(folder, 'sample.mjs'), code.replaceAll('&gt;', '>'))
  const run = () => runExample(folder, 'sample.mjs', { env: server.env })
  // The script has replies for only one turn.
  assert.deepEqual([await run(), await run()], ['Reserved 2.', 'Reserved 2.'])
})
