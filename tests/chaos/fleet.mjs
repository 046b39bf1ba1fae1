// A durable Postgres, a web tier and four workers. Each process reaches Postgres through its own proxy.
import assert from 'node:assert/strict'
import { fork } from 'node:child_process'
import { readFileSync } from 'node:fs'
import { createAgent } from 'cairn-agent'
import { startPostgres } from '../../scripts/local-postgres.mjs'
import { until } from '../http/client.mjs'
import { jsonLines } from '../program/support.mjs'
import { openDatabase } from '../support/postgres.mjs'
import { temporaryFolder } from '../support/session.mjs'

const WORKERS = 4
const CONCURRENCY = 12

/** A process that runs worker.mjs. */
class Member {
  /** What it has given to `onError`. */
  errors = []
  #said = {}

  constructor(proxy, settings) {
    this.proxy = proxy
    const args = [JSON.stringify({ ...settings, url: proxy.url })]
    const options = { execArgv: [], stdio: ['ignore', 'inherit', 'pipe', 'ipc'] }
    this.child = fork(new URL('worker.mjs', import.meta.url), args, options)
    this.child.stderr.on(
      'data',
      (text) => (this.stderr = `${this.stderr ?? ''}${text}`.slice(-4000)),
    )
    this.child.on('message', (message) => {
      if (message.error) this.errors.push(message.error)
      else Object.assign(this.#said, message)
    })
  }

  get isAlive() {
    return this.child.exitCode === null && this.child.signalCode === null
  }

  /** The value of its next message of this name. */
  async says(name) {
    await until(() => this.#said[name] ?? assert.ok(this.isAlive, this.stderr))
    const value = this.#said[name]
    this.#said[name] = undefined
    return value
  }

  /** Resolves with a payment that it has made, and whose call runs until `release`. */
  hold() {
    this.child.send('hold')
    return this.says('held')
  }

  release() {
    if (this.child.connected) this.child.send('release')
  }
}

export async function startFleet(t, { seed, lease_ms }) {
  const server = await startPostgres()
  const database = await openDatabase(t, { server, schema: 'cairn' })
  const ledger = `${temporaryFolder(t)}/ledger`
  const members = []
  const trimming = setInterval(() => {
    for (const { proxy } of members) proxy.requests.length = 0
  }, 1000)
  t.after(async () => {
    clearInterval(trimming)
    for (const { child } of members) child.kill('SIGKILL')
    await server.close()
  })

  async function start(options) {
    const settings = { ledger, lease_ms, seed: seed + members.length, ...options }
    const member = new Member(await database.proxy(), settings)
    members.push(member)
    member.url = await member.says('url')
    return member
  }

  const workers = []
  const addWorker = async () => workers.push(await start({ concurrency: CONCURRENCY }))
  const [web] = await Promise.all([
    start({ drive: false }),
    ...Array.from({ length: WORKERS }, addWorker),
  ])
  return {
    server,
    web,
    /** Those that clients are sent to. */
    workers,
    /** Every process that there has been. */
    members,
    addWorker,
    dropWorker: (worker) => workers.splice(workers.indexOf(worker), 1),
    payments: () => jsonLines(readFileSync(ledger, 'utf8')),
    /** An agent that has taken no part, so it knows only what is stored. */
    openReader: async () =>
      createAgent({ sql: await database.sql(), name: 'shop', drive: false, env: {} }),
  }
}
