// Vercel's queue calls this to go on with a turn after a crash, a timeout or a wait.
import { agent } from '../lib/agent.js'

export const POST = agent.handler
