/** The worker behind a named database. Only a worker can write to a file of the origin and sync it. */
import initSqlite, { type SAHPoolUtil, type Sqlite3Static } from '@sqlite.org/sqlite-wasm'
import type { SqlKind, SqlStatement } from '../runtime/contracts.js'
import { type Cell, Connection } from './connection.js'

export type WorkerRequest =
  | { op: 'open'; name: string }
  | { op: 'transaction'; kind: SqlKind; statements: readonly SqlStatement[] }
  | { op: 'close' }

export type WorkerReply = { id: number } & ({ rows: Cell[][][] } | { error: string })

const RELEASE_WAIT_MS = 10_000
const RELEASE_POLL_MS = 25

let pool: SAHPoolUtil
let connection: Connection

/** The files of a tab that was closed or killed are released a little later than its lock. */
async function acquireFiles(sqlite: Sqlite3Static, name: string): Promise<SAHPoolUtil> {
  const options = {
    directory: `cairn/${name}`,
    // By default sqlite-wasm answers a failure to open the files by deleting them.
    preserveOnInitFailure: true,
    forceReinitIfPreviouslyFailed: true,
    verbosity: 0,
  }
  const deadline = Date.now() + RELEASE_WAIT_MS
  for (;;) {
    try {
      return await sqlite.installOpfsSAHPoolVfs(options)
    } catch (error) {
      const held = (error as Error).name === 'NoModificationAllowedError'
      if (!held || Date.now() > deadline) throw error
      await new Promise((resolve) => setTimeout(resolve, RELEASE_POLL_MS))
    }
  }
}

async function open(name: string): Promise<void> {
  const sqlite = await initSqlite()
  pool = await acquireFiles(sqlite, name)
  const database = new pool.OpfsSAHPoolDb('/journal.db')
  // There is no shared memory here, and WAL does without it only under an exclusive lock.
  database.exec('PRAGMA locking_mode = EXCLUSIVE; PRAGMA journal_mode = WAL')
  connection = new Connection(sqlite, database)
}

async function perform(request: WorkerRequest): Promise<Cell[][][]> {
  switch (request.op) {
    case 'transaction':
      return connection.transaction(request.kind, request.statements)
    case 'open':
      await open(request.name)
      return []
    case 'close':
      connection.close()
      pool.pauseVfs()
      return []
  }
}

/** sqlite-wasm reports an exhausted quota as a mere I/O error. */
function explain({ message }: Error): string {
  return message.startsWith('SQLITE_IOERR')
    ? `${message} (the origin's storage may be full)`
    : message
}

addEventListener('message', async ({ data }: MessageEvent<WorkerRequest & { id: number }>) => {
  const reply: WorkerReply = await perform(data).then(
    (rows) => ({ id: data.id, rows }),
    (error: Error) => ({ id: data.id, error: explain(error) }),
  )
  postMessage(reply)
})
