// The load. Each request goes to any process of the fleet, and to another if that one fails.
import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { serverEvents } from '../http/client.mjs'
import { randomOf } from '../messages/random.mjs'

const SILENCE_MS = 3000
const STUCK_MS = 120_000

export function startCustomers(fleet, seed, count) {
  /** By session: the events that its customer saw, and an `{acknowledged}` for each prompt that was. */
  const sessions = new Map()
  const finished = new Set()
  let turns = 0
  let isOpen = true

  async function visit(name, { pick, chance }) {
    const seen = []
    sessions.set(name, seen)
    let cursor = 0

    /** Tries until `read` gives something. A refusal other than `allowed` is a failure of the test. */
    async function request(pathOf, init, read, allowed) {
      for (const deadline = Date.now() + STUCK_MS; Date.now() < deadline; await sleep(50)) {
        const { url } = pick([fleet.web, ...fleet.workers])
        const signal = AbortSignal.timeout(SILENCE_MS)
        try {
          const response = await fetch(`${url}/sessions/${name}${pathOf()}`, { ...init, signal })
          const { ok, status } = response
          if (ok || status === allowed) {
            if (await read(response)) return
          } else assert.ok(status >= 500, `${status} ${await response.text()}`)
        } catch (error) {
          if (error instanceof assert.AssertionError) throw error
        }
      }
      assert.fail(
        `session ${name} is stuck at ${pathOf()}, after ${JSON.stringify(seen.slice(-3))}`,
      )
    }

    function post(path, body, allowed) {
      const init = { method: 'POST', body: JSON.stringify(body) }
      return request(
        () => path,
        init,
        (response) => response.json(),
        allowed,
      )
    }

    // Once it is acknowledged it is never sent again, which would hide its loss.
    async function send() {
      const request_id = String(++turns)
      await post('/turns', { request_id, prompt: request_id })
      seen.push({ acknowledged: request_id })
      return request_id
    }

    async function readThrough(request_id, response) {
      for await (const { data } of serverEvents(response)) {
        const { streamed_at, ...line } = JSON.parse(data)
        const { type, call_id } = line.event
        seen.push(line)
        cursor = line.seq
        // The call no longer waits if an earlier try got through.
        if (type === 'approval.requested')
          await post(`/approvals/${call_id}`, { approved: true }, 409)
        if (type === 'result') finished.add(line.request_id)
        if (finished.has(request_id)) return true
      }
    }

    do {
      let last = await send()
      while (chance(0.2)) last = await send()
      const headers = { accept: 'text/event-stream' }
      await request(
        () => `/events?after=${cursor}`,
        { headers },
        (response) => readThrough(last, response),
      )
    } while (isOpen && chance(0.85))
  }

  const customers = Array.from({ length: count }, async (_, index) => {
    const random = randomOf(seed * count + index)
    for (let visits = 0; isOpen; visits++) await visit(`c${index}-${visits}`, random)
  })
  return {
    sessions,
    /** The request ids whose results have been seen. */
    finished,
    /** After `stop`, resolves once every turn has ended. */
    done: Promise.all(customers),
    stop: () => (isOpen = false),
  }
}
