import type { Metadata } from 'next'
import Link from 'next/link'
import type { ReactNode } from 'react'
import { currentUser } from '@/lib/demo-sign-in'
import './globals.css'

export const metadata: Metadata = { title: 'Refund desk', icons: 'data:,' }

export default async function Layout({ children }: { children: ReactNode }) {
  const user = await currentUser()
  return (
    <html lang="en">
      <body>
        <p className="demo">Demo: no passwords, and no money moves.</p>
        <header className="bar row spread">
          <strong>Refund desk</strong>
          {user && (
            <span>
              {user.name} · <Link href="/">Switch</Link>
            </span>
          )}
        </header>
        {children}
      </body>
    </html>
  )
}
