import { type AgentTools, HostFailure, tool } from 'cairn-agent'
import { z } from 'zod'
import { getAgent } from './agent'
import { FOLLOW_UP, Refund } from './schemas'
import { ordersOf } from './shop'
import { postSigned } from './signature'

const { PAYMENTS_URL = 'http://127.0.0.1:3001/', PAYMENT_DEADLINE_MS = '3600000' } = process.env

/** A larger refund, in dollars, waits for a manager. */
export const LIMIT = 100

const list_orders = tool({
  description: "Lists the customer's orders.",
  replay: 'safe',
  run: (_input, { context }) => ordersOf(context.user.id),
})

// It has no `run`, so the call waits for the customer's browser.
const choose_order = tool({
  description: 'Has the customer pick one of their orders, if it is unclear which they mean.',
  timeout_ms: 15 * 60_000,
})

const refund = tool({
  description: 'Refunds all or part of an order. An order can be refunded once.',
  input: Refund,
  approval: ({ amount }) => amount > LIMIT,
  // After a crash it runs again with the same call_id, for which the provider pays only once.
  replay: 'safe',
  async run({ order, amount }, { context, session, call_id, signal, progress, suspend }) {
    const bought = ordersOf(context.user.id).find((each) => each.order === order)
    if (!bought) throw new Error(`This customer has no order ${order}.`)
    if (amount > bought.price) throw new Error(`Order ${order} cost only $${bought.price}.`)

    progress({ step: 'Sending the payment' })
    const cents = Math.round(amount * 100)
    const payment = { idempotency_key: call_id, order, cents, metadata: { session, call_id } }
    const response = await postSigned(PAYMENTS_URL, payment, signal).catch(() => undefined)
    if (!response || response.status >= 500) {
      throw new HostFailure('The payment provider gave no answer. It may have paid.', 'unknown')
    }
    if (!response.ok) throw new Error(await response.text())
    // app/webhook/route.ts gives the result.
    return suspend({ timeout_ms: Number(PAYMENT_DEADLINE_MS) })
  },
})

const follow_up = tool({
  description: 'Has you write to the customer again later.',
  input: z.object({ minutes: z.number().positive().max(43_200), about: z.string() }),
  replay: 'safe',
  async run({ minutes, about }, { context, session, call_id }): Promise<string> {
    const agent = await getAgent()
    await agent.session(session).send(`Write the follow-up that you promised about: ${about}`, {
      request_id: FOLLOW_UP + call_id,
      at: Date.now() + Math.round(minutes * 60_000),
      context,
      tools: [],
    })
    return 'Scheduled.'
  },
})

export const tools: AgentTools = { list_orders, choose_order, refund, follow_up }
