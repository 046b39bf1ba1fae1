import { redirect } from 'next/navigation'
import { currentUser } from '@/lib/demo-sign-in'

/** Every page, route and action here calls this itself, since each can be requested on its own. */
export async function requireManager() {
  const user = await currentUser()
  return user?.role === 'manager' ? user : redirect('/')
}
