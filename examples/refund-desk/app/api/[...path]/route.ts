import { type Authorize, createHandler } from 'cairn-agent/http'
import { getAgent } from '@/lib/agent'
import { currentUser } from '@/lib/demo-sign-in'

const TOOLS = ['list_orders', 'choose_order', 'refund']

/** A customer's session is named after them. Managers use app/manager, and not these routes. */
const authorize: Authorize = async (_request, { session, action, tool }) => {
  const user = await currentUser()
  if (!user || user.role === 'manager' || user.id !== session) return false
  // A customer picks an order, but neither approves a refund nor says that it was paid.
  if (action === 'resolve') return tool === 'choose_order'
  if (!['read', 'submit', 'cancel', 'rewind'].includes(action)) return false
  return { context: { user }, tools: user.role === 'member' ? [...TOOLS, 'follow_up'] : TOOLS }
}

async function handle(request: Request) {
  return createHandler(await getAgent(), { base: '/api', authorize })(request)
}

export { handle as GET, handle as POST }
