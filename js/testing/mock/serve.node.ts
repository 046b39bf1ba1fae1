/** Serves a mock on loopback over HTTP, HTTPS and the Responses WebSocket. Node only. */

import { execFile } from 'node:child_process'
import { once } from 'node:events'
import { mkdtemp, readFile, rm } from 'node:fs/promises'
import http from 'node:http'
import https from 'node:https'
import type { AddressInfo } from 'node:net'
import { tmpdir } from 'node:os'
import { join } from 'node:path'
import type { Duplex } from 'node:stream'
import { buffer } from 'node:stream/consumers'
import { promisify } from 'node:util'
import type { WebSocketServer } from 'ws'
import type { Provider } from '../../runtime/contracts.js'
import { refuseUnknown } from '../../runtime/failure.js'
import type { ScriptedModel } from './provider.js'
import { endpointConfig } from './provider.js'
import { ABNORMAL_CLOSURE } from './socket.js'

const HOST = '127.0.0.1'

export async function makeCertificate() {
  const directory = await mkdtemp(join(tmpdir(), 'cairn-mock-'))
  const [keyFile, caFile] = [join(directory, 'key.pem'), join(directory, 'cert.pem')]
  await promisify(execFile)('openssl', [
    ...'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -days 2 -subj /CN=localhost'.split(
      ' ',
    ),
    ...['-addext', `subjectAltName=DNS:localhost,IP:${HOST}`, '-keyout', keyFile, '-out', caFile],
  ])
  return { directory, caFile, key: await readFile(keyFile), cert: await readFile(caFile) }
}

async function relay(
  mock: ScriptedModel,
  origin: string,
  incoming: http.IncomingMessage,
  outgoing: http.ServerResponse,
) {
  const left = new AbortController()
  outgoing.on('close', () => left.abort())
  try {
    const { url, method } = incoming
    const headers = incoming.headers as Record<string, string>
    const body = await buffer(incoming)
    const response = await mock.dispatch(
      { endpoint: origin + url, method, headers, body },
      left.signal,
    )
    outgoing.writeHead(response.status, Object.fromEntries(response.headers)).flushHeaders()
    // Each write is flushed before the next, so that chunks stay apart and a reset loses none of them.
    for await (const chunk of response.body ?? [])
      await new Promise((resolve) => outgoing.write(chunk, resolve))
    outgoing.end()
  } catch {
    // The script reset the connection, or the client left.
    outgoing.destroy()
  }
}

function refuseUpgrade(connection: Duplex, status: number, text: string) {
  const head = `HTTP/1.1 ${status} ${http.STATUS_CODES[status]}\r\nconnection: close\r\ncontent-type: application/json`
  connection.end(`${head}\r\ncontent-length: ${Buffer.byteLength(text)}\r\n\r\n${text}`)
}

async function upgrade(
  mock: ScriptedModel,
  webSockets: WebSocketServer | undefined,
  incoming: http.IncomingMessage,
  connection: Duplex,
  head: Buffer,
) {
  connection.on('error', () => connection.destroy())
  const url = new URL(incoming.url ?? '', `ws://${HOST}`)
  if (!webSockets)
    return refuseUpgrade(connection, 426, '{"error":{"message":"WebSockets are not served."}}')
  if (!url.pathname.endsWith('/responses'))
    return refuseUpgrade(connection, 404, '{"error":{"message":"Not found."}}')
  const { status, socket, text } = await mock.socket.open({
    url: url.href,
    headers: incoming.headers as Record<string, string>,
  })
  if (!socket) return refuseUpgrade(connection, status, await text())

  webSockets.handleUpgrade(incoming, connection, head, (client) => {
    socket.addEventListener('message', (event) => client.send(event.data))
    // Ending the TCP stream, unlike destroying it, still delivers the frames sent before a drop.
    socket.addEventListener('close', ({ code }) =>
      code === ABNORMAL_CLOSURE ? connection.end() : client.close(code),
    )
    client.on('message', (data, binary) => {
      if (socket.readyState === client.OPEN)
        socket.send(binary ? (data as Buffer) : data.toString())
    })
    client.on('close', () => socket.close())
    client.on('error', () => socket.drop())
    socket.wire = client
  })
}

export interface ServeOptions {
  /** Makes a certificate with `openssl`. */
  tls?: boolean | undefined
  /** Needs the `ws` package. */
  webSocket?: boolean | undefined
  port?: number | undefined
}

export async function serve(mock: ScriptedModel, options: ServeOptions = {}) {
  refuseUnknown('serve()', options, ['tls', 'webSocket', 'port'])
  const { tls = false, webSocket = false, port = 0 } = options
  const certificate = tls ? await makeCertificate() : undefined
  const webSockets = webSocket
    ? new (await import('ws')).WebSocketServer({ noServer: true })
    : undefined
  const server = certificate
    ? https.createServer({ key: certificate.key, cert: certificate.cert })
    : http.createServer()
  const connections = new Set<Duplex>()
  server.on('connection', (connection) => {
    connections.add(connection)
    connection.on('close', () => connections.delete(connection))
  })
  await once(server.listen(port, HOST), 'listening')

  const address = server.address() as AddressInfo
  const url = `${tls ? 'https' : 'http'}://${HOST}:${address.port}`
  server.on('request', (incoming, outgoing) => relay(mock, url, incoming, outgoing))
  server.on('upgrade', (...request) => upgrade(mock, webSockets, ...request))

  const key = mock.options.key ?? 'mock-key'
  return {
    url,
    port: address.port,
    ca: certificate?.cert,
    caFile: certificate?.caFile,
    env: {
      ANTHROPIC_BASE_URL: url,
      ANTHROPIC_API_KEY: key,
      OPENAI_BASE_URL: `${url}/v1`,
      OPENAI_API_KEY: key,
    },
    config: (provider: Provider) => endpointConfig(provider, url),
    async close() {
      const closed = new Promise((resolve) => server.close(resolve))
      for (const connection of connections) connection.destroy()
      await closed
      if (certificate) await rm(certificate.directory, { recursive: true, force: true })
    },
  }
}
