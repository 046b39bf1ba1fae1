/** One spell of work on a session: take the lease, answer the inbox, run turns, give the lease up. */

import type { World } from '@workflow/world'
import type { Setup } from '../agent/setup.js'
import type { RuntimeOptions } from '../runtime/contracts.js'
import type { LoggedEvent } from '../runtime/events.js'
import { describeError, HostFailure } from '../runtime/failure.js'
import { AgentRuntime } from '../runtime/runtime.js'
import { Journal, type JournalSettings } from './journal.js'
import type { Command, Message, Receipt } from './ledger.js'
import type { SessionLog } from './log.js'
import { type Previews, PreviewWriter } from './preview.js'
import type { Replica } from './replica.js'
import { ulid } from './run.js'
import type { Wakes } from './world.js'

/** Each session has a database to itself. */
export const SCOPE = 'session'
export const INBOX_POLL_MS = 250
/** The share of a function's remaining time after which a drive hands over at the next model request. */
const HANDOVER_SHARE = 0.5
/** After so many failed drives in a row, only a command starts another. */
const MOST_FAILURES = 8

/** What all the sessions of an agent share. */
export interface Platform extends JournalSettings {
  agent: string
  world: World
  wakes: Wakes
  setup: Setup
  module: WebAssembly.Module
  closed: AbortSignal
}

export interface DriveTarget {
  log: SessionLog
  /** Private to the drive while it runs. */
  replica: Replica
  previews: Previews
}

function perform(runtime: AgentRuntime, command: Command): Promise<unknown> {
  if ('submit' in command) return runtime.submit(SCOPE, command.submit)
  if ('cancel' in command) return runtime.cancel(SCOPE, command.cancel)
  if ('steer' in command) return runtime.steer(command.steer.id, command.steer.prompt, SCOPE)
  return runtime.approve(SCOPE, command.approve.call_id, command.approve.decision)
}

function refusal(id: string, error: unknown): Receipt {
  const kind = error instanceof HostFailure ? error.kind : 'configuration'
  return { id, error: describeError(error), kind }
}

export class Drive {
  readonly #platform: Platform
  readonly #target: DriveTarget
  readonly #journal: Journal
  readonly #stream: PreviewWriter
  readonly #handoverAt: number
  /** Set once it is open. */
  #runtime: AgentRuntime | undefined
  readonly #taken = new WeakSet<Message>()
  #answering: Promise<void> = Promise.resolve()
  /** Whether a message has been answered since the runtime was last asked to drive. */
  #hasNews = false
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
    if (inbox.size > 0) void this.#answerInbox()
    if (length === this.#announced || !this.holdsLease) return
    // Readers elsewhere take this as their cue to read the log.
    this.#announced = length
    this.#stream.write({ batch: length, events: [] })
  }

  /** Gives the time at which the session next needs a drive, if it does. */
  async #work(): Promise<number | null> {
    const runtime = await this.#open()
    for (;;) {
      await this.#answerInbox()
      if (this.#stopped) return Date.now()
      this.#hasNews = false
      const result = await runtime.drive()
      if ('finished' in result) {
        this.#attempts.clear()
        await this.#journal.moveIfLong()
      } else if ('retry' in result) {
        if (!this.#stopped) throw new HostFailure(result.error, result.kind)
      } else {
        await this.#answerInbox()
        if (!this.#hasNews) return ('retry_at' in result && result.retry_at) || null
      }
    }
  }

  /** The runtime has failed. Tells those who wait, and gives the time of the next try, if there is one. */
  async #giveUp(error: unknown): Promise<number | null> {
    await this.#closeRuntime()
    const { leaseMs, report } = this.#platform
    const { ledger, session } = this.#target.log
    report(error, session)
    // One of them may be the cause. For one that has its answer already, the first counts.
    for (const id of ledger.inbox.keys()) this.#journal.answer(refusal(id, error))
    this.#failures = ledger.failures + 1
    const isPermanent = error instanceof HostFailure && error.permanent
    if (isPermanent || this.#failures >= MOST_FAILURES) return null
    return Date.now() + leaseMs * 2 ** ledger.failures
  }

  async #open(): Promise<AgentRuntime> {
    const { setup, module } = this.#platform
    const { config, limits } = setup
    const options = await setup.options(this.#target.log.session)
    const published = (events: LoggedEvent[]) => this.#publish(events)
    const runtime = await AgentRuntime.instantiate(module, this.#journal, { published, limits })
    await runtime.open({ ...config, scope: SCOPE }, this.#holdEffects(options))
    this.#runtime = runtime
    return runtime
  }

  async #closeRuntime(): Promise<void> {
    const runtime = this.#runtime
    this.#runtime = undefined
    await this.#answering
    await runtime?.dispose()
  }

  /** Nothing leaves the process before the writes that call for it are committed (J2). */
  #holdEffects({ dispatch, tools, remote }: RuntimeOptions): RuntimeOptions {
    const journal = this.#journal
    return {
      dispatch:
        dispatch &&
        (async (request, signal, timing) => {
          if (this.#shouldHandOver()) await this.stop()
          if (this.#platform.durability === 'strict') await journal.flush()
          signal.throwIfAborted()
          return dispatch(request, signal, timing)
        }),
      tools: tools && {
        call: (name, input, signal, context) => {
          this.#runningTools++
          return journal
            .tool(context.call_id, name, input, () => {
              signal.throwIfAborted()
              return tools.call(name, input, signal, context)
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

  #answerInbox(): Promise<void> {
    this.#answering = this.#answering.then(async () => {
      for (const message of this.#target.log.ledger.inbox.values()) {
        const runtime = this.#runtime
        if (!runtime || runtime.closed) return
        if (this.#taken.has(message)) continue
        this.#taken.add(message)
        this.#hasNews = true
        const { id, command } = message
        await perform(runtime, command).then(
          (ok) => this.#journal.answer({ id, ok }),
          // A runtime that has stopped refuses everything, which says nothing of the command.
          (error) => runtime.closed || this.#journal.answer(refusal(id, error)),
        )
      }
    })
    return this.#answering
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
