// Clients of the HTTP API, as its users would write them.
import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import * as latestSdk from 'ai'
import { TOKEN } from './app.mjs'

/** Resolves with the first truthy value of `look`. */
export async function until(look, deadline = Date.now() + 60_000) {
  for (;;) {
    const value = await look()
    if (value) return value
    assert.ok(Date.now() < deadline, `gave up waiting for ${look}`)
    await sleep(10)
  }
}

/** The `{id, data}` of each server-sent event. Leaving the loop closes the connection. */
export async function* serverEvents(response) {
  assert.match(response.headers.get('content-type'), /^text\/event-stream/)
  let rest = ''
  for await (const text of response.body.pipeThrough(new TextDecoderStream())) {
    const frames = (rest + text).split('\n\n')
    rest = frames.pop()
    for (const frame of frames) {
      const data = /^data: (.*)$/m.exec(frame)?.[1]
      if (data) yield { id: /^id: (.*)$/m.exec(frame)?.[1], data }
    }
  }
}

/** The text that a reader shows who follows docs/http.md. */
export function screen(events) {
  let done = ''
  let open = ''
  for (const { event } of events) {
    if (event.type === 'assistant.delta') open += event.text
    if (event.type === 'assistant.message') done += open
    if (['assistant.message', 'attempt.retracted', 'running'].includes(event.type)) open = ''
  }
  return done + open
}

/** One session of a host, whose `url` may change when it restarts. */
export function sessionClient(host, name = crypto.randomUUID(), token = TOKEN) {
  const address = (path) => `${host.url}/api/sessions/${encodeURIComponent(name)}${path}`
  const send = (path, { headers, ...init } = {}) =>
    fetch(address(path), { headers: { authorization: `Bearer ${token}`, ...headers }, ...init })
  const read = async (response) => ({ status: response.status, body: await response.json() })
  const client = {
    name,
    address,
    send,
    get: async (path) => read(await send(path)),
    post: async (path, body = {}) =>
      read(await send(path, { method: 'POST', body: JSON.stringify(body) })),
    async submit(prompt, request_id = 'turn') {
      const { status, body } = await client.post('/turns', { prompt, request_id })
      assert.ok(status === 202 || status === 200, JSON.stringify(body))
    },
    /** The turn's report, once `isReady` says so. */
    report: (id = 'turn', isReady = (report) => report.last_seq) =>
      until(async () => {
        const { body } = await client.get(`/turns/${id}`)
        return isReady(body) && body
      }),
    async *stream(path, { headers, ...init } = {}) {
      const accept = 'text/event-stream'
      const response = await send(path, { headers: { accept, ...headers }, ...init })
      for await (const { id, data } of serverEvents(response)) {
        const { streamed_at: _time, ...event } = JSON.parse(data)
        assert.equal(id, String(event.seq))
        yield event
      }
    },
    async log(limit = 1000) {
      const events = []
      for (let page = { next_cursor: 0, has_more: true }; page.has_more; ) {
        page = (await client.get(`/events?after=${page.next_cursor}&limit=${limit}`)).body
        assert.ok(page.events.length <= limit)
        events.push(...page.events)
      }
      return events
    },
    /** An open WebSocket, with all that it has received as `frames`. */
    async socket(path, offered = token) {
      const socket = new WebSocket(address(path).replace('http', 'ws'), ['bearer', offered])
      socket.frames = []
      socket.addEventListener('message', ({ data }) => socket.frames.push(JSON.parse(data)))
      await new Promise((onopen, onerror) => Object.assign(socket, { onopen, onerror }))
      return socket
    },
  }
  return client
}

/** The class behind `useChat`, with its state in a plain object as the framework packages keep it. */
export function chatClient(
  host,
  { messages = [], sdk = latestSdk, token = TOKEN, ...options } = {},
) {
  const state = {
    status: 'ready',
    messages,
    snapshot: structuredClone,
    pushMessage(message) {
      state.messages = [...state.messages, structuredClone(message)]
    },
    replaceMessage(index, message) {
      state.messages = state.messages.with(index, structuredClone(message))
    },
  }
  const transport = new sdk.DefaultChatTransport({
    headers: { authorization: `Bearer ${token}` },
    fetch: (path, init) => fetch(host.url + path, init),
  })
  const chat = new (class extends sdk.AbstractChat {})({ state, transport, ...options })
  host.chats?.add(chat.id)
  return chat
}

export async function history(host, id, { token = TOKEN, query = '' } = {}) {
  const headers = { authorization: `Bearer ${token}` }
  const address = `${host.url}/api/chat/${encodeURIComponent(id)}/messages${query}`
  const response = await fetch(address, { headers })
  assert.equal(response.status, 200)
  return response.json()
}

/** As a page does it: the history first, and then the stream, which may stay open as `resuming`. */
export async function reload(host, id, options = {}) {
  const chat = chatClient(host, { id, messages: await history(host, id, options), ...options })
  return Object.assign(chat, { resuming: chat.resumeStream() })
}

/** No chunk can take a question back, so a live part may keep one that was never answered. */
function comparable(messages) {
  const isStale = (key, value) => key === 'approval' && value?.approved === undefined
  const replies = messages.filter(({ role }) => role === 'assistant')
  return JSON.parse(
    JSON.stringify(replies, (key, value) => (isStale(key, value) ? undefined : value)),
  )
}

/** The replies that a client has put together are those that a reload would give it. */
export async function assertMatchesHistory(host, chat, { isWhole = true } = {}) {
  const stored = await history(host, chat.id)
  if (stored.length > 0) await latestSdk.validateUIMessages({ messages: stored })
  const live = comparable(chat.messages)
  assert.deepEqual(live, isWhole ? comparable(stored) : comparable(stored).slice(-live.length))
  if (isWhole)
    assert.deepEqual(
      chat.messages.map(({ role }) => role),
      stored.map(({ role }) => role),
    )
}

/** The parts of a message in brief, without its step marks. */
export function outline(message) {
  const brief = ({ type, text, state, output, errorText }) =>
    text === undefined ? [type, state, output ?? errorText].filter(Boolean) : [type, text]
  return (message?.parts ?? []).filter(({ type }) => type !== 'step-start').map(brief)
}
