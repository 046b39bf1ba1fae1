// The lanes of the `postgres` suite. Each gives `ask(session, prompt)`, which gives the reply's text.
import { INSTRUCTIONS, KEY, MAX_OUTPUT_TOKENS, MODELS, ORIGIN, TOOL } from '../agent/settings.mjs'

export async function startCairn({ url, respond, lookup }, settings) {
  const { default: pg } = await import('pg')
  const { PostgresSql } = await import('cairn-agent/postgres')
  const { startAgent } = await import('../many/lanes.mjs')
  const sql = new PostgresSql(new pg.Pool({ connectionString: url }))
  const tools = {
    lookup: { description: TOOL.description, parameters: TOOL.parameters, run: lookup },
  }
  return startAgent(respond, { sql, tools, ...settings })
}

export const LANES = {
  async cairn(world) {
    const agent = await startCairn(world)
    return async (name, prompt) => (await agent.session(name).send(prompt)).text()
  },

  /** A turn is a workflow, and each request and call a step. The history stays in memory. */
  async dbos({ url, respond, lookup }) {
    const { DBOS } = await import('@dbos-inc/dbos-sdk')
    const { default: Anthropic } = await import('@anthropic-ai/sdk')
    const fetch = async (_url, { body }) => respond(body)
    const client = new Anthropic({ apiKey: KEY, baseURL: ORIGIN, fetch })
    const { parameters: input_schema, ...tool } = TOOL
    const request = {
      model: MODELS.claude,
      max_tokens: MAX_OUTPUT_TOKENS,
      system: INSTRUCTIONS,
      tools: [{ ...tool, input_schema }],
    }
    const histories = new Map()
    async function turn(name, prompt) {
      if (!histories.has(name)) histories.set(name, [])
      const messages = histories.get(name)
      messages.push({ role: 'user', content: prompt })
      for (;;) {
        const content = await DBOS.runStep(
          async () =>
            (await client.messages.stream({ ...request, messages }).finalMessage()).content,
          { name: 'request' },
        )
        messages.push({ role: 'assistant', content })
        const call = content.find((block) => block.type === 'tool_use')
        if (!call) return content[0].text
        const result = await DBOS.runStep(async () => lookup(call.input), { name: 'call' })
        messages.push({
          role: 'user',
          content: [{ type: 'tool_result', tool_use_id: call.id, content: result }],
        })
      }
    }
    const workflow = DBOS.registerWorkflow(turn, { name: 'turn' })
    DBOS.setConfig({ name: 'bench', systemDatabaseUrl: url, logLevel: 'error' })
    await DBOS.launch()
    return workflow
  },

  async langgraph({ url, respond, lookup }) {
    const { ChatAnthropic } = await import('@langchain/anthropic')
    const { tool } = await import('@langchain/core/tools')
    const { PostgresSaver } = await import('@langchain/langgraph-checkpoint-postgres')
    const { createReactAgent } = await import('@langchain/langgraph/prebuilt')
    const checkpointer = PostgresSaver.fromConnString(url)
    await checkpointer.setup()
    const llm = new ChatAnthropic({
      model: MODELS.claude,
      apiKey: KEY,
      maxTokens: MAX_OUTPUT_TOKENS,
      streaming: true,
      clientOptions: { baseURL: ORIGIN, fetch: async (_url, { body }) => respond(body) },
    })
    const { parameters: schema, ...named } = TOOL
    const tools = [tool(lookup, { ...named, schema })]
    const graph = createReactAgent({ llm, tools, checkpointer, prompt: INSTRUCTIONS })
    return async (thread_id, content) => {
      const options = { configurable: { thread_id }, durability: 'sync' }
      const { messages } = await graph.invoke({ messages: [{ role: 'user', content }] }, options)
      return messages.at(-1).text
    }
  },
}
