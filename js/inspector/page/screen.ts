/** Keeps one screen up to date, and draws it with whatever went wrong. */
import { ApiError, messageOf, type Query, setToken, withQuery } from './api.js'
import { button, type Child, h, patch } from './dom.js'
import { notify } from './notice.js'
import { checkSteadiness } from './steady.js'

export interface Screen {
  /** The link of the masthead that it is under. */
  readonly section: (typeof SECTIONS)[number]
  readonly title: string
  readonly poll_ms: number
  /** Reads what it shows. A newer load aborts it. */
  load(signal: AbortSignal): Promise<void>
  /** `hasData` is false until a load has succeeded, and after one is refused. */
  view(hasData: boolean): Child
  /** Called before each drawing. What it gives is called after. */
  beforeDraw?(): () => void
}

const SECTIONS = ['Sessions', 'Inbox', 'Usage'] as const
const RETRY_MS = 2000

let screen: Screen
let hasData = false
let failure: unknown
let loading = new AbortController()
let timer: ReturnType<typeof setTimeout> | undefined
let shown = 0

export function linkTo(place: 'sessions' | 'session' | 'inbox' | 'usage', query: Query = {}) {
  return withQuery(`#/${place}`, query)
}

/** Notes a screen's own state in the address, for a reload or a colleague. */
export function remember(link: string): void {
  history.replaceState(null, '', link)
}

function signIn(event: SubmitEvent): void {
  event.preventDefault()
  const form = event.target as HTMLFormElement
  try {
    setToken(String(new FormData(form).get('token')).trim())
    form.reset()
    refresh()
  } catch (error) {
    notify(messageOf(error), 'failed')
  }
}

function failureView(): Child {
  if (failure === undefined) return undefined
  const error = failure instanceof ApiError ? failure : undefined
  const token = { name: 'token', type: 'password', required: true, autocomplete: 'off' }
  return h(
    'div.failure',
    {},
    h('p', { role: 'alert' }, messageOf(failure), error?.isPassing && ' Trying again.'),
    error?.status === 401
      ? h(
          'form',
          { on: { submit: signIn } },
          h('label', {}, 'Token', h('input', token)),
          h('button.primary', {}, 'Sign in'),
        )
      : !error?.isPassing && button('Try again', refresh),
  )
}

function masthead(): HTMLElement {
  const state = failure !== undefined ? 'offline' : hasData ? 'live' : 'loading'
  const links = SECTIONS.map((name) => {
    const current = name === screen.section ? 'page' : undefined
    return h('a', { href: `#/${name.toLowerCase()}`, 'aria-current': current }, name)
  })
  return h(
    'header.masthead',
    {},
    h('span.brand', {}, 'cairn', h('small', {}, 'inspector')),
    h('nav', { 'aria-label': 'Screens' }, links),
    h('span.lamp', { 'data-status': state }, h('span', {}, state)),
  )
}

export function draw(): void {
  const afterDraw = screen.beforeDraw?.()
  const main = { 'data-key': String(shown), 'data-section': screen.section, tabindex: -1 }
  const app = document.getElementById('app') as HTMLElement
  patch(app, masthead(), h('main', main, failureView(), screen.view(hasData)))
  afterDraw?.()
  checkSteadiness()
}

async function load(signal: AbortSignal): Promise<void> {
  const error: unknown = await screen.load(signal).catch((cause) => cause)
  if (signal.aborted) return
  const isPassing = error instanceof ApiError && error.isPassing
  failure = error
  hasData = error === undefined || (hasData && isPassing)
  if (error === undefined || isPassing) {
    timer = setTimeout(() => document.hidden || refresh(), isPassing ? RETRY_MS : screen.poll_ms)
  }
  draw()
}

export function refresh(): void {
  clearTimeout(timer)
  loading.abort()
  loading = new AbortController()
  void load(loading.signal)
}

export function show(next: Screen): void {
  screen = next
  hasData = false
  failure = undefined
  shown++
  document.title = `${next.title} · cairn inspector`
  draw()
  if (shown > 1) document.querySelector('main')?.focus({ preventScroll: true })
  scrollTo(0, 0)
  refresh()
}
