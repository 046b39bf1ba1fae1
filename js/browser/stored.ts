import type { SqlKind, SqlRows, SqlStatement } from '../runtime/contracts.js'
import type { WorkerReply, WorkerRequest } from './worker.js'

/** Resolves to the function that gives the lock back. The browser does so when the page goes. */
function lock(name: string, waitMs: number): Promise<() => void> {
  if (!navigator.locks) throw new Error('a named database needs a page on HTTPS or localhost')
  const options: LockOptions = { ifAvailable: waitMs === 0 }
  if (waitMs > 0 && Number.isFinite(waitMs)) options.signal = AbortSignal.timeout(waitMs)
  const busy = new Error('it is open already, in this tab or another')

  return new Promise((resolve, reject) => {
    navigator.locks
      .request(`cairn/${name}`, options, (held) =>
        held ? new Promise<void>((release) => resolve(release)) : reject(busy),
      )
      .catch((error) => reject(options.signal?.aborted ? busy : error))
  })
}

/** A database in the origin's private file system, which one page at a time has open. */
export class StoredDatabase {
  // Bundlers recognise this form and build the worker.
  readonly #worker = new Worker(new URL('./worker.js', import.meta.url), { type: 'module' })
  readonly #unlock: () => void
  readonly #calls = new Map<number, { resolve(rows: SqlRows): void; reject(error: Error): void }>()
  #lastId = 0
  #stopped: Error | undefined

  private constructor(unlock: () => void) {
    this.#unlock = unlock
    this.#worker.addEventListener('message', ({ data }: MessageEvent<WorkerReply>) => {
      const call = this.#calls.get(data.id)
      this.#calls.delete(data.id)
      if ('error' in data) call?.reject(new Error(data.error))
      else call?.resolve(data.rows)
    })
    this.#worker.addEventListener('error', ({ message }) =>
      this.#stop(new Error(message ?? "the database's worker did not load")),
    )
  }

  static async open(name: string, waitMs: number): Promise<StoredDatabase> {
    const unlock = await lock(name, waitMs)
    let database: StoredDatabase | undefined
    try {
      database = new StoredDatabase(unlock)
      await database.#call({ op: 'open', name })
      // Otherwise the browser may evict the journal. Some ask the user, so this is not awaited.
      navigator.storage.persist?.().catch(() => {})
      return database
    } catch (error) {
      if (database) database.#stop(error as Error)
      else unlock()
      throw error
    }
  }

  transaction(kind: SqlKind, statements: readonly SqlStatement[]): Promise<SqlRows> {
    return this.#call({ op: 'transaction', kind, statements })
  }

  async close(): Promise<void> {
    try {
      if (!this.#stopped) await this.#call({ op: 'close' })
    } finally {
      this.#stop(new Error('the database is closed'))
    }
  }

  #call(request: WorkerRequest): Promise<SqlRows> {
    return new Promise((resolve, reject) => {
      if (this.#stopped) throw this.#stopped
      const id = ++this.#lastId
      this.#worker.postMessage({ id, ...request })
      this.#calls.set(id, { resolve, reject })
    })
  }

  #stop(reason: Error): void {
    this.#stopped ??= reason
    this.#worker.terminate()
    this.#unlock()
    for (const call of this.#calls.values()) call.reject(reason)
    this.#calls.clear()
  }
}
