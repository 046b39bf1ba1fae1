/**
 * What a run's entries add up to. Any process may append anything at any time, so the fold decides what
 * counts, and all readers agree because they see the same order.
 *
 * L1. The lease passes to the first claim made in sight of the holder's last entry. Clocks only decide when
 *     a claim is tried, so a wrong clock costs time and never safety.
 * L2. Batch `n` is the first `sql:<n>` from the holder of the lease. A drive that lost it writes to no effect.
 * L3. `moved` ends the run. Messages still in its inbox are dropped, and their senders post them again.
 * L4. A message is taken once. A copy from a write that reported failure may land after the answer.
 */
import type { SqlStatement } from '../runtime/contracts.js'
import type { StoredCommand } from './command.js'

export type Message = { type: 'message'; id: string; sent_at: number; command: StoredCommand }

/** What the runtime answered to a message. */
export type Receipt = { id: string } & ({ ok: unknown } | { error: string; kind: string })

export interface Lease {
  /** The id of a drive. */
  writer: string
  /** Epoch milliseconds. */
  until: number
}

export interface Batch {
  n: number
  statements: SqlStatement[]
  receipts: Receipt[]
}

/** A later run of a session. */
export interface Successor {
  run: string
  generation: number
}

export type Entry =
  | Message
  | ({ type: 'claim'; version: string } & Lease)
  | ({ type: 'renew' } & Lease)
  | ({ type: 'batch' } & Batch & Lease)
  | { type: 'release'; writer: string; wake_at: number | null; failures: number }
  | { type: 'tool.call'; call_id: string; name: string; input: unknown }
  | { type: 'tool.result'; call_id: string; output: unknown }
  | ({ type: 'moved'; writer: string } & Successor)
  // A later run opens with these two.
  | { type: 'snapshot'; statements: SqlStatement[] }
  | ({ type: 'resumed'; batches: number; generation: number } & Lease)
  // Posted to a session's first run, so that a reader need not walk the runs between.
  | ({ type: 'head' } & Successor)

export class Ledger {
  /** How many runs the session had before this one. */
  generation = 0
  /** The database as of batch `base`, in parts. */
  readonly snapshot: SqlStatement[][] = []
  base = 0
  /** From `base` on. */
  readonly batches: SqlStatement[][] = []
  readonly inbox = new Map<string, Message>()
  /** The outputs of this run's finished tool steps. */
  readonly outputs = new Map<string, unknown>()
  lease: Lease | undefined
  /** The drive that holds the lease, or held it last. */
  writer: string | undefined
  /** How many drives in a row have given up on an error. */
  failures = 0
  /** When a turn that waits wants to be driven again. */
  wakeAt: number | null = null
  movedTo: string | undefined
  #leaseChanges = 0
  readonly #messageIds = new Set<string>()
  readonly #answered: (receipt: Receipt) => void

  constructor(answered: (receipt: Receipt) => void) {
    this.#answered = answered
  }

  /** The number of the next batch. */
  get length(): number {
    return this.base + this.batches.length
  }

  /** Changes whenever the lease does. */
  get version(): string {
    return `${this.generation}.${this.#leaseChanges}`
  }

  /** When a drive is next called for, or null if there is nothing to do. */
  get dueAt(): number | null {
    if (this.lease) return this.lease.until
    if (this.inbox.size === 0) return this.wakeAt
    return Math.min(...Array.from(this.inbox.values(), ({ sent_at }) => sent_at))
  }

  apply(entry: Entry): void {
    if (this.movedTo) return
    const holds = 'writer' in entry && entry.writer === this.lease?.writer
    switch (entry.type) {
      case 'message':
        if (!this.#messageIds.has(entry.id)) this.inbox.set(entry.id, entry) // L4
        this.#messageIds.add(entry.id)
        break
      case 'claim':
        if (entry.version === this.version) this.#lease(entry) // L1
        break
      case 'renew':
        if (holds) this.#lease(entry)
        break
      case 'batch':
        if (holds && entry.n === this.length) this.#commit(entry) // L2
        break
      case 'release':
        if (!holds) break
        this.#lease(undefined, entry.wake_at)
        this.failures = entry.failures
        break
      case 'tool.result':
        this.outputs.set(entry.call_id, entry.output)
        break
      case 'moved':
        if (holds && entry.generation > this.generation) this.movedTo = entry.run // L3
        break
      case 'snapshot':
        this.snapshot.push(entry.statements)
        break
      case 'resumed':
        this.base = entry.batches
        this.generation = entry.generation
        this.#lease(entry)
        break
      case 'tool.call':
      case 'head':
        break
    }
  }

  #lease(lease: Lease | undefined, wakeAt: number | null = null): void {
    this.lease = lease && { writer: lease.writer, until: lease.until }
    this.writer = lease?.writer ?? this.writer
    this.wakeAt = wakeAt
    this.#leaseChanges++
  }

  #commit(batch: Batch & Lease): void {
    this.#lease(batch)
    this.batches.push(batch.statements)
    for (const receipt of batch.receipts) {
      this.inbox.delete(receipt.id)
      this.#answered(receipt)
    }
  }
}
