// Vercel's AI SDK.
import { isStepCount, jsonSchema, streamText, tool } from 'ai'
import { INSTRUCTIONS, KEY, MODELS, ORIGIN, TOOL } from '../settings.mjs'

async function languageModel(provider, fetch) {
  const settings = { apiKey: KEY, baseURL: `${ORIGIN}/v1`, fetch }
  if (provider === 'claude')
    return (await import('@ai-sdk/anthropic')).createAnthropic(settings)(MODELS.claude)
  const openai = (await import('@ai-sdk/openai')).createOpenAI(settings)
  return provider === 'codex' ? openai.responses(MODELS.codex) : openai.chat(MODELS.chat)
}

export async function createLane({ provider, model }) {
  const lookup = tool({
    description: TOOL.description,
    inputSchema: jsonSchema(TOOL.parameters),
    execute: (input) => model.lookup(input),
  })
  const request = {
    model: await languageModel(provider, model.fetch),
    instructions: INSTRUCTIONS,
    tools: { [TOOL.name]: lookup },
    stopWhen: isStepCount(100),
    // Otherwise the Responses history is sent as references to items on the server.
    providerOptions: { openai: { store: false } },
  }
  return {
    open(_name, saved = '[]') {
      const messages = JSON.parse(saved)
      return {
        async turn(prompt) {
          messages.push({ role: 'user', content: prompt })
          const result = streamText({ ...request, messages })
          const answer = await result.text
          messages.push(...(await result.responseMessages))
          return answer
        },
        close: () => JSON.stringify(messages),
      }
    },
  }
}
