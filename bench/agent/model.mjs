// The model and the tool that every lane talks to. All bytes are encoded before the clock starts.
// Not `cairn-agent/testing`, which would load cairn into every lane and hide that from the `start` row.
import { encodeReply } from '../../dist/testing/mock/replies/index.js'
import { MODELS, TOOL } from './settings.mjs'

const HEAD = { headers: { 'content-type': 'text/event-stream' } }
const DELTAS = {
  ascii: [
    ' time',
    ' said',
    ' over',
    ' with',
    ' "so"',
    ' path',
    ' line',
    ' end.',
    ' more',
    ' ok.\n',
    ' into',
    ' that',
  ],
  cjk: [
    '時間',
    '説明',
    '記録',
    'この',
    '道を',
    '行く',
    '結果',
    'です',
    '文字',
    '次へ',
    '확인',
    '完了',
  ],
}

function atOnce(chunks) {
  let next = 0
  return {
    pull(controller) {
      controller.enqueue(chunks[next++])
      if (next === chunks.length) controller.close()
    },
  }
}

function spread(chunks, durationMs) {
  let timer
  return {
    start(controller) {
      const start = performance.now()
      let next = 0
      timer = setInterval(() => {
        const due = Math.min(
          ((performance.now() - start) / durationMs) * chunks.length,
          chunks.length,
        )
        while (next < due) controller.enqueue(chunks[next++])
        if (next < chunks.length) return
        clearInterval(timer)
        controller.close()
      }, 1)
    },
    cancel: () => clearInterval(timer),
  }
}

function rechunk(events, size) {
  const whole = Buffer.concat(events)
  return Array.from({ length: Math.ceil(whole.length / size) }, (_, index) =>
    whole.subarray(index * size, (index + 1) * size),
  )
}

export class Model {
  /** What the lanes offer. Only the first is ever called. */
  tools = [TOOL]
  /** Follows each tool result. */
  padding = ''

  #provider
  #words
  #random = 1
  #encoded = 0
  #turn
  #step = 0

  constructor(provider, text) {
    this.#provider = provider
    this.#words = DELTAS[text]
  }

  #deltas(count) {
    return Array.from({ length: count }, () => {
      this.#random = (this.#random * 48271) % 0x7fffffff
      return this.#words[this.#random % this.#words.length]
    })
  }

  #encode(reply) {
    return encodeReply(this.#provider, reply, {
      model: MODELS[this.#provider],
      seed: `${this.#encoded++}x`,
    })
  }

  /**
   * Prepares a turn: `calls` tool calls, one to a reply unless `parallel`, then an answer in `deltas` pieces of
   * `words` words. A chunk is an event, or `chunkBytes` long.
   */
  script({ deltas, words = 1, calls = 0, parallel, chunkBytes, durationMs }) {
    const pieces = Array.from({ length: deltas }, () => this.#deltas(words).join(''))
    const keys = Array.from({ length: calls }, (_, index) => `${index}${this.#deltas(2).join('')}`)
    const made = keys.map((key) => ({ name: TOOL.name, input: { key } }))
    const rounds = parallel ? [made] : made.map((call) => [call])
    const replies = [...rounds.map((calls) => ({ calls })), { text: pieces }]
    const responses = replies.map((reply) => this.#encode(reply))
    return {
      prompt: `${this.#encoded}${this.#deltas(4).join('')}?`,
      answer: pieces.join(''),
      keys,
      results: keys.map((key) => `value of ${key}${this.padding}`),
      responses: chunkBytes ? responses.map((events) => rechunk(events, chunkBytes)) : responses,
      durationMs,
    }
  }

  /** Answers the next requests from `turn`. */
  begin(turn) {
    this.#turn = turn
    this.#step = 0
    this.lookups = []
  }

  /** How many requests of this turn are still to come. */
  get remaining() {
    return this.#turn.responses.length - this.#step
  }

  respond(body) {
    if (this.remaining === 0)
      return new Response('{"error":{"message":"one request too many"}}', { status: 400 })
    this.lastBody = body
    const { responses, durationMs } = this.#turn
    const chunks = responses[this.#step++]
    return new Response(
      new ReadableStream(durationMs ? spread(chunks, durationMs) : atOnce(chunks)),
      HEAD,
    )
  }

  /** The Responses WebSocket. Each turn's `frames` must have been prepared. */
  socket = {
    open: () => {
      const listeners = {}
      const send = async () => {
        for (const data of this.#turn.frames[this.#step++]) listeners.message(await { data })
      }
      const addEventListener = (type, listener) => {
        listeners[type] = listener
      }
      return { status: 101, headers: [], socket: { send, addEventListener, close() {} } }
    },
  }

  fetch = async (_url, init) => this.respond(init.body)

  lookup({ key }) {
    this.lookups.push(key)
    return `value of ${key}${this.padding}`
  }

  /** The last request in provider-neutral form. */
  async lastRequest() {
    const { admit } = await import('../../dist/testing/mock/requests/index.js')
    const bytes = Buffer.from(this.lastBody)
    const request = { provider: this.#provider, bytes, body: JSON.parse(bytes.toString()) }
    admit(request, { strict: false })
    return request
  }
}
