import { type Agent, createAgent, type TurnInfo } from 'cairn-agent'
import { NodeSql } from 'cairn-agent/node'
import type { User } from './shop'
import { LIMIT, tools } from './tools'

// Who a turn is for. Tools and instructions get it, and no page or model does.
declare module 'cairn-agent' {
  interface Register {
    context: { user: User }
  }
}

const NEWS_FOR_MANAGERS = ['approval.requested', 'approval.resolved', 'result']

function instructions({ context: { user } }: TurnInfo): string {
  if (user.role === 'manager') return 'You sum up support cases for the manager of a coffee shop.'
  return `You are the refund desk of a coffee shop, and are talking to ${user.name}.
Write briefly, in plain text. Look an order up before you refund it.
Refunds above $${LIMIT} go to a manager by themselves, who may change the amount.
Refund ${user.role === 'member' ? 'for any reason: this is a club member' : 'only faulty goods'}.`
}

function start() {
  const { ANTHROPIC_API_KEY, MEMBERS_API_KEY, DATABASE = 'desk.db' } = process.env
  if (!ANTHROPIC_API_KEY) throw new Error('Put ANTHROPIC_API_KEY in .env.local')
  const changes = new EventTarget()
  const agent = createAgent({
    sql: new NodeSql(DATABASE),
    name: 'refund-desk',
    provider: 'claude',
    model: 'claude-sonnet-5',
    fallbacks: [{ model: 'claude-haiku-4-5' }],
    limits: { cost: 0.5 },
    // With a key of their own, members keep their rate limit on a busy day.
    api_key: ({ context }) =>
      (context.user.role === 'member' && MEMBERS_API_KEY) || ANTHROPIC_API_KEY,
    instructions,
    tools,
    published(_session, events) {
      const isNews = events.some(({ event }) => NEWS_FOR_MANAGERS.includes(event.type))
      if (isNews) changes.dispatchEvent(new Event('change'))
    },
  })
  return { agent, changes }
}

// Next.js loads a module once for each of its bundles, and again after each edit.
declare global {
  var refundDesk: { agent: Promise<Agent>; changes: EventTarget } | undefined
}

function desk() {
  globalThis.refundDesk ??= start()
  return globalThis.refundDesk
}

export const getAgent = () => desk().agent
export const getChanges = () => desk().changes
