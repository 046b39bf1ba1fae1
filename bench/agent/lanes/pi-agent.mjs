// Pi's agent loop, which stores nothing.
import { Agent } from '@earendil-works/pi-agent-core'
import { INSTRUCTIONS, TOOL } from '../settings.mjs'
import { piModels, textOf } from './pi-models.mjs'

export async function createLane({ provider, model }) {
  const pi = await piModels('@earendil-works/pi-agent-core', provider, model.fetch)
  const lookup = {
    ...TOOL,
    label: TOOL.name,
    execute: async (_id, input) => ({
      content: [{ type: 'text', text: model.lookup(input) }],
      details: {},
    }),
  }
  return {
    open(_name, saved = '[]') {
      const agent = new Agent({
        initialState: {
          systemPrompt: INSTRUCTIONS,
          model: pi.model,
          tools: [lookup],
          messages: JSON.parse(saved),
        },
        streamFn: pi.models.streamSimple.bind(pi.models),
      })
      return {
        async turn(prompt) {
          await agent.prompt(prompt)
          return textOf(agent.state.messages.at(-1))
        },
        close: () => JSON.stringify(agent.state.messages),
      }
    },
  }
}
