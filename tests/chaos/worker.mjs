// One process of the fleet. It serves the HTTP API, and its payments go to a file that all share.
// After the message `hold` its next payment takes effect, and does not return until `release`.
import { appendFileSync } from 'node:fs'
import { setTimeout as sleep } from 'node:timers/promises'
import { createAgent } from 'cairn-agent'
import { createHandler } from 'cairn-agent/http'
import { serve } from 'cairn-agent/node'
import { PostgresSql } from 'cairn-agent/postgres'
import { scriptedModel } from 'cairn-agent/testing'
import pg from 'pg'
import { randomOf } from '../messages/random.mjs'

const { url, ledger, seed, lease_ms, ...options } = JSON.parse(process.argv[2])
const { pick } = randomOf(seed)

// A prompt is its turn's number. The model never asks twice for one payment, even if that is unknown.
const model = scriptedModel(({ prompt, step }) => {
  const letters = [['a', 'b'], ['c'], []][step]
  const calls = letters.map((letter) => ({ name: 'pay', input: { token: `t${prompt}${letter}` } }))
  return { text: ['One ', 'stone ', 'on ', 'another.'], pace: pick([0, 2, 10]), calls }
})

let nextHold
let hold
process.on('message', (message) => {
  if (message === 'hold') hold = nextHold = Promise.withResolvers()
  if (message === 'release') hold.resolve()
})

const pay = {
  description: 'Pays.',
  approval: ({ token }) => token.endsWith('0c'),
  async run({ token }, { session, call_id }) {
    const payment = { token, session, call_id, worker: process.pid }
    appendFileSync(ledger, `${JSON.stringify(payment)}\n`)
    const held = nextHold
    nextHold = undefined
    if (held) process.send({ held: payment })
    await (held?.promise ?? sleep(pick([0, 10, 50, 150])))
    return 'Paid.'
  },
}

const pool = new pg.Pool({ connectionString: url, max: 4 })
const agent = await createAgent({
  ...model.settings,
  ...options,
  name: 'shop',
  sql: new PostgresSql(pool, { lease_ms }),
  tools: { pay },
  onError: ({ kind, message }) => process.send({ error: { kind, message } }),
})
const server = await serve(createHandler(agent, { authorize: () => true, show_errors: true }))

process.on('disconnect', () => process.exit(1))
process.once('SIGTERM', async () => {
  const closed = agent.close({ drain_ms: 60_000 })
  process.send({ draining: true })
  await closed
  await server.close()
  await pool.end()
  process.channel.unref()
})
process.send({ url: server.url })
