/** The runtime that visitors destroy. Its database and its tools are in the page, and outlive it. */
import { type AgentSettings, createAgent, type Dispatch } from 'cairn-agent'
import { createMock } from '../../tests/mock/index.mjs'
import { INSTRUCTIONS, TOOLS } from './hut.js'
import type { Endpoint } from './model-form.js'
import { connect } from './peer.js'
import { script } from './script.js'
import type { PageMethods, Turn } from './supervisor.js'

/** Visitors may crash a turn without end, but should not wait long for an endpoint that is wrong. */
const LIMITS = { recoveries: 1000, steps: 100, attempts: 2, retry_after_ms: 5000 }

function scriptedModel(): AgentSettings {
  const mock = createMock(script as never, { strict: false })
  return { ...mock.config('claude'), provider: 'claude', dispatch: mock.dispatch as Dispatch }
}

/** Anthropic answers a browser only if it says that it means to be one. */
function fetchFromAnthropic(url: string, init: RequestInit): Promise<Response> {
  const headers = new Headers(init.headers)
  headers.set('anthropic-dangerous-direct-browser-access', 'true')
  return fetch(url, { ...init, headers })
}

function ownModel(endpoint: Endpoint): AgentSettings {
  return { ...endpoint, fetch: endpoint.provider === 'claude' ? fetchFromAnthropic : undefined }
}

const tools = Object.fromEntries(
  TOOLS.map(({ name, ...tool }) => [
    name,
    { ...tool, run: (input: unknown) => page('callTool', name, input) },
  ]),
)

const methods = {
  /** Runs a turn to its end, from wherever the journal has it. */
  async drive(module: WebAssembly.Module, scope: string, { endpoint, prompt, request_id }: Turn) {
    const agent = await createAgent({
      ...(endpoint ? ownModel(endpoint) : scriptedModel()),
      module,
      sql: { transaction: (...args) => page('transaction', ...args), shared: false },
      published: () => page('published'),
      instructions: INSTRUCTIONS,
      limits: LIMITS,
      tools,
    })
    // For a turn that is there already, this only gives its reply.
    const reply = await agent.session(scope).send(prompt, { request_id })
    await reply.report()
    await agent.close()
  },
}

export type WorkerMethods = typeof methods

const page = connect<PageMethods>(self, methods)
