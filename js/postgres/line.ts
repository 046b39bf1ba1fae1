/**
 * An agent's own connection, beside the pool. It carries notices, which need one that stays, and leases,
 * which must not wait behind the application's queries.
 */
import type { NoticeListener } from '../runtime/contracts.js'
import {
  AS_TEXT,
  ignore,
  type PostgresClient,
  type PostgresPool,
  type PostgresQuery,
  sqlStateOf,
} from './pool.js'

interface OwnClient extends PostgresClient {
  readonly processID: number
  readonly connection: {
    stream: { destroy(): void; unref?(): void; setKeepAlive?(on: boolean, ms: number): void }
  }
  connect(): Promise<unknown>
  end(): Promise<void>
  on(event: 'error' | 'end', listener: (error: Error) => void): unknown
  on(event: 'notification', listener: (message: { payload?: string }) => void): unknown
}

const TICK_MS = 500
const CONNECT_MS = 10_000
const KEEPALIVE_MS = 30_000

export class Line {
  readonly #pool: PostgresPool
  readonly #channel: string
  readonly #listener: NoticeListener
  readonly #ticks = setInterval(() => this.#tick(), TICK_MS)
  #client: OwnClient | undefined
  #state: 'down' | 'connecting' | 'free' | 'busy' = 'down'
  #connectingSince = 0

  constructor(pool: PostgresPool, channel: string, listener: NoticeListener) {
    this.#pool = pool
    this.#channel = channel
    this.#listener = listener
    if (!listener.keepsAlive) (this.#ticks as { unref?(): void }).unref?.()
    this.#tick()
  }

  get isFree(): boolean {
    return this.#state === 'free'
  }

  /** Call only while it is free. */
  async query(query: PostgresQuery): Promise<unknown[]> {
    const client = this.#client as OwnClient
    this.#state = 'busy'
    try {
      return (await client.query(query)).rows
    } catch (error) {
      if (sqlStateOf(error) !== '57014') this.#drop(client)
      throw error
    } finally {
      if (this.#client === client) this.#state = 'free'
    }
  }

  close(): void {
    clearInterval(this.#ticks)
    const client = this.#client
    if (client && this.isFree) {
      this.#client = undefined
      client.end().catch(ignore)
    }
    this.#drop(client)
    this.#state = 'down'
  }

  #tick(): void {
    if (this.#pool.ending) this.close()
    else if (this.#state === 'down') this.#connect().catch(ignore)
    else if (this.#state === 'connecting' && performance.now() > this.#connectingSince + CONNECT_MS)
      this.#drop(this.#client)
  }

  #drop(client: OwnClient | undefined): void {
    if (!client || client !== this.#client) return
    this.#client = undefined
    this.#state = 'down'
    client.connection.stream.destroy()
    this.#listener.hear({ listening: false })
  }

  /** It fails quietly: the pool's queries meet the same fault, and those are reported. */
  async #connect(): Promise<void> {
    const { Client, options } = this.#pool as PostgresPool & {
      Client: new (options: unknown) => OwnClient
    }
    const client = new Client(options)
    const ask = async (text: string) =>
      (
        await client.query({
          text,
          values: [],
          rowMode: 'array',
          types: AS_TEXT,
          query_timeout: CONNECT_MS,
        })
      ).rows
    this.#client = client
    this.#state = 'connecting'
    this.#connectingSince = performance.now()
    client.on('error', () => this.#drop(client))
    client.on('end', () => this.#drop(client))
    client.on('notification', ({ payload = '' }) => this.#listener.hear({ notice: payload }))
    try {
      await client.connect()
      client.connection.stream.unref?.()
      client.connection.stream.setKeepAlive?.(true, KEEPALIVE_MS)
      // A pooler makes up the id that it gives at login. LISTEN would stay on a connection that it shares.
      const [[backend]] = (await ask('SELECT pg_backend_pid()')) as [[unknown]]
      const listening = Number(backend) === client.processID
      if (listening) await ask(`LISTEN ${this.#channel}`)
      if (this.#client !== client) return
      this.#state = 'free'
      this.#listener.hear({ listening })
    } catch {
      this.#drop(client)
    }
  }
}
