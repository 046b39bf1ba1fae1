// Plays a reply's steps in time, and packs its events into an HTTP body.
import { bytesOf } from './replies/index.mjs'

const DEFAULT_PING_MS = 20

export function deferred() {
  let resolve
  const promise = new Promise((settle) => {
    resolve = settle
  })
  return { promise, resolve }
}

/** Holds a reply until `release()`. `reached` resolves once a reply waits there. */
export function gate() {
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
export function pause({ ms, until }, signal) {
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
export async function* play(steps, { pace, ping = DEFAULT_PING_MS }, pingEvent, signal) {
  for (const step of steps) {
    signal.throwIfAborted()
    if (step.gate) {
      step.gate.arrive()
      await pause({ until: step.gate.released }, signal)
    } else if (step.stall) {
      for (;;) {
        await pause({ ms: ping && pingEvent ? ping : undefined }, signal)
        yield pingEvent
      }
    } else {
      if (pace) await pause({ ms: pace }, signal)
      yield step
    }
  }
}

/** Joins each run of events that no gate or fault divides. */
export function joinEvents(steps) {
  const runs = []
  for (const step of steps) {
    if (!('data' in step)) runs.push(step)
    else if (Array.isArray(runs.at(-1))) runs.at(-1).push(bytesOf(step))
    else runs.push([bytesOf(step)])
  }
  return runs.map((run) => (Array.isArray(run) ? { bytes: concat(run) } : run))
}

function concat(parts) {
  const whole = new Uint8Array(parts.reduce((sum, part) => sum + part.length, 0))
  let offset = 0
  for (const part of parts) {
    whole.set(part, offset)
    offset += part.length
  }
  return whole
}

/** Yields `[chunk, isLast]` for the played events, cut to size. */
async function* chunksOf(events, lastStep, { chunk, cutBytes = Infinity, reset }) {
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
export function bodyStream(plan, reply, exchange) {
  const steps = (reply.chunk ?? 'event') === 'event' ? plan.body : joinEvents(plan.body)
  const chunks = chunksOf(play(steps, reply, plan.ping, exchange.signal), steps.at(-1), reply)
  const source = {
    start(controller) {
      exchange.signal.addEventListener('abort', () => controller.error(exchange.signal.reason))
    },
    async pull(controller) {
      try {
        const { done, value: [piece, isLast] = [] } = await chunks.next()
        // A client that leaves after the last byte has aborted nothing.
        if (done || isLast) exchange.finish()
        if (done) controller.close()
        else controller.enqueue(piece)
      } catch (error) {
        exchange.finish()
        controller.error(error)
      }
    },
    cancel: (reason) => exchange.abort(reason),
  }
  return new ReadableStream(source, { highWaterMark: 0 })
}

/** Follows one request to its end, and notes on its record whether the client left first. */
export function startExchange(request, clientSignal) {
  const controller = new AbortController()
  const end = deferred()
  let finished = false
  const exchange = {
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
  const leave = () => exchange.abort(clientSignal.reason)
  Object.assign(request, { aborted: false, done: end.promise })
  if (clientSignal?.aborted) leave()
  else clientSignal?.addEventListener('abort', leave)
  return exchange
}
