import { getChanges } from '@/lib/agent'
import { requireManager } from '../access'

/** Server-sent events with no content, which tell the manager's page to load itself again. */
export async function GET() {
  await requireManager()
  const left = new AbortController()
  const stream = new ReadableStream({
    start(controller) {
      const tell = () => controller.enqueue(new TextEncoder().encode('data: changed\n\n'))
      getChanges().addEventListener('change', tell, { signal: left.signal })
      tell() // For what happened while the page was not connected.
    },
    cancel: () => left.abort(),
  })
  const headers = { 'content-type': 'text/event-stream', 'cache-control': 'no-store, no-transform' }
  return new Response(stream, { headers })
}
