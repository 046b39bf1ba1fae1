import { once } from 'node:events'
import { appendFileSync } from 'node:fs'
import { createServer, request } from 'node:http'
import { pipeline } from 'node:stream'
import { buffer } from 'node:stream/consumers'

/**
 * Passes everything on to `server` unchanged. `exchanges` has each POST as `{path, sent, status, received, truncated}`,
 * where `truncated` is the server's own word that the model did not see the whole prompt.
 */
export async function startProxy(t, server) {
  const exchanges = []
  const proxy = createServer(async (incoming, outgoing) => {
    const { method, url: path, headers } = incoming
    const body = await buffer(incoming)
    const logged = server.log.length
    const exchange = { path, sent: body.toString(), received: '' }
    if (method === 'POST') exchanges.push(exchange)

    const upstream = request(server.url, { method, path, headers, agent: false }, (response) => {
      exchange.status = response.statusCode
      outgoing.writeHead(response.statusCode, response.headers)
      response.setEncoding('utf8').on('data', (text) => {
        exchange.received += text
        exchange.truncated = server.truncatedSince(logged)
      })
      pipeline(response, outgoing, () => {})
    })
    upstream.on('error', () => outgoing.destroy()).end(body)
    outgoing.on('close', () => {
      upstream.destroy()
      const { TRACE } = process.env
      if (TRACE) appendFileSync(TRACE, `${JSON.stringify({ test: t.name, ...exchange })}\n`)
    })
  })
  await once(proxy.listen(0, '127.0.0.1'), 'listening')
  t.after(() => proxy.close().closeAllConnections())
  return { url: `http://127.0.0.1:${proxy.address().port}`, exchanges }
}
