/** Lends the tools of code plans to an agent. */
import {
  type AgentTool,
  type AgentTools,
  applyPolicy,
  renameTools,
  type ToolPolicy,
} from '../agent/tools.js'
import { parseStandardSchema } from '../schema.js'
import { err, ok, type Tool, type ToolHandlerMap, type ToolHandlerMapFor } from './tool.js'

/** The handler has had its effect, which the model must know before it tries again. */
function checkOutput({ output }: Tool, value: unknown): Promise<unknown> {
  return parseStandardSchema(output, value).catch((error: Error) => {
    throw new Error(`The tool ran, but its output is invalid: ${error.message}`)
  })
}

function adapt(tool: Tool, handlers: ToolHandlerMap): AgentTool {
  const { name, description, parameters } = tool
  const handler = Object.hasOwn(handlers, name) && handlers[name]
  if (!handler) throw new TypeError(`Tool "${name}" has no handler.`)
  // A plan's `parameters` may be any description, such as an example.
  const isJsonSchema = (parameters as { type?: unknown } | undefined)?.type === 'object'
  return {
    description,
    input: tool.input,
    parameters: isJsonSchema ? (parameters as object) : undefined,
    async run(input, { signal }) {
      const result = await handler({ input, signal, ok, err, attempt: 1, maxAttempts: 1 })
      if (result?.status === 'ok') return checkOutput(tool, result.value)
      if (result?.status === 'error')
        throw new Error(`${result.error.code}: ${result.error.message}`)
      throw new Error(
        `The handler of tool "${name}" must return ok(data) or err({ code, message }).`,
      )
    },
  }
}

/** Dots in names become underscores. */
export function planTools<Tools extends readonly Tool[]>(
  tools: Tools,
  handlers: NoInfer<ToolHandlerMapFor<Tools>>,
  policy: ToolPolicy = {},
): AgentTools {
  const adapted = tools.map((tool): [string, AgentTool] => [
    tool.name,
    adapt(tool, handlers as ToolHandlerMap),
  ])
  return renameTools(applyPolicy(policy, adapted))
}
