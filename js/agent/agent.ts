import { loadModule } from '#cairn-module'
import type { SqlHost } from '../runtime/contracts.js'
import type { LoggedEvent, ScopeSummary, TurnView } from '../runtime/events.js'
import { callHook, describeError, HostFailure } from '../runtime/failure.js'
import { AgentRuntime } from '../runtime/runtime.js'
import { printError, SessionsByName } from './directory.js'
import { type Activity, closedError } from './driver.js'
import { Lookout } from './lookout.js'
import { Owner, unclearOwnerError } from './owner.js'
import type { SessionDirectory } from './service.js'
import { type LiveSession, Session, type SessionHost } from './session.js'
import { type AgentSettings, Setup } from './setup.js'
import { WaitingSessions } from './waiting.js'

export interface AgentOptions extends AgentSettings {
  /** Where sessions are kept. It stays yours to close. */
  sql: SqlHost
  /** The agent takes up the unfinished turns of this name. Without one, those begun with the same settings. */
  name?: string | undefined
  /** The compiled cairn.wasm. The default is the package's own. */
  module?: WebAssembly.Module | undefined
  /** How long an idle session keeps its runtime. With `Infinity` no timer is set. */
  idle_ms?: number | undefined
  /** `false` leaves the unfinished turns that are found at the start until `resume`. */
  resume?: boolean | undefined
  /**
   * Takes the place of the timers that wake sessions. It is awaited with `busy` before each command is
   * written, and told `idle` or `{retry_at}` when driving stops. Call the session's `resume` when it is due.
   */
  schedule?: ((session: string, activity: Activity) => unknown) | undefined
  /** Receives each batch of events that this agent commits or finds, in order. */
  published?: ((session: string, events: LoggedEvent[]) => unknown) | undefined
  /** Receives failures of driving itself, such as a full disk, and what hooks throw. The default prints them. */
  onError?: ((error: unknown, session: string) => unknown) | undefined
}

type Timer = ReturnType<typeof setTimeout>

const DEFAULT_IDLE_MS = 30_000
const MAX_IDLE_RUNTIMES = 1000
const LONGEST_TIMER_MS = 2 ** 31 - 1
/** Unfinished sessions are taken up at least this far apart, unless the one before stops sooner. */
const RESUME_SPACING_MS = 2

/** Any number of durable sessions with the same model and tools, in one database. */
export class Agent implements SessionDirectory {
  readonly #host: SessionHost
  readonly #idleMs: number
  readonly #sessions = new SessionsByName((name) => new Session(this.#host, name))
  /** The sessions that have work, a runtime or a hand. */
  readonly #alive = new Set<LiveSession>()
  /** Those with only a runtime, longest idle first. */
  readonly #idle = new Map<LiveSession, Timer | undefined>()
  readonly #wakes = new Map<LiveSession, Timer>()
  readonly #lookout = new Lookout()
  readonly #waiting = new WaitingSessions((limit) => this.sessions({ unfinished: true, limit }))
  #reader: AgentRuntime | undefined
  #closing: Promise<void> | undefined

  private constructor(options: AgentOptions, module: WebAssembly.Module, setup: Setup) {
    const { sql, name, idle_ms, schedule, published, onError = printError } = options
    this.#idleMs = idle_ms ?? DEFAULT_IDLE_MS
    if (!(this.#idleMs >= 0)) throw new HostFailure('idle_ms must be 0 or more', 'configuration')
    for (const [hook, value] of Object.entries({ schedule, published, onError })) {
      if (value !== undefined && typeof value !== 'function') {
        throw new HostFailure(`\`${hook}\` must be a function`, 'configuration')
      }
    }
    const report = (error: unknown, session: string) =>
      callHook(
        () => onError(error, session),
        (fault) =>
          printError(
            new Error(`onError threw at "${describeError(error)}"`, { cause: fault }),
            session,
          ),
      )
    this.#host = {
      module,
      sql,
      setup,
      owner: new Owner(name, setup.config),
      reader: () => this.#read(),
      published: (session, events) =>
        callHook(
          () => published?.(session, events),
          (error) => report(error, session),
        ),
      schedule: (live, activity) =>
        schedule ? schedule(live.session.name, activity) : this.#setWake(live, activity),
      isClosed: () => this.#closing !== undefined,
      changed: (live) => this.#review(live),
      report,
    }
  }

  static async start(options: AgentOptions): Promise<Agent> {
    if (typeof options?.sql?.transaction !== 'function') {
      throw new HostFailure(
        "an agent needs `sql`, such as new NodeSql('agent.db')",
        'configuration',
      )
    }
    const { sql, name, idle_ms, schedule, published, onError, ...rest } = options
    const { module = await loadModule(), resume, ...settings } = rest
    const setup = new Setup(settings)
    await setup.prepare(module)
    const agent = new Agent(options, module, setup)
    if (resume !== false) void agent.#resumeAll(await agent.#unfinished())
    return agent
  }

  session(name: string): Session {
    return this.#sessions.get(name)
  }

  /** The database's sessions, last used first. Each one's name is its `scope`. */
  async sessions(filter?: { limit?: number; unfinished?: boolean }): Promise<ScopeSummary[]> {
    return (await this.#read()).scopes(filter)
  }

  /** Drives the sessions with unfinished turns of this agent, and resolves when they have ended or must wait. */
  async resume(): Promise<void> {
    const failures = await this.#resumeAll(await this.#unfinished())
    // No driver has those sessions, so only the caller can try again.
    const passing = failures.find((error) => !(error instanceof HostFailure && error.permanent))
    if (passing) throw passing
  }

  /** Stops at once. Unfinished turns stay in the database, for the next agent to finish. */
  close(): Promise<void> {
    this.#closing ??= Promise.resolve().then(() => this.#shutDown())
    return this.#closing
  }

  async #shutDown(): Promise<void> {
    for (const timer of [...this.#wakes.values(), ...this.#idle.values()]) clearTimeout(timer)
    this.#wakes.clear()
    this.#waiting.close()
    this.#idle.clear()
    await Promise.all(Array.from(this.#alive, (live) => live.close()))
    this.#alive.clear()
    await this.#reader?.dispose()
    // Each finds that it is closed, and tells its readers.
    await Promise.all(this.#sessions.all().map((session) => Session.live(session).wake()))
  }

  #unfinished(): Promise<ScopeSummary[]> {
    return this.sessions({ unfinished: true, limit: 2 ** 31 - 1 })
  }

  /** Reports why a session was not taken up, and gives those errors. */
  async #resumeAll(unfinished: ScopeSummary[]): Promise<unknown[]> {
    const failures: unknown[] = []
    const running: Promise<void>[] = []
    for (const { scope } of unfinished) {
      if (this.#closing) break
      const stopped = this.#resumeIfOwn(this.session(scope)).catch((error) => {
        if (this.#closing) return
        failures.push(error)
        this.#host.report(error, scope)
      })
      running.push(stopped)
      await Promise.race([stopped, new Promise((wake) => setTimeout(wake, RESUME_SPACING_MS))])
    }
    await Promise.all(running)
    return failures
  }

  async #resumeIfOwn(session: Session): Promise<void> {
    const next = await (await this.#read()).next(session.name)
    if (!next) return
    const ownership = this.#host.owner.compare(next)
    if (ownership === 'unclear') throw unclearOwnerError()
    const isOwn = ({ owner }: TurnView) => owner === this.#host.owner.id
    // One of its own may be queued behind another's.
    if (ownership === 'own' || (await session.pending()).some(isOwn))
      await Session.live(session).wake()
  }

  async #read(): Promise<AgentRuntime> {
    if (this.#closing) throw closedError()
    if (!this.#reader || this.#reader.closed) {
      const { module, sql, setup } = this.#host
      this.#reader = await AgentRuntime.instantiate(module, sql, { limits: setup.limits })
    }
    return this.#reader
  }

  #setWake(live: LiveSession, activity: Activity): void {
    clearTimeout(this.#wakes.get(live))
    this.#wakes.delete(live)
    if (typeof activity === 'string') return
    const delay = Math.min(activity.retry_at - Date.now(), LONGEST_TIMER_MS)
    const timer = setTimeout(() => void live.wake(), Math.max(delay, 1))
    this.#wakes.set(live, timer)
  }

  #review(live: LiveSession): void {
    if (this.#host.sql.shared !== false) this.#lookout.update(live.driver)
    if (this.#closing) return
    // Two agents of one process may share even a database that says it is not shared.
    const mayPoll = this.#host.sql.shared !== false || Number.isFinite(this.#idleMs)
    if (mayPoll) this.#waiting.update(live.session.name, live.driver)
    clearTimeout(this.#idle.get(live))
    this.#idle.delete(live)
    this.#alive.add(live)
    if (live.driver.isBusy) return
    if (!live.driver.isOpen) {
      this.#retire(live)
      return
    }

    const isTimed = this.#idleMs <= LONGEST_TIMER_MS
    const timer = isTimed ? setTimeout(() => this.#retire(live), this.#idleMs) : undefined
    // An idle session is no reason for a process to stay.
    ;(timer as { unref?(): void } | undefined)?.unref?.()
    this.#idle.set(live, timer)
    const [longestIdle] = this.#idle.keys()
    if (longestIdle && this.#idle.size > MAX_IDLE_RUNTIMES) this.#retire(longestIdle)
  }

  #retire(live: LiveSession): void {
    clearTimeout(this.#idle.get(live))
    this.#idle.delete(live)
    if (!live.session.hands?.names().length) this.#alive.delete(live)
    void live.driver.release()
  }
}
