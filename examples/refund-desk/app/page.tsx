import { redirect } from 'next/navigation'
import { signIn } from '@/lib/demo-sign-in'
import { findUser, USERS } from '@/lib/shop'

const ROLES = { member: 'Club member', customer: 'Customer', manager: 'Manager' }

async function enter(form: FormData) {
  'use server'
  const id = String(form.get('user'))
  await signIn(id)
  redirect(findUser(id)?.role === 'manager' ? '/manager' : '/chat')
}

export default function SignIn() {
  return (
    <main className="page stack">
      <h1>Demo sign-in</h1>
      <form action={enter} className="stack">
        {USERS.map(({ id, name, role }) => (
          <button key={id} type="submit" name="user" value={id} className="choice card">
            <strong>{name}</strong> <span>{ROLES[role]}</span>
          </button>
        ))}
      </form>
      <p className="faint">To be a customer and the manager at once, use a private window too.</p>
    </main>
  )
}
