/**
 * Keeps one session's turns moving: it owns the runtime, takes the lock, and says when to come back.
 *
 * DR1. The scheduler hears `busy` before a command is written, and nothing else until driving has stopped
 *     with no command in flight. So a durable scheduler covers a crash at any point.
 * DR2. The lock is held only while driving. An idle runtime may therefore have been fenced, and is then
 *     replaced. One that is fenced in a turn gives way: `AgentRuntime.open` always wins.
 * DR3. It drives only its agent's own turns, and those that it was told to take over.
 */

import type { SqlHost } from '../runtime/contracts.js'
import type { LoggedEvent, NextTurn } from '../runtime/events.js'
import { HostFailure } from '../runtime/failure.js'
import { AgentRuntime } from '../runtime/runtime.js'
import type { Hands } from './hands.js'
import { type Owner, unclearOwnerError } from './owner.js'
import type { Setup } from './setup.js'

/** `idle` includes waiting for an approval: only a command can move the session on. */
export type Activity = 'busy' | 'idle' | { retry_at: number }

export interface DriverHost {
  name: string
  module: WebAssembly.Module
  sql: SqlHost
  setup: Setup
  owner: Owner
  hands: Hands | undefined
  /** A runtime that serves the reads of all sessions. */
  reader(): Promise<AgentRuntime>
  published(events: LoggedEvent[], bytes: number[]): void
  /** `isDriving` or `failure` changed, or another process may have written. */
  changed(): void
  schedule(activity: Activity): unknown
  report(error: unknown): void
  isClosed(): boolean
}

/** How often to see whether the process that has the lock has finished or died. */
const LOCKED_MS = 250
/** With no lock to ask, a due turn is first left this long to whoever made it due. */
const UNLOCKED_GRACE_MS = 1000
const FIRST_BACKOFF_MS = 100
const MAX_FAILURES = 10

export function closedError(): HostFailure {
  return new HostFailure('the agent is closed', 'closed')
}

export class Driver {
  /** Whether every new event of the session now comes through `published`. */
  isDriving = false
  /** It has stopped at a turn that another process may move on. */
  isWaiting = false
  /** Why it has given up, until the next `resume`. */
  failure: unknown
  readonly #host: DriverHost
  #starting: Promise<AgentRuntime> | undefined
  #runtime: AgentRuntime | undefined
  #running: Promise<void> | undefined
  /** The request ids of others' turns that it drives (DR3). */
  readonly #claimed = new Set<string>()
  #takesOver = false
  #wasCommanded = false
  #isDue = false
  #commands = 0
  #failures = 0

  constructor(host: DriverHost) {
    this.#host = host
  }

  get isBusy(): boolean {
    return this.#running !== undefined || this.#commands > 0
  }

  get isOpen(): boolean {
    return this.#runtime?.opened === true && !this.#runtime.closed
  }

  /** Writes through this session's runtime, and then drives whatever that made possible. */
  async command<Result>(write: (runtime: AgentRuntime) => Promise<Result>): Promise<Result> {
    if (this.#host.isClosed()) throw closedError()
    this.#commands++
    try {
      await this.#host.schedule('busy')
      return await this.#write(write)
    } finally {
      this.#commands--
      this.#wasCommanded = true
      void this.resume()
    }
  }

  /** Resolves when driving stops. It never rejects. */
  resume(): Promise<void> {
    this.#isDue = true
    this.failure = undefined
    this.#running ??= this.#run()
    return this.#running
  }

  /** As `resume`, for the turns that are unfinished now, whoever began them. */
  takeOver(): Promise<void> {
    this.#takesOver = !this.#host.owner.isBuilding
    return this.resume()
  }

  claim(request_id: string): void {
    this.#claimed.add(request_id)
  }

  /** Another process wrote to this waiting session, `age` milliseconds ago. */
  async wakeIfDue(age: number): Promise<void> {
    const { name, sql } = this.#host
    if (!sql.lock && age < UNLOCKED_GRACE_MS) return
    const next = await (await this.#host.reader()).next(name)
    if (next?.due && this.#isOwn(next)) void this.resume()
  }

  /** Any command first catches up with the log. If that fails, so will the drive. */
  look(): void {
    this.#runtime?.pending(this.#host.name).catch(() => {})
  }

  /** Frees the runtime. The next command or `resume` makes another. */
  async release(): Promise<void> {
    const starting = this.#starting
    this.#starting = this.#runtime = undefined
    await starting?.then(
      (runtime) => runtime.dispose(),
      () => {},
    )
  }

  /** Once the host is closed. */
  async close(): Promise<void> {
    await this.release()
    await this.#running
  }

  /** Commands are idempotent, so one that a runtime's end cut short can go to the next. */
  async #write<Result>(write: (runtime: AgentRuntime) => Promise<Result>): Promise<Result> {
    const runtime = await this.#instance()
    try {
      return await write(runtime)
    } catch (error) {
      if (!(error instanceof HostFailure) || error.kind !== 'closed') throw error
      return write(await this.#instance())
    }
  }

  async #instance(): Promise<AgentRuntime> {
    if (this.#host.isClosed()) throw closedError()
    if (this.#runtime?.closed) this.#starting = this.#runtime = undefined
    const { module, sql, setup, published } = this.#host
    // The agent's `Lookout` looks for other writers, so the runtime need not.
    const { value_limit } = sql
    const storage = { transaction: sql.transaction.bind(sql), value_limit, shared: false }
    this.#starting ??= AgentRuntime.instantiate(module, storage, {
      published,
      limits: setup.limits,
    })
    const starting = this.#starting
    try {
      const runtime = await starting
      if (this.#starting === starting) this.#runtime = runtime
      return runtime
    } catch (error) {
      if (this.#starting === starting) this.#starting = undefined
      throw error
    }
  }

  async #run(): Promise<void> {
    do {
      this.#isDue = false
      const activity = await this.#work().catch((error) => this.#backOff(error))
      if (this.#isDue || this.#commands > 0 || this.#host.isClosed()) continue
      try {
        await this.#host.schedule(activity)
      } catch (error) {
        this.#host.report(error)
      }
    } while (this.#isDue && !this.#host.isClosed())
    this.#running = undefined
    this.#host.changed()
  }

  #isOwn(turn: NextTurn): boolean {
    return this.#claimed.has(turn.request_id) || this.#host.owner.compare(turn) === 'own'
  }

  /** The id of the turn that runs next, if it is ours to drive (DR3). */
  async #chooseTurn(): Promise<string | undefined> {
    const { name, owner } = this.#host
    const runtime = await this.#instance()
    if (this.#takesOver) {
      for (const { report } of await runtime.pending(name)) this.claim(report.request_id)
      this.#takesOver = false
    }
    const wasCommanded = this.#wasCommanded
    this.#wasCommanded = false
    const next = await runtime.next(name)
    this.isWaiting = next !== null
    if (!next) return undefined
    if (wasCommanded && !this.#isOwn(next) && owner.compare(next) === 'unclear') {
      if (owner.couldHaveBegun(next)) this.claim(next.request_id)
      else this.#host.report(unclearOwnerError())
    }
    return this.#isOwn(next) ? next.request_id : undefined
  }

  async #work(): Promise<Activity> {
    const { name, sql } = this.#host
    const first = await this.#chooseTurn()
    if (first === undefined) return 'idle'
    const unlock = sql.lock ? await sql.lock(name) : () => {}
    if (!unlock) return { retry_at: Date.now() + LOCKED_MS }
    try {
      this.#setDriving(true)
      return await this.#drive(first)
    } finally {
      this.#setDriving(false)
      unlock()
    }
  }

  async #drive(first: string): Promise<Activity> {
    if (this.#runtime?.reusable === false) await this.release()
    let request_id: string | undefined = first
    for (let mayBeStale = this.isOpen; request_id !== undefined; mayBeStale = false) {
      const runtime = await this.#open()
      const result = await runtime.drive(request_id)
      if ('retry' in result) {
        if (result.kind !== 'fenced') throw new HostFailure(result.error, result.kind)
        if (mayBeStale && result.request_id === undefined) continue // DR2
        this.#isDue = false
        return 'idle'
      }
      if ('waiting' in result && !runtime.reusable) throw new Error('the executor has failed')
      this.#failures = 0
      if ('retry_at' in result && result.retry_at) return { retry_at: result.retry_at }
      if ('waiting' in result) return 'idle'
      this.#claimed.delete(request_id)
      request_id = await this.#chooseTurn()
    }
    return 'idle'
  }

  async #open(): Promise<AgentRuntime> {
    const { name, setup, hands } = this.#host
    const runtime = await this.#instance()
    if (runtime.opened) return runtime
    const options = await setup.options(name, this.#host.report)
    if (hands) options.remote = hands.route(options.remote)
    await runtime.open({ ...setup.config, scope: name }, options)
    await hands?.lend(runtime)
    return runtime
  }

  #setDriving(isDriving: boolean): void {
    this.isDriving = isDriving
    this.#host.changed()
  }

  /**
   * The core times every retry within a turn. Here the core itself has stopped or could not start, perhaps
   * for want of a journal to count in, so only the host is left to try again.
   */
  #backOff(error: unknown): Activity {
    if (this.#host.isClosed()) return 'idle'
    const isFinal = error instanceof HostFailure && error.permanent
    // A name that the core refuses has nothing to drive, and its sender has been told.
    if (!isFinal || error.kind !== 'invalid') this.#host.report(error)
    if (!isFinal && ++this.#failures < MAX_FAILURES) {
      return { retry_at: Date.now() + FIRST_BACKOFF_MS * 2 ** (this.#failures - 1) }
    }
    this.#failures = 0
    this.failure = error
    return 'idle'
  }
}
