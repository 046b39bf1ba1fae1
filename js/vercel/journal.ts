/**
 * A drive's hold on its session: the lease, and the `SqlHost` whose writes become steps.
 *
 * J1. A transaction runs at once on a private database, and its writes join the next batch. One batch is in
 *     flight at a time, so a crash loses a tail and never leaves a gap.
 * J2. So nothing may leave the process on the strength of a transaction alone. Effects wait for `flush`.
 * J3. A `store` starts a batch at once. Under `on`, a `log` waits for one, or for the lease's renewal.
 * J4. After a failure, or the loss of the lease, nothing more is written.
 */
import { setImmediate as nextTurn } from 'node:timers/promises'
import type { SqlHost, SqlKind, SqlRows, SqlStatement } from '../runtime/contracts.js'
import { HostFailure } from '../runtime/failure.js'
import type { Batch, Entry, Lease, Receipt } from './ledger.js'
import type { SessionLog } from './log.js'
import { isWrite, type Replica } from './replica.js'

export type Durability = 'on' | 'strict'

export interface JournalSettings {
  durability: Durability
  leaseMs: number
  /** A run with this many events is left after the turn. With three times as many, it is left at once. */
  runEvents: number
  report(error: unknown, session: string): void
}

const MID_TURN_FACTOR = 3
/** A lease is renewed once this share of it has passed. */
const RENEWAL_SHARE = 1 / 3

function fenced(): HostFailure {
  return new HostFailure('another drive has taken the session', 'fenced')
}

export class Journal implements SqlHost {
  /** The database holds one session. */
  readonly overview = false
  readonly writer: string
  /** How many transactions have written. */
  writes = 0
  readonly #log: SessionLog
  readonly #replica: Replica
  readonly #settings: JournalSettings
  readonly #failed = new AbortController()
  #staged: Batch
  /** Settles when all that has been asked for so far is done. */
  #queue: Promise<void> = Promise.resolve()
  #flushIsQueued = false
  #isRenewing = false
  #moveRetryAt = 0
  /** Writes that nothing waits for, such as the ends of steps. */
  readonly #background = new Set<Promise<unknown>>()

  /** `writer` must hold the lease. */
  constructor(log: SessionLog, replica: Replica, writer: string, settings: JournalSettings) {
    this.#log = log
    this.#replica = replica
    this.writer = writer
    this.#settings = settings
    replica.catchUp(log.ledger)
    this.#staged = { n: replica.length, statements: [], receipts: [] }
  }

  /** Aborts at the first failure (J4). */
  get failed(): AbortSignal {
    return this.#failed.signal
  }

  /** The batch that will hold the last write, if that batch is in no hurry. */
  get lingeringBatch(): number | undefined {
    return this.#flushIsQueued ? undefined : this.#staged.n
  }

  transaction(kind: SqlKind, operation: string, statements: readonly SqlStatement[]): SqlRows {
    this.failed.throwIfAborted()
    const rows = this.#replica.transaction(kind, operation, statements)
    const writes = statements.filter(isWrite)
    if (writes.length === 0) return rows

    this.writes++
    for (const write of writes) this.#staged.statements.push(write)
    if (kind === 'store' || this.#settings.durability === 'strict') this.hurry() // J3
    return rows
  }

  /** Answers a message, in the batch that holds what it wrote. */
  answer(receipt: Receipt): void {
    this.#staged.receipts.push(receipt)
    this.hurry()
  }

  /** Starts to commit every write so far. */
  hurry(): void {
    void this.#queueFlush()
  }

  /** Resolves once every write so far is committed. */
  async flush(): Promise<void> {
    await this.#queueFlush()
    this.failed.throwIfAborted()
  }

  /** Runs `effect` as the step `tool:<call_id>`, unless that step has an output already. */
  async tool(call_id: string, name: string, input: unknown, effect: () => unknown) {
    await this.flush()
    const { outputs } = this.#log.ledger
    if (outputs.has(call_id)) return outputs.get(call_id)

    const entry: Entry = { type: 'tool.call', call_id, name, input }
    const end = await this.#guard(() => this.#log.step(`tool:${call_id}`, entry))
    let result: Entry | undefined
    try {
      result = { type: 'tool.result', call_id, output: await effect() }
      return result.output
    } finally {
      this.#inBackground(async () => end(result))
    }
  }

  /** Call often. Fails the journal if the lease is lost, and renews it when that is due. */
  keepLease(): void {
    const { lease } = this.#log.ledger
    if (lease?.writer !== this.writer) this.#failed.abort(fenced())
    if (this.#log.isCancelled) this.#failed.abort(fenced())
    const renewAt = (lease?.until ?? 0) - this.#settings.leaseMs * (1 - RENEWAL_SHARE)
    if (this.failed.aborted || this.#isRenewing || Date.now() < renewAt) return

    // Apart from the batches, so that it goes on during a long move.
    this.#isRenewing = true
    const renewal = this.#log.post({ type: 'renew', ...this.#lease() })
    this.#inBackground(() => renewal.finally(() => (this.#isRenewing = false)))
    this.hurry()
  }

  /** Call between turns. */
  moveIfLong(): Promise<void> {
    return this.#enqueue(() => this.#commit(this.#settings.runEvents))
  }

  /** Commits the rest and gives up the lease. */
  async release(wake_at: number | null, failures: number): Promise<void> {
    await this.flush()
    await Promise.all(this.#background)
    while (this.#log.ledger.lease?.writer === this.writer) {
      await this.#log.post({ type: 'release', writer: this.writer, wake_at, failures })
    }
  }

  /** Writes no more, and resolves when nothing is in flight. The replica is left with committed batches only. */
  async close(): Promise<void> {
    const hadFailed = this.failed.aborted
    this.#failed.abort(new HostFailure('the drive has ended', 'closed'))
    await Promise.allSettled([this.#queue, ...this.#background])
    const isClean = this.#replica.length === this.#staged.n && this.#staged.statements.length === 0
    if (hadFailed || !isClean) this.#replica.reset()
  }

  #lease(): Lease {
    return { writer: this.writer, until: Date.now() + this.#settings.leaseMs }
  }

  /** Runs a write, which counted only if the lease is still this drive's afterwards. */
  async #guard<Result>(write: () => Promise<Result>): Promise<Result> {
    this.failed.throwIfAborted()
    try {
      const result = await write()
      if (this.#log.ledger.lease?.writer === this.writer) return result
      throw fenced()
    } catch (error) {
      this.#failed.abort(error)
      throw error
    }
  }

  /** Never rejects: `failed` tells. */
  #enqueue(job: () => Promise<void>): Promise<void> {
    this.#queue = this.#queue.then(() => this.#guard(job)).catch(() => {})
    return this.#queue
  }

  #queueFlush(): Promise<void> {
    if (this.#flushIsQueued) return this.#queue
    this.#flushIsQueued = true
    return this.#enqueue(async () => {
      // The core writes in bursts, and each should be one batch.
      await nextTurn()
      this.#flushIsQueued = false
      await this.#commit(this.#settings.runEvents * MID_TURN_FACTOR)
    })
  }

  /** Commits what is staged, then moves if the run has `moveAt` events. */
  async #commit(moveAt: number): Promise<void> {
    const log = this.#log
    const batch = this.#staged
    const isLong = log.events >= moveAt && Date.now() >= this.#moveRetryAt
    // Taken now, while the database is exactly the log and this batch.
    const snapshot = isLong ? this.#replica.snapshot() : undefined

    if (batch.statements.length + batch.receipts.length > 0) {
      this.#staged = { n: batch.n + 1, statements: [], receipts: [] }
      const entry: Entry = { type: 'batch', ...batch, ...this.#lease() }
      this.#inBackground(await this.#guard(() => log.step('cairn.sql', entry)))
      this.#replica.length++
    }
    if (snapshot) await this.#move(snapshot)
  }

  async #move(snapshot: SqlStatement[][]): Promise<void> {
    const log = this.#log
    const successor = await log.startSuccessor(snapshot, () => this.#lease()).catch(this.#report)
    // The old run serves meanwhile.
    if (!successor) this.#moveRetryAt = Date.now() + this.#settings.leaseMs
    else this.#inBackground(await this.#guard(() => log.moveTo(successor, this.writer)))
  }

  #inBackground(work: () => Promise<unknown>): void {
    const done: Promise<unknown> = work()
      .catch(this.#report)
      .finally(() => this.#background.delete(done))
    this.#background.add(done)
  }

  readonly #report = (error: unknown): undefined => {
    if (!this.#log.isRemoved) this.#settings.report(error, this.#log.session)
  }
}
