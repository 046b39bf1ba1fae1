/** The Responses WebSocket, as an in-process object with the client's side of the WebSocket interface. */

import type { SocketResponse } from '../../runtime/contracts.js'
import type { ErrorBody, Refusal } from './errors.js'
import { demand, providerError, Rejection } from './errors.js'
import type { Exchange } from './playback.js'
import { ConnectionReset, play, startExchange } from './playback.js'
import type { ScriptedModel } from './provider.js'
import type { Plan } from './replies/plan.js'
import { checkAccess } from './requests/access.js'
import { itemsOf } from './requests/codex.js'
import { parseBody, parseOrUndefined } from './requests/common.js'
import { serverOf } from './servers/index.js'
import type { MockRequest, ScriptedReply } from './types.js'
import type { Item } from './wire.js'

const OPEN = 1
const CLOSED = 3
const LAST_EVENTS = ['response.completed', 'response.incomplete', 'response.failed']
export const ABNORMAL_CLOSURE = 1006

export interface Handshake {
  url?: string | undefined
  headers?: Record<string, string> | [string, string][] | undefined
}

export interface Upgrade extends SocketResponse {
  socket?: MockSocket
}

interface ServerEvent {
  type: string
  output_index: number
  item: Item
  response?: { id?: string; output?: unknown }
}

/** What a server would hold of a response, from its `output_item.done` events or else its last one. */
function outputItems(events: ServerEvent[], response: ServerEvent['response']): Item[] {
  const done = events.toSorted((a, b) => a.output_index - b.output_index).map(({ item }) => item)
  const items = done.length === 0 && Array.isArray(response?.output) ? response.output : done
  return JSON.parse(JSON.stringify(items), (_, value) => value?.toWellFormed?.() ?? value)
}

export class MockSocket {
  readyState = OPEN
  readonly headers: Record<string, string>
  /** Its `ws` object, if it is served. */
  wire: unknown
  readonly #mock: ScriptedModel
  readonly #events = new EventTarget()
  #closing = new AbortController()
  #busy = false
  /** The one response that can be continued: its id and all items up to its end. */
  #previous: { id: string | undefined; items: Item[] } | undefined

  constructor(mock: ScriptedModel, headers: Record<string, string>) {
    this.#mock = mock
    this.headers = headers
  }

  addEventListener(type: 'message', listener: (event: { data: string }) => void): void
  addEventListener(
    type: 'close' | 'error',
    listener: (event: { code: number }) => void,
    options?: { once?: boolean },
  ): void
  addEventListener(type: string, listener: (event: never) => void, options?: object): void {
    this.#events.addEventListener(type, listener as EventListener, options)
  }

  send(frame: string | Uint8Array): void {
    if (this.readyState !== OPEN) throw new Error('the socket is closed')
    this.#respond(frame)
  }

  close(code = 1000, reason = ''): void {
    if (this.readyState === CLOSED) return
    this.readyState = CLOSED
    this.#closing.abort()
    const wasClean = code !== ABNORMAL_CLOSURE
    queueMicrotask(() =>
      this.#events.dispatchEvent(Object.assign(new Event('close'), { code, reason, wasClean })),
    )
  }

  drop(): void {
    this.close(ABNORMAL_CLOSURE)
  }

  #emit(data: string | undefined): void {
    this.#events.dispatchEvent(new MessageEvent('message', { data }))
  }

  /** Sets `request.frame` to what was sent, and `request.body` to the whole request it stands for. */
  #parse(request: MockRequest, binary: boolean): ScriptedReply | undefined {
    const previous = this.#previous
    this.#previous = undefined
    demand(!binary, 'Binary frames are not supported.')
    demand(!this.#busy, 'A response is already in flight on this connection.')
    request.frame = parseBody(request.bytes)
    const { type, generate, previous_response_id: id, ...body } = request.frame
    demand(type === 'response.create', `Unknown frame type '${type}'.`)
    demand(!id || id === previous?.id, `Previous response with id '${id}' not found.`, {
      code: 'previous_response_not_found',
    })
    request.body = {
      ...body,
      input: [...(id && previous ? previous.items : []), ...itemsOf(body.input)],
    }
    this.#busy = true
    return generate === false ? { blocks: [] } : undefined
  }

  async #stream(
    request: MockRequest,
    reply: ScriptedReply,
    plan: Plan,
    exchange: Exchange,
  ): Promise<void> {
    const output: ServerEvent[] = []
    for await (const step of play(plan.body, reply, plan.ping, exchange.signal)) {
      if (step.cut) throw new ConnectionReset()
      if (step.data === '' || step.data === '[DONE]') continue
      const event = parseOrUndefined(step.data) as ServerEvent | undefined
      if (event?.type === 'response.output_item.done') output.push(event)
      if (event?.type === 'response.completed') {
        const items = [...itemsOf(request.body.input), ...outputItems(output, event.response)]
        this.#previous = { id: event.response?.id, items }
      }
      // The client may send again, or leave, as soon as it sees the last event.
      if (step === plan.body.at(-1) || LAST_EVENTS.includes(event?.type ?? '')) {
        this.#busy = false
        exchange.finish()
      }
      this.#emit(step.data)
    }
  }

  async #respond(frame: string | Uint8Array): Promise<void> {
    const binary = typeof frame !== 'string'
    const bytes = binary ? new Uint8Array(frame) : new TextEncoder().encode(frame)
    const connection = this.#mock.sockets.indexOf(this)
    const request = {
      provider: 'codex',
      transport: 'socket',
      connection,
      headers: this.headers,
      bytes,
    } as MockRequest
    const exchange = startExchange(request, this.#closing.signal)
    const overlapping = this.#busy
    try {
      const answer = await this.#mock.answer(
        request,
        () => this.#parse(request, binary),
        exchange.signal,
      )
      if (!answer.failure) return await this.#stream(request, answer.reply, answer.plan, exchange)
      const { status, body } = answer.failure
      this.#busy = overlapping
      exchange.finish()
      this.#emit(
        JSON.stringify({
          type: 'error',
          status,
          error: (body as ErrorBody).error,
          headers: answer.reply.headers,
        }),
      )
    } catch (error) {
      if (!(error instanceof ConnectionReset) && !exchange.signal.aborted) throw error
      exchange.finish()
      this.drop()
    }
  }
}

/** Gives `{status, headers, socket?, text()}`, where status 101 is success. */
export function openSocket(mock: ScriptedModel, handshake: Handshake = {}): Upgrade {
  const headers = Object.fromEntries(new Headers(handshake.headers))
  const refuse = (failure: Refusal): Upgrade => {
    const { status, body } = providerError('codex', failure)
    return {
      status,
      headers: [['content-type', 'application/json']],
      text: async () => JSON.stringify(body),
    }
  }
  try {
    const { apis = ['codex'] } = serverOf(mock.options)
    demand(apis.includes('codex'), 'Not found.', { kind: 'not_found' })
    checkAccess({ provider: 'codex', url: handshake.url, headers }, mock.options)
  } catch (error) {
    if (error instanceof Rejection) return refuse(error.failure)
    throw error
  }
  if (mock.options.refuseUpgrade)
    return refuse({ status: mock.options.refuseUpgrade, message: 'Upgrade refused.' })

  const socket = new MockSocket(mock, headers)
  mock.sockets.push(socket)
  return { status: 101, headers: [], socket, text: async () => '' }
}
