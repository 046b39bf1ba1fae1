// `make fleet`: starts Postgres, a web tier and three workers, and kills two in mid-payment.
import assert from 'node:assert/strict'
import { spawn } from 'node:child_process'
import { randomUUID } from 'node:crypto'
import { once } from 'node:events'
import { setTimeout as sleep } from 'node:timers/promises'
import { scriptedModel } from 'cairn-agent/testing'
import { serve } from 'cairn-agent/testing/node'
import pg from 'pg'
import { startPostgres } from '../../scripts/local-postgres.mjs'

const INVOICES = Array.from({ length: 10 }, (_, index) => index + 1)

// It does what a careful model would: if a payment's outcome is unknown, it looks before it pays.
const model = await serve(
  scriptedModel(({ prompt, newResults: [result] }) => {
    const input = { invoice: Number(/\d+/.exec(prompt)) }
    if (!result || /unpaid/.test(result.text)) return { calls: [{ name: 'pay', input }] }
    if (/unknown/.test(result.text)) return { calls: [{ name: 'look_up', input }] }
    return result.name === 'pay' ? 'Paid.' : 'I was interrupted, but the ledger shows it as paid.'
  }),
)
console.log('The model is scripted, and needs no key. Postgres and the crashes are real.\n')

const postgres = await startPostgres()
const database = new pg.Pool({ connectionString: postgres.url })
await database.query('CREATE TABLE ledger (invoice int, worker int)')
const ledger = async () => (await database.query('SELECT * FROM ledger ORDER BY invoice')).rows

const env = { ...model.env, DATABASE_URL: postgres.url, CAIRN_TOKEN: randomUUID(), PORT: '0' }
const children = []
process.on('exit', () => children.map((child) => child.kill('SIGKILL')))

async function start(file) {
  const stdio = ['ignore', 'pipe', 'inherit']
  const child = spawn(process.execPath, [file], { cwd: import.meta.dirname, env, stdio })
  children.push(child)
  const [greeting] = await Promise.race([once(child.stdout, 'data'), once(child.stdout, 'end')])
  assert.ok(greeting, `${file} did not start`)
  process.stdout.write(greeting)
  return Object.assign(child, { url: /http:\S+/.exec(greeting)?.[0] })
}

const web = await start('web.mjs')
const workers = await Promise.all([1, 2, 3].map(() => start('worker.mjs')))

async function ask(invoice) {
  const response = await fetch(`${web.url}/sessions/invoice-${invoice}/turns`, {
    method: 'POST',
    headers: { authorization: `Bearer ${env.CAIRN_TOKEN}`, accept: 'text/event-stream' },
    body: JSON.stringify({ prompt: `Pay invoice ${invoice}.` }),
  })
  const [, result] = /^data: (.*"type":"result".*)$/m.exec(await response.text())
  console.log(`invoice ${invoice}: ${JSON.parse(result).event.ok.message}`)
}

async function killInPayment(child) {
  while (!(await ledger()).some(({ worker }) => worker === child.pid)) await sleep(20)
  child.kill('SIGKILL')
  console.log(`$ kill -9 ${child.pid}    # in the middle of a payment`)
}

console.log(`\nPaying ${INVOICES.length} invoices, each in a session of its own.`)
await Promise.all([...INVOICES.map(ask), ...workers.slice(0, 2).map(killInPayment)])

const rows = await ledger()
console.table(rows)
const paid = rows.map(({ invoice }) => invoice)
assert.deepEqual(paid, INVOICES)
console.log('Every invoice was paid, and none twice.')

for (const child of [web, workers[2]]) child.kill('SIGTERM') && (await once(child, 'exit'))
await Promise.all([database.end(), model.close()])
await postgres.close()
