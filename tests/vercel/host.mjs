// Serves tests/http/app.mjs on the default world, and sends its URL to its parent.
import { createHandler } from 'cairn-agent/http'
import { serve } from 'cairn-agent/node'
import { cairnHarness, durableAgent } from 'cairn-agent/vercel'
import { agentSettings, handlerOptions } from '../http/app.mjs'

const harness = cairnHarness(agentSettings(process.env))
const agent = durableAgent({ harness, durability: process.argv[2], lease_ms: 2000, run_events: 20 })
const { url } = await serve(createHandler(agent, handlerOptions))
process.on('disconnect', () => process.exit())
process.send(url)
