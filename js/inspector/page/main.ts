/** Shows the screen that the address names after its `#`. */
import { messageOf, setToken } from './api.js'
import { Inbox } from './inbox.js'
import { notify } from './notice.js'
import { linkTo, refresh, remember, type Screen, show } from './screen.js'
import { SessionScreen } from './session.js'
import { Sessions } from './sessions.js'
import { watchSteadiness } from './steady.js'
import { UsageScreen } from './usage.js'

const TOKEN_PREFIX = '#token='

function screenAt(hash: string): Screen {
  const [place, ...rest] = hash.split('?')
  const query = new URLSearchParams(rest.join('?'))
  if (place === '#/inbox') return new Inbox(query)
  if (place === '#/usage') return new UsageScreen(query)
  return place === '#/session' && query.get('name') ? new SessionScreen(query) : new Sessions(query)
}

/** A fragment reaches no server, and the token leaves the address at once. */
function takeToken(): void {
  const given = location.hash.slice(TOKEN_PREFIX.length)
  remember(linkTo('sessions'))
  try {
    setToken(decodeURIComponent(given))
  } catch (error) {
    notify(messageOf(error), 'failed')
  }
}

function route(): void {
  if (location.hash.startsWith(TOKEN_PREFIX)) takeToken()
  document.querySelector('dialog')?.close()
  show(screenAt(location.hash))
}

addEventListener('hashchange', route)
document.addEventListener('visibilitychange', () => document.hidden || refresh())
watchSteadiness()
route()
