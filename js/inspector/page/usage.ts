/** Tokens and cost, by day and model. */
import type { Usage } from '../../runtime/events.js'
import { now, read } from './api.js'
import { type Child, h } from './dom.js'
import { dollars, short, whole } from './format.js'
import { choice, empty, heading, table } from './parts.js'
import { linkTo, refresh, remember, type Screen } from './screen.js'

interface Row extends Usage {
  day: string
  model: string
  requests: number
}

interface Measure {
  name: string
  of(row: Row): number
  format(amount: number): string
}

const TOKENS: Measure = {
  name: 'Tokens',
  of: (row) => row.input_tokens + row.output_tokens,
  format: short,
}
const COST: Measure = { name: 'Cost', of: (row) => row.cost ?? 0, format: dollars }
const RANGES = ['7', '30', '90'].map((days) => [days, `${days} days`] as const)
const COUNTS = ['requests', 'input_tokens', 'cache_read_tokens', 'output_tokens'] as const
const COLUMNS = ['Requests', 'Input', 'Of it cached', 'Output', 'Cost']
/** usage.css has so many colours, and grey for the other models. */
const COLOURS = 5
const DAY_MS = 86_400_000
const DAY = new Intl.DateTimeFormat('en-US', { month: 'short', day: 'numeric', timeZone: 'UTC' })

function sum(rows: readonly Row[], of: (row: Row) => number): number {
  return rows.reduce((total, row) => total + of(row), 0)
}

/** A sum that lacks some prices says so. */
function costOf(rows: readonly Row[]): string {
  const unpriced = rows.filter(({ cost }) => cost === null).length
  if (unpriced === rows.length) return dollars(null)
  return `${unpriced > 0 ? 'at least ' : ''}${dollars(sum(rows, COST.of))}`
}

/** The least round number that is no less than `most`. */
function roundUp(most: number): number {
  if (most <= 0) return 1
  const power = 10 ** Math.floor(Math.log10(most))
  return power * ([1, 1.2, 1.6, 2, 3, 4, 5, 6, 8].find((step) => step * power >= most) ?? 10)
}

function cells(rows: readonly Row[]): Child {
  const counts = COUNTS.map((count) => whole(sum(rows, (row) => row[count])))
  return [...counts, costOf(rows)].map((text) => h('td', {}, text))
}

function scrolling(label: string, columns: string[], rows: Child): HTMLElement {
  const region = { role: 'region', 'aria-label': label, tabindex: 0 }
  return h('div.panel.figures', region, table(label, [...columns, ...COLUMNS], rows))
}

export class UsageScreen implements Screen {
  readonly section = 'Usage'
  readonly title = 'Usage'
  readonly poll_ms = 15_000
  #range: string
  #days: string[] = []
  #rows: Row[] = []
  /** The most tokens first. */
  #models: [string, Row[]][] = []

  constructor(query: URLSearchParams) {
    this.#range = RANGES.find(([days]) => days === query.get('days'))?.[0] ?? '30'
  }

  async load(signal: AbortSignal): Promise<void> {
    const days = Number(this.#range)
    const { usage } = await read<{ usage: Row[] }>('usage', signal, { days })
    const today = Math.max(now(), ...usage.slice(-1).map(({ day }) => Date.parse(day)))
    this.#days = Array.from({ length: days }, (_, index) =>
      new Date(today - (days - 1 - index) * DAY_MS).toISOString().slice(0, 10),
    )
    this.#rows = usage
    this.#models = [...Map.groupBy(usage, ({ model }) => model)].sort(
      ([, one], [, other]) => sum(other, TOKENS.of) - sum(one, TOKENS.of),
    )
  }

  view(hasData: boolean): Child {
    const ranges = choice('Range', RANGES, this.#range, (days) => {
      this.#range = days
      remember(linkTo('usage', { days }))
      refresh()
    })
    const hint = h('p.hint', {}, 'All sessions, by UTC day.')
    return [heading('Usage', hint, ranges), hasData && this.#report()]
  }

  #report(): Child {
    if (this.#rows.length === 0) {
      return h('div.panel', {}, empty('No usage', 'No model has answered in these days.'))
    }
    const byModel = this.#models.map(([model, rows]) =>
      h('tr', {}, h('th', { scope: 'row' }, this.#swatch(model), model), cells(rows)),
    )
    const byDay = this.#rows.toReversed().map((row) => {
      const names = [row.day, row.model].map((text) => h('th', { scope: 'row' }, text))
      return h('tr', {}, names, cells([row]))
    })
    return [
      h(
        'div.charts',
        {},
        this.#chart(TOKENS, short(sum(this.#rows, TOKENS.of))),
        this.#chart(COST, costOf(this.#rows)),
      ),
      scrolling('By model', ['Model'], byModel),
      h('details', {}, h('summary', {}, 'By day'), scrolling('By day', ['Day', 'Model'], byDay)),
    ]
  }

  #rank(model: string): number {
    return this.#models.findIndex(([name]) => name === model)
  }

  #swatch(model: string, attributes = {}): HTMLElement {
    return h('i.swatch', { 'data-colour': Math.min(this.#rank(model), COLOURS), ...attributes })
  }

  #chart({ name, of, format }: Measure, total: string): HTMLElement {
    const byDay = Map.groupBy(this.#rows, ({ day }) => day)
    const top = roundUp(Math.max(...[...byDay.values()].map((rows) => sum(rows, of))))
    const columns = this.#days.map((day) => {
      const rows = (byDay.get(day) ?? []).filter((row) => of(row) > 0)
      rows.sort((one, other) => this.#rank(one.model) - this.#rank(other.model))
      const lines = rows.map((row) => `${row.model}: ${format(of(row))}`)
      const bars = rows.map((row) =>
        this.#swatch(row.model, { style: `height: ${(100 * of(row)) / top}%` }),
      )
      return h('div', { 'data-key': day, title: [day, ...lines].join('\n') }, bars)
    })
    const days = [0, this.#days.length >> 1, -1].map((at) => Date.parse(this.#days.at(at) ?? ''))
    const spans = (texts: string[]) => texts.map((text) => h('span', {}, text))
    return h(
      'section.panel.chart',
      { 'data-key': name, 'aria-label': name },
      h('header', {}, h('h2', {}, name), h('b', {}, total)),
      h(
        'div.plot',
        { role: 'img', 'aria-label': `${name} by day and model. The tables have the figures.` },
        h('div.amounts', {}, spans([top, top / 2, 0].map(format))),
        h('div.columns', {}, columns),
        h('div.days', {}, spans(days.map(DAY.format))),
      ),
    )
  }
}
