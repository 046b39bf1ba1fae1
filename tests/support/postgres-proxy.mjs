// A TCP proxy in front of Postgres that counts round trips, and cuts or stalls connections.
import { once } from 'node:events'
import { connect, createServer } from 'node:net'

// A client waits for the server after these: Query, Sync, Flush and a password. Terminate is its last.
const ENDS_REQUEST = 'QSHpX'
const READY_FOR_QUERY = 'Z'
const NOTIFICATION = 'A'

/** Gives a function that takes a stream's chunks, and calls `each(type, bytes)` for its messages. */
function splitMessages(each, { beginsUntyped = false } = {}) {
  let isTyped = !beginsUntyped
  let chunks = []
  let size = 0
  let needed = 5
  return (chunk) => {
    chunks.push(chunk)
    size += chunk.length
    if (size < needed) return
    let rest = Buffer.concat(chunks)
    for (;;) {
      const head = isTyped ? 1 : 0
      needed = rest.length < 5 ? 5 : head + rest.readUInt32BE(head)
      if (rest.length < needed) break
      each(isTyped ? String.fromCharCode(rest[0]) : '', rest.subarray(0, needed))
      rest = rest.subarray(needed)
      isTyped = true
    }
    chunks = [rest]
    size = rest.length
  }
}

/** One direction of a connection. What is sent while it is held arrives later, in order. */
class Pipe {
  #waiting = []
  #holds = 0

  constructor(socket) {
    this.socket = socket
  }

  /** `null` ends it. */
  send(bytes) {
    if (this.#holds > 0) this.#waiting.push(bytes)
    else if (bytes === null) this.socket.end()
    else if (this.socket.writable) this.socket.write(bytes)
  }

  hold() {
    this.#holds++
  }

  release() {
    if (--this.#holds > 0) return
    this.socket.cork()
    for (const bytes of this.#waiting.splice(0)) this.send(bytes)
    this.socket.uncork()
  }
}

/** Connections to the proxy's `url` reach the server at `target`. They must not use TLS. */
export async function startProxy(target) {
  const url = new URL(target)
  const upstream = { host: url.hostname, port: Number(url.port), noDelay: true }
  const links = new Set()
  const stalled = new Set()
  const traps = []
  const requests = []
  let mode = 'open'
  let dropsNotices = false

  function stallLink(link) {
    if (stalled.has(link)) return
    stalled.add(link)
    link.up.hold()
    link.down.hold()
  }

  function accept(client) {
    if (mode === 'refusing') return client.resetAndDestroy()
    const server = connect(upstream)
    const [up, down] = [new Pipe(server), new Pipe(client)]
    const cut = () => [client, server].map((socket) => socket.destroy())
    const link = { up, down, cut }
    links.add(link)
    if (mode === 'stalled') stallLink(link)

    // For each query that the server has yet to answer, what to do when it has.
    const unanswered = []
    let parts = []
    const fromClient = (type, bytes) => {
      parts.push(bytes)
      if (type && !ENDS_REQUEST.includes(type)) return
      const request = Buffer.concat(parts)
      parts = []
      if (type === '') unanswered.push(undefined)
      if (type === 'Q' || type === 'S') unanswered.push(inspect(request.toString()))
      up.send(request)
    }
    const inspect = (text) => {
      requests.push(text)
      const index = traps.findIndex(({ matches }) => matches(text))
      if (index < 0) return undefined
      const [{ when, resolve }] = traps.splice(index, 1)
      const pipe = when === 'before' ? up : down
      pipe.hold()
      const answer = Promise.withResolvers()
      const release = () => {
        pipe.release()
        return answer.promise
      }
      const held = { text, cut, cutClient: () => client.destroy(), release }
      if (when === 'before') resolve(held)
      else answer.promise.then(() => resolve(held))
      return answer.resolve
    }
    const fromServer = (type, bytes) => {
      if (type !== NOTIFICATION || !dropsNotices) down.send(bytes)
      if (type === READY_FOR_QUERY) unanswered.shift()?.()
    }

    client.on('data', splitMessages(fromClient, { beginsUntyped: true }))
    server.on('data', splitMessages(fromServer))
    client.on('error', () => {}).on('close', () => up.send(null))
    server.on('error', () => {})
    server.on('close', () => {
      links.delete(link)
      down.send(null)
      for (const settle of unanswered.splice(0)) settle?.()
    })
    client.unref()
    server.unref()
  }

  const listener = createServer({ noDelay: true }, accept).listen(0, '127.0.0.1').unref()
  await once(listener, 'listening')
  url.port = listener.address().port

  const proxy = {
    url: url.href,
    /** The text of each round trip so far, with its parameters. It may be emptied. */
    requests,
    /** Drops every connection. New ones work. */
    cut() {
      for (const link of [...links, ...stalled]) link.cut()
    },
    /** Drops every connection, and each new one until `resume`. */
    refuse() {
      mode = 'refusing'
      proxy.cut()
    },
    /** No byte moves until `resume`, on new connections either, and neither side hears of a close. */
    stall() {
      mode = 'stalled'
      links.forEach(stallLink)
    },
    /** The connections that are open now go silent for good, as when a firewall forgets them. */
    forget() {
      for (const { up, down } of links) for (const pipe of [up, down]) pipe.hold()
    },
    /** From now on, what NOTIFY sends is lost. */
    dropNotices() {
      dropsNotices = true
    },
    resume() {
      mode = 'open'
      for (const { up, down } of stalled) for (const pipe of [up, down]) pipe.release()
      stalled.clear()
    },
    /**
     * Holds the next round trip that `match`, a RegExp or a function, finds in its text: `before` the server
     * has it, or `after` the server has done it and before the client hears. Gives `{text, cut, cutClient,
     * release}`. `release` lets it go on, even after `cutClient`, and resolves once the server has answered.
     */
    hold(when, match) {
      if (when !== 'before' && when !== 'after') throw new Error('`when` is `before` or `after`')
      const matches = match instanceof RegExp ? (text) => match.test(text) : match
      return new Promise((resolve) => traps.push({ when, matches, resolve }))
    },
    close() {
      listener.close()
      proxy.cut()
    },
  }
  return proxy
}
