import type { PendingApproval } from 'cairn-agent'
import Link from 'next/link'
import { getAgent } from '@/lib/agent'
import { dollars, Refund } from '@/lib/schemas'
import { findUser, ordersOf } from '@/lib/shop'
import { requireManager } from './access'
import { decide, deleteOldCases, importCase } from './actions'
import { caseTitle } from './case-title'
import { Live } from './live'

function Approval({ session, call_id, input }: PendingApproval) {
  const { order, amount, reason } = Refund.parse(input)
  const customer = findUser(session)?.name ?? session
  const bought = ordersOf(session).find((each) => each.order === order)
  return (
    <form action={decide.bind(null, session, call_id)} className="card stack" aria-label={customer}>
      <div>
        <h3>
          <Link href={`/manager/${session}`}>{customer}</Link> asks for {dollars(amount)}
        </h3>
        <p className="faint">
          Order {order}: {bought ? `${bought.item}, ${dollars(bought.price)}` : 'not theirs'}
        </p>
      </div>
      <p>{reason}</p>
      <div className="row">
        <label className="field">
          <span className="faint">Amount in dollars</span>
          <input
            name="amount"
            type="number"
            required
            min={0.01}
            max={bought?.price}
            step={0.01}
            defaultValue={amount}
          />
        </label>
        <label className="field wide">
          <span className="faint">Note to the customer</span>
          <textarea name="note" rows={1} />
        </label>
      </div>
      <div className="row">
        <button type="submit" name="decision" value="approve" className="primary">
          Approve
        </button>
        <button type="submit" name="decision" value="deny" formNoValidate>
          Deny
        </button>
      </div>
    </form>
  )
}

export default async function Manager() {
  await requireManager()
  const agent = await getAgent()
  const approvals = await agent.approvals()
  const cases = (await agent.sessions({ limit: 50 })).filter(
    ({ scope }) => !scope.startsWith('summary-'),
  )
  return (
    <main className="page stack">
      <Live />
      <h1>Refunds</h1>
      <section className="stack">
        <h2>Waiting for you</h2>
        {approvals.map((approval) => (
          <Approval key={approval.call_id} {...approval} />
        ))}
        {approvals.length === 0 && <p className="faint">No refund is waiting.</p>}
      </section>
      <section className="stack">
        <h2>Cases</h2>
        {cases.map(({ scope }) => (
          <Link key={scope} href={`/manager/${scope}`}>
            {caseTitle(scope)}
          </Link>
        ))}
        {cases.length === 0 && <p className="faint">There are no cases.</p>}
      </section>
      <details>
        <summary>Import or delete cases</summary>
        <form action={importCase} className="row">
          <label className="field wide">
            <span className="faint">An exported case</span>
            <input name="log" type="file" required />
          </label>
          <button type="submit">Import</button>
        </form>
        <form action={deleteOldCases} className="row">
          <label className="field wide">
            <span className="faint">Cases idle for this many days</span>
            <input name="days" type="number" required min={0} defaultValue={365} />
          </label>
          <button type="submit">Delete</button>
        </form>
      </details>
    </main>
  )
}
