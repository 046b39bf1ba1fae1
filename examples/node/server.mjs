import { createAgent, tool } from 'cairn-agent'
import { bearer, createHandler } from 'cairn-agent/http'
import { NodeSql, serve } from 'cairn-agent/node'
import { z } from 'zod'

const { CAIRN_TOKEN, DATABASE = 'agent.db', HOST, PORT = '8787' } = process.env

const orders = new Map([[7, { item: 'a teapot', refunded: false }]])
const input = z.object({ order: z.number().int() })

function find(order) {
  if (!orders.has(order)) throw new Error(`There is no order ${order}.`)
  return orders.get(order)
}

const tools = {
  look_up: tool({
    description: 'Looks an order up by its number.',
    input,
    replay: 'safe',
    run: ({ order }) => find(order),
  }),
  refund: tool({
    description: 'Refunds an order.',
    input,
    approval: true,
    run: ({ order }) => Object.assign(find(order), { refunded: true }),
  }),
}

const authorize = bearer(CAIRN_TOKEN)
const agent = await createAgent({
  sql: new NodeSql(DATABASE),
  name: 'support',
  instructions: "You help a tea shop's customers with their orders.",
  tools,
})
const handler = createHandler(agent, { base: '/api', authorize })
const { url } = await serve(handler, { host: HOST, port: Number(PORT) })
console.log(`Listening on ${url}`)
