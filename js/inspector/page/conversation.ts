/** What the user and the model said, with what can be done about each turn. */
import type { Prompt } from '../../runtime/events.js'
import { button, type Child, h } from './dom.js'
import { date } from './format.js'
import type { History, TurnReport } from './history.js'
import { type Item, stateOf, type Turn, titleOf } from './items.js'
import { badge } from './parts.js'
import { cancel, fork, retry } from './session-actions.js'
import type { Selection } from './timeline.js'
import { waitingCall } from './waiting-call.js'

export interface Reading {
  history: History
  selection: Selection
  /** The items whose whole text is shown. */
  unfolded: ReadonlySet<string>
  unfold(id: string): void
}

function promptText(prompt: Prompt): string {
  if (typeof prompt === 'string') return prompt
  return prompt.map((part) => (part.type === 'text' ? part.text : `[${part.mimeType}]`)).join('\n')
}

function speech(role: 'user' | 'model', item: Item, { history, unfolded, unfold }: Reading): Child {
  const whole = unfolded.has(item.id) ? history.whole(item.id) : undefined
  const said = (role === 'user' ? whole?.input : whole?.output) as Prompt | undefined
  const text = said === undefined ? item.preview : promptText(said)
  const isCut = item.cut === true && !whole
  if (!text && !isCut) return undefined
  return h(
    `div.speech.${role}`,
    { 'data-key': item.id },
    h('p', { dir: 'auto' }, text, isCut && '…'),
    isCut && button('Show all', () => unfold(item.id), 'quiet'),
  )
}

function chip(item: Item, { selection }: Reading): HTMLElement {
  const { id, kind, preview = '', status } = item
  // A preview may end anywhere, so it cannot be parsed.
  const gist =
    kind === 'cell' ? preview.replace(/^\{"code": ?"|"\}$/g, '').replaceAll('\\n', ' ') : preview
  return h(
    'button.chip',
    {
      type: 'button',
      'data-key': id,
      'aria-current': id === selection.id,
      on: { click: () => selection.select(id) },
    },
    h('b', {}, titleOf(item)),
    h('span', {}, gist),
    h('small', { 'data-status': status }, stateOf(item)),
  )
}

function entry(item: Item, reading: Reading): Child {
  if (item.agent !== undefined || item.parent !== undefined) return undefined
  switch (item.kind) {
    case 'turn':
    case 'steer':
      return item.kind === 'turn' || item.status !== 'cancelled'
        ? speech('user', item, reading)
        : []
    case 'request':
      // The text of an attempt that broke off was taken back. Its row of the timeline has it.
      if (item.summary || !['running', 'completed'].includes(item.status)) return undefined
      return speech('model', item, reading)
    case 'call':
    case 'cell':
      return chip(item, reading)
    case 'crash':
    case 'compaction':
      return h('p.break', { 'data-key': item.id, 'data-kind': item.kind }, titleOf(item))
    default:
      return undefined
  }
}

function questions(session: string, { approvals, suspended = [] }: TurnReport): Child {
  return [
    approvals.map((call) => waitingCall({ ...call, session, action: 'approve' })),
    suspended.map((call) => waitingCall({ ...call, session, action: 'resolve' })),
  ]
}

function ending(
  session: string,
  { request_id, head }: Turn,
  report: TurnReport | undefined,
): Child {
  const status = report?.status ?? head?.status
  if (status === undefined) return undefined
  const isOpen = ['queued', 'running', 'waiting'].includes(status)
  const error = head?.error ?? (report && 'error' in report ? report.error : undefined)
  return [
    report && questions(session, report),
    error !== undefined && h('p.problem', {}, error),
    h(
      'div.ending',
      {},
      badge(
        isOpen && report?.cancel_requested
          ? 'cancelling'
          : (head?.status ?? stateOfReport(status, report)),
      ),
      report?.at !== undefined && h('span', {}, `for ${date(report.at)}`),
      h('code', { title: request_id }, request_id),
      isOpen && button('Cancel', () => cancel(session, request_id)),
      !isOpen && status !== 'completed' && button('Retry', () => retry(session, request_id)),
      !isOpen && button('Fork here', () => fork(session, request_id), 'quiet'),
    ),
  ]
}

/** For a turn whose row is not loaded. */
function stateOfReport(status: string, report: TurnReport | undefined): string {
  const asks = report && report.approvals.length + (report.suspended?.length ?? 0) > 0
  return asks || (report && 'retry_at' in report) ? 'waiting' : status
}

export function conversation(turns: Turn[], reading: Reading): Child {
  const { session, reports } = reading.history
  // A turn for a later time may have been queued long before the items that are loaded.
  const unseen = reports
    .filter((report) => !turns.some(({ request_id }) => request_id === report.request_id))
    .map(({ request_id }) => ({ request_id, head: undefined, items: [] }))
  return [...turns, ...unseen].map((turn) => {
    const { request_id, items } = turn
    const report = reports.find((each) => each.request_id === request_id)
    return h(
      'article',
      { 'data-key': request_id, 'aria-label': `Turn ${request_id}` },
      items.map((item) => entry(item, reading)),
      ending(session, turn, report),
    )
  })
}
