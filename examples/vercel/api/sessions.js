import { bearer, createHandler } from 'cairn-agent/http'
import { agent } from '../lib/agent.js'

// The token opens every session and action. Keep it out of web pages.
const handler = createHandler(agent, { authorize: bearer(process.env.CAIRN_TOKEN) })

export { handler as DELETE, handler as GET, handler as OPTIONS, handler as POST }
