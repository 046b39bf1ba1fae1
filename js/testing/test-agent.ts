/** Starts the agent under test, with an application's options but none of its storage or models. */
import type { Agent, AgentOptions } from '../agent/agent.js'
import { createAgent } from '../index.js'
import type { SqlHost } from '../runtime/contracts.js'
import type { ScriptedSettings } from './mock/provider.js'
import { isObject } from './mock/requests/common.js'
import { mistake } from './mock/script.js'

/** Those of `createAgent`. Its database, its way to a model and its waking are replaced. */
export type TestAgentOptions = Partial<AgentOptions>

/** The name of the session under test, unless another is given. */
export const SESSION = 'test'

export const CELL_TOOLS = ['exec', 'wait']
export const SUBAGENT_TOOLS = [
  'spawn_agent',
  'wait_agent',
  'send_agent_message',
  'list_agents',
  'close_agent',
]

/** An agent that has been made already is the likely mistake. */
export function checkAgentOptions(given: TestAgentOptions, owner: string): TestAgentOptions {
  if (isObject(given) && !('session' in given)) return given
  throw mistake(`${owner} needs the options of createAgent, such as {tools}`)
}

export function startTestAgent(
  options: TestAgentOptions,
  sql: SqlHost,
  model: ScriptedSettings,
): Promise<Agent> {
  const { drive, schedule, resume, subscription, ...kept } = options
  return createAgent({ name: 'test', ...kept, ...model, sql })
}
