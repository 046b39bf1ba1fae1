// A worker. Start as many as you like, on any machines that reach the database.
import { setTimeout as sleep } from 'node:timers/promises'
import { createAgent, tool } from 'cairn-agent'
import { PostgresSql } from 'cairn-agent/postgres'
import pg from 'pg'
import { z } from 'zod'

const pool = new pg.Pool({ connectionString: process.env.DATABASE_URL })
const input = z.object({ invoice: z.number().int() })

const tools = {
  // It is not safe to repeat, so after a crash the model is told that its outcome is unknown.
  pay: tool({
    description: 'Pays an invoice.',
    input,
    async run({ invoice }) {
      await pool.query('INSERT INTO ledger VALUES ($1, $2)', [invoice, process.pid])
      await sleep(1000) // The bank is slow to confirm.
      return 'Paid.'
    },
  }),
  look_up: tool({
    description: 'Tells whether an invoice has been paid.',
    input,
    replay: 'safe',
    async run({ invoice }) {
      const { rowCount } = await pool.query('SELECT FROM ledger WHERE invoice = $1', [invoice])
      return rowCount > 0 ? 'It is in the ledger.' : 'It is unpaid.'
    },
  }),
}

const agent = await createAgent({
  name: 'payments',
  // The default is 10 s. A short lease makes this example quick.
  sql: new PostgresSql(pool, { lease_ms: 2000 }),
  concurrency: 2,
  tools,
})

// A deployment lets running payments finish, and the other workers carry their turns on.
process.once('SIGTERM', async () => {
  await agent.close({ drain_ms: 25_000 })
  await pool.end()
})
console.log(`worker ${process.pid} is ready`)
