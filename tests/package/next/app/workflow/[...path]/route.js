import { createHandler } from 'cairn-agent/http'
import { agent } from '../../../lib/workflow.js'

const handler = createHandler(agent, { base: '/workflow', authorize: () => true })

export { handler as GET, handler as POST }
