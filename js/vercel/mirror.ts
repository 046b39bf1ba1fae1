/**
 * One process's copy of a session that exists. A command is a message in the session's inbox, which the drive
 * that holds the lease answers, here or elsewhere. Reads come from a replica of the committed batches.
 */

import { closedError } from '../agent/scheduler.js'
import type { EventPage, LoggedEvent, TurnView } from '../runtime/events.js'
import { HostFailure } from '../runtime/failure.js'
import type { EventHub } from '../runtime/hub.js'
import { type Command, storeCommand } from './command.js'
import { Drive } from './drive.js'
import { INBOX_POLL_MS } from './inbox.js'
import type { Receipt } from './ledger.js'
import { SessionLog } from './log.js'
import type { Platform } from './platform.js'
import { Previews } from './preview.js'
import { Reader } from './reader.js'
import { Replica } from './replica.js'
import { ulid } from './run.js'
import { outliveResponse, type Wake } from './world.js'

/** A watcher hears of most changes from the drive's stream, and of a new drive by looking this often. */
export const WATCH_POLL_MS = 1000
const INBOX_LIMIT = 256
/** Time for a dead drive's lease to run out, and for the next drive to begin. */
const LEASES_TO_ANSWER = 3
const LEAST_ANSWER_MS = 30_000
/** A run that the session has left may be deleted, so a copy that has lain unread is not brought up to date. */
const CURRENT_MS = 3_600_000

export class Mirror {
  readonly #platform: Platform
  readonly #log: SessionLog
  readonly #changes: EventHub
  readonly #previews: Previews
  readonly #working = new Replica()
  /** By message id, for the messages that this process waits on. */
  readonly #receipts = new Map<string, Receipt | undefined>()
  #reader: Reader | undefined
  #driving: Promise<boolean> | undefined
  #drive: Drive | undefined
  #unwatch: NodeJS.Timeout | undefined
  #mayDrive: boolean

  private constructor(platform: Platform, log: SessionLog, changes: EventHub) {
    this.#platform = platform
    this.#log = log
    this.#changes = changes
    this.#mayDrive = !platform.isBuilding
    this.#previews = new Previews(platform.world, log, () => changes.notify())
    log.listener = {
      changed: () => {
        changes.notify()
        this.#drive?.notice()
      },
      answered: (receipt) => {
        const isAwaited = this.#receipts.has(receipt.id) && !this.#receipts.get(receipt.id)
        if (isAwaited) this.#receipts.set(receipt.id, receipt)
      },
    }
  }

  static async open(platform: Platform, session: string, changes: EventHub, create: boolean) {
    const address = { world: platform.world, agent: platform.agent, session }
    const log = (await SessionLog.find(address)) ?? (create && (await SessionLog.create(address)))
    return log ? new Mirror(platform, log, changes) : undefined
  }

  /** The id of its first run. */
  get home(): string {
    return this.#log.home
  }

  get isRemoved(): boolean {
    return this.#log.isRemoved
  }

  /** This process has ended the runs. The drive is not waited for, since it may be waiting for the caller. */
  async noteRemoval(): Promise<void> {
    await this.#log.refresh()
    void this.stop()
    this.#changes.notify()
  }

  /** A command must not be stored where no other process could find it, so it has the name looked up. */
  async isCurrent(forCommand: boolean): Promise<boolean> {
    const log = this.#log
    return log.age < CURRENT_MS && !log.isCancelled && (!forCommand || (await log.hasName()))
  }

  /** Gives the runtime's answer, once that is committed. */
  async write<Result>(command: Command): Promise<Result> {
    const log = this.#log
    // No drive would start here to answer it.
    if (this.#platform.closing.aborted && !this.#drive) throw closedError()
    if (!this.#mayDrive) await this.#admitBuild()
    if (log.ledger.inbox.size >= INBOX_LIMIT) await log.refresh()
    if (Math.max(log.ledger.inbox.size, this.#receipts.size) >= INBOX_LIMIT) {
      throw new HostFailure(`the session has ${INBOX_LIMIT} unanswered commands`, 'limit')
    }

    const id = ulid()
    const message = { type: 'message', id, command: storeCommand(command) } as const
    const { leaseMs, closed } = this.#platform
    const deadline = Date.now() + Math.max(leaseMs * LEASES_TO_ANSWER, LEAST_ANSWER_MS)
    const isAnswered = () => this.#receipts.get(id) !== undefined
    this.#receipts.set(id, undefined)
    try {
      while (Date.now() < deadline) {
        const receipt = this.#receipts.get(id)
        if (receipt && 'ok' in receipt) return receipt.ok as Result
        if (receipt) throw new HostFailure(receipt.error, receipt.kind)
        closed.throwIfAborted()
        if (log.isCancelled) throw new HostFailure(`the run ${log.runId} has been ended`, 'storage')
        // It is posted again only if the session has moved (L3).
        if (log.ledger.inbox.has(id)) await this.#awaitDrive()
        else await log.post({ ...message, sent_at: Date.now() }, isAnswered)
      }
    } finally {
      this.#receipts.delete(id)
    }
    throw new HostFailure('no drive has answered; the command may still take effect', 'storage')
  }

  async read<Result>(command: Command): Promise<Result> {
    await this.#refresh()
    return this.#withReader((reader) => reader.ask(command))
  }

  /** A copy of the database that is the caller's to write to. */
  async scratch(): Promise<Reader> {
    await this.#refresh()
    const reader = await Reader.open(this.#platform)
    return this.isRemoved ? reader : reader.follow(this.#log.ledger)
  }

  async page(after: number, limit: number, request_id?: string): Promise<EventPage> {
    const laterThan = (cursor: number) => (event: LoggedEvent) =>
      event.seq > cursor && event.request_id === (request_id ?? event.request_id)
    // Text that streams in costs no look at the log.
    const isStreaming = this.#previews.isLive && this.#previews.events.some(laterThan(after))
    if (!isStreaming) await this.#refresh()
    return this.#withReader(async (reader) => {
      const previewed = this.#previews.events
      const fields = { after, limit, request_id }
      const page = await reader.ask<EventPage>({ name: 'page', fields })
      if (page.has_more) return page
      const all = page.events.concat(previewed.filter(laterThan(page.next_cursor)))
      const events = all.slice(0, limit)
      return { events, next_cursor: events.at(-1)?.seq ?? after, has_more: all.length > limit }
    })
  }

  /** Follows the stream of a drive elsewhere, for as long as the calls keep coming. */
  watch(): void {
    if (this.#driving || this.#platform.closed.aborted) return
    this.#previews.follow()
    clearTimeout(this.#unwatch)
    this.#unwatch = setTimeout(() => this.#previews.stop(), WATCH_POLL_MS * 3).unref()
  }

  /** Drives if that is called for, and else sees to it that a wake comes when it may be. */
  async wake({ writer }: Wake): Promise<void> {
    const log = this.#log
    await log.refresh()
    const watched = log.ledger.writer
    // A later drive has a wake of its own.
    if (log.isCancelled || (writer ?? watched) !== watched) return
    if (this.#isDue(0) && (await this.#startDrive())) return

    const { dueAt } = log.ledger
    if (dueAt === null) return
    const at = Math.max(dueAt, Date.now() + 1000)
    await this.#platform.wakes.send({ runId: log.home, writer: watched }, at)
  }

  async stop(drain_ms = 0): Promise<void> {
    this.#previews.stop()
    this.#drive?.stop(drain_ms)
    await this.#driving?.catch(() => {})
  }

  async #refresh(): Promise<void> {
    if (!this.#drive?.holdsLease) await this.#log.refresh()
  }

  async #withReader<Result>(read: (reader: Pick<Reader, 'ask'>) => Promise<Result>) {
    // A reader may be near the end of its function's time, so it drives only if a wake is long overdue.
    this.#driveIfDue(this.#platform.leaseMs)
    if (this.#log.ledger.length === 0 || this.isRemoved) return read(this.#platform.empty)
    while (!this.#reader?.canFollow(this.#log.ledger)) {
      this.#reader = await Reader.open(this.#platform)
    }
    return read(this.#reader.follow(this.#log.ledger))
  }

  /** A build runs only the turns that it sends itself, and a drive would run all of the session's. */
  async #admitBuild(): Promise<void> {
    const unfinished = await this.read<TurnView[]>({ name: 'pending', fields: {} })
    this.#mayDrive ||= unfinished.length + this.#log.ledger.inbox.size === 0
    if (this.#mayDrive) return
    throw new HostFailure(
      'a build sends nothing to a session with unfinished work',
      'configuration',
    )
  }

  async #awaitDrive(): Promise<void> {
    const { version } = this.#changes
    // Driving here and now spares the turn a trip through the queue.
    this.#driveIfDue(0)
    await this.#changes.wait(INBOX_POLL_MS, version)
    // Those who wait together share one look.
    if (this.#log.age >= INBOX_POLL_MS / 2 && !this.#drive?.holdsLease) await this.#log.refresh()
  }

  #isDue(lateness: number): boolean {
    if (this.#driving || this.#log.isCancelled || this.#platform.closing.aborted) return false
    const { dueAt } = this.#log.ledger
    return this.#mayDrive && dueAt !== null && dueAt + lateness <= Date.now()
  }

  #driveIfDue(lateness: number): void {
    if (!this.#isDue(lateness)) return
    const { report } = this.#platform
    outliveResponse(this.#startDrive().catch((error) => report(error, this.#log.session)))
  }

  /** False if another process has the lease. */
  #startDrive(): Promise<boolean> {
    const drive = async () => {
      try {
        const target = { log: this.#log, replica: this.#working, previews: this.#previews }
        this.#drive = await Drive.claim(this.#platform, target)
        if (!this.#drive) return false
        if (this.#platform.closing.aborted) this.#drive.stop()
        await this.#drive.run()
        return true
      } finally {
        const hasDriven = this.#drive !== undefined
        this.#drive = this.#driving = undefined
        this.#platform.driving.delete(this)
        // A message may have come too late for it.
        if (hasDriven) this.#changes.notify()
      }
    }
    this.#platform.driving.add(this)
    this.#driving = drive()
    return this.#driving
  }
}
