// The shop's agent, as worker.py has it for Python. support.mjs describes the lines that both speak.
import { existsSync } from 'node:fs'
import { createInterface } from 'node:readline'
import { setTimeout as sleep } from 'node:timers/promises'
import { createAgent, tool } from 'cairn-agent'
import { NodeSql } from 'cairn-agent/node'
import { PostgresSql } from 'cairn-agent/postgres'
import pg from 'pg'
import { z } from 'zod'

const { database, schema, lease_ms, ...settings } = JSON.parse(process.argv[2])
const show = (fields) => console.log(JSON.stringify(fields))
const Receipt = z.object({ total: z.number().int() })

const defineTool = (name, more) =>
  tool({
    description: name,
    input: z.object({ slow: z.boolean().optional() }),
    async run({ slow }, { session, call_id, context = null, suspend }) {
      show({ ran: name, session, call_id, context })
      while (slow && !existsSync('released')) await sleep(10)
      return name === 'order' ? suspend() : `${name} done`
    },
    ...more,
  })

const agent = await createAgent({
  ...settings,
  sql: schema
    ? new PostgresSql(new pg.Pool({ connectionString: database }), { schema, lease_ms })
    : new NodeSql(database),
  tools: {
    pay: defineTool('pay'),
    look: defineTool('look', { replay: 'safe' }),
    refund: defineTool('refund', { approval: true }),
    order: defineTool('order'),
  },
  onError: (error) => show({ reported: error.message }),
})

async function carryOut({ method, session, args = [], options = {} }) {
  const target = session ? agent.session(session) : agent
  if (options.output === 'Receipt') options.output = Receipt
  if (method === 'open') return null
  if (method === 'send') return (await target.send(...args, options)).request_id
  if (method === 'ask') return (await target.send(...args, options)).text()
  return target[method](...args, ...(Object.keys(options).length > 0 ? [options] : []))
}

for await (const line of createInterface({ input: process.stdin })) {
  const { id, ...request } = JSON.parse(line)
  carryOut(request).then(
    (ok) => show({ id, ok }),
    ({ message, kind }) => show({ id, error: message, kind }),
  )
}
process.exit()
