// A Worker whose Durable Object has a tracer.
import { context, ROOT_CONTEXT } from '@opentelemetry/api'
import { SessionObject } from 'cairn-agent/cloudflare'
import { runTurn, settings } from './bundled.mjs'

const storage = new (process.getBuiltinModule('node:async_hooks').AsyncLocalStorage)()
context.setGlobalContextManager({
  active: () => storage.getStore() ?? ROOT_CONTEXT,
  with: (active, run, self, ...args) => storage.run(active, () => run.apply(self, args)),
})

export class Traced extends SessionObject {
  settings() {
    return settings
  }

  async run() {
    return JSON.stringify(await runTurn(await this.session()))
  }
}

export default {
  fetch: async (_request, env) => new Response(await env.TRACED.getByName('a').run()),
}
