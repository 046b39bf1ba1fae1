/** Carries out the requests of an instance that serves many sessions. docs/scheduler.md lists them. */

import type { CoreRequest } from '../runtime/bridge.js'
import type {
  Awaitable,
  RemoteHost,
  RuntimeOptions,
  SqlHost,
  ToolHost,
} from '../runtime/contracts.js'
import type { LoggedEvent } from '../runtime/events.js'
import { HostFailure } from '../runtime/failure.js'
import { Requests, UNSTOPPABLE } from '../runtime/requests.js'
import { type SpanRequest, Spans, type TraceSettings } from '../tracing/spans.js'
import type { KeptCall, KeptCalls } from './kept-calls.js'

export interface SessionChange {
  /** `released`: its standing executor is no longer needed. */
  state: 'driving' | 'resting' | 'released' | 'removed'
  retry_at?: number
}

export interface SchedulerHost {
  sql: SqlHost
  /** What all sessions share. Of `tools`, only `secrets` is used. */
  options: RuntimeOptions
  tracing: TraceSettings
  /** The session's name, where that is not its scope. */
  nameOf?(scope: string): string
  tools(session: string): ToolHost
  remote(session: string): RemoteHost
  /** Makes the session's standing executor if it has none that works. With `check`, throws if so. */
  prepare(session: string, check: boolean): Awaitable<unknown>
  published(events: LoggedEvent[], bytes: number[], session: string): void
  changed(session: string, change: SessionChange): void
  /** `session` may be empty. With `isFinal`, it rests until its next command. */
  failed(error: unknown, session: string, isFinal: boolean): void
}

type SchedulerRequest = { scope: string } & (
  | { op: 'yield' }
  | { op: 'lock' | 'unlock' | 'is_locked'; name: string }
  | { op: 'prepare'; check?: true }
  | { op: 'tool_recall'; call_id: string }
  | ({ op: 'session' } & SessionChange)
  | { op: 'error'; error: string; kind: string; final: boolean }
  | SpanRequest
)

/** A browser has none, and its timers are too slow to stand in. */
export const { setImmediate } = globalThis as { setImmediate?: (callback: () => void) => unknown }

/** A tool may outlive the instance that called it. */
export interface CurrentInstance {
  command(command: object): Promise<unknown>
}

export class SchedulerRequests extends Requests {
  readonly #host: SchedulerHost
  readonly #kept: KeptCalls
  readonly #current: CurrentInstance
  readonly #locks = new Map<string, () => void>()
  readonly #spans: Spans | undefined

  constructor(
    module: WebAssembly.Module,
    host: SchedulerHost,
    kept: KeptCalls,
    current: CurrentInstance,
    crashed: () => void,
  ) {
    const published = (events: LoggedEvent[], bytes: number[], session: string) => {
      for (const { event } of events) {
        if (event.type === 'tool.result' || event.type === 'tool.suspended')
          kept.forget(session, event.call_id)
      }
      host.published(events, bytes, session)
    }
    super(module, host.sql, { published }, crashed)
    this.options = host.options
    this.#host = host
    this.#kept = kept
    this.#current = current
    const { tracer } = host.tracing
    this.#spans = tracer && new Spans(tracer, (scope) => this.sessionOf(scope))
  }

  override start(id: number, request: CoreRequest | SchedulerRequest): void {
    if (this.#spans) this.#spans.within(request, () => this.#carryOut(id, request))
    else this.#carryOut(id, request)
  }

  #carryOut(id: number, request: CoreRequest | SchedulerRequest): void {
    const host = this.#host
    switch (request.op) {
      case 'yield':
        setImmediate?.(() => this.bridge.answer(id, null))
        break
      case 'lock':
      case 'is_locked':
        this.answerWith(id, this.#lock(request.name, request.op === 'lock'), UNSTOPPABLE)
        break
      case 'unlock':
        this.#unlock(request.name)
        this.bridge.answer(id, null)
        break
      case 'prepare':
        this.answerWith(id, host.prepare(request.scope, request.check ?? false), UNSTOPPABLE)
        break
      case 'tool_recall':
        this.#await(id, request, this.#kept.recall(request.scope, request.call_id))
        break
      case 'session':
        if (request.state === 'resting') this.#kept.forgetSession(request.scope)
        host.changed(request.scope, request)
        break
      case 'error':
        host.failed(new HostFailure(request.error, request.kind), request.scope, request.final)
        break
      case 'trace_start':
        this.bridge.answer(id, this.#trace(request))
        break
      case 'span_start':
      case 'span_end':
      case 'trace_leave':
        this.#trace(request)
        break
      default:
        super.start(id, request)
    }
  }

  unlockAll(): void {
    for (const name of this.#locks.keys()) this.#unlock(name)
  }

  protected override sessionOf(scope: string): string {
    return this.#host.nameOf?.(scope) ?? scope
  }

  protected override commandForTool(command: object): Promise<unknown> {
    return this.#current.command(command)
  }

  protected override reportProgressFault(error: unknown, scope: string): void {
    this.#host.failed(error, scope, false)
  }

  protected override toolsOf(session: string): ToolHost {
    return this.#host.tools(session)
  }

  protected override remoteOf(session: string): RemoteHost {
    return this.#host.remote(session)
  }

  protected override runTool(
    id: number,
    call: { scope: string; call_id: string },
    run: (signal: AbortSignal) => unknown,
  ): void {
    this.#await(id, call, this.#kept.start(call.scope, call.call_id, run))
  }

  /** A tracer that fails is no reason to stop a turn. */
  #trace(request: SpanRequest): string | undefined {
    try {
      return this.#spans?.carryOut(request)
    } catch (error) {
      this.#host.failed(error, request.scope, false)
      return undefined
    }
  }

  #await(id: number, { scope, call_id }: { scope: string; call_id: string }, call: KeptCall): void {
    const abort = () => {
      if (this.bridge.stopped?.kind === 'panic') return
      this.#kept.forget(scope, call_id)
      call.controller.abort()
    }
    this.answerWith(id, call.outcome(), { abort }, 'answerTool')
  }

  /** Gives whether it is held: by this instance with `keeps`, and otherwise by anyone. */
  #lock(name: string, keeps: boolean): Awaitable<boolean> {
    const take = (unlock: (() => void) | undefined) => {
      if (unlock && keeps && !this.bridge.stopped) this.#locks.set(name, unlock)
      else unlock?.()
      return keeps === (unlock !== undefined)
    }
    const taken = this.#host.sql.lock?.(name)
    return typeof taken === 'object' ? taken.then(take) : take(taken)
  }

  #unlock(name: string): void {
    const unlock = this.#locks.get(name)
    this.#locks.delete(name)
    unlock?.()
  }
}
