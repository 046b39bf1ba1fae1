/** The runtime that visitors destroy. Its database and its tools are in the page, and outlive it. */
import { type AgentSettings, createAgent } from 'cairn-agent'
import { corsFetch } from 'cairn-agent/browser'
import { scriptedModel } from 'cairn-agent/testing'
import { INSTRUCTIONS, TOOLS } from './hut.js'
import type { Endpoint } from './model-form.js'
import { connect } from './peer.js'
import { script } from './script.js'
import type { PageMethods, Turn } from './supervisor.js'

/** Visitors may crash a turn without end, but should not wait long for an endpoint that is wrong. */
const LIMITS = { recoveries: 1000, steps: 100, attempts: 2, retry_after_ms: 5000 }

/** Anthropic answers a browser only if it says that it means to be one. */
const ANTHROPIC_HEADERS = { 'anthropic-dangerous-direct-browser-access': 'true' }

function ownModel(endpoint: Endpoint): AgentSettings {
  const headers = endpoint.provider === 'claude' ? ANTHROPIC_HEADERS : {}
  return { ...endpoint, headers, fetch: corsFetch }
}

const tools = Object.fromEntries(
  TOOLS.map(({ name, ...tool }) => [
    name,
    { ...tool, run: (input: unknown) => page('callTool', name, input) },
  ]),
)

const stopping = new AbortController()

const methods = {
  stop: () => stopping.abort(),

  /** Runs a turn to its end, from wherever the journal has it. */
  async drive(module: WebAssembly.Module, scope: string, { endpoint, prompt, request_id }: Turn) {
    const agent = await createAgent({
      ...(endpoint ? ownModel(endpoint) : scriptedModel(script, { strict: false }).settings),
      // With a name, it also winds up a turn that was begun with another model.
      name: 'hut',
      module,
      sql: { transaction: (...args) => page('transaction', ...args), shared: false },
      published: () => page('published'),
      instructions: INSTRUCTIONS,
      limits: LIMITS,
      tools,
      resume: false,
    })
    const session = agent.session(scope)
    const { signal } = stopping
    // Before the turn is taken up again, or it might start a tool.
    if (signal.aborted) await session.cancel(request_id)
    // For a turn that is there already, this only takes it up and gives its reply.
    const reply = await session.send(prompt, { request_id })
    signal.onabort = () => void reply.cancel()
    if (signal.aborted) await reply.cancel()
    const report = await reply.report()
    await agent.close()
    return report
  },
}

export type WorkerMethods = typeof methods

const page = connect<PageMethods>(self, methods)
