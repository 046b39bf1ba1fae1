import assert from 'node:assert/strict'
import { createHandler } from 'cairn-agent/http'
import { startAgent } from '../../agent/support.mjs'
import { storage } from '../../support/storage.mjs'

/** A client of the agent's handler. `get` demands a 200. */
export function inspectorOf(agent, options) {
  const handler = createHandler(agent, { inspector: true, authorize: () => true, ...options })
  const send = (path, body) =>
    handler(
      new Request(
        `http://app.test/${path}`,
        body && { method: 'POST', body: JSON.stringify(body) },
      ),
    )
  const get = async (path, query = {}) => {
    const response = await send(`${path}?${new URLSearchParams(query)}`)
    const body = await response.json()
    assert.equal(response.status, 200, body.error)
    return body
  }
  return {
    send,
    get,
    status: async (path, body) => (await send(path, body)).status,
    items: async (name = 'test') => (await get(`sessions/${name}/timeline`, { limit: 1000 })).items,
    names: async (query) => (await get('sessions', query)).sessions.map(({ session }) => session),
  }
}

export async function startInspected(t, options = {}) {
  const started = await startAgent(t, { ...options, sql: options.sql ?? (await storage.open(t)) })
  return { ...started, ...inspectorOf(started.agent) }
}

export const outline = (items) =>
  items.map(({ kind, name, status }) =>
    [kind, kind !== 'request' && name, status].filter(Boolean).join(' '),
  )
