import { type DynamicToolUIPart, getToolName, type ToolUIPart } from 'ai'
import { dollars, Payment, Progress, Refund } from '@/lib/schemas'
import type { Order } from '@/lib/shop'

type Part = ToolUIPart | DynamicToolUIPart

function refundStatus(part: Part): [tone: string, text: string] {
  switch (part.state) {
    case 'approval-requested':
      return ['waiting', 'Waiting for a manager']
    case 'output-denied':
      return ['bad', `Declined by a manager. ${part.approval.reason ?? ''}`]
    case 'output-error':
      return ['bad', 'No payment was confirmed']
    case 'output-available':
      if (part.preliminary) return ['waiting', `${Progress.parse(part.output).step}…`]
      return ['good', `Paid, with the reference ${Payment.parse(part.output).reference}`]
    default:
      if (part.providerExecuted) return ['waiting', 'Starting…']
      return ['waiting', 'Waiting for the payment provider to confirm']
  }
}

function RefundCard({ part, orders }: { part: Part; orders: Order[] }) {
  const { data: refund } = Refund.safeParse(part.input)
  if (!refund) return null
  const item = orders.find(({ order }) => order === refund.order)?.item ?? `order ${refund.order}`
  const [tone, text] = refundStatus(part)
  return (
    <div className="tool card stack">
      <p className="row spread">
        <span>Refund: {item}</span> <strong>{dollars(refund.amount)}</strong>
      </p>
      <p className={tone}>{text}</p>
    </div>
  )
}

export interface ToolCallProps {
  orders: Order[]
  onChoose(toolCallId: string, order: Order): void
}

export function ToolCall({ part, orders, onChoose }: { part: Part } & ToolCallProps) {
  const tool = getToolName(part)
  if (tool === 'refund') return <RefundCard part={part} orders={orders} />
  // A call that the server has suspended is the browser's to answer.
  if (tool !== 'choose_order' || part.state !== 'input-available' || part.providerExecuted) {
    return null
  }
  return (
    <fieldset className="tool card stack">
      <legend className="faint">Choose an order</legend>
      {orders.map((order) => (
        <button
          key={order.order}
          type="button"
          className="choice"
          onClick={() => onChoose(part.toolCallId, order)}
        >
          <span>{order.item}</span> <span>{dollars(order.price)}</span>
        </button>
      ))}
    </fieldset>
  )
}
