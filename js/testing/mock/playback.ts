/** Plays a reply's steps in time, and packs its events into an HTTP body. */

import { joinBytes } from '../../runtime/bytes.js'
import { bytesOf } from './replies/index.js'
import type { Plan, Step, WireEvent } from './replies/plan.js'
import type { Gate, MockRequest, ScriptedReply } from './types.js'

const DEFAULT_PING_MS = 20

export function deferred<Value = void>() {
  let resolve!: (value: Value) => void
  const promise = new Promise<Value>((settle) => {
    resolve = settle
  })
  return { promise, resolve }
}

/** Holds a reply until `release()`. `reached` resolves once a reply waits there. */
export function gate(): Gate {
  const arrival = deferred()
  const opening = deferred()
  return {
    reached: arrival.promise,
    released: opening.promise,
    release: opening.resolve,
    arrive: arrival.resolve,
  }
}

/** Waits for `ms` or for `until`, whichever is given. Rejects when the client leaves. */
export function pause(
  { ms, until }: { ms?: number | undefined; until?: Promise<void> },
  signal: AbortSignal,
): Promise<void> {
  return new Promise((resolve, reject) => {
    signal.throwIfAborted()
    const timer = ms === undefined ? undefined : setTimeout(finish, ms)
    function finish() {
      clearTimeout(timer)
      signal.removeEventListener('abort', finish)
      if (signal.aborted) reject(signal.reason)
      else resolve()
    }
    signal.addEventListener('abort', finish)
    until?.then(finish)
  })
}

/** The connection broke, as opposed to ending early. */
export class ConnectionReset extends TypeError {
  constructor() {
    super('the mock provider reset the connection')
  }
}

/** Yields the events among `steps`, and a last `{cut: true}` if the reply is cut. */
export async function* play(
  steps: Step[],
  { pace, ping = DEFAULT_PING_MS }: ScriptedReply,
  pingEvent: WireEvent | undefined,
  signal: AbortSignal,
): AsyncGenerator<Step> {
  for (const step of steps) {
    signal.throwIfAborted()
    if (step.gate) {
      step.gate.arrive()
      await pause({ until: step.gate.released }, signal)
    } else if (step.stall) {
      for (;;) {
        await pause({ ms: ping && pingEvent ? ping : undefined }, signal)
        if (pingEvent) yield pingEvent
      }
    } else {
      if (pace) await pause({ ms: pace }, signal)
      yield step
    }
  }
}

/** Joins each run of events that no gate or fault divides. */
export function joinEvents(steps: Step[]): Step[] {
  const runs: (Step | Uint8Array[])[] = []
  for (const step of steps) {
    const last = runs.at(-1)
    if (!('data' in step)) runs.push(step)
    else if (Array.isArray(last)) last.push(bytesOf(step))
    else runs.push([bytesOf(step)])
  }
  return runs.map((run) => (Array.isArray(run) ? { bytes: joinBytes(run) } : run))
}

/** Yields `[chunk, isLast]` for the played events, cut to size. */
async function* chunksOf(
  events: AsyncIterable<Step>,
  lastStep: Step | undefined,
  { chunk, cutBytes = Infinity, reset }: ScriptedReply,
): AsyncGenerator<[Uint8Array, boolean], undefined> {
  let budget = cutBytes
  for await (const event of events) {
    if (event.cut || budget === 0) break
    const bytes = bytesOf(event).subarray(0, budget)
    budget -= bytes.length
    for (let offset = 0; offset < bytes.length; ) {
      const size =
        typeof chunk === 'function' ? chunk() : typeof chunk === 'number' ? chunk : Infinity
      const piece = bytes.slice(offset, offset + Math.max(size, 1))
      offset += piece.length
      yield [piece, event === lastStep && offset === bytes.length]
    }
  }
  if (reset) throw new ConnectionReset()
}

/** The body of a response. It plays only as fast as it is read. */
export function bodyStream(
  plan: Plan,
  reply: ScriptedReply,
  exchange: Exchange,
): ReadableStream<Uint8Array> {
  const steps = (reply.chunk ?? 'event') === 'event' ? plan.body : joinEvents(plan.body)
  const chunks = chunksOf(play(steps, reply, plan.ping, exchange.signal), steps.at(-1), reply)
  const source: UnderlyingDefaultSource<Uint8Array> = {
    start(controller) {
      exchange.signal.addEventListener('abort', () => controller.error(exchange.signal.reason))
    },
    async pull(controller) {
      try {
        const { done, value: [piece, isLast] = [] } = await chunks.next()
        // A client that leaves after the last byte has aborted nothing.
        if (done || isLast) exchange.finish()
        if (piece) controller.enqueue(piece)
        else controller.close()
      } catch (error) {
        exchange.finish()
        controller.error(error)
      }
    },
    cancel: (reason) => exchange.abort(reason),
  }
  return new ReadableStream(source, { highWaterMark: 0 })
}

export interface Exchange {
  signal: AbortSignal
  finish(): void
  abort(reason: unknown): void
}

/** Follows one request to its end, and notes on its record whether the client left first. */
export function startExchange(
  request: MockRequest,
  clientSignal: AbortSignal | null | undefined,
): Exchange {
  const controller = new AbortController()
  const end = deferred<MockRequest>()
  let finished = false
  const exchange: Exchange = {
    signal: controller.signal,
    finish() {
      finished = true
      clientSignal?.removeEventListener('abort', leave)
      end.resolve(request)
    },
    abort(reason) {
      if (finished) return
      request.aborted = true
      exchange.finish()
      controller.abort(reason)
    },
  }
  const leave = () => exchange.abort(clientSignal?.reason)
  Object.assign(request, { aborted: false, done: end.promise })
  if (clientSignal?.aborted) leave()
  else clientSignal?.addEventListener('abort', leave)
  return exchange
}
