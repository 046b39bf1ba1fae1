/**
 * A session's log, over a chain of runs. The first run holds the hook token that names the session, so it
 * never ends. Each later one opens with a snapshot, which makes those between dispensable.
 */
import { createHash } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import type { World } from '@workflow/world'
import type { SqlStatement } from '../runtime/contracts.js'
import { describeError, HostFailure } from '../runtime/failure.js'
import { type Entry, type Lease, Ledger, type Receipt, type Successor } from './ledger.js'
import { isWorldError, Run, startRun, unpack } from './run.js'

const WRITE_ATTEMPTS = 5
const FIRST_BACKOFF_MS = 25
/** Once a session has moved, little but `head` entries is added to its first run. */
const HEAD_WINDOW = 8

export interface SessionAddress {
  world: World
  /** The agent's name, which is that of its workflow. */
  agent: string
  session: string
}

export interface LogListener {
  changed(): void
  answered(receipt: Receipt): void
}

function tokenOf({ agent, session }: SessionAddress): string {
  return `cairn:${agent}:${createHash('sha256').update(JSON.stringify(session)).digest('hex')}`
}

/** The id of the session's first run. */
async function findHome(address: SessionAddress): Promise<string | undefined> {
  const hook = await address.world.hooks.getByToken(tokenOf(address)).catch((error) => {
    if (!isWorldError(error, 'HookNotFoundError')) throw error
  })
  return hook?.runId
}

function startSessionRun({ world, agent, session }: SessionAddress): Promise<string> {
  return startRun(world, agent, { session })
}

/** The name of the session that a run belongs to. */
export async function sessionOfRun(world: World, runId: string): Promise<string> {
  return unpack<{ session: string }>((await world.runs.get(runId)).input).session
}

export class SessionLog {
  /** Of the current run. */
  ledger!: Ledger
  /** The id of the first run. */
  readonly home: string
  listener: LogListener | undefined
  readonly #address: SessionAddress

  #run!: Run<Entry>
  #head: Successor = { run: '', generation: 0 }
  #moving: Promise<void> | undefined
  #readAt = Date.now()

  private constructor(address: SessionAddress, home: string) {
    this.#address = address
    this.home = home
  }

  static async find(address: SessionAddress) {
    const home = await findHome(address)
    if (!home) return undefined
    const log = new SessionLog(address, home)
    for (const entry of await log.#runOf(log.home).latest(HEAD_WINDOW)) log.#noteHead(entry)
    await log.#enter(log.#head.run || log.home)
    return log
  }

  /** If another process has created the session meanwhile, gives that one. */
  static async create(address: SessionAddress): Promise<SessionLog> {
    const run = new Run(address.world, await startSessionRun(address), tokenOf(address))
    const log = new SessionLog(address, await run.openInbox())
    if (log.home !== run.id) {
      await run.end()
      // The other process may have died with the token taken and the hook not yet made.
      await log.#runOf(log.home).openInbox()
    }
    await log.#enter(log.home)
    return log
  }

  /** Ends the session's runs, and gives whether there were any. The name goes last, so a repeat can finish. */
  static async remove(address: SessionAddress): Promise<boolean> {
    const home = await findHome(address)
    if (!home) return false
    const log = await SessionLog.find(address).catch((error) => {
      // Workflow may have deleted the run that an earlier try ended.
      if (error?.kind !== 'format' && !isWorldError(error, 'WorkflowRunNotFoundError')) throw error
    })
    // The session may move meanwhile.
    while (log?.home === home && !log.isCancelled) {
      await log.#run.end()
      await log.refresh()
    }
    await new Run(address.world, home, tokenOf(address)).end()
    return true
  }

  get session(): string {
    return this.#address.session
  }

  /** Milliseconds since the last `refresh` began. */
  get age(): number {
    return Date.now() - this.#readAt
  }

  /** Whether the current run has been ended, by hand or by `remove`. */
  get isCancelled(): boolean {
    return this.#run.ending !== undefined && !this.ledger.movedTo
  }

  get isRemoved(): boolean {
    return this.isCancelled && this.#run.ending === 'run_completed'
  }

  /** Whether the name still leads here. A session that has moved cannot read that from its current run. */
  async hasName(): Promise<boolean> {
    return this.runId === this.home || (await findHome(this.#address)) === this.home
  }

  get runId(): string {
    return this.#run.id
  }

  /** The number of events in the current run. */
  get events(): number {
    return this.#run.length
  }

  async refresh(): Promise<void> {
    this.#readAt = Date.now()
    await this.#run.read()
    await this.#follow()
  }

  /**
   * Appends an entry and reads as far. Only `ledger` can tell whether it counted. `isDone` is asked
   * before each try, for an entry whose repeat in a later run would count again.
   */
  post(entry: Entry, isDone?: () => boolean): Promise<void> {
    return this.#write(async (run) => (isDone?.() ? undefined : run.post(entry)))
  }

  /** Likewise as a step, which the function that it gives ends. */
  step(name: string, entry: Entry): ReturnType<Run<Entry>['step']> {
    return this.#write((run) => run.step(name, entry))
  }

  /** Starts a run that opens with `snapshot`, the database as of the last batch. Until `moveTo`, it is unused. */
  async startSuccessor(snapshot: SqlStatement[][], lease: () => Lease): Promise<Successor> {
    const { length: batches, generation } = this.ledger
    const next = this.#runOf(await startSessionRun(this.#address))
    await next.openInbox()
    for (const statements of snapshot) {
      const end = await next.step('cairn.snapshot', { type: 'snapshot', statements })
      await end()
    }
    await next.post({ type: 'resumed', batches, generation: generation + 1, ...lease() })
    return { run: next.id, generation: generation + 1 }
  }

  /** Gives a function that tidies up, which nothing depends on. */
  async moveTo(successor: Successor, writer: string): Promise<() => Promise<void>> {
    const old = this.#run
    await this.post({ type: 'moved', writer, ...successor }).catch(async (error) => {
      // It holds a copy of a session that has been removed.
      if (this.isCancelled) await this.#runOf(successor.run).end()
      throw error
    })
    return async () => {
      await this.#runOf(this.home).post({ type: 'head', ...successor })
      if (old.id !== this.home) await old.end()
    }
  }

  #runOf(id: string, found?: (entry: Entry) => void): Run<Entry> {
    const token = id === this.home ? tokenOf(this.#address) : `cairn:${id}`
    return new Run(this.#address.world, id, token, found)
  }

  #noteHead(entry: Entry): void {
    if (entry.type === 'head' && entry.generation > this.#head.generation) this.#head = entry
  }

  /** `ledger` changes over only once the run has been read, so that it never seems to go back. */
  async #enter(runId: string): Promise<void> {
    const ledger = new Ledger((receipt) => this.listener?.answered(receipt))
    const run = this.#runOf(runId, (entry) => {
      this.#noteHead(entry)
      ledger.apply(entry)
      if (this.ledger === ledger) this.listener?.changed()
    })
    await run.read()
    if (ledger.movedTo) {
      const hasShortcut = this.#head.generation > ledger.generation
      return this.#enter(hasShortcut ? this.#head.run : ledger.movedTo)
    }
    this.#run = run
    this.ledger = ledger
    this.listener?.changed()
  }

  async #follow(): Promise<void> {
    if (!this.ledger.movedTo) return
    this.#moving ??= this.#enter(this.ledger.movedTo).finally(() => {
      this.#moving = undefined
    })
    await this.#moving
  }

  /** A repeat of an entry that had landed (W3) changes nothing. */
  async #write<Result>(write: (run: Run<Entry>) => Promise<Result>): Promise<Result> {
    for (let attempt = 1; ; attempt++) {
      try {
        // A run refuses writes once the session has left it.
        if (attempt > 1) await this.refresh()
        if (this.isCancelled)
          throw new HostFailure(`the run ${this.runId} has been ended`, 'storage')
        const result = await write(this.#run)
        await this.#follow()
        return result
      } catch (cause) {
        if (cause instanceof HostFailure) throw cause
        if (attempt === WRITE_ATTEMPTS) {
          throw new HostFailure(`Workflow refused a write: ${describeError(cause)}`, 'storage', {
            cause,
          })
        }
        await sleep(FIRST_BACKOFF_MS * 4 ** (attempt - 1))
      }
    }
  }
}
