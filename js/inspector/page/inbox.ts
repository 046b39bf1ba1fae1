/** The calls that wait for a person, in all sessions. */
import { read } from './api.js'
import { type Child, h } from './dom.js'
import { ago } from './format.js'
import { empty, heading, pager } from './parts.js'
import { linkTo, type Screen } from './screen.js'
import { type WaitingCall, waitingCall } from './waiting-call.js'

interface InboxPage {
  calls: (WaitingCall & { created_at: number })[]
  next_after: string | null
}

const PAGE_CALLS = 20

export class Inbox implements Screen {
  readonly section = 'Inbox'
  readonly title = 'Inbox'
  readonly poll_ms = 1500
  readonly #after: string | null
  #page: InboxPage = { calls: [], next_after: null }

  constructor(query: URLSearchParams) {
    this.#after = query.get('after')
  }

  async load(signal: AbortSignal): Promise<void> {
    this.#page = await read('inbox', signal, { limit: PAGE_CALLS, after: this.#after })
  }

  view(hasData: boolean): Child {
    const { calls, next_after: after } = this.#page
    const cards = calls.map((call) => {
      const link = h('a', { href: linkTo('session', { name: call.session }) }, call.session)
      return waitingCall(call, h('span.where', {}, link, ago(call.created_at)))
    })
    const none = empty('Nothing waits', 'Calls that need an approval or a result appear here.')
    return [
      heading('Inbox', h('p.hint', {}, 'Approvals and suspended calls, oldest first.')),
      hasData && [
        cards.length > 0 ? h('div.inbox', {}, cards) : h('div.panel', {}, none),
        pager(
          this.#after !== null && linkTo('inbox'),
          after !== null && linkTo('inbox', { after }),
        ),
      ],
    ]
  }
}
