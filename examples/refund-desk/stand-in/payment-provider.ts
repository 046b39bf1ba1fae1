/**
 * Stands in for a payment provider, in a process of its own. It moves no money, and forgets all when
 * it stops. Like a real one, it pays once for each idempotency key, and reports later by a webhook.
 */
import { createServer } from 'node:http'
import { text } from 'node:stream/consumers'
import { setTimeout as sleep } from 'node:timers/promises'
import { z } from 'zod'
import { isSigned, postSigned } from '../lib/signature.ts'

const {
  PAYMENTS_PORT = '3001',
  SETTLE_MS = '4000',
  WEBHOOK_URL = 'http://127.0.0.1:3000/webhook',
} = process.env

const Refund = z.object({
  idempotency_key: z.string(),
  order: z.number(),
  cents: z.int().positive(),
  /** The sender's own, which the webhook gives back. */
  metadata: z.unknown(),
})
type Refund = z.infer<typeof Refund>

const refundsByOrder = new Map<number, Refund>()

async function settle(refund: Refund, reference: string): Promise<void> {
  await sleep(Number(SETTLE_MS))
  const event = { reference, cents: refund.cents, metadata: refund.metadata }
  for (;;) {
    const response = await postSigned(WEBHOOK_URL, event, AbortSignal.timeout(10_000)).catch(
      () => {},
    )
    if (response?.ok) return console.log(`Reported ${reference}`)
    await sleep(1000)
  }
}

function accept(refund: Refund): [status: number, text: string] {
  const earlier = refundsByOrder.get(refund.order)
  if (earlier?.idempotency_key === refund.idempotency_key) return [200, 'Accepted before.']
  if (earlier) return [409, `Order ${refund.order} has been refunded already.`]
  refundsByOrder.set(refund.order, refund)
  const reference = `RF-${5000 + refundsByOrder.size}`
  console.log(`Paid ${refund.cents} cents for order ${refund.order} as ${reference}`)
  void settle(refund, reference)
  return [202, 'Accepted.']
}

createServer(async (request, response) => {
  try {
    const body = await text(request)
    if (!isSigned(body, String(request.headers.signature))) throw new Error('Wrong signature.')
    const [status, answer] = accept(Refund.parse(JSON.parse(body)))
    response.writeHead(status).end(answer)
  } catch (error) {
    response.writeHead(400).end(String(error))
  }
}).listen(Number(PAYMENTS_PORT), '127.0.0.1', () => {
  console.log(`The stand-in payment provider listens on port ${PAYMENTS_PORT}`)
})
