import { getAgent } from '@/lib/agent'
import { requireManager } from '../../access'

export async function GET(_request: Request, { params }: { params: Promise<{ session: string }> }) {
  await requireManager()
  const session = (await getAgent()).session((await params).session)
  const log = new Blob(await Array.fromAsync(session.export()), { type: 'application/jsonl' })
  return new Response(log)
}
