import { z } from 'zod'
import { getAgent } from '@/lib/agent'
import { isSigned } from '@/lib/signature'

const Settled = z.object({
  reference: z.string(),
  cents: z.int(),
  metadata: z.object({ session: z.string(), call_id: z.string() }),
})

/** The payment provider says that a refund is paid. It may say so early, or twice. */
export async function POST(request: Request) {
  const body = await request.text()
  if (!isSigned(body, request.headers.get('signature') ?? '')) {
    return new Response(null, { status: 401 })
  }
  const { reference, cents, metadata } = Settled.parse(JSON.parse(body))
  const agent = await getAgent()
  const output = { reference, amount: cents / 100 }
  const recorded = await agent.session(metadata.session).resolve(metadata.call_id, { output })
  return Response.json({ recorded })
}
