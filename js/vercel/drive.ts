/** One spell of work on a session: take the lease, pass the inbox to the scheduler, give the lease up. */

import { Remotes } from '../agent/remotes.js'
import { Scheduler } from '../agent/scheduler.js'
import type { RemoteHost, ToolHost } from '../runtime/contracts.js'
import type { LoggedEvent } from '../runtime/events.js'
import type { HostFailure } from '../runtime/failure.js'
import { redact, suspendableValue, toolJson } from '../runtime/tool-value.js'
import { INBOX_POLL_MS, Inbox } from './inbox.js'
import { Journal } from './journal.js'
import type { SessionLog } from './log.js'
import { type Platform, SCOPE } from './platform.js'
import { type Previews, PreviewWriter } from './preview.js'
import type { Replica } from './replica.js'
import { ulid } from './run.js'

/** The share of a function's remaining time after which a drive drains. */
const DRAIN_SHARE = 0.5
/** A call that outlasts the function must count as a crash, or it would be tried for ever. */
const NO_LIMIT_MS = 2 ** 31 - 1
/** After so many failed drives in a row, only a command starts another. */
const MOST_FAILURES = 8
const REST_RETRY_LEASES = 2

export interface DriveTarget {
  log: SessionLog
  /** Private to the drive while it runs. */
  replica: Replica
  previews: Previews
}

/** Why the session rests. */
interface Rest {
  error?: string
  retry_at?: number
}

/** A step stores its output before the core sees it. */
function redactOutput(output: unknown, tools: ToolHost): unknown {
  try {
    return JSON.parse(redact(toolJson(output), tools))
  } catch {
    return output // It is not JSON, which the core will say.
  }
}

/** Names the deltas of one attempt, or the progress of one call. */
function seriesOf(event: LoggedEvent['event']): string | undefined {
  if (event.type === 'tool.progress') return event.call_id
  const isDelta = event.type === 'assistant.delta' || event.type === 'reasoning.delta'
  return isDelta ? `${event.agent}:${event.attempt}` : undefined
}

export class Drive {
  readonly #platform: Platform
  readonly #target: DriveTarget
  readonly #journal: Journal
  readonly #inbox: Inbox
  readonly #stream: PreviewWriter
  readonly #remotes: Remotes
  readonly #drainAt: number | undefined
  #drainTimer: NodeJS.Timeout | undefined
  #scheduler: Scheduler | undefined
  /** Those of this turn whose first event is committed, or in a batch before any preview of theirs. */
  readonly #series = new Set<string>()
  /** The number of batches that the stream has told of. */
  #announced: number
  /** The journal's count of writes that `onRest` has been told of. */
  #toldWrites: number | undefined
  #stopped = false

  private constructor(platform: Platform, target: DriveTarget, writer: string, deadline?: Date) {
    this.#platform = platform
    this.#target = target
    this.#journal = new Journal(target.log, target.replica, writer, platform)
    this.#inbox = new Inbox(target.log, this.#journal, platform.setup.config.tools)
    this.#stream = new PreviewWriter(platform.world, target.log)
    this.#announced = target.log.ledger.length
    const { remote } = platform.setup
    this.#remotes = new Remotes(remote && (() => remote(target.log.session)))
    this.#drainAt = deadline && Date.now() + (deadline.getTime() - Date.now()) * DRAIN_SHARE
  }

  /** Gives nothing if no drive is called for, or if another has got there first. */
  static async claim(platform: Platform, target: DriveTarget): Promise<Drive | undefined> {
    const { log } = target
    const { version, dueAt } = log.ledger
    if (dueAt === null || dueAt > Date.now()) return undefined

    const writer = ulid()
    const deadline = await platform.world.getRuntimeDeadline?.()
    const until = Date.now() + platform.leaseMs
    // First, so that there is never a lease that nothing watches over.
    await platform.wakes.send({ runId: log.home, writer }, until)
    await log.post({ type: 'claim', version, writer, until })
    if (log.ledger.lease?.writer !== writer) return undefined
    return new Drive(platform, target, writer, deadline)
  }

  /** While it does, nobody else commits. */
  get holdsLease(): boolean {
    const { writer, failed } = this.#journal
    return this.#target.log.ledger.lease?.writer === writer && !failed.aborted
  }

  /** Rejects if the journal fails. The lease then runs out, and its wake starts another drive. */
  async run(): Promise<void> {
    const journal = this.#journal
    const { log } = this.#target
    const stopWatching = this.#watch()
    journal.failed.addEventListener('abort', () => this.stop())
    try {
      const { error, retry_at } = await this.#serve()
      await this.#closeScheduler()
      await journal.moveIfLong()
      stopWatching()
      // Each drive has a new scheduler, so the count of failures is kept here.
      const failures = error === undefined ? 0 : log.ledger.failures + 1
      const earliest = failures && Date.now() + this.#platform.leaseMs * 2 ** (failures - 1)
      const wakeAt = retry_at && failures < MOST_FAILURES ? Math.max(retry_at, earliest) : null
      await journal.release(wakeAt, failures)
      if (wakeAt)
        await this.#platform.wakes.send({ runId: log.home, writer: journal.writer }, wakeAt)
    } catch (error) {
      if (!log.isRemoved) throw error
    } finally {
      stopWatching()
      await this.#closeScheduler()
      await Promise.all([journal.close(), this.#stream.close()])
    }
  }

  /** Starts nothing new, and gives running calls `drain_ms`. `run` then leaves the session to another drive. */
  stop(drain_ms = 0): void {
    this.#stopped = true
    void this.#scheduler?.close(drain_ms)
  }

  /** Call when the log has changed. */
  notice(): void {
    const { inbox, length } = this.#target.log.ledger
    if (inbox.size > 0) void this.#inbox.answer()
    if (length === this.#announced || !this.holdsLease) return
    // Readers elsewhere take this as their cue to read the log.
    this.#announced = length
    this.#stream.write({ batch: length, events: [] })
  }

  /** Ends once the session rests, and no command has come meanwhile. */
  async #serve(): Promise<Rest> {
    const scheduler = await this.#startScheduler()
    this.#scheduler = scheduler
    this.#inbox.open(scheduler)
    while (!this.#stopped) {
      await this.#inbox.answer()
      const { count } = this.#inbox
      // An imported turn names another owner, and no other agent will ever come to this run.
      const resume = { scope: SCOPE, take_over: true }
      const rest = await scheduler.command<Rest>({ resume }).catch(this.#refused)
      if (!this.#stopped && !(await this.#tellOfRest())) {
        const soon = Date.now() + this.#platform.leaseMs * REST_RETRY_LEASES
        rest.retry_at = Math.min(rest.retry_at ?? soon, soon)
      }
      await this.#inbox.answer()
      if (this.#inbox.count === count && !this.#stopped) return rest
    }
    await scheduler.close(NO_LIMIT_MS) // An earlier limit stands.
    return { retry_at: Date.now() }
  }

  /** Before the lease is given up, so that another drive makes up for a crash. False if `onRest` threw. */
  async #tellOfRest(): Promise<boolean> {
    const { rested, report } = this.#platform
    const { session } = this.#target.log
    const { writes } = this.#journal
    if (!rested || writes === this.#toldWrites) return true
    await this.#journal.flush()
    try {
      await rested(session)
      this.#toldWrites = writes
      return true
    } catch (error) {
      if (!this.#stopped) report(error, session)
      return false
    }
  }

  readonly #refused = (error: HostFailure): Rest => {
    if (!this.#stopped) this.#platform.report(error, this.#target.log.session)
    return { error: error.message, ...(!error.permanent && { retry_at: Date.now() }) }
  }

  /** Nothing leaves the process before the writes that call for it are committed (J2). */
  #startScheduler(): Promise<Scheduler> {
    const { agent, setup, module, durability } = this.#platform
    const { session } = this.#target.log
    const report = (error: unknown) => this.#platform.report(error, session)
    const { dispatch, ...options } = setup.sharedOptions()
    const tools = this.#asSteps(setup.tools(session, report))
    return Scheduler.start({
      module,
      sql: this.#journal,
      shared: false,
      limits: setup.limits,
      // The lease on the run makes this instance the only one, and wakes are its timers.
      serving: { config: setup.config, owner: agent, liveness: 'alone', timers: false },
      options: {
        ...options,
        dispatch:
          dispatch &&
          (async (request, signal, ...rest) => {
            this.#noteProgress()
            if (durability === 'strict') await this.#journal.flush()
            signal.throwIfAborted()
            return dispatch(request, signal, ...rest)
          }),
      },
      tracing: setup.tracing,
      nameOf: () => session,
      tools: () => tools,
      remote: () => this.#afterCommit(this.#remotes.routerOf(SCOPE)),
      prepare: (scope, check) => this.#remotes.prepare(scope, check),
      published: (events) => {
        setup.noteEvents(session, events)
        this.#publish(events)
      },
      changed: (scope, { state }) => state === 'released' && this.#remotes.release(scope),
      failed: (error) => this.#journal.failed.aborted || report(error),
      restarted: () => this.#remotes.release(SCOPE),
    })
  }

  async #closeScheduler(): Promise<void> {
    await this.#inbox.close()
    await this.#scheduler?.close()
    await this.#remotes.close()
    this.#platform.setup.noteRest(this.#target.log.session)
    clearTimeout(this.#drainTimer)
  }

  #asSteps(tools: ToolHost): ToolHost {
    const call: ToolHost['call'] = (name, input, signal, context) => {
      this.#noteProgress()
      return this.#journal.tool(context.call_id, name, input, async () => {
        signal.throwIfAborted()
        const output = await suspendableValue(
          (suspend) => tools.call(name, input, signal, { ...context, suspend }),
          signal,
          context.progress,
        )
        // It may have given up half way, and a replay would take the step's output for its result.
        signal.throwIfAborted()
        return redactOutput(output, tools)
      })
    }
    return { ...tools, call }
  }

  #afterCommit(remote: RemoteHost): RemoteHost {
    return {
      execute: async (request, id) => {
        if (request.op === 'remote_send' && request.durable) await this.#journal.flush()
        return remote.execute(request, id)
      },
      cancel: (id) => remote.cancel(id),
      dispose: () => remote.dispose(),
      failed: () => remote.failed(),
    }
  }

  /** A drive drains only once it has begun a request or a call, so each one moves the turn on. */
  #noteProgress(): void {
    if (this.#drainAt === undefined) return
    const delay = Math.max(this.#drainAt - Date.now(), 0)
    this.#drainTimer ??= setTimeout(() => this.stop(NO_LIMIT_MS), delay)
  }

  /** Previews what may be previewed (P1), and commits the rest. */
  #publish(events: LoggedEvent[]): void {
    for (const { event } of events) {
      const series = seriesOf(event)
      if (series === undefined || !this.#series.has(series)) this.#journal.hurry()
      if (series !== undefined) this.#series.add(series)
      if (event.type !== 'result') continue
      this.#series.clear()
      void this.#journal.moveIfLong()
    }
    const batch = this.#journal.lingeringBatch
    if (batch === undefined || !this.holdsLease) return
    this.#target.previews.add({ batch, events })
    this.#stream.write({ batch, events })
  }

  /** Looks for messages, and keeps the lease. Gives a function that stops it. */
  #watch(): () => void {
    let isLooking = false
    const look = async () => {
      this.#journal.keepLease()
      if (isLooking) return
      isLooking = true
      await this.#target.log.refresh().catch(() => {})
      isLooking = false
    }
    const timer = setInterval(look, INBOX_POLL_MS)
    return () => clearInterval(timer)
  }
}
