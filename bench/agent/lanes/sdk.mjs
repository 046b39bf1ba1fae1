// The provider's official SDK with a plain tool loop.
import { INSTRUCTIONS, KEY, MAX_OUTPUT_TOKENS, MODELS, ORIGIN } from '../settings.mjs'

// Each makes a step: it sends the history, appends the reply and any results, and gives the text if that ends the turn.
const STEPS = {
  async claude(model) {
    const { default: Anthropic } = await import('@anthropic-ai/sdk')
    const client = new Anthropic({ apiKey: KEY, baseURL: ORIGIN, fetch: model.fetch })
    const tools = model.tools.map(({ parameters, ...tool }) => ({
      ...tool,
      input_schema: parameters,
    }))
    const request = {
      model: MODELS.claude,
      max_tokens: MAX_OUTPUT_TOKENS,
      system: INSTRUCTIONS,
      tools,
    }
    return async (messages) => {
      const { content } = await client.messages.stream({ ...request, messages }).finalMessage()
      messages.push({ role: 'assistant', content })
      const calls = content.filter((block) => block.type === 'tool_use')
      if (calls.length === 0) return content[0].text
      const results = calls.map((call) => ({
        type: 'tool_result',
        tool_use_id: call.id,
        content: model.lookup(call.input),
      }))
      messages.push({ role: 'user', content: results })
    }
  },

  async codex(model) {
    const client = await openAi(model)
    const request = {
      model: MODELS.codex,
      store: false,
      instructions: INSTRUCTIONS,
      tools: model.tools.map((tool) => ({ type: 'function', ...tool })),
    }
    return async (input) => {
      const response = await client.responses.stream({ ...request, input }).finalResponse()
      input.push(...response.output)
      const calls = response.output.filter((item) => item.type === 'function_call')
      if (calls.length === 0) return response.output_text
      for (const call of calls) {
        input.push({
          type: 'function_call_output',
          call_id: call.call_id,
          output: model.lookup(JSON.parse(call.arguments)),
        })
      }
    }
  },

  async chat(model) {
    const client = await openAi(model)
    const request = {
      model: MODELS.chat,
      tools: model.tools.map((tool) => ({ type: 'function', function: tool })),
    }
    return async (history) => {
      const messages = [{ role: 'system', content: INSTRUCTIONS }, ...history]
      const message = await client.chat.completions.stream({ ...request, messages }).finalMessage()
      history.push(message)
      if (!message.tool_calls?.length) return message.content
      for (const call of message.tool_calls) {
        history.push({
          role: 'tool',
          tool_call_id: call.id,
          content: model.lookup(JSON.parse(call.function.arguments)),
        })
      }
    }
  },
}

const dataUrl = (data) => `data:image/png;base64,${data}`
const IMAGES = {
  claude: (data) => ({ type: 'image', source: { type: 'base64', media_type: 'image/png', data } }),
  codex: (data) => ({ type: 'input_image', image_url: dataUrl(data) }),
  chat: (data) => ({ type: 'image_url', image_url: { url: dataUrl(data) } }),
}
const textPart = (type) => (text) => ({ type, text })
const TEXTS = { claude: textPart('text'), codex: textPart('input_text'), chat: textPart('text') }

async function openAi(model) {
  const { default: OpenAI } = await import('openai')
  return new OpenAI({ apiKey: KEY, baseURL: `${ORIGIN}/v1`, fetch: model.fetch })
}

export async function createLane({ provider, model }) {
  const step = await STEPS[provider](model)
  return {
    open(_name, saved = '[]') {
      const history = JSON.parse(saved)
      return {
        async turn(prompt, image) {
          const content = image ? [IMAGES[provider](image), TEXTS[provider](prompt)] : prompt
          history.push({ role: 'user', content })
          let answer
          while (answer === undefined) answer = await step(history)
          return answer
        },
        close: () => JSON.stringify(history),
      }
    },
  }
}
