import { once } from 'node:events'
import { createServer } from 'node:http'
import { Readable } from 'node:stream'
import { buffer } from 'node:stream/consumers'
import { pipeline } from 'node:stream/promises'

/** A server on another origin that lets pages call it. `respond` gives a `Response`. */
export async function serveEndpoint(t, respond) {
  const server = createServer(async (request, response) => {
    response.setHeader('access-control-allow-origin', '*')
    if (request.method === 'OPTIONS') {
      const asked = request.headers['access-control-request-headers']
      return response.writeHead(204, { 'access-control-allow-headers': asked }).end()
    }
    const { headers } = request
    const reply = await respond({
      endpoint: url + request.url,
      headers,
      body: await buffer(request),
    })
    response.writeHead(reply.status, Object.fromEntries(reply.headers))
    // A page that goes away cancels the body, which is no fault.
    await pipeline(Readable.fromWeb(reply.body ?? new Blob([]).stream()), response).catch(() => {})
  })
  await once(server.listen(0, '127.0.0.1'), 'listening')
  t.after(() => server.close().closeAllConnections())
  const url = `http://127.0.0.1:${server.address().port}`
  return url
}
