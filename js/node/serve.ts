/** Translates between node:http and a web-standard handler. */

import { once } from 'node:events'
import { createServer, type IncomingMessage, type Server, ServerResponse } from 'node:http'
import type { AddressInfo, Socket } from 'node:net'
import type { RequestContext } from '../http/answer.js'
import { errorResponse, invalid } from '../http/errors.js'
import type { Awaitable } from '../runtime/contracts.js'
import { refuseUnknown } from '../runtime/failure.js'
import { Sockets } from './sockets.js'

export type Responder = (request: Request, context?: RequestContext) => Awaitable<Response>

export interface ServeOptions {
  /** The default, 0, takes a free one. */
  port?: number | undefined
  /** The default is 127.0.0.1. `0.0.0.0` or `::` lets other machines in. */
  host?: string | undefined
  /** One of your own that is not listening yet, such as an HTTPS server. */
  server?: Server | undefined
}

export interface RunningServer {
  url: string
  server: Server
  /** Also drops the open streams and sockets. It does not close the agent. */
  close(): Promise<void>
}

/** A burst of connections beyond the default of 511 would wait a second to be tried again. */
const BACKLOG = 4096

/** Leaving the rest unread keeps the connection, so that the client can read a refusal. */
function bodyOf(incoming: IncomingMessage): ReadableStream<Uint8Array> {
  const chunks = incoming.iterator({ destroyOnReturn: false })
  const source: UnderlyingDefaultSource<Uint8Array> = {
    async pull(controller) {
      const { done, value } = await chunks.next()
      if (done) controller.close()
      else controller.enqueue(value)
    },
    async cancel() {
      await chunks.return?.()
      incoming.resume()
    },
  }
  return new ReadableStream(source, { highWaterMark: 0 })
}

function toRequest(incoming: IncomingMessage): Request {
  const { method, rawHeaders, socket } = incoming
  const headers: [string, string][] = []
  for (let at = 0; at < rawHeaders.length; at += 2) {
    headers.push([rawHeaders[at] as string, rawHeaders[at + 1] as string])
  }
  const scheme = 'encrypted' in socket ? 'https' : 'http'
  const { origin } = new URL(`${scheme}://${incoming.headers.host ?? 'localhost'}`)
  const body = method === 'GET' || method === 'HEAD' ? null : bodyOf(incoming)
  const init = { method, headers, body, duplex: 'half' }
  return new Request(origin + incoming.url, init)
}

async function ask(handler: Responder, incoming: IncomingMessage, context?: RequestContext) {
  let request: Request
  try {
    request = toRequest(incoming)
  } catch {
    return errorResponse(invalid('the request has a malformed URL, method or header'))
  }
  try {
    const response = await handler(request, context)
    if (typeof response?.status !== 'number') throw new TypeError('the handler gave no Response')
    return response
  } catch (error) {
    return errorResponse(error)
  }
}

/** Reads on only when the socket has taken what came before. */
async function send(response: Response, outgoing: ServerResponse): Promise<void> {
  try {
    const reader = response.body?.getReader()
    const hangUp = () => void reader?.cancel().catch(() => {})
    if (outgoing.destroyed) return hangUp()
    outgoing.once('close', hangUp)
    outgoing.writeHead(response.status, [...response.headers].flat())
    while (reader) {
      const { done, value } = await reader.read()
      if (done) break
      const broken = await new Promise((resolve) => outgoing.write(value, resolve))
      if (broken) throw broken
    }
    outgoing.end()
  } catch {
    outgoing.destroy()
  }
}

export async function serve(
  handler: Responder,
  options: ServeOptions = {},
): Promise<RunningServer> {
  if (typeof handler !== 'function' || typeof options !== 'object') {
    throw new TypeError('serve takes a handler, and options such as { port: 8787 }')
  }
  const { port = 0, host = '127.0.0.1', server = createServer({ keepAlive: true }) } = options
  refuseUnknown('serve', options, ['port', 'host', 'server'])
  // Node takes an empty one, as from a variable that is set to nothing, for every address.
  if (!host) throw new TypeError('`host` must be an address, such as 127.0.0.1 or 0.0.0.0')
  const sockets = new Sockets()

  server.on('request', async (incoming, outgoing) => send(await ask(handler, incoming), outgoing))
  // Some clients offer HTTP/2 as an upgrade of every request, whose body would then go unread.
  const isWebSocket = ({ headers }: IncomingMessage) =>
    headers.upgrade?.toLowerCase() === 'websocket'
  Object.assign(server, { shouldUpgradeCallback: isWebSocket })
  server.on('upgrade', async (incoming: IncomingMessage, socket: Socket, head: Buffer) => {
    socket.on('error', () => socket.destroy())
    let isTaken = false
    const upgrade: RequestContext['upgrade'] = async (intent, session) => {
      await sockets.accept({ incoming, socket, head }, intent, session)
      isTaken = true
      return new Response(null)
    }
    const response = await ask(handler, incoming, { upgrade })
    if (isTaken) return
    const outgoing = new ServerResponse(incoming)
    outgoing.shouldKeepAlive = false
    outgoing.assignSocket(socket)
    outgoing.once('finish', () => socket.destroySoon())
    await send(response, outgoing)
  })

  await once(server.listen({ port, host, backlog: BACKLOG }), 'listening')
  const { address, family, port: bound } = server.address() as AddressInfo
  const scheme = 'setSecureContext' in server ? 'https' : 'http'
  const close = async () => {
    const closed = new Promise((resolve) => server.close(resolve))
    sockets.close()
    server.closeAllConnections()
    await closed
  }
  return {
    url: `${scheme}://${family === 'IPv6' ? `[${address}]` : address}:${bound}`,
    server,
    close,
  }
}
