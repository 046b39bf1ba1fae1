import { cairnHarness, durableAgent } from 'cairn-agent/vercel'
import { tools } from './tools.js'

const harness = cairnHarness({ tools, code_mode: true })
export const agent = durableAgent({ harness, lease_ms: 1000 })
