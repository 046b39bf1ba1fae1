// An agent that keeps notes, with one Durable Object for each session.
import { tool } from 'cairn-agent'
import { routeToSession, SessionObject } from 'cairn-agent/cloudflare'
import { bearer } from 'cairn-agent/http'
import { z } from 'zod'

interface Env {
  SESSIONS: DurableObjectNamespace
  CAIRN_TOKEN: string
}

export class Session extends SessionObject<Env, DurableObjectState> {
  settings() {
    const { kv } = this.ctx.storage
    const remember = tool({
      description: 'Keeps a note.',
      input: z.object({ note: z.string() }),
      // With the call's id as the key, running it again after a crash changes nothing.
      replay: 'safe',
      run: ({ note }, { call_id }) => kv.put(call_id, note),
    })
    const recall = tool({
      description: 'Lists the notes.',
      replay: 'safe',
      run: () => Array.from(kv.list<string>(), ([, note]) => note),
    })
    return { tools: { remember, recall } }
  }
}

// The token opens every session and action. Keep it out of web pages.
export default {
  fetch: (request, env) =>
    routeToSession(request, env.SESSIONS, { authorize: bearer(env.CAIRN_TOKEN) }),
} satisfies ExportedHandler<Env>
