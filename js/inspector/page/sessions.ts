/** The list of sessions. */
import { read } from './api.js'
import { type Child, h } from './dom.js'
import { ago } from './format.js'
import { badge, choice, empty, heading, pager, table } from './parts.js'
import { draw, linkTo, refresh, remember, type Screen } from './screen.js'

interface Listed {
  session: string
  title: string
  state: string
  used_at: number
}

interface SessionsPage {
  sessions: Listed[]
  next_after: string | null
}

const STATES = [
  ['', 'All'],
  ['running', 'Running'],
  ['queued', 'Queued'],
  ['waiting', 'Waiting'],
  ['failed', 'Failed'],
  ['idle', 'Idle'],
] as const
const TYPING_MS = 200

function row({ session, title, state, used_at }: Listed): HTMLElement {
  return h(
    'tr',
    { 'data-key': session },
    h('td.name', {}, h('a', { href: linkTo('session', { name: session }) }, session)),
    h('td.title', { dir: 'auto' }, title),
    h('td.state', {}, badge(state)),
    h('td.used', {}, ago(used_at)),
  )
}

export class Sessions implements Screen {
  readonly section = 'Sessions'
  readonly title = 'Sessions'
  readonly poll_ms = 1500
  #filter: { search: string; state: string }
  #after: string | null
  #page: SessionsPage = { sessions: [], next_after: null }
  #typing: ReturnType<typeof setTimeout> | undefined

  constructor(query: URLSearchParams) {
    this.#filter = { search: query.get('search') ?? '', state: query.get('state') ?? '' }
    this.#after = query.get('after')
  }

  async load(signal: AbortSignal): Promise<void> {
    const { search, state } = this.#filter
    this.#page = await read('sessions', signal, {
      search: search.trim(),
      state,
      after: this.#after,
    })
  }

  view(hasData: boolean): Child {
    const { search, state } = this.#filter
    const input = h('input', {
      type: 'search',
      value: search,
      placeholder: 'Search names and first prompts',
      'aria-label': 'Search',
      on: { input: ({ target }) => this.#narrow({ search: (target as HTMLInputElement).value }) },
    })
    const states = choice('State', STATES, state, (chosen) => this.#narrow({ state: chosen }))
    // Someone who may not list sessions, or whose platform cannot, may still read one.
    const name = search.trim()
    const byName = name && h('a', { href: linkTo('session', { name }) }, `Open the session ${name}`)
    return [heading('Sessions', input, states), hasData ? this.#list() : h('p', {}, byName)]
  }

  #narrow(change: { search?: string; state?: string }): void {
    this.#filter = { ...this.#filter, ...change }
    this.#after = null
    remember(linkTo('sessions', this.#filter))
    clearTimeout(this.#typing)
    this.#typing = setTimeout(refresh, change.state === undefined ? TYPING_MS : 0)
    draw()
  }

  #list(): Child {
    const { sessions, next_after: after } = this.#page
    const isNarrowed = this.#filter.search || this.#filter.state || this.#after
    const none = isNarrowed
      ? empty('No session matches', 'Try other words, or another state.')
      : empty('No sessions yet', 'A session appears here with its first prompt.')
    const columns = ['Session', 'First prompt', 'State', 'Last used']
    const list = sessions.length > 0 ? table('Sessions', columns, sessions.map(row)) : none
    return [
      h('div.panel.sessions', {}, list),
      pager(
        this.#after !== null && linkTo('sessions', this.#filter),
        after !== null && linkTo('sessions', { ...this.#filter, after }),
      ),
    ]
  }
}
