import { checkSessionName } from '../agent/directory.js'
import { follow } from '../agent/follow.js'
import { Reply, type SendOptions } from '../agent/reply.js'
import type { SessionService } from '../agent/service.js'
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
import type { Command } from './ledger.js'
import { Mirror, WATCH_POLL_MS } from './mirror.js'
import { type Platform, SCOPE } from './platform.js'
import type { Wake } from './world.js'

/** A conversation. Any number of processes can use it at once. */
export class WorkflowSession implements SessionService {
  readonly name: string
  readonly #platform: Promise<Platform>
  /** Only its signal is used, since reads are from memory anyway. */
  readonly #changes = new EventHub(
    () => 0,
    () => 0,
  )
  #mirror: Mirror | undefined
  #searching: Promise<unknown> = Promise.resolve()

  constructor(platform: Promise<Platform>, name: string) {
    this.#platform = platform
    this.name = name
  }

  /** Queues a turn, and resolves once its prompt is durable. */
  send(prompt: Prompt, options?: SendOptions): Promise<Reply> {
    return Reply.send(this, prompt, options)
  }

  /** The events after a cursor and all that follow, until `signal` aborts. */
  async *events(after = 0, signal?: AbortSignal): AsyncGenerator<LoggedEvent, void> {
    for await (const { events } of follow(this, after, { signal })) yield* events
  }

  async submit(submit: Submission): Promise<SubmitResult> {
    return (await this.#command({ submit })) as SubmitResult
  }

  async cancel(request_id: string): Promise<CancelResult> {
    return (await this.#command({ cancel: request_id })) ?? { turn: null }
  }

  async steer(id: string, prompt: Prompt): Promise<boolean> {
    return (await this.#command({ steer: { id, prompt } })) ?? false
  }

  async approve(call_id: string, decision: Decision): Promise<boolean> {
    return (await this.#command({ approve: { call_id, decision } })) ?? false
  }

  async turn(request_id: string): Promise<TurnView | null> {
    return (await (await this.#find())?.read((reader) => reader.turn(SCOPE, request_id))) ?? null
  }

  async latest(): Promise<TurnView | null> {
    return (await (await this.#find())?.read((reader) => reader.latest(SCOPE))) ?? null
  }

  async pending(): Promise<TurnView[]> {
    return (await (await this.#find())?.read((reader) => reader.pending(SCOPE))) ?? []
  }

  async page(after: number, limit: number, request_id?: string): Promise<EventPage> {
    const page = await (await this.#find())?.page(after, limit, request_id)
    return page ?? { events: [], next_cursor: after, has_more: false }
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
  async wake(wake: Wake): Promise<void> {
    await (await this.#find())?.wake(wake)
  }

  /** @internal */
  async stop(): Promise<void> {
    await this.#searching
    this.#changes.notify()
    await this.#mirror?.stop()
  }

  async #command<Result>(command: Command): Promise<Result | undefined> {
    return (await this.#find(command))?.ask<Result>(command)
  }

  /** One search at a time, so that requests which arrive together create one run. */
  #find(command?: Command): Promise<Mirror | undefined> {
    const found = this.#searching.then(async () => {
      const platform = await this.#platform
      platform.closed.throwIfAborted()
      if (!(await this.#mirror?.isCurrent(command !== undefined))) {
        const create = command !== undefined && 'submit' in command
        this.#mirror = await Mirror.open(
          platform,
          checkSessionName(this.name),
          this.#changes,
          create,
        )
      }
      return this.#mirror
    })
    this.#searching = found.catch(() => {})
    return found
  }
}
