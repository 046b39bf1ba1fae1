// The module's memory never shrinks, so its size afterwards is its peak.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { call } from '../runtime/common.mjs'
import { openSession } from '../support/session.mjs'
import { photo } from './support.mjs'

const look = { type: 'text', text: 'Look.' }
const log = 'a line of a log, with a "quotation" in it\n'
const cases = {
  'a 3 MB photo': () => ({ prompt: [look, photo(3e6)] }),
  'two of them': () => ({ prompt: [look, photo(3e6, 1), photo(3e6, 2)] }),
  'a tool that gives one': () => ({ output: { content: [look, photo(3e6)] } }),
  'a result of 15.5 MB': () => ({ output: log.repeat(15.5e6 / (log.length + 3)) }),
  'a result of 15 MB of rows': () => ({
    output: {
      rows: Array.from({ length: 300_000 }, (_, id) => ({
        id,
        name: 'Åsa "Q"',
        paid: true,
        n: null,
      })),
    },
  }),
  'a result of 15 MB of digits': () => ({ output: Array(7.5e6).fill(7) }),
}

for (const [name, make] of Object.entries(cases)) {
  test(`${name} takes at most three times its size`, async (t) => {
    const { prompt = 'Go.', output } = make()
    const size = JSON.stringify(output ?? prompt).length
    const session = await openSession(t, {
      script: ({ step }) => (step === 0 && output ? { calls: [call('get')] } : 'Done.'),
      tools: { get: () => output },
    })
    const check = ({ runtime }) => {
      const bytes = runtime.memoryBytes
      t.diagnostic(`${(bytes / size).toFixed(2)} times`)
      assert.ok(bytes <= 3 * size, `${bytes} bytes for ${size}`)
    }
    assert.equal((await session.run(prompt)).status, 'completed')
    if (output) assert.deepEqual(session.ofType('tool.result')[0].output, output)
    check(session)

    const reopened = await session.reopen({ tools: { get: () => 'Little.' } })
    assert.equal((await reopened.run('More.')).status, 'completed')
    check(reopened)
  })
}
