// Sends one turn, or finds it again, with the settings in its argument. Prints the report.
import { createAgent, tool } from 'cairn-agent'
import { NodeSql } from 'cairn-agent/node'

const { database, ...settings } = JSON.parse(process.argv[2])
const tools = { now: tool({ replay: 'safe', run: () => 'Noon.' }) }
const agent = await createAgent({
  name: 'worker',
  sql: new NodeSql(database),
  env: {},
  tools,
  ...settings,
})
const reply = await agent.session('test').send('Go.', { request_id: 'turn' })
console.log(JSON.stringify(await reply.report()))
await agent.close()
