/** One session: its conversation beside its timeline. */
import { conversation } from './conversation.js'
import { Details } from './details.js'
import { button, type Child, h } from './dom.js'
import { History } from './history.js'
import { turnsOf } from './items.js'
import { empty, heading } from './parts.js'
import { draw, linkTo, refresh, remember, type Screen } from './screen.js'
import { exportSession, fork } from './session-actions.js'
import { timeline } from './timeline.js'

/** A pane that is scrolled this close to its end follows what is added. */
const NEAR_END_PX = 24

function pane(title: string, look: string, beside: Child, feed: Child, below?: Child): HTMLElement {
  const scrolls = { role: 'region', 'aria-label': title, tabindex: 0 }
  const header = h('header', {}, h('h2', {}, title), beside)
  return h(`div.pane.${look}`, {}, header, h('div.feed', scrolls, feed), below)
}

export class SessionScreen implements Screen {
  readonly section = 'Sessions'
  readonly title: string
  readonly poll_ms = 1000
  readonly #history: History
  readonly #unfolded = new Set<string>()
  #details: Details | undefined
  /** What had the focus before the details took it. */
  #opener: Element | null = null
  #shortensWaits = false
  #wantsEarlier = false
  #hasGrownUpwards = false

  constructor(query: URLSearchParams) {
    this.title = query.get('name') ?? ''
    this.#history = new History(this.title)
    const item = query.get('item')
    if (item) this.#details = new Details(this.#history, item)
  }

  async load(signal: AbortSignal): Promise<void> {
    const history = this.#history
    await history.update(signal)
    if (this.#wantsEarlier) {
      await history.readEarlier(signal)
      this.#wantsEarlier = false
      this.#hasGrownUpwards = true
    }
    const unfolded = history.items.filter(({ id }) => this.#unfolded.has(id))
    await Promise.all(unfolded.map(({ id }) => history.readWhole(signal, id)))
    await this.#details?.load(signal)
  }

  /** Each pane stays at its end, or else with what the reader was looking at. */
  beforeDraw(): () => void {
    const feeds = () => [...document.querySelectorAll('.feed')]
    const before = new Map(feeds().map((feed) => [feed, feed.scrollHeight - feed.scrollTop]))
    const resting = feeds().filter(
      (feed) => Number(before.get(feed)) - feed.clientHeight > NEAR_END_PX,
    )
    return () => {
      for (const feed of feeds()) {
        if (this.#hasGrownUpwards) feed.scrollTop = feed.scrollHeight - (before.get(feed) ?? 0)
        else if (!resting.includes(feed)) feed.scrollTop = feed.scrollHeight
      }
      this.#hasGrownUpwards = false
    }
  }

  view(hasData: boolean): Child {
    const { session, items } = this.#history
    const exists = hasData && items.length > 0
    const actions = [
      button('Fork', () => fork(session)),
      button('Export', () => exportSession(session)),
    ]
    const none = empty('Nothing here', 'No session of this name has a turn.')
    return [
      heading(session, exists && h('div.actions', {}, actions)),
      exists ? this.#panes() : hasData && h('div.panel', {}, none),
    ]
  }

  #panes(): HTMLElement {
    const history = this.#history
    const turns = turnsOf(history.items)
    const selection = { id: this.#details?.id ?? null, select: (id: string) => this.#select(id) }
    const unfold = (id: string) => {
      this.#unfolded.add(id)
      refresh()
    }
    const readEarlier = () => {
      this.#wantsEarlier = true
      refresh()
    }
    const earlier = () => history.before !== null && button('Show earlier', readEarlier, 'earlier')
    const shorten = ({ target }: Event) => {
      this.#shortensWaits = (target as HTMLInputElement).checked
      draw()
    }
    const box = h('input', {
      type: 'checkbox',
      checked: this.#shortensWaits,
      on: { change: shorten },
    })
    return h(
      'div.panel.session',
      { on: { keydown: ({ key }) => key === 'Escape' && this.#close() } },
      pane('Conversation', 'conversation', undefined, [
        earlier(),
        conversation(turns, { history, selection, unfolded: this.#unfolded, unfold }),
      ]),
      pane(
        'Timeline',
        'night.timeline',
        h('label', {}, box, 'Shorten waits'),
        [earlier(), timeline(turns, selection, this.#shortensWaits)],
        this.#details?.view(() => this.#close()),
      ),
    )
  }

  #select(id: string): void {
    this.#opener = document.activeElement
    this.#details = new Details(this.#history, id)
    remember(linkTo('session', { name: this.title, item: id }))
    draw()
    document.querySelector('.item[aria-current="true"]')?.scrollIntoView({ block: 'nearest' })
    document.querySelector<HTMLElement>('.details')?.focus()
    refresh()
  }

  #close(): void {
    if (!this.#details) return
    this.#details = undefined
    remember(linkTo('session', { name: this.title }))
    draw()
    if (this.#opener instanceof HTMLElement) this.#opener.focus()
  }
}
