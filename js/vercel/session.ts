/**
 * One process's view of one session. A command is a message in the session's inbox, and whichever drive holds
 * the lease answers it. Reads come from a replica of the committed batches.
 */
import { describeError, HostFailure } from '../runtime/bridge.js'
import type {
  CancelResult,
  Decision,
  EventPage,
  Prompt,
  Submission,
  SubmitResult,
  TurnView,
} from '../runtime/events.js'
import { EventHub } from '../runtime/hub.js'
import { AgentRuntime } from '../runtime/runtime.js'
import { Drive, INBOX_POLL_MS, type Platform, SCOPE } from './drive.js'
import type { Command, Receipt } from './ledger.js'
import { SessionLog } from './log.js'
import { Previews } from './preview.js'
import { Replica } from './replica.js'
import { ulid } from './run.js'
import { outliveResponse, type Wake } from './world.js'

/** A watcher hears of most changes from the drive's stream, and of a new drive by looking this often. */
const WATCH_POLL_MS = 1000
const INBOX_LIMIT = 256
/** Time for a dead drive's lease to run out, and for the next drive to begin. */
const LEASES_TO_ANSWER = 3
const LEAST_ANSWER_MS = 30_000

interface Found {
  log: SessionLog
  previews: Previews
}

export class WorkflowSession {
  readonly name: string
  readonly #platform: Platform
  /** Only its signal is used: the replica makes a tail needless. */
  readonly #changes = new EventHub(
    () => 0,
    () => 0,
  )
  readonly #committed = new Replica()
  readonly #working = new Replica()
  /** By message id, for the messages that this process waits on. */
  readonly #receipts = new Map<string, Receipt | undefined>()
  #found: Found | undefined
  #finding: Promise<unknown> = Promise.resolve()
  #reader: Promise<AgentRuntime> | undefined
  #driving: Promise<boolean> | undefined
  #drive: Drive | undefined
  #refreshedAt = 0
  #closed = false

  constructor(platform: Platform, name: string) {
    this.#platform = platform
    this.name = name
  }

  get isDriving(): boolean {
    return this.#driving !== undefined
  }

  get version(): number {
    return this.#changes.version
  }

  async submit(submit: Submission): Promise<SubmitResult> {
    return (await this.#send({ submit })) as SubmitResult
  }

  async cancel(request_id: string): Promise<CancelResult> {
    return (await this.#send({ cancel: request_id })) ?? { turn: null }
  }

  async steer(id: string, prompt: Prompt): Promise<boolean> {
    return (await this.#send({ steer: { id, prompt } })) ?? false
  }

  async approve(call_id: string, decision: Decision): Promise<boolean> {
    return (await this.#send({ approve: { call_id, decision } })) ?? false
  }

  /** Gives the runtime's answer once that is committed, or nothing if there is no such session. */
  async #send<Result>(command: Command): Promise<Result | undefined> {
    const found = await this.#find('submit' in command)
    if (!found) return undefined
    const { log } = found
    if (log.ledger.inbox.size >= INBOX_LIMIT) {
      throw new HostFailure(`the session has ${INBOX_LIMIT} unanswered commands`, 'limit')
    }

    const id = ulid()
    const patience = Math.max(this.#platform.leaseMs * LEASES_TO_ANSWER, LEAST_ANSWER_MS)
    const deadline = Date.now() + patience
    this.#receipts.set(id, undefined)
    try {
      while (Date.now() < deadline) {
        const { version } = this.#changes
        const receipt = this.#receipts.get(id)
        if (receipt && 'ok' in receipt) return receipt.ok as Result
        if (receipt) throw new HostFailure(receipt.error, receipt.kind)
        if (this.#closed) throw new HostFailure('the agent is closed', 'closed')

        // A second time only if the session has moved (L3).
        if (!log.ledger.inbox.has(id)) {
          await log.post({ type: 'message', id, sent_at: Date.now(), command })
          continue
        }
        this.#driveIfDue('sender')
        await this.#waitForChange(INBOX_POLL_MS, version)
      }
    } finally {
      this.#receipts.delete(id)
    }
    throw new HostFailure('no drive has answered; the command may still take effect', 'storage')
  }

  async turn(request_id: string): Promise<TurnView | null> {
    return (await this.#read((reader) => reader.turn(SCOPE, request_id))) ?? null
  }

  async pending(): Promise<TurnView[]> {
    return (await this.#read((reader) => reader.pending(SCOPE))) ?? []
  }

  async page(after: number, limit: number, request_id?: string): Promise<EventPage> {
    const page = await this.#read(async (reader, { previews }) => {
      const previewed = previews.events
      const page = await reader.page(SCOPE, after, limit, request_id)
      if (page.has_more) return page

      const later = previewed.filter(
        (event) =>
          event.seq > page.next_cursor && event.request_id === (request_id ?? event.request_id),
      )
      const events = page.events.concat(later.slice(0, limit - page.events.length))
      const has_more = page.events.length + later.length > limit
      return { events, next_cursor: events.at(-1)?.seq ?? after, has_more }
    })
    return page ?? { events: [], next_cursor: after, has_more: false }
  }

  /** Ends when `version` is no longer current, after `milliseconds` or at an abort. */
  async wait(milliseconds: number, version: number, signal?: AbortSignal): Promise<void> {
    const deadline = Date.now() + milliseconds
    while (this.version === version && !signal?.aborted && !this.#closed && Date.now() < deadline) {
      this.#driveIfDue('reader')
      if (!this.isDriving) this.#found?.previews.follow()
      await this.#waitForChange(Math.min(WATCH_POLL_MS, deadline - Date.now()), version, signal)
    }
  }

  /** Drives if that is called for, and sees to it that a wake comes when it next may be. */
  async wake({ writer }: Wake): Promise<void> {
    const found = await this.#find(false)
    if (!found || this.#closed) return
    const { log } = found
    await log.refresh()
    if (this.#isDue(0) && (await this.#startDrive(found))) return

    const { dueAt, lease } = log.ledger
    const isSuperseded = writer && lease && writer !== lease.writer
    if (dueAt === null || isSuperseded) return
    const at = Math.max(dueAt, Date.now() + 1)
    await this.#platform.wakes.send({ runId: log.home, writer: lease?.writer }, at)
  }

  /** Stops a drive in this process, so that another can go on with its turn at once. */
  async close(): Promise<void> {
    this.#closed = true
    this.#drive?.stop()
    await this.#driving?.catch(() => {})
    this.#found?.previews.stop()
    this.#changes.notify()
    await (await this.#reader)?.dispose()
    this.#committed.close()
    this.#working.close()
  }

  /** One search at a time, so that requests which arrive together create one run. */
  #find(create: boolean): Promise<Found | undefined> {
    const search = async () => {
      if (this.#found) return this.#found
      const { world, agent } = this.#platform
      const address = { world, agent, session: this.name }
      const listener = {
        changed: () => this.#changed(),
        answered: (receipt: Receipt) => {
          const isAwaited = this.#receipts.has(receipt.id) && !this.#receipts.get(receipt.id)
          if (isAwaited) this.#receipts.set(receipt.id, receipt)
        },
      }
      let log = await SessionLog.find(address, listener)
      if (!log && create) log = await SessionLog.create(address, listener)
      if (!log) return undefined
      this.#refreshedAt = Date.now()
      this.#found = { log, previews: new Previews(world, log, (batch) => this.#previewed(batch)) }
      return this.#found
    }
    const result = this.#finding.then(search)
    this.#finding = result.catch(() => {})
    return result
  }

  #changed(): void {
    this.#changes.notify()
    this.#drive?.notice()
  }

  #previewed(batch: number): void {
    this.#changes.notify()
    const log = this.#found?.log
    if (log && !this.isDriving && batch > log.ledger.length) log.refresh().catch(() => {})
  }

  async #read<Result>(read: (reader: AgentRuntime, found: Found) => Promise<Result>) {
    const wasFound = this.#found !== undefined
    const found = await this.#find(false)
    if (!found) return undefined
    // While this process holds the lease, nobody else commits.
    if (wasFound && !this.#drive) await found.log.refresh()
    if (this.#closed) throw new HostFailure('the agent is closed', 'closed')
    this.#driveIfDue('reader')

    const { module, harness } = this.#platform
    this.#reader ??= AgentRuntime.instantiate(module, this.#committed, { limits: harness.limits })
    const reader = await this.#reader
    this.#committed.catchUp(found.log.ledger)
    return this.#committed.length === 0 ? undefined : read(reader, found)
  }

  /** Those who wait at the same time share one look at the log. */
  async #waitForChange(interval: number, version: number, signal?: AbortSignal): Promise<void> {
    await this.#changes.wait(interval, version, signal)
    if (this.version !== version || this.#drive || signal?.aborted) return
    if (Date.now() - this.#refreshedAt < interval / 2) return
    this.#refreshedAt = Date.now()
    if (this.#found) await this.#found.log.refresh()
    else await this.#find(false)
  }

  #isDue(lateness: number): boolean {
    const dueAt = this.#found?.log.ledger.dueAt ?? Number.POSITIVE_INFINITY
    return dueAt + lateness <= Date.now() && !this.isDriving && !this.#closed
  }

  /**
   * A sender drives at once, which spares it the queue. A reader may be near the end of its function's time,
   * so it steps in only when the wake is long overdue.
   */
  #driveIfDue(role: 'sender' | 'reader'): void {
    if (!this.#found || !this.#isDue(role === 'sender' ? 0 : this.#platform.leaseMs)) return
    const driving = this.#startDrive(this.#found).catch((error) => {
      console.error(`cairn: a drive failed: ${describeError(error)}`)
    })
    outliveResponse(driving)
  }

  /** False if another process has the lease. */
  #startDrive(found: Found): Promise<boolean> {
    const drive = async () => {
      try {
        const target = { ...found, session: this.name, replica: this.#working }
        this.#drive = await Drive.claim(this.#platform, target)
        if (!this.#drive) return false
        found.previews.stop()
        if (this.#closed) this.#drive.stop()
        await this.#drive.run()
        // A message may have come too late for it.
        this.#changes.notify()
        return true
      } finally {
        this.#drive = this.#driving = undefined
      }
    }
    this.#driving = drive()
    return this.#driving
  }
}
