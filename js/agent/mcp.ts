/** The tools of an MCP server, through a connected client of the official SDK. */
import {
  type AgentTool,
  type AgentTools,
  applyPolicy,
  renameTools,
  type ToolPolicy,
} from './tools.js'

interface McpTool {
  name: string
  description?: string | undefined
  inputSchema: object
}

/** The part of the SDK's `Client` that we use. */
export interface McpClient {
  listTools(request: { cursor?: string }): Promise<{
    tools: McpTool[]
    nextCursor?: string | undefined
  }>
  callTool(
    request: { name: string; arguments: Record<string, unknown> },
    schema: undefined,
    options: { signal: AbortSignal; timeout: number },
  ): Promise<unknown>
}

export interface McpOptions extends ToolPolicy {
  /** Goes before each name, to keep two servers apart. */
  prefix?: string | undefined
}

/** `limits.tool_ms` is the deadline, in place of the SDK's minute. */
const LONGEST_TIMEOUT_MS = 2 ** 31 - 1
const MAX_PAGES = 4096

async function listTools(client: McpClient): Promise<McpTool[]> {
  const tools: McpTool[] = []
  let cursor: string | undefined
  for (let pages = 0; pages < MAX_PAGES; pages++) {
    const page = await client.listTools(cursor ? { cursor } : {})
    tools.push(...page.tools)
    cursor = page.nextCursor
    if (!cursor) return tools
  }
  throw new Error(`the MCP server lists more than ${MAX_PAGES} pages of tools`)
}

export async function mcpTools(client: McpClient, options: McpOptions = {}): Promise<AgentTools> {
  const adapt = ({ name, description, inputSchema }: McpTool): [string, AgentTool] => [
    (options.prefix ?? '') + name,
    {
      ...applyPolicy(options, name),
      description: description ?? name,
      parameters: inputSchema,
      run: (input, { signal }) =>
        client.callTool({ name, arguments: input as Record<string, unknown> }, undefined, {
          signal,
          timeout: LONGEST_TIMEOUT_MS,
        }),
    },
  ]
  return renameTools((await listTools(client)).map(adapt))
}
