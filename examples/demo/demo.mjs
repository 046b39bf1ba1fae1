// `make demo`: the real program, against a scripted model, is killed in mid-turn and resumed.
// CAIRN names another build of the program, by its absolute path.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import { setTimeout as sleep } from 'node:timers/promises'
import { fileURLToPath } from 'node:url'
import { scriptedModel } from 'cairn-agent/testing'
import { serve } from 'cairn-agent/testing/node'

const PROGRAM = process.env.CAIRN ?? fileURLToPath(new URL('../../build/cairn', import.meta.url))
const PROMPT = 'Pay invoices 1, 2 and 3.'

const pay = (invoice, after = '') => ({
  name: 'bash',
  input: { command: `echo "paid invoice ${invoice}" >> ledger.txt${after}` },
})
const say = (text, ...calls) => ({ text: text.split(/(?<= )/), calls, pace: 25 })

const model = scriptedModel([
  say('I will pay them one at a time.', pay(1)),
  say('Now the second, which takes a while to confirm.', pay(2, ' && sleep 3')),
  ({ newResults }) => {
    assert.match(newResults[0].text, /unknown/)
    return say('I cannot tell whether that went through, so I will look.', {
      name: 'read',
      input: { path: 'ledger.txt' },
    })
  },
  say('It did. One is left.', pay(3)),
  say('All three invoices are paid.'),
])

const server = await serve(model)
const folder = mkdtempSync(join(tmpdir(), 'cairn-demo-'))
const ledger = () => readFileSync(join(folder, 'ledger.txt'), 'utf8')
writeFileSync(join(folder, 'ledger.txt'), '')

function cairn(...args) {
  console.log(
    `\n$ cairn ${args.map((word) => (word.includes(' ') ? `"${word}"` : word)).join(' ')}`,
  )
  const { PATH, TERM, NO_COLOR } = process.env
  // The commands are the script's own, and the demo must also run where none can be confined.
  const child = spawn(PROGRAM, [...args, '--unconfined'], {
    cwd: folder,
    env: { PATH, TERM, NO_COLOR, ...server.env, CAIRN_DB: join(folder, 'demo.db') },
    stdio: ['ignore', 'inherit', 'inherit'],
  })
  return Object.assign(child, { ended: once(child, 'exit') })
}

try {
  console.log('The model here is scripted, and needs no key. The program and the crash are real.')

  const first = cairn('run', '--yes', '--model', 'scripted', PROMPT)
  while (!ledger().includes('invoice 2')) {
    assert.equal(first.exitCode, null, 'the program ended before it was killed')
    await sleep(20)
  }
  await sleep(600)
  first.kill('SIGKILL')
  await first.ended
  console.log(`\n\n$ kill -9 ${first.pid}    # in the middle of the second payment`)

  const [status] = await cairn('resume', '--yes').ended
  assert.equal(status, 0)

  console.log(`\n$ cat ledger.txt\n${ledger()}`)
  assert.equal(ledger(), 'paid invoice 1\npaid invoice 2\npaid invoice 3\n')
  assert.deepEqual(model.rejections, [])
  console.log('The turn finished, and no tool ran twice.')
} finally {
  await server.close()
  rmSync(folder, { recursive: true, force: true })
}
