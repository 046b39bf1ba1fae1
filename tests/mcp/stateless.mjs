// A server of the official SDK that speaks only revision 2026-07-28: on HTTP if it has an argument.
import { createServer } from 'node:http'
import { Readable } from 'node:stream'
import { createMcpHandler, McpServer } from '@modelcontextprotocol/server'
import { serveStdio } from '@modelcontextprotocol/server/stdio'
import { z } from 'zod'

function makeServer() {
  const server = new McpServer({ name: 'stateless', version: '1.0.0' })
  const inputSchema = z.object({ region: z.string().meta({ 'x-mcp-header': 'Region' }) })
  server.registerTool('locate', { inputSchema }, ({ region }) => ({
    content: [{ type: 'text', text: `In ${region}` }],
  }))
  return server
}

if (process.argv[2] === undefined) {
  serveStdio(makeServer, { legacy: 'reject' })
} else {
  const handler = createMcpHandler(makeServer, { legacy: 'reject' })
  createServer(async (request, response) => {
    const { method, headers } = request
    const init = { method, headers, body: Readable.toWeb(request), duplex: 'half' }
    const answer = await handler.fetch(new Request(`http://${headers.host}${request.url}`, init))
    response.writeHead(answer.status, Object.fromEntries(answer.headers))
    response.end(await answer.text())
  }).listen(0, '127.0.0.1')
}
