/**
 * Answers commands from a copy of the committed batches. The core migrates an older format in that copy, and only
 * a drive's writes are journaled. So later batches do not fit a copy that was written to.
 */
import { Requests } from '../runtime/requests.js'
import type { Command } from './command.js'
import type { Ledger } from './ledger.js'
import { type Platform, SCOPE } from './platform.js'
import { Replica } from './replica.js'

export class Reader {
  readonly #replica = new Replica()
  readonly #requests: Requests

  private constructor(module: WebAssembly.Module) {
    this.#requests = new Requests(module, this.#replica, {}, () => {})
  }

  /** Its copy is empty at first. */
  static async open({ module, setup }: Pick<Platform, 'module' | 'setup'>): Promise<Reader> {
    const reader = new Reader(module)
    await reader.#requests.configure(setup.limits)
    return reader
  }

  get hasStopped(): boolean {
    return this.#requests.bridge.stopped !== undefined
  }

  canFollow(ledger: Ledger): boolean {
    const { wasWritten, length } = this.#replica
    return !this.hasStopped && (!wasWritten || length === ledger.length)
  }

  follow(ledger: Ledger): this {
    this.#replica.catchUp(ledger)
    return this
  }

  ask<Result>({ name, fields }: Command, scope = SCOPE): Promise<Result> {
    return this.#requests.bridge.command({ [name]: { ...fields, scope } })
  }
}

/** Answers for all the sessions that do not exist, so that they answer as on any platform. */
export class EmptyReader {
  readonly #platform: Pick<Platform, 'module' | 'setup'>
  #reader: Reader | undefined

  constructor(platform: Pick<Platform, 'module' | 'setup'>) {
    this.#platform = platform
  }

  /** Not for a command that would create a session. */
  async ask<Result>(command: Command): Promise<Result> {
    if (!this.#reader || this.#reader.hasStopped) this.#reader = await Reader.open(this.#platform)
    return this.#reader.ask(command)
  }
}
