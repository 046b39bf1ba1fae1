// The native program as a hand, and sockets to and from it.
import { spawn } from 'node:child_process'
import { once } from 'node:events'
import { existsSync } from 'node:fs'
import { connect, createServer } from 'node:net'
import { fileURLToPath } from 'node:url'
import { scriptedModel } from 'cairn-agent/testing'
import { serve } from 'cairn-agent/testing/node'
import { WebSocket, WebSocketServer } from 'ws'
import { until } from '../http/client.mjs'
import { temporaryFolder } from '../support/session.mjs'

export const TOKEN = 'a-token-for-tests'
export const PROGRAM =
  process.env.CAIRN ?? fileURLToPath(new URL('../../build/cairn', import.meta.url))

export const appears = (path) => until(() => existsSync(path))

/** Starts `cairn` in a folder. `ended` gives its status and output. It is killed when `t` ends. */
export function start(t, args, { folder = temporaryFolder(t), env } = {}) {
  const child = spawn(PROGRAM, args, {
    cwd: folder,
    env: { PATH: process.env.PATH, HOME: folder, CAIRN_TOKEN: TOKEN, ...env },
    stdio: ['ignore', 'pipe', 'pipe'],
  })
  const output = { stdout: '', stderr: '' }
  for (const name of ['stdout', 'stderr']) {
    child[name].setEncoding('utf8').on('data', (text) => {
      output[name] += text
    })
  }
  const ended = once(child, 'close').then(([status]) => ({ status, ...output }))
  t.after(() => {
    child.kill()
    return ended
  })
  return { child, folder, output, ended }
}

export async function serveModel(t, script) {
  const mock = scriptedModel(script)
  const server = await serve(mock)
  t.after(() => server.close())
  const { ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL } = server.env
  return { mock, url: server.url, env: { ANTHROPIC_API_KEY, ANTHROPIC_BASE_URL } }
}

/** `cairn hand --listen`, with its `url` and a `dial` that gives an open socket. */
export async function startExecutor(t, args = []) {
  const hand = start(t, ['hand', '--listen', '0', ...args])
  await Promise.race([once(hand.child.stdout, 'data'), hand.ended])
  const url = hand.output.stdout.trim()
  const dial = () =>
    new Promise((resolve, reject) => {
      const socket = new WebSocket(url, { headers: { authorization: `Bearer ${TOKEN}` } })
      socket.once('open', () => resolve(socket))
      socket.on('error', reject)
    })
  return { ...hand, url, dial }
}

/** A server for hands to dial. `next()` gives each socket in turn, with nothing yet read from it. */
export async function listenForHands(t, options = {}) {
  const verifyClient = ({ req }) => req.headers.authorization === `Bearer ${TOKEN}`
  const place = options.server ? {} : { host: '127.0.0.1', port: 0 }
  const server = new WebSocketServer({ ...place, verifyClient, ...options })
  const waiting = []
  server.on('connection', (socket) => {
    socket.pause()
    socket.on('error', () => {})
    waiting.push(socket)
  })
  t.after(() => {
    for (const socket of server.clients) socket.terminate()
    server.close()
  })
  if (!options.server) await once(server, 'listening')
  return {
    url: `ws://127.0.0.1:${server.address().port}/hands`,
    async next() {
      await until(() => waiting.length > 0)
      const socket = waiting.shift()
      setImmediate(() => socket.resume())
      return socket
    },
  }
}

/** `cairn hand --connect`. `dial` gives its next socket, like that of startExecutor. */
export async function startHand(t, args = []) {
  const { url, next } = await listenForHands(t)
  return { ...start(t, ['hand', '--connect', url, ...args]), dial: next }
}

export const DIRECTIONS = { 'the runtime dials': startExecutor, 'the hand dials': startHand }

/** Passes TCP on to `url`. `cut()` breaks every connection. */
export async function relay(t, url) {
  const sockets = new Set()
  const server = createServer((near) => {
    const far = connect(new URL(url).port, '127.0.0.1')
    for (const [from, to] of [
      [near, far],
      [far, near],
    ]) {
      sockets.add(from)
      from.pipe(to)
      from.on('error', () => {}).on('close', () => to.destroy())
    }
  })
  const cut = () => {
    for (const socket of sockets) socket.destroy()
  }
  t.after(() => server.close() && cut())
  await once(server.listen(0, '127.0.0.1'), 'listening')
  return { url: `ws://127.0.0.1:${server.address().port}`, cut }
}
