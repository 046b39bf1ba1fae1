import type { Agent, AgentOptions } from './agent/agent.js'
import type { McpClient, McpOptions } from './agent/mcp.js'
import type { AgentTool, AgentTools } from './agent/tools.js'
import type { StandardSchemaV1 } from './schema.js'

export type { Agent, AgentOptions } from './agent/agent.js'
export type { McpClient, McpOptions } from './agent/mcp.js'
export type { OutputOf, Reply, SendOptions } from './agent/reply.js'
export type { Activity } from './agent/schedule.js'
export type { CloseOptions } from './agent/scheduler.js'
export type * from './agent/service.js'
export type { Session } from './agent/session.js'
export type { AgentSettings } from './agent/setup.js'
export type { AgentTool, AgentTools, ApprovalRule, RunContext, ToolPolicy } from './agent/tools.js'
export { RemoteExecutor, type RemotePolicy } from './remote/executor.js'
export { Hand, type HandChannel, type HandLink, type HandOptions } from './remote/hand.js'
export { LocalHand } from './remote/local.js'
export { RemoteRouter } from './remote/router.js'
export type * from './runtime/contracts.js'
export type * from './runtime/events.js'
export { HostFailure, RemoteRefusal, type Suspension } from './runtime/failure.js'
export { EventHub } from './runtime/hub.js'
export type { Lines } from './runtime/line-parts.js'
export { AgentRuntime, sessionUuid } from './runtime/runtime.js'
export type * from './runtime/ui-messages.js'
export type { Tracer } from './tracing/opentelemetry.js'

/** Compiles the package's own cairn.wasm, once, in the way of this platform. */
export async function loadModule(): Promise<WebAssembly.Module> {
  return (await import('#cairn-module')).loadModule()
}

/** The same for sandbox.wasm, which `LocalHand` and `Hand` take. */
export async function loadSandboxModule(): Promise<WebAssembly.Module> {
  return (await import('#sandbox-module')).loadModule()
}

// These load their code when called, so that a host of `AgentRuntime` alone starts sooner.

/** Checks the settings, and takes up the agent's unfinished turns. */
export async function createAgent(options: AgentOptions): Promise<Agent> {
  return (await import('./agent/agent.js')).Agent.start(options)
}

/** The tools that a connected MCP client offers, for `createAgent`. */
export async function mcpTools(client: McpClient, options?: McpOptions): Promise<AgentTools> {
  return (await import('./agent/mcp.js')).mcpTools(client, options)
}

/** Types the input of `run` by the schema. */
export function tool<Schema extends StandardSchemaV1>(tool: AgentTool<Schema>): AgentTool<Schema> {
  return tool
}
