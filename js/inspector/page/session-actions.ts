/** What can be done to a session and its turns. */
import type { Report } from '../../runtime/events.js'
import { download, path, post } from './api.js'
import { ask, labelled } from './dialog.js'
import { h } from './dom.js'
import { attempt } from './notice.js'
import { linkTo, refresh } from './screen.js'

export function cancel(session: string, request_id: string): void {
  ask({
    title: 'Cancel this turn?',
    fields: h('p.hint', {}, 'Its running calls are stopped. What they have done stays done.'),
    confirm: 'Cancel the turn',
    async act() {
      const { status } = await post<Report>(path`sessions/${session}/turns/${request_id}/cancel`)
      if (status === 'completed' || status === 'failed') {
        throw new Error(`The turn had already ${status}.`)
      }
      return 'Asked the turn to stop.'
    },
  })
}

export async function retry(session: string, request_id: string): Promise<void> {
  await attempt(() => post(path`sessions/${session}/retries/${request_id}`), 'Queued a retry.')
  refresh()
}

export function fork(session: string, request_id?: string): void {
  const through = request_id === undefined ? 'its last finished turn' : 'this turn'
  const name = h('input', { name: 'to', value: `${session}-fork`, required: true })
  ask({
    title: 'Fork this session',
    fields: [
      h('p.hint', {}, `The new session has this one's conversation, through ${through}.`),
      labelled('Name of the new session', name),
    ],
    confirm: 'Fork',
    async act(field) {
      const to = field('to').trim()
      await post(path`sessions/${session}/fork`, { to, request_id })
      location.hash = linkTo('session', { name: to })
      return `Forked to ${to}.`
    },
  })
}

export function exportSession(session: string): Promise<void> {
  return attempt(() => download(path`sessions/${session}/export`, `${session}.jsonl`), 'Exported.')
}
