/** Sessions in Postgres, which any number of workers share. docs/postgres.md is the guide. */

import type {
  NoticeListener,
  SqlHost,
  SqlKind,
  SqlRows,
  SqlStatement,
} from '../runtime/contracts.js'
import { HostFailure, refuseUnknown } from '../runtime/failure.js'
import { Connections } from './connections.js'
import { Line } from './line.js'
import {
  AS_TEXT,
  failureOf,
  ignore,
  type PostgresPool,
  type PostgresQuery,
  sqlStateOf,
} from './pool.js'

export type { PostgresPool } from './pool.js'

export interface PostgresOptions {
  /** Where the tables are. It is made if it does not exist. The default is `cairn`. */
  schema?: string | undefined
  /** The turns of a worker that has died or is cut off move to another within this time. The default is 10 s. */
  lease_ms?: number | undefined
}

const DEFAULT_LEASE_MS = 10_000
/** It also catches a number of seconds. */
const LEAST_LEASE_MS = 100
/** A connection that has been silent for so long, and a millisecond for each kilobyte sent, is taken for dead. */
const SILENCE_MS = 30_000
const LEAST_LEASE_SILENCE_MS = 1000
/** Conflicts, cancels and the core's own refusals say nothing against the connection. */
const HARMLESS_STATE = /^(23|40|P0|CA|57014|55P03)/

export class PostgresSql implements SqlHost {
  readonly postgres_schema: string
  readonly lease_ms: number
  readonly #pool: PostgresPool
  readonly #connections: Connections
  readonly #lines = new Set<Line>()

  /** `pool` stays yours to end, and your own queries may share it. */
  constructor(pool: PostgresPool, options: PostgresOptions = {}) {
    if (typeof pool?.connect !== 'function' || typeof pool.totalCount !== 'number') {
      const example = 'new PostgresSql(new pg.Pool({ connectionString }))'
      throw new HostFailure(`PostgresSql takes a pool, as in ${example}`, 'configuration')
    }
    if (typeof options !== 'object' || options === null)
      throw new HostFailure(
        "the options of PostgresSql are an object, such as {schema: 'agents'}",
        'configuration',
      )
    refuseUnknown('PostgresSql', options, ['schema', 'lease_ms'])
    const { schema = 'cairn', lease_ms = DEFAULT_LEASE_MS } = options
    if (typeof schema !== 'string')
      throw new HostFailure('`schema` must be a string', 'configuration')
    if (!Number.isSafeInteger(lease_ms) || lease_ms < LEAST_LEASE_MS)
      throw new HostFailure(
        `\`lease_ms\` must be a whole number from ${LEAST_LEASE_MS} up`,
        'configuration',
      )
    this.#pool = pool
    this.postgres_schema = schema
    this.lease_ms = lease_ms
    this.#connections = new Connections(pool)
  }

  get closed(): boolean {
    return this.#pool.ending === true
  }

  async transaction(
    _kind: SqlKind,
    operation: string,
    statements: readonly SqlStatement[],
  ): Promise<SqlRows> {
    const [text, ...values] = statements[0] as SqlStatement
    const query_timeout = SILENCE_MS + ((values[0]?.length ?? 0) >> 10)
    const query: PostgresQuery = { text, values, rowMode: 'array', types: AS_TEXT, query_timeout }
    try {
      return [await (operation === 'lease' ? this.#renew(query) : this.#query(query))] as SqlRows
    } catch (error) {
      throw failureOf(error, this.#pool)
    }
  }

  listen(channel: string, listener: NoticeListener): () => void {
    const line = new Line(this.#pool, channel, listener)
    this.#lines.add(line)
    return () => {
      if (this.#lines.delete(line)) line.close()
    }
  }

  /** It gives up in time for another try within the lease. */
  #renew(query: PostgresQuery): Promise<unknown[]> {
    query.query_timeout = Math.min(Math.max(this.lease_ms / 3, LEAST_LEASE_SILENCE_MS), SILENCE_MS)
    for (const line of this.#lines) if (line.isFree) return line.query(query)
    return this.#query(query)
  }

  /** Not `pool.query`, which closes the connection after any error. */
  async #query(query: PostgresQuery): Promise<unknown[]> {
    const client = await this.#connections.borrow()
    let isBroken = false
    client.on('error', ignore)
    try {
      return (await client.query(query)).rows
    } catch (error) {
      isBroken = !HARMLESS_STATE.test(sqlStateOf(error) ?? '')
      throw error
    } finally {
      client.release(isBroken)
      client.off('error', ignore)
    }
  }
}
