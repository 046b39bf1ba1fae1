import { sessionFor } from 'cairn-agent/http'
import { redirect } from 'next/navigation'
import { getAgent } from '@/lib/agent'
import { currentUser } from '@/lib/demo-sign-in'
import { ordersOf } from '@/lib/shop'
import { Chat } from './chat'

export default async function ChatPage() {
  const user = await currentUser()
  if (!user || user.role === 'manager') redirect('/')
  // As the routes do, `sessionFor` keeps the text of failures from the customer.
  const session = sessionFor({ session: user.id }, (await getAgent()).session(user.id))
  return <Chat id={user.id} history={await session.messages()} orders={ordersOf(user.id)} />
}
