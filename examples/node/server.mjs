import { createHmac } from 'node:crypto'
import { createAgent, tool } from 'cairn-agent'
import { bearer, createHandler } from 'cairn-agent/http'
import { NodeSql, serve } from 'cairn-agent/node'
import { z } from 'zod'

const { CAIRN_TOKEN, DATABASE = 'agent.db', HOST, PORT = '8787' } = process.env

// A session is named after its customer. Here each has bought one teapot, as order 7.
const customers = new Map()
const input = z.object({ order: z.number().int() })

function find(customer, order) {
  if (!customers.has(customer)) {
    customers.set(customer, new Map([[7, { item: 'a teapot', refunded: false }]]))
  }
  const orders = customers.get(customer)
  if (!orders.has(order)) throw new Error(`There is no order ${order}.`)
  return orders.get(order)
}

const tools = {
  look_up: tool({
    description: 'Looks an order up by its number.',
    input,
    replay: 'safe',
    run: ({ order }, { session }) => find(session, order),
  }),
  refund: tool({
    description: 'Refunds an order.',
    input,
    approval: true,
    run: ({ order }, { session }) => Object.assign(find(session, order), { refunded: true }),
  }),
}

const CUSTOMER_ACTIONS = ['read', 'submit', 'steer', 'cancel']
const isStaff = bearer(CAIRN_TOKEN)
// The shop would give a customer this at login.
const tokenOf = (customer) => createHmac('sha256', CAIRN_TOKEN).update(customer).digest('hex')

// Only staff approve a refund.
function authorize(request, access) {
  if (isStaff(request, access)) return true
  return (
    CUSTOMER_ACTIONS.includes(access.action) && bearer(tokenOf(access.session))(request, access)
  )
}

const agent = await createAgent({
  sql: new NodeSql(DATABASE),
  name: 'support',
  instructions: "You help a tea shop's customers with their orders.",
  tools,
})
const handler = createHandler(agent, { base: '/api', authorize, show_errors: isStaff })
const { url, close } = await serve(handler, { host: HOST, port: Number(PORT) })
console.log(`Listening on ${url}`)

// A deployment lets refunds that are under way finish. The next process carries their turns on.
process.once('SIGTERM', async () => {
  await agent.close({ drain_ms: 25_000 })
  await close()
})
