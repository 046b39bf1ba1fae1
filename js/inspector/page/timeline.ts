/** A row for each item, with a bar on its turn's scale. */
import { now } from './api.js'
import { type Child, h } from './dom.js'
import { date, duration, spent } from './format.js'
import { type Item, outline, stateOf, type Turn, titleOf } from './items.js'
import { type Scale, scaleOf } from './scale.js'

export interface Selection {
  id: string | null
  select(id: string): void
}

const DEEPEST = 5
const STEPS: Record<string, number> = {
  ArrowUp: -1,
  ArrowDown: 1,
  Home: Number.NEGATIVE_INFINITY,
  End: Number.POSITIVE_INFINITY,
}

/** The rows are one stop for Tab, and the arrows move among them. */
function moveFocus(event: KeyboardEvent): void {
  const step = STEPS[event.key]
  if (step === undefined || event.altKey || event.ctrlKey || event.metaKey) return
  event.preventDefault()
  const rows = [...(event.currentTarget as Element).querySelectorAll<HTMLElement>('.item')]
  const to = rows.indexOf(event.target as HTMLElement) + step
  rows[Math.max(0, Math.min(rows.length - 1, to))]?.focus()
}

/** Its pale part is the time before it ran, or before a request's first output. */
function bar(item: Item, scale: Scale): HTMLElement {
  const end = item.end ?? now()
  const begun = item.running_at ?? item.first_output_at ?? item.start
  const [from, to] = [scale.place(item.start), scale.place(end)]
  const pale = to > from ? (scale.place(begun) - from) / (to - from) : 0
  return h('i', { style: `--from: ${from}; --length: ${to - from}; --pale: ${pale}` })
}

function row(item: Item, depth: number, scale: Scale, selection: Selection, stop: string) {
  const { id, kind, status, start, end } = item
  const title = titleOf(item)
  const state = stateOf(item)
  const attributes = {
    type: 'button',
    'data-key': id,
    'data-kind': kind,
    'data-status': status,
    'aria-current': id === selection.id,
    tabindex: id === stop ? 0 : -1,
    title,
    style: `--depth: ${Math.min(depth, DEEPEST)}`,
    on: { click: () => selection.select(id) },
  }
  return h(
    'button.item',
    attributes,
    h('span.what', {}, h('span', {}, title), state !== 'completed' && h('small', {}, state)),
    h('span.track', {}, bar(item, scale)),
    h('span.length', {}, duration((end ?? now()) - start)),
  )
}

function axis({ length_ms, isShortened }: Scale): HTMLElement {
  const middle = isShortened ? 'waits shortened' : duration(length_ms / 2)
  const marks = ['0', middle, duration(length_ms)].map((text) => h('span', {}, text))
  return h('div.axis', { 'aria-hidden': true }, h('span.track', {}, marks))
}

export function timeline(turns: Turn[], selection: Selection, shortensWaits: boolean): Child {
  const ids = turns.flatMap(({ items }) => outline(items).map(({ item }) => item.id))
  const focused = document.activeElement?.closest<HTMLElement>('.item')?.dataset.key
  const stop = [focused, selection.id].find((id) => id && ids.includes(id)) ?? ids.at(-1) ?? ''
  const groups = turns.map(({ request_id, head, items }) => {
    const scale = scaleOf(items, now(), shortensWaits)
    const began = head ? date(head.start) : 'Began earlier'
    return h(
      'div.turn',
      { 'data-key': request_id, role: 'group', 'aria-label': `Turn ${request_id}` },
      h(
        'div.ruler',
        {},
        h('p', {}, h('span', {}, began), head?.usage && h('span', {}, spent(head.usage))),
        axis(scale),
      ),
      outline(items).map(({ item, depth }) => row(item, depth, scale, selection, stop)),
    )
  })
  return h('div.rows', { on: { keydown: moveFocus } }, groups)
}
