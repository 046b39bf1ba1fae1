/**
 * FOR THE DEMO ONLY: the cookie is just a user's id, so anyone can be anyone, the manager too.
 * Replace this file and app/page.tsx with your own sign-in. The rest only asks `currentUser`.
 */
import { cookies } from 'next/headers'
import { findUser } from './shop'

const COOKIE = 'demo-user'

export async function currentUser() {
  return findUser((await cookies()).get(COOKIE)?.value)
}

export async function signIn(id: string) {
  const jar = await cookies()
  jar.set(COOKIE, id, { httpOnly: true, sameSite: 'lax' })
}
