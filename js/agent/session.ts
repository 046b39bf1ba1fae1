import type { SqlHost } from '../runtime/contracts.js'
import type {
  CancelResult,
  Decision,
  EventPage,
  LoggedEvent,
  Prompt,
  Submission,
  SubmitResult,
  TurnView,
} from '../runtime/events.js'
import { EventHub } from '../runtime/hub.js'
import type { AgentRuntime } from '../runtime/runtime.js'
import { type Activity, Driver } from './driver.js'
import { follow } from './follow.js'
import { Hands } from './hands.js'
import type { Owner } from './owner.js'
import { Reply, type SendOptions } from './reply.js'
import type { HandService, SessionService } from './service.js'
import type { Setup } from './setup.js'

export interface SessionHost {
  module: WebAssembly.Module
  sql: SqlHost
  setup: Setup
  owner: Owner
  /** One runtime for the reads of all sessions. */
  reader(): Promise<AgentRuntime>
  published(session: string, events: LoggedEvent[]): void
  schedule(live: LiveSession, activity: Activity): unknown
  /** The session's driver or its hands changed. */
  changed(live: LiveSession): void
  report(error: unknown, session: string): void
  isClosed(): boolean
}

/** What the agent manages of a session. */
export interface LiveSession {
  session: Session
  driver: Driver
  /** Drives the agent's own turns. */
  wake(): Promise<void>
  close(): Promise<void>
}

const TAIL_EVENTS = 256
const TAIL_BYTES = 1024 * 1024
/** How often a reader looks for what another process wrote. */
const SHARED_POLL_MS = 1000

/** A conversation. Its name is its scope. */
export class Session implements SessionService {
  readonly name: string
  readonly hands: HandService | undefined
  readonly #host: SessionHost
  readonly #driver: Driver
  readonly #live: LiveSession
  readonly #hub = new EventHub(
    () => (this.#driver.isDriving ? TAIL_EVENTS : 0),
    () => TAIL_BYTES,
  )

  constructor(host: SessionHost, name: string) {
    const handsChanged = () => {
      host.changed(this.#live)
      void this.#live.wake()
    }
    const hands = host.setup.config.hands
      ? new Hands({ reader: () => host.reader(), changed: handsChanged })
      : undefined
    this.name = name
    this.hands = hands
    this.#host = host
    this.#driver = new Driver({
      module: host.module,
      sql: host.sql,
      setup: host.setup,
      owner: host.owner,
      reader: host.reader,
      isClosed: host.isClosed,
      name,
      hands,
      published: (events, bytes) => {
        this.#hub.publish(events, bytes)
        host.published(name, events)
      },
      changed: () => {
        this.#hub.clear()
        this.#hub.notify()
        host.changed(this.#live)
      },
      schedule: (activity) => host.schedule(this.#live, activity),
      report: (error) => host.report(error, name),
    })
    const close = async () => {
      await this.#driver.close()
      hands?.close()
    }
    const wake = () => this.#announce(this.#driver.resume())
    this.#live = { session: this, driver: this.#driver, wake, close }
  }

  /** For its agent. */
  static live(session: Session): LiveSession {
    return session.#live
  }

  /** Queues a turn, and resolves once its prompt is durable. */
  send(prompt: Prompt, options?: SendOptions): Promise<Reply> {
    return Reply.send(this, prompt, options)
  }

  /** The events after a cursor and all that follow, until `signal` aborts. */
  async *events(after = 0, signal?: AbortSignal): AsyncGenerator<LoggedEvent, void> {
    for await (const { events } of follow(this, after, { signal })) yield* events
  }

  /** Drives the unfinished turns, whoever began them, and resolves when they have ended or must wait. */
  resume(): Promise<void> {
    return this.#announce(this.#driver.takeOver())
  }

  submit(turn: Submission): Promise<SubmitResult> {
    const { owner } = this.#host
    return this.#command(async (runtime) => {
      const result = await runtime.submit(this.name, { ...turn, owner: owner.id })
      if (owner.isBuilding && result.submitted === 'accepted') this.#driver.claim(turn.request_id)
      return result
    })
  }

  cancel(request_id: string): Promise<CancelResult> {
    return this.#command((runtime) => runtime.cancel(this.name, request_id))
  }

  steer(id: string, prompt: Prompt): Promise<boolean> {
    return this.#command((runtime) => runtime.steer(id, prompt, this.name))
  }

  approve(call_id: string, decision: Decision): Promise<boolean> {
    return this.#command((runtime) => runtime.approve(this.name, call_id, decision))
  }

  async turn(request_id: string): Promise<TurnView | null> {
    return (await this.#host.reader()).turn(this.name, request_id)
  }

  async latest(): Promise<TurnView | null> {
    return (await this.#host.reader()).latest(this.name)
  }

  async pending(): Promise<TurnView[]> {
    return (await this.#host.reader()).pending(this.name)
  }

  async page(after: number, limit: number, request_id?: string): Promise<EventPage> {
    const recent = this.#hub.recent(after, request_id)
    if (recent && recent.events.length <= limit) return recent
    return (await this.#host.reader()).page(this.name, after, limit, request_id)
  }

  get version(): number {
    return this.#hub.version
  }

  /** Rejects if driving has failed for good, since no event would come. */
  async wait(milliseconds: number, version: number, signal?: AbortSignal): Promise<void> {
    const { failure, isDriving } = this.#driver
    if (failure && version === this.version) throw failure
    const hearsAll = isDriving || this.#host.sql.shared === false
    await this.#hub.wait(
      hearsAll ? milliseconds : Math.min(milliseconds, SHARED_POLL_MS),
      version,
      signal,
    )
  }

  #command<Result>(write: (runtime: AgentRuntime) => Promise<Result>): Promise<Result> {
    return this.#announce(this.#driver.command(write))
  }

  /** Tells the agent that the driver has begun `work`. */
  #announce<Result>(work: Promise<Result>): Promise<Result> {
    this.#host.changed(this.#live)
    return work
  }
}
