export { type DurableAgent, type DurableAgentOptions, durableAgent } from './agent.js'
export { cairnHarness, type Harness, type HarnessOptions } from './harness.js'
export type { Durability } from './journal.js'
export type { WorkflowSession } from './session.js'
