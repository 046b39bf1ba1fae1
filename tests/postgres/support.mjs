import { fork } from 'node:child_process'
import { once } from 'node:events'
import { callThenEcho, startAgent } from '../agent/support.mjs'
import { openDatabase } from '../support/postgres.mjs'

/** With such a lease, no worker that hears notices polls during a test. */
export const HOUR = 3_600_000

/** These find a round trip for the proxy. */
export const PAYMENT_STARTS = /cairn_write.*tool\.started/s
export const writing = (text) => (request) =>
  request.includes('cairn_write') && request.includes(text)

export const echo = ({ prompt }) => `Heard ${prompt}`
export const paying = callThenEcho({ name: 'pay' })

/** A schema, and ways to start agents of one name on it. `settings` are those of every agent. */
export async function openFleet(t, { route, server, schema, ...settings } = {}) {
  const database = await openDatabase(t, { route, server, schema })

  /** An agent with a pool of its own. With `proxied`, that goes through its own `proxy`. */
  async function start(changes) {
    const { lease_ms, proxied, pool: poolOptions, ...options } = { ...settings, ...changes }
    const proxy = proxied && (await database.proxy())
    const pool = database.pool({ ...(proxy && { connectionString: proxy.url }), ...poolOptions })
    const sql = database.sql({ pool, lease_ms })
    return {
      ...(await startAgent(t, { name: 'shop', script: echo, sql, ...options })),
      pool,
      proxy,
    }
  }

  /** Runs worker.mjs behind a proxy. `payments` has the session of each call that it starts. */
  async function spawn({ skew_ms = 0 } = {}) {
    const proxy = await database.proxy()
    const given = { url: proxy.url, schema: database.schema, lease_ms: settings.lease_ms, skew_ms }
    const script = new URL('worker.mjs', import.meta.url)
    const child = fork(script, [JSON.stringify(given)], { execArgv: [] })
    t.after(() => child.kill('SIGKILL'))
    const payments = []
    child.on('message', ({ payment }) => payment && payments.push(payment))
    const answered = () =>
      new Promise((resolve) => child.on('message', ({ done }) => done && resolve()))
    await Promise.race([
      answered(),
      once(child, 'exit').then(() => Promise.reject(new Error('the worker did not start'))),
    ])
    /** Calls a method of one of its sessions. */
    const call = (session, method, ...args) => child.send({ session, method, args }) && answered()
    return { child, proxy, payments, call }
  }

  return { database, start, spawn, web: (changes) => start({ drive: false, ...changes }) }
}

/** The events of one type that a session has so far. */
export async function stored(session, type) {
  const { events } = await session.page(0, 1000)
  return events.map(({ event }) => event).filter((event) => event.type === type)
}

export const promptsOf = async (session) =>
  (await stored(session, 'queued')).map(({ prompt }) => prompt)
