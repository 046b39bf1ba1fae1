import assert from 'node:assert/strict'
import { validateUIMessages } from 'ai'
import { NodeSql } from 'cairn-agent/node'
import { startAgent as startPlainAgent } from '../agent/support.mjs'

export const STEP = { type: 'step-start' }
export const PNG = 'iVBORw0KGgoAAAANSUhEUgAAAAEAAAAB'

export const text = (text, state = 'done') => ({ type: 'text', text, state })
export const call = (name, input = {}) => ({ name, input })

/** An image of about so many bytes, unlike any other with another `letter`. */
export const imageOf = (bytes, letter = 'A') => ({
  type: 'image',
  mimeType: 'image/png',
  data: PNG + letter.repeat(bytes),
})

export const startAgent = (t, options) =>
  startPlainAgent(t, { ...options, limits: { backoff_ms: 1, ...options?.limits } })

/** A session's messages, which the AI SDK must accept with nothing dropped. */
export async function messagesOf(session, options) {
  const messages = await session.messages(options)
  if (messages.length > 0) assert.deepEqual(await validateUIMessages({ messages }), messages)
  return messages
}

export const replyOf = async (session) => (await messagesOf(session)).at(-1)
export const idsOf = async (session, options) =>
  (await messagesOf(session, options)).map(({ id }) => id)

/** Sends a prompt under an id and waits for the turn's end, whatever that is. */
export async function play(session, request_id, prompt = request_id, options = {}) {
  return (await session.send(prompt, { request_id, ...options })).report()
}

/** The `count`th event of a type, once it has happened. */
export async function eventOf(session, type, count = 1) {
  let seen = 0
  for await (const { seq, event } of session.events()) {
    if (event.type === type && ++seen === count) return { seq, ...event }
  }
}

export async function exportOf(session) {
  return (await Array.fromAsync(session.export())).join('')
}

/** A database that says what a piece of work read from it. */
export function meteredSql() {
  const inner = new NodeSql(':memory:')
  let read = {}
  return {
    transaction(...request) {
      const tables = inner.transaction(...request)
      read.queries++
      for (const row of tables.flat()) {
        read.rows++
        for (const cell of row) read.bytes += cell?.length ?? 0
      }
      return tables
    },
    async meter(work) {
      const during = { queries: 0, rows: 0, bytes: 0 }
      read = during
      await work()
      read = {}
      return during
    },
  }
}
