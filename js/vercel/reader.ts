/**
 * Answers reads from a copy of the committed batches. The core migrates an older format in that copy, and only
 * a drive's writes are journaled. So later batches do not fit a copy that was written to.
 */
import type { LogLimits } from '../runtime/contracts.js'
import { AgentRuntime } from '../runtime/runtime.js'
import type { Ledger } from './ledger.js'
import { Replica } from './replica.js'

export class Reader {
  readonly #replica: Replica
  readonly #runtime: AgentRuntime

  private constructor(replica: Replica, runtime: AgentRuntime) {
    this.#replica = replica
    this.#runtime = runtime
  }

  static async open(module: WebAssembly.Module, limits: LogLimits): Promise<Reader> {
    const replica = new Replica()
    return new Reader(replica, await AgentRuntime.instantiate(module, replica, { limits }))
  }

  canFollow(ledger: Ledger): boolean {
    const { wasWritten, length } = this.#replica
    return !this.#runtime.closed && (!wasWritten || length === ledger.length)
  }

  /** Gives nothing before the first batch. */
  read<Result>(ledger: Ledger, read: (runtime: AgentRuntime) => Promise<Result>) {
    this.#replica.catchUp(ledger)
    return this.#replica.length === 0 ? undefined : read(this.#runtime)
  }
}
