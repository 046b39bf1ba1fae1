/** The tools of an MCP server, through a connected client of the official SDK. */
import { HostFailure } from '../runtime/failure.js'
import {
  type AgentTool,
  type AgentTools,
  applyPolicy,
  type RunContext,
  renameTools,
  type ToolPolicy,
} from './tools.js'

interface McpTool {
  name: string
  description?: string | undefined
  inputSchema: object
}

interface CallRequest {
  name: string
  arguments: Record<string, unknown>
}

/** The part of the SDK's `Client` that we use. */
export interface McpClient {
  listTools(request: { cursor?: string }): Promise<{
    tools: McpTool[]
    nextCursor?: string | undefined
  }>
  /** Version 2 takes the options next. Version 1 takes a schema, and then the options. */
  callTool(request: CallRequest, ...rest: never[]): Promise<unknown>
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

/** The server's own errors have JSON-RPC's numbers. Version 1 gives a lost connection one of those too. */
function isCutOff(error: { code?: unknown; message?: string } | undefined): boolean {
  if (/Connection closed|Request timed out/i.test(error?.message ?? '')) return true
  return (
    !(typeof error?.code === 'number' && error.code < 0) &&
    !/Not connected/i.test(error?.message ?? '')
  )
}

function callTool(
  client: McpClient,
  request: CallRequest,
  { signal, progress }: RunContext,
): Promise<unknown> {
  const options = { signal, onprogress: progress, timeout: LONGEST_TIMEOUT_MS }
  // Version 1's schema has a default, so only version 2 counts two parameters.
  const rest = client.callTool.length === 2 ? [options] : [undefined, options]
  return client.callTool(request, ...(rest as never[])).catch((cause) => {
    if (!isCutOff(cause)) throw cause
    const doubt =
      'The server did not answer, so the call may or may not have taken effect. Check before you repeat it'
    throw new HostFailure(doubt, 'unknown', { cause })
  })
}

export async function mcpTools(client: McpClient, options: McpOptions = {}): Promise<AgentTools> {
  const { prefix = '', ...policy } = options
  const adapt = ({ name, description, inputSchema }: McpTool): [string, AgentTool] => [
    name,
    {
      description: description ?? name,
      parameters: inputSchema,
      run: (input, context) =>
        callTool(client, { name, arguments: input as Record<string, unknown> }, context),
    },
  ]
  const tools = applyPolicy(policy, (await listTools(client)).map(adapt))
  return renameTools(tools.map(([name, tool]) => [prefix + name, tool]))
}
