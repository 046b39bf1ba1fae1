/** One spell of work on a session: take the lease, answer the inbox, run turns, give the lease up. */

import type { RuntimeOptions, ToolHost } from '../runtime/contracts.js'
import type { LoggedEvent } from '../runtime/events.js'
import { HostFailure } from '../runtime/failure.js'
import { AgentRuntime } from '../runtime/runtime.js'
import { redact, toolJson, toolValue } from '../runtime/tool-value.js'
import { INBOX_POLL_MS, Inbox } from './inbox.js'
import { Journal } from './journal.js'
import type { SessionLog } from './log.js'
import { type Platform, SCOPE } from './platform.js'
import { type Previews, PreviewWriter } from './preview.js'
import type { Replica } from './replica.js'
import { ulid } from './run.js'

/** The share of a function's remaining time after which a drive hands over at the next model request. */
const HANDOVER_SHARE = 0.5
/** After so many failed drives in a row, only a command starts another. */
const MOST_FAILURES = 8

export interface DriveTarget {
  log: SessionLog
  /** Private to the drive while it runs. */
  replica: Replica
  previews: Previews
}

/** A step stores its output before the runtime sees it. */
function redactOutput(output: unknown, tools: ToolHost): unknown {
  try {
    return JSON.parse(redact(toolJson(output), tools))
  } catch {
    return output // It is not JSON, which the runtime will say.
  }
}

export class Drive {
  readonly #platform: Platform
  readonly #target: DriveTarget
  readonly #journal: Journal
  readonly #inbox: Inbox
  readonly #stream: PreviewWriter
  readonly #handoverAt: number
  /** Set once it is open. */
  #runtime: AgentRuntime | undefined
  /** The attempts of this turn whose first delta is committed, or in a batch before any preview of theirs. */
  readonly #attempts = new Set<string>()
  /** The number of batches that the stream has told of. */
  #announced: number
  #stopped = false
  #hasRequested = false
  #runningTools = 0
  #failures = 0

  private constructor(platform: Platform, target: DriveTarget, writer: string, deadline?: Date) {
    this.#platform = platform
    this.#target = target
    this.#journal = new Journal(target.log, target.replica, writer, platform)
    this.#inbox = new Inbox(target.log, this.#journal, platform.setup.config.tools)
    this.#stream = new PreviewWriter(platform.world, target.log)
    this.#announced = target.log.ledger.length
    const remaining = deadline ? deadline.getTime() - Date.now() : Number.POSITIVE_INFINITY
    this.#handoverAt = Date.now() + remaining * HANDOVER_SHARE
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
    return this.#target.log.ledger.lease?.writer === this.#journal.writer && !this.#stopped
  }

  /** Rejects if the journal fails. The lease then runs out, and its wake starts another drive. */
  async run(): Promise<void> {
    const journal = this.#journal
    const stopWatching = this.#watch()
    journal.failed.addEventListener('abort', () => this.stop())
    try {
      const wakeAt = await this.#work().catch((error) => {
        journal.failed.throwIfAborted()
        return this.#giveUp(error)
      })
      await this.#closeRuntime()
      await journal.moveIfLong()
      stopWatching()
      await journal.release(wakeAt, this.#failures)
      const wake = { runId: this.#target.log.home, writer: journal.writer }
      if (wakeAt !== null) await this.#platform.wakes.send(wake, wakeAt)
    } finally {
      stopWatching()
      await this.#closeRuntime()
      await Promise.all([journal.close(), this.#stream.close()])
    }
  }

  /** Keeps finished work and aborts the rest. `run` then leaves the session to another drive. */
  async stop(): Promise<void> {
    this.#stopped = true
    await this.#runtime?.dispose()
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

  /** Gives the time at which the session next needs a drive, if it does. */
  async #work(): Promise<number | null> {
    const runtime = await this.#open()
    for (;;) {
      await this.#inbox.answer()
      if (this.#stopped) return Date.now()
      const { count } = this.#inbox
      const result = await runtime.drive()
      if ('finished' in result) {
        this.#attempts.clear()
        await this.#journal.moveIfLong()
      } else if ('retry' in result) {
        if (!this.#stopped) throw new HostFailure(result.error, result.kind)
      } else {
        await this.#inbox.answer()
        if (this.#inbox.count === count) return ('retry_at' in result && result.retry_at) || null
      }
    }
  }

  /** The runtime has failed. Tells those who wait, and gives the time of the next try, if there is one. */
  async #giveUp(error: unknown): Promise<number | null> {
    await this.#closeRuntime()
    const { leaseMs, report } = this.#platform
    const { ledger, session } = this.#target.log
    report(error, session)
    // One of them may be the cause.
    this.#inbox.refuseAll(error)
    this.#failures = ledger.failures + 1
    const isPermanent = error instanceof HostFailure && error.permanent
    if (isPermanent || this.#failures >= MOST_FAILURES) return null
    return Date.now() + leaseMs * 2 ** ledger.failures
  }

  async #open(): Promise<AgentRuntime> {
    const { setup, module, report } = this.#platform
    const { session } = this.#target.log
    const { config, limits } = setup
    const options = await setup.options(session, (error) => report(error, session))
    const published = (events: LoggedEvent[]) => this.#publish(events)
    const runtime = await AgentRuntime.instantiate(module, this.#journal, { published, limits })
    await runtime.open({ ...config, scope: SCOPE }, this.#holdEffects(options))
    this.#runtime = runtime
    this.#inbox.open(runtime)
    return runtime
  }

  async #closeRuntime(): Promise<void> {
    await this.#inbox.close()
    await this.#runtime?.dispose()
  }

  /** Nothing leaves the process before the writes that call for it are committed (J2). */
  #holdEffects({ dispatch, tools, remote, ...rest }: RuntimeOptions): RuntimeOptions {
    const journal = this.#journal
    return {
      ...rest,
      dispatch:
        dispatch &&
        (async (request, signal, timing) => {
          if (this.#shouldHandOver()) await this.stop()
          if (this.#platform.durability === 'strict') await journal.flush()
          signal.throwIfAborted()
          return dispatch(request, signal, timing)
        }),
      tools: tools && {
        ...tools,
        call: (name, input, signal, context) => {
          this.#runningTools++
          return journal
            .tool(context.call_id, name, input, async () => {
              signal.throwIfAborted()
              const output = await toolValue(tools.call(name, input, signal, context), signal)
              // It may have given up half way, and a replay would take the step's output for its result.
              signal.throwIfAborted()
              return redactOutput(output, tools)
            })
            .finally(() => this.#runningTools--)
        },
      },
      remote: remote && {
        execute: async (request, id) => {
          if (request.op === 'remote_send' && request.durable) await journal.flush()
          return remote.execute(request, id)
        },
        cancel: (id) => remote.cancel(id),
        dispose: () => remote.dispose(),
        failed: () => remote.failed(),
      },
    }
  }

  /** Just before a model request there is nothing to lose. Every drive makes one, so the turn moves on. */
  #shouldHandOver(): boolean {
    const isFirst = !this.#hasRequested
    this.#hasRequested = true
    return !isFirst && this.#runningTools === 0 && Date.now() >= this.#handoverAt
  }

  /** Previews what may be previewed (P1), and commits the rest. */
  #publish(events: LoggedEvent[]): void {
    for (const { event } of events) {
      const isDelta = event.type === 'assistant.delta' || event.type === 'reasoning.delta'
      const attempt = isDelta ? `${event.agent}:${event.attempt}` : undefined
      if (attempt === undefined || !this.#attempts.has(attempt)) this.#journal.hurry()
      if (attempt !== undefined) this.#attempts.add(attempt)
    }
    const batch = this.#journal.lingeringBatch
    if (batch === undefined || this.#stopped) return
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
