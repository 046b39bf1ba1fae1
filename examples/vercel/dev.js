// Serves the same API on this machine. Sessions are kept in .workflow-data.
import { serve } from 'cairn-agent/node'
import { POST as handler } from './api/sessions.js'

const { url } = await serve(handler, { port: Number(process.env.PORT ?? 3000) })
console.log(url)
