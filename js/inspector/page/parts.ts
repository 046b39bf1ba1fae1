/** What several screens draw alike. */
import { type Child, h } from './dom.js'

export function heading(title: string, ...beside: Child[]): HTMLElement {
  return h('header.heading', {}, h('h1', {}, title), beside)
}

export function badge(status: string): HTMLElement {
  return h('span.badge', { 'data-status': status }, status)
}

export function empty(title: string, hint: string): HTMLElement {
  return h('div.empty', {}, h('h2', {}, title), h('p', {}, hint))
}

/** Radio buttons, as `[value, label]`. */
export function choice(
  name: string,
  options: readonly (readonly [string, string])[],
  chosen: string,
  choose: (value: string) => void,
): HTMLElement {
  const radios = options.map(([value, label]) => {
    const radio = { type: 'radio', name, checked: value === chosen }
    return h('label', {}, h('input', { ...radio, on: { change: () => choose(value) } }), label)
  })
  return h('div.choice', { role: 'radiogroup', 'aria-label': name }, radios)
}

/** Links to the first page of a list and to the next, where there are such. */
export function pager(first: string | false, next: string | false): Child {
  if (!first && !next) return undefined
  return h(
    'nav.pager',
    { 'aria-label': 'Pages' },
    first && h('a.button', { href: first }, 'First page'),
    next && h('a.button', { href: next }, 'Next page'),
  )
}

export function table(label: string, columns: readonly string[], rows: Child): HTMLElement {
  const heads = columns.map((column) => h('th', { scope: 'col' }, column))
  const head = h('thead', {}, h('tr', {}, heads))
  return h('table', { 'aria-label': label }, head, h('tbody', {}, rows))
}
