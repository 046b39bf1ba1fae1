import { BaseSession, type SessionSetup } from '../agent/base-session.js'
import { checkSessionName } from '../agent/directory.js'
import { exportLines, type ImportOptions, importLines } from '../runtime/commands.js'
import type { EventPage } from '../runtime/events.js'
import { HostFailure } from '../runtime/failure.js'
import { EventHub } from '../runtime/hub.js'
import { strictJson } from '../runtime/json.js'
import type { Lines } from '../runtime/line-parts.js'
import type { Command } from './command.js'
import { SessionLog } from './log.js'
import { Mirror, WATCH_POLL_MS } from './mirror.js'
import { type Platform, SCOPE } from './platform.js'
import { Reader } from './reader.js'
import type { Wake } from './world.js'

/** The commands that make a session. */
const CREATING = ['submit', 'import']
/** The scope of a fork, on its way to a run of its own. */
const FORK_SCOPE = 'fork'

export interface SessionHome extends SessionSetup {
  platform: Promise<Platform>
  session(name: string): WorkflowSession
}

/** A conversation. Any number of processes can use it at once. */
export class WorkflowSession extends BaseSession {
  readonly #home: SessionHome
  /** Only its signal is used, since reads are from memory anyway. */
  readonly #changes = new EventHub(
    () => 0,
    () => 0,
  )
  #mirror: Mirror | undefined
  #searching: Promise<unknown> = Promise.resolve()
  #resets = 0
  #isTellingOfRemoval = false

  constructor(home: SessionHome, name: string) {
    super(name, home)
    this.#home = home
  }

  /** Copies it to a new session, through the turn `request_id` or its last finished turn. */
  async fork(to: string, request_id?: string): Promise<WorkflowSession> {
    const target = this.#home.session(checkSessionName(to))
    const copy = await this.#read(
      async (mirror) => mirror?.scratch() ?? Reader.open(await this.#home.platform),
    )
    await copy.ask({ name: 'fork', fields: { to: FORK_SCOPE, request_id } }).catch(this.#rename)
    return target.import(exportLines((fields) => copy.ask({ name: 'export', fields }, FORK_SCOPE)))
  }

  /** Ends its runs, with any unfinished turn. Gives whether there were any. */
  async remove(): Promise<boolean> {
    const { world, agent, closed, rested } = await this.#home.platform
    closed.throwIfAborted()
    const existed = await SessionLog.remove({ world, agent, session: checkSessionName(this.name) })
    await this.#mirror?.noteRemoval()
    // The caller may be `onRest` itself.
    if (this.#isTellingOfRemoval) return existed
    this.#isTellingOfRemoval = true
    try {
      await rested?.(this.name)
    } finally {
      this.#isTellingOfRemoval = false
    }
    return existed
  }

  page(after: number, limit: number, request_id?: string): Promise<EventPage> {
    const empty = { events: [], next_cursor: after, has_more: false }
    return this.#read(async (mirror) => mirror?.page(after, limit, request_id) ?? empty)
  }

  get resets(): number {
    return this.#resets
  }

  get version(): number {
    return this.#changes.version
  }

  /** Ends within a second, since only a read can find what an unknown process has written. */
  wait(milliseconds: number, version: number, signal?: AbortSignal): Promise<void> {
    this.#mirror?.watch()
    return this.#changes.wait(Math.min(milliseconds, WATCH_POLL_MS), version, signal)
  }

  /** @internal */
  async import(lines: Lines, options?: ImportOptions): Promise<this> {
    await importLines((fields) => this.write('import', fields), lines, options)
    return this
  }

  /** @internal */
  async wake(wake: Wake): Promise<void> {
    await (await this.#find())?.wake(wake)
  }

  /** @internal */
  async stop(): Promise<void> {
    await this.#searching
    this.#changes.notify()
    await this.#mirror?.stop()
  }

  protected ask<Result>(name: string, fields: object): Promise<Result> {
    const command = { name, fields }
    return this.#read(
      (mirror) => mirror?.read<Result>(command) ?? this.#askAbsent<Result>(command),
    ).catch(this.#rename)
  }

  protected async write<Result>(name: string, fields: object): Promise<Result> {
    const command = { name, fields }
    strictJson(fields, 'invalid') // The inbox would lose what JSON cannot hold.
    const send = (mirror: Mirror | undefined) =>
      mirror?.write<Result>(command) ?? this.#askAbsent<Result>(command)
    const mirror = await this.#find(name)
    return send(mirror)
      .catch(async (error) =>
        mirror?.isRemoved ? send(await this.#find(name)) : Promise.reject(error),
      )
      .catch(this.#rename)
  }

  /** A mirror may find only in use that another process has removed its session, whose name may be in use again. */
  async #read<Result>(read: (mirror: Mirror | undefined) => Promise<Result>): Promise<Result> {
    const mirror = await this.#find()
    const reading = read(mirror)
    await reading.catch(() => {})
    return mirror?.isRemoved ? read(await this.#find()) : reading
  }

  async #askAbsent<Result>(command: Command): Promise<Result> {
    return (await this.#home.platform).empty.ask(command)
  }

  /** The core knows every session here by the same name. */
  readonly #rename = (error: unknown): never => {
    const known = `session "${SCOPE}"`
    if (!(error instanceof HostFailure && error.message.includes(known))) throw error
    const message = error.message.replace(known, () => `session ${JSON.stringify(this.name)}`)
    throw new HostFailure(message, error.kind)
  }

  /** One search at a time, so that requests which arrive together create one run. */
  #find(command?: string): Promise<Mirror | undefined> {
    const found = this.#searching.then(async () => {
      const platform = await this.#home.platform
      platform.closed.throwIfAborted()
      const known = this.#mirror
      if (await known?.isCurrent(command !== undefined)) return known
      const create = CREATING.includes(command ?? '')
      this.#mirror = await Mirror.open(platform, checkSessionName(this.name), this.#changes, create)
      if (known && known.home !== this.#mirror?.home) this.#resets++
      return this.#mirror
    })
    this.#searching = found.catch(() => {})
    return found
  }
}
