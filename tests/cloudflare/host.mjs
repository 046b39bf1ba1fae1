import { temporaryFolder } from '../support/session.mjs'
import { bundleWorker, startWorkerd } from './workerd.mjs'

const modules = await bundleWorker(new URL('workers/session.mjs', import.meta.url))

/** Serves workers/session.mjs until the test `t` ends. `options` are Miniflare's. */
export async function startHost(t, bindings, options) {
  let workerd
  t.after(() => workerd?.stop())
  const folder = temporaryFolder(t)
  const objects = { SESSIONS: 'Session' }
  workerd = await startWorkerd(modules, { folder, objects, bindings, ...options })
  return Object.assign(workerd, {
    async restart(changes) {
      await workerd.kill()
      await workerd.start(changes)
    },
    stats: async ({ name }) => (await (await fetch(`${workerd.url}/stats`)).json())[name],
    async rpc({ name }, method) {
      const body = JSON.stringify({ name, method })
      return (await fetch(`${workerd.url}/rpc`, { method: 'POST', body })).json()
    },
    hibernate: ({ name }) => workerd.evict('Session', name),
  })
}
