import { once } from 'node:events'
import { createServer } from 'node:http'
import { Readable } from 'node:stream'
import { buffer } from 'node:stream/consumers'
import { pipeline } from 'node:stream/promises'

/**
 * A server on another origin. `respond` gives a `Response`, or nothing to break the connection.
 * `cors` is what it allows pages: `all`, `origin` but no headers, or `none`.
 */
export async function serveEndpoint(t, respond, { cors = 'all' } = {}) {
  const server = createServer(async (request, response) => {
    const { method, headers } = request
    if (cors !== 'none') response.setHeader('access-control-allow-origin', '*')
    if (method === 'OPTIONS') {
      const asked = cors === 'all' ? headers['access-control-request-headers'] : ''
      return response.writeHead(204, { 'access-control-allow-headers': asked ?? '' }).end()
    }
    const body = await buffer(request)
    const reply = await respond({ endpoint: url + request.url, method, headers, body })
    if (!reply) return response.destroy()
    response.writeHead(reply.status, Object.fromEntries(reply.headers))
    // A page that goes away cancels the body, which is no fault.
    await pipeline(Readable.fromWeb(reply.body ?? new Blob([]).stream()), response).catch(() => {})
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.after(() => server.close().closeAllConnections())
  const url = `http://127.0.0.1:${server.address().port}`
  return url
}
