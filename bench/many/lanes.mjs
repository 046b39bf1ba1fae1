// The lanes of the `many` suite. Each gives `ask(session, prompt)`, which gives the reply's text.
import { createAgent } from 'cairn-agent'
import { NodeSql } from 'cairn-agent/node'
import { CONTEXT_WINDOW, INSTRUCTIONS, MODELS, ORIGIN, TOOL } from '../agent/settings.mjs'

export const PATH = 'bench.db'

/** `createAgent` with its defaults, on a synced file. */
export function startAgent(respond, { sql = new NodeSql(PATH), ...settings } = {}) {
  return createAgent({
    name: 'bench',
    sql,
    provider: 'claude',
    model: MODELS.claude,
    endpoint: `${ORIGIN}/v1/messages`,
    instructions: INSTRUCTIONS,
    context_window: CONTEXT_WINDOW,
    tools: {
      lookup: { description: TOOL.description, parameters: TOOL.parameters, run: () => '' },
    },
    dispatch: ({ body }) => respond(body),
    ...settings,
  })
}

export const LANES = {
  floor: (respond) => async () => {
    const reader = (await respond()).body.getReader()
    while (!(await reader.read()).done);
  },

  async sdk(respond) {
    const { createLane } = await import('../agent/lanes/sdk.mjs')
    const model = { tools: [TOOL], fetch: async (_url, { body }) => respond(body) }
    const lane = await createLane({ provider: 'claude', model })
    const sessions = new Map()
    return (name, prompt) => {
      if (!sessions.has(name)) sessions.set(name, lane.open(name))
      return sessions.get(name).turn(prompt)
    }
  },

  async cairn(respond, settings) {
    const agent = await startAgent(respond, settings)
    const sessions = new Map()
    return async (name, prompt) => {
      if (!sessions.has(name)) sessions.set(name, agent.session(name))
      return (await sessions.get(name).send(prompt)).text()
    }
  },
}
