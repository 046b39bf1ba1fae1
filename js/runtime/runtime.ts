import { type ImportOptions, importLines, pruneCommand, readMessages } from './commands.js'
import type {
  InstanceOptions,
  Metrics,
  RuntimeOptions,
  SessionConfig,
  SqlHost,
} from './contracts.js'
import type {
  ApprovalsOptions,
  CancelResult,
  Decision,
  DriveResult,
  EventPage,
  ExportPage,
  MessagesOptions,
  Metadata,
  NextTurn,
  OpenCall,
  PendingApproval,
  Prompt,
  PruneOptions,
  Resolution,
  RetryOptions,
  ScopeSummary,
  Submission,
  SubmitResult,
  TurnView,
  UsageByModel,
} from './events.js'
import { describeError, HostFailure, refuseUnknown } from './failure.js'
import type { Lines } from './line-parts.js'
import { Requests } from './requests.js'
import type { UiMessage } from './ui-messages.js'

const OPEN_OPTIONS = [
  'dispatch',
  'lookup',
  'socket',
  'tools',
  'remote',
  'instructions',
  'checkOutput',
]

/** A UUID of version 7, which sorts by its time of making. */
export function sessionUuid(): string {
  const time = Date.now().toString(16).padStart(12, '0')
  // Past its version digit, a version 4 UUID has the random bits and the variant that version 7 wants.
  return `${time.slice(0, 8)}-${time.slice(8)}-7${crypto.randomUUID().slice(15)}`
}

/**
 * One instance of the core. It drives the one scope that it opens; every method that takes a `scope`
 * works on any scope, open or not. A refused command rejects with a `HostFailure`.
 */
export class AgentRuntime {
  readonly #requests: Requests

  readonly #startedAt = Date.now()
  #id: string | undefined
  #state: 'new' | 'opening' | 'open' = 'new'
  #disposal: Promise<void> | undefined

  private constructor(module: WebAssembly.Module, sql: SqlHost, options: InstanceOptions) {
    this.#requests = new Requests(module, sql, options, () => void this.dispose())
  }

  static async instantiate(
    module: WebAssembly.Module,
    sql: SqlHost,
    options: InstanceOptions = {},
  ): Promise<AgentRuntime> {
    refuseUnknown('instantiate()', options, ['published', 'wake', 'limits'])
    const runtime = new AgentRuntime(module, sql, options)
    await runtime.#requests.configure({ shared: sql.shared, ...options.limits })
    return runtime
  }

  get opened(): boolean {
    return this.#state === 'open'
  }

  get closed(): boolean {
    return this.#disposal !== undefined
  }

  /** Whether it can drive another turn. */
  get reusable(): boolean {
    return !this.closed && !this.#requests.options.remote?.failed()
  }

  get memoryBytes(): number {
    return this.#requests.bridge.memoryBytes
  }

  get metrics(): Metrics {
    this.#id ??= sessionUuid()
    const timing = {
      runtime_id: this.#id,
      started_at: this.#startedAt,
      elapsed_ms: this.#requests.elapsed(),
      models: this.#requests.timings.map((model) => ({ ...model })),
    }
    return { ...this.#requests.counters, wasm_memory_bytes: this.memoryBytes, timing }
  }

  /** Becomes the scope's driver, and shuts out any earlier one. A failure disposes of the instance. */
  async open(config: SessionConfig, options: RuntimeOptions): Promise<void> {
    if (this.#state !== 'new' && !this.closed)
      throw new HostFailure('the runtime is already open', 'invalid')
    this.#state = 'opening'
    this.#requests.options = options ?? {}
    this.#requests.scope = config?.scope
    try {
      refuseUnknown('open()', options ?? {}, OPEN_OPTIONS)
      await this.#command({ open: config })
    } catch (error) {
      await this.dispose()
      throw error
    }
    this.#state = 'open'
    this.#requests.counters.initializations++
  }

  /** Queues a turn. Only `drive` runs it. */
  submit(scope: string, turn: Submission): Promise<SubmitResult> {
    return this.#command({ submit: { ...turn, scope } })
  }

  /** Runs one turn: a half-done one, else `next`, else the oldest. After `{retry: true}`, use a new instance. */
  async drive(next?: string): Promise<DriveResult> {
    if (this.closed) throw this.#closedError()
    if (this.#state === 'new') throw new HostFailure('call open() before drive()', 'invalid')
    const counters = this.#requests.counters
    counters.runs++

    let result: DriveResult
    try {
      result = await this.#command({ drive: { next } })
    } catch (error) {
      if (!(error instanceof HostFailure) || error.kind === 'invalid') throw error
      result = { retry: true, error: error.message, kind: error.kind }
    }

    if ('finished' in result) counters[result.finished.report.status]++
    else if ('busy' in result) counters.rejected_runs++
    else if ('waiting' in result) counters.waits++
    else if ('retry' in result) {
      counters.retries++
      await this.dispose()
    }
    return result
  }

  turn(scope: string, request_id: string): Promise<TurnView | null> {
    return this.#command({ turn: { scope, request_id } })
  }

  /** The turn that was submitted last. */
  latest(scope: string): Promise<TurnView | null> {
    return this.#command({ turn: { scope, latest: true } })
  }

  /** The unfinished turns, oldest first. */
  pending(scope: string): Promise<TurnView[]> {
    return this.#command({ pending: { scope } })
  }

  /** The turn that `drive` would run. */
  next(scope: string): Promise<NextTurn | null> {
    return this.#command({ next: { scope } })
  }

  /** Events with `seq` above `after`; with a `request_id`, only that turn's. */
  page(scope: string, after: number, limit: number, request_id?: string): Promise<EventPage> {
    return this.#command({ page: { scope, after, limit, request_id } })
  }

  /** A queued turn ends now, with `fields` in its result. A running one ends when it is next driven. */
  cancel(scope: string, request_id: string, fields?: Metadata): Promise<CancelResult> {
    this.#requests.counters.cancellations++
    return this.#command({ cancel: { scope, request_id, fields } })
  }

  /** Adds input to the running turn's next model request, once for each `id`. False if no turn takes it. */
  steer(id: string, prompt: Prompt, scope?: string): Promise<boolean> {
    return this.#command({ steer: { scope, id, prompt } })
  }

  /** False if the call was not waiting for an answer. */
  approve(scope: string, call_id: string, decision: Decision): Promise<boolean> {
    return this.#command({ approve: { ...decision, scope, call_id } })
  }

  /** The calls that wait for `approve` in all scopes, oldest first. */
  approvals(options: ApprovalsOptions = {}): Promise<PendingApproval[]> {
    return this.#command({ approvals: options })
  }

  /** Answers a call that has suspended, or may yet. False for a second or late answer, or no such call. */
  resolve(scope: string, call_id: string, resolution: Resolution): Promise<boolean> {
    return this.#command({ resolve: { ...resolution, scope, call_id } })
  }

  /** A call that has no result yet. */
  call(scope: string, call_id: string): Promise<OpenCall | null> {
    return this.#command({ call: { scope, call_id } })
  }

  /** Queues a turn that carries on a failed or cancelled one. Asking twice gives the same turn. */
  retry(scope: string, request_id: string, options: RetryOptions = {}): Promise<SubmitResult> {
    return this.#command({ retry: { ...options, scope, request_id } })
  }

  /** That turn and later ones leave the context. False if it has left already. */
  rewind(scope: string, request_id: string): Promise<boolean> {
    return this.#command({ rewind: { scope, request_id } })
  }

  /** The conversation, as the AI SDK's UI messages. */
  messages(scope: string, options: MessagesOptions = {}): Promise<UiMessage[]> {
    return readMessages((fields) => this.#command({ messages: { ...fields, scope } }), options)
  }

  usage(scope: string): Promise<UsageByModel> {
    return this.#command({ usage: { scope } })
  }

  /** Whether no turn is active or half done. */
  settle(): Promise<boolean> {
    return this.#command({ settle: {} })
  }

  /** The name in a hand's catalog frame. Rejects if the frame is not one. */
  catalog(frame: string, max_frame_bytes: number): Promise<string | null> {
    return this.#command({ catalog: { frame, max_frame_bytes } })
  }

  async attach(hand: string, connection: string): Promise<void> {
    if (!this.closed) await this.#command({ attach: { hand, connection } })
  }

  async detach(connection: string): Promise<void> {
    if (!this.closed) await this.#command({ detach: { connection } })
  }

  /** The database's scopes, last used first. */
  scopes(filter: { limit?: number; unfinished?: boolean } = {}): Promise<ScopeSummary[]> {
    return this.#command({ scopes: filter })
  }

  /** A page of the scope's journal. The pages joined are what `import` takes. */
  export(scope: string, after?: string): Promise<ExportPage> {
    return this.#command({ export: { scope, after } })
  }

  /** A long text or a stream goes in parts, so other commands may come between them. */
  import(scope: string, lines: Lines, options?: ImportOptions): Promise<{ session_id: string }> {
    return importLines((fields) => this.#command({ import: { ...fields, scope } }), lines, options)
  }

  /** Copies a scope to a new one, through the turn `request_id` or its last finished turn. */
  fork(scope: string, to: string, request_id?: string): Promise<{ session_id: string }> {
    return this.#command({ fork: { scope, to, request_id } })
  }

  /** Whether there was such a scope. */
  remove(scope: string): Promise<boolean> {
    return this.#command({ remove: { scope } })
  }

  /** Removes the scopes with no unfinished turn that were last used before then, and counts them. */
  async prune(options: PruneOptions): Promise<number> {
    return this.#command(pruneCommand(options))
  }

  /** Commits finished work and aborts the rest. An unfinished turn stays for another instance to finish. */
  dispose(): Promise<void> {
    // Deferred, so that `closed` is true by the time the host's code sees its work aborted.
    this.#disposal ??= Promise.resolve().then(() => this.#shutDown())
    return this.#disposal
  }

  async #shutDown(): Promise<void> {
    const { bridge, options } = this.#requests
    this.#requests.counters.disposals++
    // If closing fails the journal is as after a crash, which the next instance recovers from.
    await bridge.command({ close: {} }).catch(() => {})
    bridge.stop(this.#closedError())
    try {
      await options.remote?.dispose()
    } catch (error) {
      console.error(`cairn: disposing of the remote failed: ${describeError(error)}`)
    }
  }

  #closedError(): HostFailure {
    return this.#requests.bridge.stopped ?? new HostFailure('the runtime is closed', 'closed')
  }

  #command<Result>(command: object): Promise<Result> {
    return this.closed
      ? Promise.reject(this.#closedError())
      : this.#requests.bridge.command(command)
  }
}
