import { bearer, createHandler } from 'cairn-agent/http'
import { serve } from 'cairn-agent/node'
import { TOKEN } from './app.mjs'

/** Serves the agent under /api until the test `t` ends. */
export async function serveAgent(t, agent, options) {
  const host = await serve(
    createHandler(agent, { base: '/api/', authorize: bearer(TOKEN), ...options }),
  )
  t.after(() => host.close())
  return host
}
