import { AgentRuntime } from 'cairn-agent'
import { wasm } from '../support/session.mjs'

/** An instance that opens nothing, as another process would be. */
export async function bystander(t, sql, options) {
  const runtime = await AgentRuntime.instantiate(wasm, sql, options)
  t.after(() => runtime.dispose())
  return runtime
}

export const types = (events) => events.map(({ event }) => event.type)

export const call = (name, input = {}) => ({ name, input })

/** A tool that never answers. `started` resolves with the signal of its first call. */
export function hangingTool() {
  const { promise, resolve } = Promise.withResolvers()
  const run = (_input, signal) => {
    resolve(signal)
    return new Promise(() => {})
  }
  return { run, started: promise }
}

/** Starts a turn without waiting for its end. */
export async function begin(session, prompt = 'Go.') {
  const id = await session.submit(prompt)
  return { id, drive: session.runtime.drive(id) }
}

/** What a reader of the events has on the screen for the root session. */
export function screen(events) {
  const texts = new Map()
  for (const { request_id, event } of events) {
    const key = `${request_id} ${event.attempt}`
    if (event.agent) continue
    if (event.type === 'assistant.delta') texts.set(key, (texts.get(key) ?? '') + event.text)
    if (event.type === 'attempt.retracted') texts.delete(key)
  }
  return [...texts.values()]
}

export const PNG =
  'iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=='

export const image = (data = PNG, mimeType = 'image/png') => ({ type: 'image', data, mimeType })
