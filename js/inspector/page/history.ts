/** The part of one session that has been read: its latest items, and as many earlier as were asked for. */
import type { Report, TurnView } from '../../runtime/events.js'
import { path, read } from './api.js'
import { type Item, type WholeItem, withWaits } from './items.js'

export type TurnReport = Report & Omit<TurnView, 'report'>

interface Page {
  items: Item[]
  next_before: number | null
  last_seq: number
}

const FIRST_ITEMS = 30
const EARLIER_ITEMS = 100
const MOST_ITEMS = 1000

export class History {
  readonly session: string
  items: Item[] = []
  /** Those of the unfinished turns, and of the turn that `items` begin in. */
  reports: TurnReport[] = []
  /** Where the page before `items` ends, if there is one. */
  before: number | null = null
  readonly #wholes = new Map<string, WholeItem>()
  #last_seq: number | undefined

  constructor(session: string) {
    this.session = session
  }

  /** Reads back as far as the oldest item that can have changed, and keeps those before it. */
  async update(signal: AbortSignal): Promise<void> {
    const open = this.items.findIndex(({ end }) => end === null)
    const unsettled = this.items.slice(open)
    const limit = Math.min(FIRST_ITEMS + unsettled.length, MOST_ITEMS)
    const page = await this.#page(signal, { limit })
    const first = page.next_before ?? 0
    const isJoined = first > 0 && first <= (unsettled[0]?.seq ?? 0)
    const kept = isJoined ? this.items.filter(({ seq }) => seq < first) : []
    const items = [...kept, ...page.items]
    const before = kept.length > 0 ? this.before : page.next_before
    if (page.last_seq !== this.#last_seq) this.reports = await this.#reports(signal, items, before)
    this.items = withWaits(items)
    this.before = before
    this.#last_seq = page.last_seq
  }

  async readEarlier(signal: AbortSignal): Promise<void> {
    if (this.before === null) return
    const page = await this.#page(signal, { limit: EARLIER_ITEMS, before: this.before })
    this.reports = await this.#reports(signal, page.items, page.next_before)
    this.items = withWaits([...page.items, ...this.items])
    this.before = page.next_before
  }

  whole(id: string): WholeItem | undefined {
    return this.#wholes.get(id)
  }

  /** One that has ended is read again only for a new status, as when its edit is refused. */
  async readWhole(signal: AbortSignal, id: string): Promise<void> {
    const known = this.#wholes.get(id)
    const listed = this.items.find((item) => item.id === id) ?? known
    if (typeof known?.end === 'number' && known.status === listed?.status) return
    this.#wholes.set(id, await read(path`sessions/${this.session}/timeline/${id}`, signal))
  }

  #page(signal: AbortSignal, query: { limit: number; before?: number }): Promise<Page> {
    return read(path`sessions/${this.session}/timeline`, signal, query)
  }

  async #reports(signal: AbortSignal, [oldest]: Item[], before: number | null) {
    const route = path`sessions/${this.session}/turns`
    const id = before === null ? undefined : oldest?.request_id
    const [{ turns }, report] = await Promise.all([
      read<{ turns: TurnReport[] }>(route, signal),
      id ? read<TurnReport>(route + path`/${id}`, signal) : undefined,
    ])
    return report && report.last_seq !== null ? [report, ...turns] : turns
  }
}
