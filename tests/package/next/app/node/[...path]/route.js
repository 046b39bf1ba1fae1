import { createHandler } from 'cairn-agent/http'
import { agent } from '../../../lib/node.js'

const handler = createHandler(agent, { base: '/node', authorize: () => true, inspector: true })

export { handler as GET, handler as POST }
