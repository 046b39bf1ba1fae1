'use client'

/** A live refresh fails if the server stops in the middle of it. */
export default function Failed() {
  return (
    <main className="page stack">
      <p className="bad">This page could not be loaded.</p>
      <a href="/manager">Try again</a>
    </main>
  )
}
