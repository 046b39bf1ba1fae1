/** What happened in a session, as the timeline's route gives it, arranged by turn. */
import type { Usage } from '../../runtime/events.js'

export interface Item {
  id: string
  kind:
    | 'turn'
    | 'subagent'
    | 'steer'
    | 'request'
    | 'call'
    | 'cell'
    | 'wait'
    | 'retry'
    | 'crash'
    | 'compaction'
  seq: number
  request_id: string
  start: number
  /** Null while it lasts. */
  end: number | null
  status: string
  name?: string
  /** The subagent that it is, or that it belongs to. */
  agent?: string
  call_id?: string
  /** The call that made it. */
  parent?: string
  preview?: string
  /** The preview is not the whole. */
  cut?: boolean
  error?: string
  /** An approver changed the input. */
  edited?: boolean
  running_at?: number
  first_output_at?: number
  summary?: boolean
  usage?: Usage
}

export interface WholeItem extends Item {
  input?: unknown
  /** Of an edited call, the input that it first asked with. */
  asked?: unknown
  /** Of a wait, what the approver made of its input. */
  edit?: unknown
  output?: unknown
  reasoning?: string
  by?: string
  reason?: string
}

export interface Turn {
  request_id: string
  /** Missing if the turn began before the items that are loaded. */
  head: Item | undefined
  items: Item[]
}

const WAITS: Record<string, string> = {
  approval: 'Wait for approval',
  result: 'Wait for a result',
  hand: 'Wait for a hand',
  handover: 'Handover',
}

export function titleOf({ kind, name, agent, summary }: Item): string {
  switch (kind) {
    case 'turn':
      return 'Turn'
    case 'subagent':
      return `Subagent ${agent}`
    case 'steer':
      return 'Steer'
    case 'request':
      return summary ? 'Request for a summary' : (name ?? 'Request')
    case 'call':
      return name ?? 'Call'
    case 'cell':
      return 'Cell'
    case 'wait':
      return WAITS[name ?? ''] ?? 'Wait'
    case 'retry':
      return 'Wait to retry'
    case 'crash':
      return 'Crash'
    case 'compaction':
      return name === 'rewind' ? 'Rewind' : 'Compaction'
  }
}

function holdsUp(wait: Item, item: Item): boolean {
  if (item.kind === 'turn') return wait.request_id === item.request_id
  if (item.kind === 'subagent') return wait.agent === item.agent
  return wait.call_id !== undefined && wait.call_id === item.call_id
}

/** The journal has a turn or a call as running from its start to its end, even while it waits. */
export function withWaits(items: readonly Item[]): Item[] {
  const waits = items.filter(({ kind, end }) => end === null && ['wait', 'retry'].includes(kind))
  const isWaiting = (item: Item) => item.end === null && waits.some((wait) => holdsUp(wait, item))
  return items.map((item) => (isWaiting(item) ? { ...item, status: 'waiting' } : item))
}

export function stateOf({ status, edited }: Item): string {
  if (!edited) return status
  return status === 'completed' ? 'edited' : `edited, ${status}`
}

export function turnsOf(items: readonly Item[]): Turn[] {
  return Array.from(
    Map.groupBy(items, ({ request_id }) => request_id),
    ([request_id, own]) => ({
      request_id,
      head: own.find(({ kind }) => kind === 'turn'),
      items: own,
    }),
  )
}

/** Each item after the call, cell or subagent that it is part of, with how deep that puts it. */
export function outline(items: readonly Item[]): { item: Item; depth: number }[] {
  const calls = new Map<string | undefined, Item>()
  const subagents = new Map<string | undefined, Item>()
  const children = Map.groupBy(items, (item) => {
    const call = calls.get(item.kind === 'wait' ? item.call_id : item.parent)
    const owner = call ?? (item.kind === 'subagent' ? undefined : subagents.get(item.agent))
    if (item.kind === 'call' || item.kind === 'cell') calls.set(item.call_id, item)
    if (item.kind === 'subagent') subagents.set(item.agent, item)
    return owner
  })
  const under = (owner: Item | undefined, depth: number): ReturnType<typeof outline> =>
    (children.get(owner) ?? []).flatMap((item) => [{ item, depth }, ...under(item, depth + 1)])
  return under(undefined, 0)
}
