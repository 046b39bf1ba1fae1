/** The core's scheduler, on one instance that is replaced if it panics. It decides nothing itself. */

import type { LogLimits, SessionConfig } from '../runtime/contracts.js'
import { HostFailure, refuseUnknown } from '../runtime/failure.js'
import { KeptCalls } from './kept-calls.js'
import { type SchedulerHost, SchedulerRequests, setImmediate } from './scheduler-requests.js'

/** The fields of `serve`. */
export interface Serving {
  config: Omit<SessionConfig, 'scope'>
  name?: string | undefined
  owner: string
  concurrency?: number | undefined
  descriptors?: number | undefined
  drive?: boolean | undefined
  idle_ms?: number | false | undefined
  liveness?: 'alone' | 'lock' | 'lease'
  lease_ms?: number | undefined
  timers?: boolean
  only_submitted?: boolean
}

export interface SchedulerOptions extends SchedulerHost {
  module: WebAssembly.Module
  limits: LogLimits
  /** Whether to look for what other writers do. */
  shared: boolean
  serving: Serving
  /** A new instance has taken the place of one that panicked. */
  restarted(): void
}

export interface CloseOptions {
  /** How long running tool calls and model requests may go on. By default they are aborted at once. */
  drain_ms?: number | undefined
}

/** Panics closer together than this have one cause, so each restart waits twice as long. */
const CALM_MS = 10_000
const FIRST_RESTART_MS = 50
/** How long after its drain a close waits for a database that does not answer. */
const LAST_COMMITS_MS = 3000
const LONGEST_TIMER_MS = 2 ** 31 - 1

export function closedError(): HostFailure {
  return new HostFailure('the agent is closed', 'closed')
}

export function checkCloseOptions(options: CloseOptions): number {
  if (typeof options !== 'object' || options === null) {
    throw new HostFailure('close() takes an object, such as {drain_ms: 10_000}', 'configuration')
  }
  refuseUnknown('close()', options, ['drain_ms'])
  const { drain_ms = 0 } = options
  if (typeof drain_ms === 'number' && drain_ms >= 0) return Math.ceil(Math.min(drain_ms, 2 ** 48))
  throw new HostFailure('drain_ms must be a number from 0 up', 'configuration')
}

export class Scheduler {
  readonly #options: SchedulerOptions
  readonly #kept = new KeptCalls()
  #requests!: SchedulerRequests
  #restarting: Promise<void> | undefined
  #restartMs = 0
  #startedAt = 0
  #closing: Promise<void> | undefined
  #stopListening: (() => void) | undefined

  private constructor(options: SchedulerOptions) {
    this.#options = options
  }

  /** Rejects if the core refuses the settings. It touches no storage. */
  static async start(options: SchedulerOptions): Promise<Scheduler> {
    const scheduler = new Scheduler(options)
    await scheduler.#instantiate(false)
    return scheduler
  }

  get isClosed(): boolean {
    return this.#closing !== undefined
  }

  get memoryBytes(): number {
    return this.#requests.bridge.memoryBytes
  }

  /** Commands are idempotent, so one that another's panic cut short goes to the next instance. */
  async command<Result>(command: object): Promise<Result> {
    if (this.#restarting) await this.#restarting
    const { bridge } = this.#requests
    const reply = bridge.command<Result>(command)
    const isCause = bridge.stopped !== undefined
    try {
      return await reply
    } catch (error) {
      if (error instanceof HostFailure && error.kind === 'closed') throw closedError()
      if (isCause || error !== bridge.stopped) throw error
      await this.#restarting
      return this.#requests.bridge.command(command)
    }
  }

  /** Another call can shorten the drain. */
  close(drain_ms = 0): Promise<void> {
    // If closing fails, the journal is as after a crash.
    const closed = this.#requests.bridge.command({ close: { drain_ms } }).catch(() => {})
    const timer = setTimeout(
      () => this.#giveUp(),
      Math.min(drain_ms + LAST_COMMITS_MS, LONGEST_TIMER_MS),
    )
    void (this.#closing ?? closed).then(() => clearTimeout(timer))
    this.#closing ??= closed.then(() => {
      this.#requests.bridge.stop(closedError())
      this.#requests.unlockAll()
      this.#kept.abortOrphans()
      this.#stopListening?.()
    })
    return this.#closing
  }

  #giveUp(): void {
    const message =
      'the database did not answer in time for close(), so results in hand may be lost'
    this.#options.failed(new HostFailure(message, 'storage'), '', false)
    this.#requests.bridge.stop(closedError())
  }

  async #instantiate(keeps_results: boolean): Promise<void> {
    const { module, limits, shared, serving, sql, tracing } = this.#options
    const requests = new SchedulerRequests(module, this.#options, this.#kept, this, () =>
      this.#crashed(),
    )
    this.#requests = requests
    this.#startedAt = Date.now()
    const trace = tracing.tracer && { trace: true, trace_content: tracing.trace_content }
    const channel = await requests.configure({
      ...limits,
      ...trace,
      shared,
      yield: setImmediate !== undefined,
    })
    await requests.bridge.command({ serve: { ...serving, keeps_results } })
    this.#stopListening?.()
    if (channel === undefined || this.#closing) return
    this.#stopListening = sql.listen?.(channel, {
      // An instance that has stopped needs no news.
      hear: (notify) => void requests.bridge.command({ notify }).catch(() => {}),
      keepsAlive: serving.drive !== false && !serving.only_submitted,
    })
  }

  #crashed(): void {
    this.#kept.orphanAll()
    this.#options.failed(this.#requests.bridge.stopped, '', false)
    if (this.#closing || this.#restarting) return
    if (Date.now() - this.#startedAt > CALM_MS) this.#restartMs = 0
    this.#restarting = this.#restart()
  }

  async #restart(): Promise<void> {
    do {
      await new Promise((wake) => setTimeout(wake, this.#restartMs))
      this.#restartMs = Math.min(Math.max(this.#restartMs * 2, FIRST_RESTART_MS), CALM_MS)
      // Until now, the lock has kept other processes from calling the kept results unknown.
      this.#requests.unlockAll()
      if (this.#closing) break
      await this.#instantiate(true).catch((error) => this.#requests.bridge.stop(error))
    } while (this.#requests.bridge.stopped)
    this.#restarting = undefined
    if (!this.#closing) this.#options.restarted()
  }
}
