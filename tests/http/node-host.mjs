// Serves app.mjs from the database that its argument names, and sends its URL to its parent.
import { createAgent } from 'cairn-agent'
import { createHandler } from 'cairn-agent/http'
import { serve } from 'cairn-agent/node'
import { connectTo } from '../support/storage.mjs'
import { agentSettings, handlerOptions } from './app.mjs'

const { env, argv } = process
const sql = await connectTo(argv[2])
const agent = await createAgent({ ...agentSettings(env), sql, hands: Boolean(env.HANDS) })
const { url } = await serve(createHandler(agent, handlerOptions))
process.on('disconnect', () => process.exit())
process.send(url)
