import { type ImportOptions, importLines } from '../runtime/commands.js'
import type { EventPage, Submission, SubmitResult } from '../runtime/events.js'
import type { Lines } from '../runtime/line-parts.js'
import { BaseSession, type SessionSetup } from './base-session.js'
import { Feed } from './feed.js'
import { Hands, type HandsHost } from './hands.js'
import type { Schedule } from './schedule.js'
import type { HandService } from './service.js'

export interface SessionHost extends HandsHost, SessionSetup {
  schedule: Schedule | undefined
  takesHands: boolean
  toolNames: readonly string[]
  session(name: string): Session
  /** Whether anyone else can write to the database. */
  shared: boolean
  /** Whether the agent runs turns itself. */
  drives: boolean
  /** The sessions that the scheduler drives now. */
  driving: ReadonlySet<string>
}

/** A conversation. Its name is its scope. */
export class Session extends BaseSession {
  readonly hands: HandService | undefined

  readonly #host: SessionHost
  readonly #feed: Feed

  constructor(host: SessionHost, name: string) {
    super(name, host)
    this.hands = host.takesHands ? new Hands(host, name) : undefined
    this.#host = host
    this.#feed = new Feed({
      mayBeDriven: host.drives,
      hearsAll: () => !host.shared || this.isDriven,
      watch: (milliseconds) => this.ask('watch', { milliseconds }),
    })
  }

  /** For its agent. */
  static feed(session: Session): Feed {
    return session.#feed
  }

  /** For its agent. */
  static async import(session: Session, lines: Lines, options?: ImportOptions): Promise<Session> {
    await session.#scheduled(() =>
      importLines((fields) => session.ask('import', fields), lines, options),
    )
    return session
  }

  /** Drives the unfinished turns, whoever began them, and resolves when they have ended or must wait. */
  async resume(): Promise<void> {
    const { scheduler, schedule } = this.#host
    this.#feed.failure = undefined
    await this.ask('resume', { take_over: true }).catch((error) => {
      if (!scheduler.isClosed) this.#host.report(error, this.name)
    })
    await schedule?.settled()
  }

  override async submit(turn: Submission): Promise<SubmitResult> {
    const result = await super.submit(turn)
    // Another process may have made it, in a new session of this name.
    if (result.submitted === 'existing' && this.#host.shared && !this.isDriven) this.#feed.clear()
    return result
  }

  /** Copies it to a new session, through the turn `request_id` or its last finished turn. */
  async fork(to: string, request_id?: string): Promise<Session> {
    await this.ask('fork', { to, request_id })
    return this.#host.session(to)
  }

  /** Deletes it, with any unfinished turn. Gives whether there was such a session. */
  async remove(): Promise<boolean> {
    try {
      return await this.write('remove', {})
    } finally {
      this.#feed.reset()
    }
  }

  async page(after: number, limit: number, request_id?: string): Promise<EventPage> {
    return (
      this.#feed.recent(after, limit, request_id, this.isDriven) ??
      this.#feed.share(await this.ask('page', { after, limit, request_id }))
    )
  }

  get isDriven(): boolean {
    return this.#host.driving.has(this.name)
  }

  get toolNames(): readonly string[] {
    return this.#host.toolNames
  }

  get resets(): number {
    return this.#feed.resets
  }

  get version(): number {
    return this.#feed.hub.version
  }

  wait(milliseconds: number, version: number, signal?: AbortSignal): Promise<boolean> {
    return this.#feed.wait(milliseconds, version, signal)
  }

  protected ask<Result>(command: string, fields: object): Promise<Result> {
    return this.#host.scheduler.command({ [command]: { ...fields, scope: this.name } })
  }

  protected write<Result>(command: string, fields: object): Promise<Result> {
    return this.#scheduled(() => this.ask(command, fields))
  }

  #scheduled<Result>(write: () => Promise<Result>): Promise<Result> {
    const { schedule, scheduler } = this.#host
    this.#feed.failure = undefined
    return !schedule || scheduler.isClosed ? write() : schedule.around(this.name, write)
  }
}
