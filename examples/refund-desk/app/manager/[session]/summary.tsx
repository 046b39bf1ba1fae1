'use client'

import { useActionState } from 'react'
import { summarize } from '../actions'

export function CaseSummary({ session }: { session: string }) {
  const [result, action, isPending] = useActionState(() => summarize(session), undefined)
  const summary = result?.summary
  return (
    <form action={action} className="stack" aria-live="polite">
      <div className="row spread">
        <h2>Summary</h2>
        <button type="submit" disabled={isPending}>
          {isPending ? 'Reading the chat…' : 'Sum the case up'}
        </button>
      </div>
      {result?.error && <p className="bad">{result.error}</p>}
      {summary && (
        <dl className="card">
          <dt>Problem</dt>
          <dd>{summary.problem}</dd>
          <dt>Evidence</dt>
          <dd>{summary.evidence}</dd>
          <dt>Mood</dt>
          <dd className={summary.mood === 'calm' ? 'good' : 'bad'}>{summary.mood}</dd>
          <dt>Next step</dt>
          <dd>{summary.next_step}</dd>
        </dl>
      )}
    </form>
  )
}
