// A worker in a process of its own, whose clock is `skew_ms` ahead and whose payments never end.
import { PostgresSql } from 'cairn-agent/postgres'
import pg from 'pg'
import { callThenEcho, startAgent } from '../agent/support.mjs'

const { url, skew_ms, ...options } = JSON.parse(process.argv[2])
const { now } = Date
Date.now = () => now() + skew_ms

const run = (_input, { session }) => new Promise(() => process.send({ payment: session }))
const { agent } = await startAgent(
  { after() {} },
  {
    name: 'shop',
    sql: new PostgresSql(new pg.Pool({ connectionString: url }), options),
    script: callThenEcho({ name: 'pay' }),
    tools: { pay: { description: 'Pays.', run } },
  },
)
process.on('disconnect', () => process.exit())
process.on('message', async ({ session, method, args }) => {
  await agent.session(session)[method](...args)
  process.send({ done: true })
})
process.send({ done: true })
