import assert from 'node:assert/strict'
import { createAgent } from 'cairn-agent'
import { NodeSql } from 'cairn-agent/node'
import { scriptedModel } from 'cairn-agent/testing'

export const FIRST = {
  model: 'claude-sonnet-5-5',
  provider: 'claude',
  base_url: 'https://first.invalid',
  api_key: 'key-of-the-first-service',
}
export const SECOND = {
  model: 'gpt-6.1-sol',
  provider: 'codex',
  base_url: 'https://second.invalid',
  api_key: 'key-of-the-second-service',
}
export const THIRD = {
  model: 'llama',
  provider: 'chat',
  base_url: 'https://third.invalid',
  api_key: 'key-of-the-third-service',
}

export const DOWN = { http: 'overloaded' }

export function limited(seconds) {
  return { http: 'rate_limit', headers: { 'retry-after': String(seconds) } }
}

/**
 * An agent whose `fetch` leads to a mock for each of `scripts`, by the first word of the host's name. `asked` has
 * those words in the order of the requests.
 */
export async function startAgent(t, scripts, options = {}) {
  const mocks = Object.fromEntries(
    Object.entries(scripts).map(([name, script]) => [name, scriptedModel(script)]),
  )
  const asked = []
  const agent = await createAgent({
    ...FIRST,
    env: {},
    sql: new NodeSql(':memory:'),
    fetch(url, init) {
      const [name] = new URL(url).hostname.split('.')
      if (init.method === 'POST') asked.push(name)
      return mocks[name].fetch(url, init)
    },
    ...options,
    limits: { backoff_ms: 1, ...options.limits },
  })
  t.after(() => agent.close())
  const run = async (name = 'test', options = {}) =>
    finish(await agent.session(name).send('Go.', options))
  const assertAccepted = () =>
    assert.deepEqual(
      Object.values(mocks).flatMap((mock) => mock.rejections),
      [],
    )
  return { agent, ...mocks, asked, run, assertAccepted }
}

/** A turn's report, and a way to pick its events by type. */
export async function finish(reply) {
  const events = (await Array.fromAsync(reply.events())).map(({ event }) => event)
  return { ...events.at(-1), ofType: (type) => events.filter((event) => event.type === type) }
}
