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
import { Feed } from './feed.js'
import { follow } from './follow.js'
import { Hands, type HandsHost } from './hands.js'
import { Reply, type SendOptions } from './reply.js'
import type { Schedule } from './schedule.js'
import type { HandService, SessionService } from './service.js'

export interface SessionHost extends HandsHost {
  schedule: Schedule | undefined
  takesHands: boolean
  /** Whether anyone else can write to the database. */
  shared: boolean
  /** The sessions that the scheduler drives now. */
  driving: ReadonlySet<string>
}

/** A conversation. Its name is its scope. */
export class Session implements SessionService {
  readonly name: string
  readonly hands: HandService | undefined

  readonly #host: SessionHost
  readonly #feed: Feed

  constructor(host: SessionHost, name: string) {
    this.name = name
    this.hands = host.takesHands ? new Hands(host, name) : undefined
    this.#host = host
    this.#feed = new Feed({
      hearsAll: () => !host.shared || this.isDriven,
      watch: (milliseconds) => this.#ask('watch', { milliseconds }),
    })
  }

  /** For its agent. */
  static feed(session: Session): Feed {
    return session.#feed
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
  async resume(): Promise<void> {
    const { scheduler, schedule } = this.#host
    this.#feed.failure = undefined
    await this.#ask('resume', { take_over: true }).catch((error) => {
      if (!scheduler.isClosed) this.#host.report(error, this.name)
    })
    await schedule?.settled()
  }

  submit(turn: Submission): Promise<SubmitResult> {
    return this.#write('submit', turn)
  }

  cancel(request_id: string): Promise<CancelResult> {
    return this.#write('cancel', { request_id })
  }

  steer(id: string, prompt: Prompt): Promise<boolean> {
    return this.#write('steer', { id, prompt })
  }

  approve(call_id: string, decision: Decision): Promise<boolean> {
    return this.#write('approve', { ...decision, call_id })
  }

  turn(request_id: string): Promise<TurnView | null> {
    return this.#ask('turn', { request_id })
  }

  latest(): Promise<TurnView | null> {
    return this.#ask('turn', { latest: true })
  }

  pending(): Promise<TurnView[]> {
    return this.#ask('pending', {})
  }

  async page(after: number, limit: number, request_id?: string): Promise<EventPage> {
    return (
      this.#feed.recent(after, limit, request_id, this.isDriven) ??
      this.#feed.share(await this.#ask('page', { after, limit, request_id }))
    )
  }

  get isDriven(): boolean {
    return this.#host.driving.has(this.name)
  }

  get version(): number {
    return this.#feed.hub.version
  }

  wait(milliseconds: number, version: number, signal?: AbortSignal): Promise<boolean> {
    return this.#feed.wait(milliseconds, version, signal)
  }

  #ask<Result>(command: string, fields: object): Promise<Result> {
    return this.#host.scheduler.command({ [command]: { ...fields, scope: this.name } })
  }

  #write<Result>(command: string, fields: object): Promise<Result> {
    const { schedule, scheduler } = this.#host
    this.#feed.failure = undefined
    if (!schedule || scheduler.isClosed) return this.#ask(command, fields)
    return schedule.around(this.name, () => this.#ask(command, fields))
  }
}
