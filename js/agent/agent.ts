import { loadModule } from '#cairn-module'
import { descriptorLimit } from '#descriptors'
import { isBuilding } from '../building.js'
import type { ImportOptions } from '../runtime/commands.js'
import { pruneCommand } from '../runtime/commands.js'
import type { SqlHost } from '../runtime/contracts.js'
import type {
  ApprovalsOptions,
  LoggedEvent,
  PendingApproval,
  PruneOptions,
  ScopeSummary,
} from '../runtime/events.js'
import { callHook, HostFailure } from '../runtime/failure.js'
import type { Lines } from '../runtime/line-parts.js'
import { reportError, SessionsByName } from './directory.js'
import type { Feed } from './feed.js'
import { lendHand } from './hands.js'
import { digestOf } from './owner.js'
import { Remotes } from './remotes.js'
import { Schedule, type ScheduleHook } from './schedule.js'
import { type CloseOptions, checkCloseOptions, Scheduler } from './scheduler.js'
import type { SessionChange } from './scheduler-requests.js'
import type { InspectorCommand, SessionDirectory } from './service.js'
import { Session, type SessionHost } from './session.js'
import { type AgentSettings, Setup } from './setup.js'

export interface AgentOptions extends AgentSettings {
  /** Where sessions are kept. It stays yours to close. */
  sql: SqlHost
  /** The agent takes up the unfinished turns of this name. Without one, those begun with the same settings. */
  name?: string | undefined
  /** How many turns it runs at once. The default is 1,024, or half the limit on open files if that is less. */
  concurrency?: number | undefined
  /** With `false` it only submits and reads, and leaves the turns to other agents of its name. */
  drive?: boolean | undefined
  /** The compiled cairn.wasm. The default is the package's own. */
  module?: WebAssembly.Module | undefined
  /** How long an idle session stays in memory. With `Infinity` no timer is set for that. */
  idle_ms?: number | undefined
  /** `false` leaves the unfinished turns that are found at the start until `resume`. */
  resume?: boolean | undefined
  /**
   * Takes the place of the timers that wake sessions. It is awaited with `busy` before each command is
   * written, and told `idle` or `{retry_at}` when driving stops. Call the session's `resume` when it is due.
   */
  schedule?: ScheduleHook | undefined
  /** Receives each batch of events that this agent commits or finds, in order. */
  published?: ((session: string, events: LoggedEvent[]) => unknown) | undefined
  /** Receives failures of driving itself, such as a full disk, and what hooks throw. The default prints them. */
  onError?: ((error: unknown, session: string) => unknown) | undefined
}

/** So many sessions that are not driven keep their latest events, for readers who have yet to take them. */
const RESTING_TAILS = 32

function refusal(message: string): HostFailure {
  return new HostFailure(message, 'configuration')
}

function checkOptions(options: AgentOptions): void {
  if (typeof options?.sql?.transaction !== 'function') {
    throw refusal("an agent needs `sql`, such as new NodeSql('agent.db') or new PostgresSql(pool)")
  }
  const { name, drive, idle_ms = 0, resume = true, schedule, published, onError } = options
  if (typeof idle_ms !== 'number' || !(idle_ms >= 0))
    throw refusal('idle_ms must be a number, 0 or more')
  if (typeof resume !== 'boolean') throw refusal('`resume` must be true or false')
  if (drive === false && name === undefined) {
    throw refusal('`drive: false` needs the `name` of the agents that are to run its turns')
  }
  for (const [hook, value] of Object.entries({ schedule, published, onError })) {
    if (value !== undefined && typeof value !== 'function')
      throw refusal(`\`${hook}\` must be a function`)
  }
}

/** Any number of durable sessions with the same model and tools, in one database. */
export class Agent implements SessionDirectory {
  readonly #options: AgentOptions
  readonly #remotes: Remotes
  readonly #schedule: Schedule | undefined
  readonly #sessions = new SessionsByName((name) => new Session(this.#host, name))
  readonly #driving = new Set<string>()
  /** Longest resting first. */
  readonly #tails = new Set<Feed>()
  #host!: SessionHost
  #hasResumed = false
  #closing: Promise<void> | undefined

  private constructor(options: AgentOptions, setup: Setup) {
    this.#options = options
    this.#remotes = new Remotes(setup.remote)
    this.#schedule =
      options.schedule && new Schedule(options.schedule, { wake: this.#wake, report: this.#report })
  }

  /** A visitor takes up no turn that it has not submitted, not even one without an owner. */
  static async start(options: AgentOptions, isVisitor = isBuilding()): Promise<Agent> {
    checkOptions(options)
    const { sql, name, concurrency, drive, idle_ms, schedule, published, onError, ...rest } =
      options
    const { module = await loadModule(), resume, ...settings } = rest
    const setup = new Setup(settings, drive !== false)
    await setup.prepare()
    const agent = new Agent(options, setup)
    await agent.#serve(module, setup, isVisitor)
    if (resume === false) return agent
    try {
      await agent.sessions({ limit: 0 }) // A database that cannot be used is an error of the start.
    } catch (error) {
      await agent.close()
      throw error
    }
    agent.#resumeInBackground()
    return agent
  }

  session(name: string): Session {
    return this.#sessions.get(name)
  }

  /** The database's sessions, last used first. Each one's name is its `scope`. */
  sessions(filter: { limit?: number; unfinished?: boolean } = {}): Promise<ScopeSummary[]> {
    return this.#host.scheduler.command({ scopes: filter })
  }

  /** The calls that wait for `approve` in all sessions of the database, oldest first. */
  approvals(options: ApprovalsOptions = {}): Promise<PendingApproval[]> {
    return this.#host.scheduler.command({ approvals: options })
  }

  /** For `createHandler`. */
  inspect<Result>(command: InspectorCommand, fields: object): Promise<Result> {
    return this.#host.scheduler.command({ [command]: fields })
  }

  /** Makes a new session from what `export` gave: text, or any stream of it. */
  import(name: string, lines: Lines, options?: ImportOptions): Promise<Session> {
    return Session.import(this.session(name), lines, options)
  }

  /** Removes the sessions with no unfinished turn that were last used before then, and counts them. */
  async prune(options: PruneOptions): Promise<number> {
    const command = pruneCommand(options)
    try {
      return await this.#host.scheduler.command(command)
    } finally {
      for (const session of this.#sessions.all()) {
        if (!session.isDriven) Session.feed(session).reset()
      }
    }
  }

  /** Drives the sessions with unfinished turns of this agent, and resolves when they have ended or must wait. */
  async resume(): Promise<void> {
    this.#hasResumed = true
    await this.#host.scheduler.command({ resume: {} })
    await this.#schedule?.settled()
  }

  /** Starts nothing new, and stops. Unfinished turns stay in the database, for another agent to finish. */
  async close(options: CloseOptions = {}): Promise<void> {
    const drained = this.#host.scheduler.close(checkCloseOptions(options))
    this.#closing ??= drained.then(async () => {
      await this.#remotes.close()
      this.#driving.clear()
      // Each reader then finds that the agent is closed.
      for (const session of this.#sessions.all()) Session.feed(session).hub.notify()
    })
    return this.#closing
  }

  async #serve(module: WebAssembly.Module, setup: Setup, only_submitted: boolean): Promise<void> {
    const { sql, name, concurrency, drive, idle_ms } = this.#options
    const remotes = this.#remotes
    const hasTimers = idle_ms !== Number.POSITIVE_INFINITY
    // Two agents of one process may share even a database that says it is not shared.
    const shared = sql.shared !== false || (hasTimers && sql.lock !== undefined)
    const scheduler = await Scheduler.start({
      module,
      sql,
      shared,
      limits: setup.limits,
      serving: {
        config: setup.config,
        name,
        owner: digestOf(setup.config),
        concurrency,
        descriptors: descriptorLimit(),
        drive,
        idle_ms: hasTimers && idle_ms && Math.ceil(Math.min(idle_ms, 2 ** 48)),
        ...(sql.lock && { liveness: 'lock' }),
        lease_ms: sql.lease_ms,
        timers: !this.#schedule,
        only_submitted,
      },
      options: setup.sharedOptions(),
      tracing: setup.tracing,
      tools: (session) => setup.tools(session, (error) => this.#report(error, session)),
      remote: (session) => remotes.routerOf(session),
      prepare: (session, check) => remotes.prepare(session, check),
      published: (events, bytes, session) => {
        setup.noteEvents(session, events)
        this.#publish(session, events, bytes)
      },
      changed: (session, change) => {
        if (change.state === 'resting' || change.state === 'removed') setup.noteRest(session)
        this.#noteChange(session, change)
      },
      failed: (error, session, isFinal) => this.#noteFailure(error, session, isFinal),
      restarted: () => void this.#carryOn(),
    })
    this.#host = {
      scheduler,
      remotes,
      shared,
      drives: drive !== false,
      schedule: this.#schedule,
      takesHands: setup.config.hands === true,
      toolNames: setup.config.tools?.map(({ name }) => name) ?? [],
      outputs: drive === false ? undefined : setup.outputs,
      tracing: setup.tracing,
      session: (other) => this.session(other),
      driving: this.#driving,
      wake: this.#wake,
      report: this.#report,
    }
  }

  #feedOf(name: string): Feed | undefined {
    const session = this.#sessions.find(name)
    return session && Session.feed(session)
  }

  #keepTail(feed: Feed): void {
    feed.dropLargeSoon()
    this.#tails.delete(feed)
    const [oldest] = this.#tails.add(feed)
    if (!oldest || this.#tails.size <= RESTING_TAILS) return
    this.#tails.delete(oldest)
    oldest.clear()
  }

  #publish(session: string, events: LoggedEvent[], bytes: number[]): void {
    const { published } = this.#options
    const feed = this.#feedOf(session)
    feed?.publish(events, bytes)
    if (feed && !this.#driving.has(session)) this.#keepTail(feed)
    if (published) {
      callHook(
        () => published(session, events),
        (error) => this.#report(error, session),
      )
    }
  }

  #noteChange(session: string, { state, retry_at }: SessionChange): void {
    const feed = this.#feedOf(session)
    if (state === 'released') {
      this.#remotes.release(session)
    } else if (state === 'removed') {
      feed?.reset()
    } else if (state === 'driving') {
      this.#driving.add(session)
      if (feed) this.#tails.delete(feed)
    } else {
      if (this.#driving.delete(session) && feed) {
        this.#keepTail(feed)
        feed.hub.notify()
      }
      if (!this.#closing) this.#schedule?.rested(session, retry_at)
    }
  }

  #noteFailure(error: unknown, session: string, isFinal: boolean): void {
    this.#report(error, session)
    // That is no outage, and waiting for its end would keep the process alive.
    if (this.#options.sql.closed) void this.close()
    const feed = this.#feedOf(session)
    if (!feed || !isFinal) return
    feed.failure = error
    feed.hub.notify()
  }

  /** Tells a new instance what the one that panicked knew, and the database does not. */
  async #carryOn(): Promise<void> {
    const driven = [...this.#driving]
    this.#driving.clear()
    for (const session of this.#sessions.all()) Session.feed(session).reset()
    const lent = this.#remotes.sessions().flatMap((session) => {
      this.#remotes.release(session)
      return Array.from(this.#remotes.handsOf(session).values(), (hand) =>
        lendHand(this.#host, session, hand),
      )
    })
    await Promise.all(lent)
    for (const session of driven) this.#wake(session)
    if (this.#hasResumed) this.#resumeInBackground()
  }

  #resumeInBackground(): void {
    this.resume().catch((error) => this.#closing || this.#report(error, ''))
  }

  /** Its failures reach `onError` by themselves, and a name that the core refuses has nothing to drive. */
  readonly #wake = (scope: string): void => {
    this.#host.scheduler.command({ resume: { scope } }).catch(() => {})
  }

  readonly #report = (error: unknown, session: string): void =>
    reportError(error, session, this.#options.onError)
}
