import type { Session } from 'cairn-agent'
import Link from 'next/link'
import { getAgent } from '@/lib/agent'
import { dollars, Refund } from '@/lib/schemas'
import { findUser } from '@/lib/shop'
import { requireManager } from '../access'
import { closeCase } from '../actions'
import { caseTitle } from '../case-title'
import { Live } from '../live'
import { CaseSummary } from './summary'

/** The log is the record of who answered what. It keeps that through a customer's edits. */
async function decisionsOf(session: Session) {
  const asked = new Map<string, unknown>()
  const decisions = []
  for (let page = { next_cursor: 0, has_more: true }; page.has_more; ) {
    const { events, ...rest } = await session.page(page.next_cursor, 1000)
    page = rest
    for (const { event } of events) {
      if (event.type === 'approval.requested') asked.set(event.call_id, event.input)
      if (event.type !== 'approval.resolved') continue
      decisions.push({ ...event, ...Refund.parse(event.input ?? asked.get(event.call_id)) })
    }
  }
  return decisions
}

export default async function Case({ params }: { params: Promise<{ session: string }> }) {
  await requireManager()
  const { session: name } = await params
  const session = (await getAgent()).session(name)
  const customer = findUser(name)
  const [decisions, usage, unfinished] = await Promise.all([
    decisionsOf(session),
    session.usage(),
    session.pending(),
  ])
  return (
    <main className="page stack">
      <Live />
      <div>
        <Link href="/manager">All refunds</Link>
        <h1>{caseTitle(name)}</h1>
      </div>
      <CaseSummary session={name} />
      <section className="stack">
        <h2>Decisions</h2>
        {decisions.map(({ call_id, by, approved, amount, order }) => (
          <p key={call_id}>
            {by} {approved ? 'approved' : 'denied'} {dollars(amount)} for order {order}.
          </p>
        ))}
        {decisions.length === 0 && <p className="faint">There are none yet.</p>}
      </section>
      <section className="stack">
        <h2>What the chat has cost</h2>
        <table>
          <thead>
            <tr>
              <th>Model</th>
              <th>Tokens in</th>
              <th>Tokens out</th>
              <th>Cost</th>
            </tr>
          </thead>
          <tbody>
            {Object.entries(usage).map(([model, { input_tokens, output_tokens, cost }]) => (
              <tr key={model}>
                <td>{model}</td>
                <td>{input_tokens}</td>
                <td>{output_tokens}</td>
                <td>{cost === null ? 'Unknown' : dollars(cost, 4)}</td>
              </tr>
            ))}
          </tbody>
        </table>
      </section>
      <form action={closeCase.bind(null, name)} className="row">
        <a href={`/manager/${name}/export`} download={`${name}.jsonl`} className="button">
          Export
        </a>
        {customer && (
          <button type="submit" disabled={unfinished.length > 0}>
            Close the case
          </button>
        )}
        {unfinished.length > 0 && <span className="faint">The case is still under way.</span>}
      </form>
    </main>
  )
}
