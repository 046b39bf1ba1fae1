/**
 * A database file, and this thread's one connection to it.
 *
 * SQLite's locks belong to the process, which loses them whenever it closes any descriptor of the file, as after
 * `readFile`. Another process then takes itself for the last user, and deletes the log. Node has no other kind of
 * lock, so the connection is checked around each transaction. docs/format.md has the rules, which
 * native/host/database.c follows too.
 *
 * DF1. A transaction starts only on a connection that still has its locks.
 * DF2. A store is acknowledged only if it is in the files that the next process will open.
 * DF3. A connection whose files have gone saves its commits, and leaves the files now under their names alone.
 */
import type { BigIntStats } from 'node:fs'
import { describeError, HostFailure } from '../../runtime/failure.js'
import { copyInBackground, copyNow } from './backup.js'
import {
  BUSY_TIMEOUT_MS,
  Connection,
  findReadOnlyFile,
  loadSqlite,
  resultCode,
} from './connection.js'
import { block, codeOf, createPrivateFile, fs, isSameFile, statOf } from './system.js'
import { WalFiles } from './wal-files.js'

const SMALLEST_DATABASE_BYTES = 512
const SQLITE_READONLY = 8
const SQLITE_IOERR = 10
const ATTEMPTS = 20
/** How often an idle connection is checked. */
const WATCH_MS = 1000
/** A look at the names this recent will do before a transaction. One after a store is never skipped. */
const FRESH_MS = 1

export type Access = 'read' | 'log' | 'store'

/** A second connection would keep SQLite from taking lost locks again, so each file has one. */
const openFiles = new Map<string, WeakRef<DatabaseFile>>()
let watcher: NodeJS.Timeout | undefined

function checkOpenFiles(): void {
  for (const [path, file] of openFiles) {
    if (!file.deref()?.checkIdle()) openFiles.delete(path)
  }
}

function prepareFile(path: string): void {
  // A writer whose database was deleted may still have its index, which SQLite would trust.
  const hasOldIndex = fs.existsSync(`${path}-shm`)
  if (createPrivateFile(path) && hasOldIndex) fs.rmSync(`${path}-shm`, { force: true })
  const file = fs.statSync(path)
  if (file.isDirectory()) throw new Error('it is a directory')
  // SQLite takes a file of one byte for an empty one, and would overwrite it.
  if (!file.isFile() || (file.size > 0 && file.size < SMALLEST_DATABASE_BYTES))
    throw new Error('file is not a database')
}

/** A last connection deletes whatever log has the name as it closes, unless it is read-only. */
function closeLeavingLog(connection: Connection, path: string): void {
  const last = new (loadSqlite().DatabaseSync)(path, { readOnly: true, timeout: BUSY_TIMEOUT_MS })
  try {
    last.exec('PRAGMA schema_version')
  } catch {
    // It has joined the others by now, whatever it then read.
  }
  connection.close()
  last.close()
}

interface Writer {
  connection: Connection
  files: WalFiles
  /** When it connected. */
  dataVersion: unknown
}

class StaleIndex extends Error {}

/** Undefined if the locks were lost while it opened, to a read on another thread. */
function tryWriter(path: string, needsLocks: boolean): Writer | undefined {
  const connection = Connection.forWriting(path)
  let writer: Writer | undefined
  let files: WalFiles | undefined
  try {
    const dataVersion = connection.patiently(() => connection.dataVersion())
    files = new WalFiles(path)
    if (files.hasStaleIndex) {
      const cause = 'was deleted, and another connection of this process still uses it'
      throw new StaleIndex(`${path}-shm ${cause}`)
    }
    if (!needsLocks || !files.missedLocks) writer = { connection, files, dataVersion }
    return writer
  } finally {
    if (!writer) {
      files?.close()
      closeLeavingLog(connection, path)
    }
  }
}

/** With `waits`, it gives other threads the time to notice a deleted index. */
function openWriter(path: string, waits: boolean): Writer {
  for (let attempt = 1; ; attempt++) {
    try {
      const writer = tryWriter(path, attempt < ATTEMPTS)
      if (writer) return writer
    } catch (error) {
      const isStale = error instanceof StaleIndex
      const wasDisturbed = codeOf(error) === 'ENOENT' || resultCode(error) === SQLITE_IOERR
      if (attempt === ATTEMPTS || !(isStale ? waits : wasDisturbed)) throw error
      if (isStale && attempt > 1) block((2 * WATCH_MS) / ATTEMPTS)
    }
  }
}

export class DatabaseFile {
  /** With links resolved. */
  readonly path: string
  #writer: Writer | undefined
  readonly #stat: BigIntStats | undefined
  #failure: HostFailure | undefined
  #users = 0
  #lookedAt = 0
  #wasUsed = false
  #hasFailedToConnect = false

  private constructor(path: string) {
    this.path = path
    this.#stat = statOf(path)
  }

  /** Call `close` once for each. */
  static open(path: string): DatabaseFile {
    try {
      prepareFile(path)
      const real = fs.realpathSync.native(path)
      let file = openFiles.get(real)?.deref()
      if (!file?.checkIdle()) file = new DatabaseFile(real)
      file.use('read', () => {})
      file.#users++
      openFiles.set(real, new WeakRef(file))
      if (!watcher) process.on('exit', checkOpenFiles)
      watcher ??= setInterval(checkOpenFiles, WATCH_MS).unref()
      return file
    } catch (cause) {
      throw new HostFailure(`cannot open ${path}: ${describeError(cause)}`, 'storage', { cause })
    }
  }

  /** `work` is one transaction. It is run again if what it did has not lasted. */
  use<Result>(access: Access, work: (connection: Connection) => Result): Result {
    this.#wasUsed = true
    for (let attempt = 0; attempt < ATTEMPTS; attempt++) {
      if (this.#writer && !this.#isSound(this.#writer.files)) this.#disconnect() // DF1
      const writer = this.#writer ?? this.#connect()
      if (writer) {
        const result = work(writer.connection)
        if (this.#hasLasted(access, writer)) return result
      } else {
        const version = this.#version()
        const result = this.#useReadOnly(work)
        if (version === this.#version()) return result
      }
    }
    throw new HostFailure(`${this.path} keeps being changed from outside`, 'storage')
  }

  /** Saves what is in a deleted log, with no transaction to prompt it. False if the file is of no more use. */
  checkIdle(): boolean {
    try {
      const files = this.#writer?.files
      // Lost locks come back only when every connection of the process has closed.
      if (files && (!files.areInPlace() || (files.missedLocks && !this.#wasUsed)))
        this.#disconnect()
      if (!this.#writer) this.#requireSameFile()
    } catch {
      // The next transaction meets the same error.
    }
    this.#wasUsed = false
    return !this.#failure
  }

  async backUp(path: string): Promise<void> {
    if (this.#writer && !this.#writer.files.areInPlace()) this.#disconnect()
    this.use('read', () => {})
    const version = this.#writer ? undefined : this.#version()
    const reader = Connection.forReading(this.path)
    try {
      await copyInBackground(reader.database, path, () => {
        if (version && version !== this.#version()) throw new Error('it changed while it was read')
      })
    } finally {
      reader.close()
    }
  }

  close(): void {
    if (--this.#users > 0) return
    if (openFiles.get(this.path)?.deref() === this) openFiles.delete(this.path)
    this.#disconnect()
  }

  #isSound(files: WalFiles): boolean {
    if (files.hasLostDatabaseLock() || files.hasLostIndexLock()) return false
    const isFresh = files.watchesLocks && performance.now() - this.#lookedAt < FRESH_MS
    return isFresh || this.#look(files)
  }

  #look(files: WalFiles): boolean {
    const areInPlace = files.areInPlace()
    this.#lookedAt = areInPlace ? performance.now() : 0
    return areInPlace
  }

  /** DF2 */
  #hasLasted(access: Access, writer: Writer): boolean {
    if (access === 'read') return true
    const { files } = writer
    if (files.hasLostIndexLock()) this.#requireSoleWriter(writer)
    const hasLostLock = files.hasLostDatabaseLock()
    if (!hasLostLock && (access === 'log' || this.#look(files))) return true
    // Another process may be closing, with a checkpoint that began before this commit. Connecting waits for it.
    if (hasLostLock && (files.areInPlace() || (files.uncopiedCommits() ?? 0) <= 1)) {
      return files.surviveReconnecting(() => {
        if (files.isDatabaseInPlace()) this.#closeWriter(writer)
        else this.#disconnect()
        this.#connect()
      })
    }
    this.#disconnect()
    this.#requireSameFile()
    return true
  }

  /** The lock that keeps writers apart was lost in mid-commit, so another may have written over it. */
  #requireSoleWriter({ connection, dataVersion }: Writer): void {
    const read = () => connection.atomically('BEGIN IMMEDIATE', () => connection.dataVersion())
    if (connection.patiently(read) === dataVersion) return
    const message = `${this.path}-shm was read during a commit, which may have collided with another process's`
    throw new HostFailure(message, 'storage')
  }

  #requireSameFile(): void {
    if (!isSameFile(this.#stat, statOf(this.path))) this.#failAsGone()
    if (this.#failure) throw this.#failure
  }

  #failAsGone(): void {
    const message = `${this.path} was deleted, moved or replaced while it was open`
    this.#failure ??= new HostFailure(message, 'storage')
  }

  /** Undefined if this process may only read the file. */
  #connect(): Writer | undefined {
    this.#requireSameFile()
    if (findReadOnlyFile(this.path) !== undefined) return undefined
    const waits = !this.#hasFailedToConnect
    this.#hasFailedToConnect = true
    this.#writer = openWriter(this.path, waits)
    this.#hasFailedToConnect = false
    return this.#writer
  }

  /** DF3. If it throws before the commits are safe, the connection stays open for another try. */
  #disconnect(): void {
    if (!this.#writer) return
    const { files } = this.#writer
    const isGone = !files.isDatabaseInPlace()
    const copy = isGone || !files.isLogInPlace() ? this.#saveCommits(this.#writer) : undefined
    this.#closeWriter(this.#writer)
    if (isGone) this.#failAsGone()
    if (copy === undefined) return
    const message = `${this.path}-wal was deleted, and another process wrote without the commits in it. They are in ${copy}`
    this.#failure = new HostFailure(message, 'storage')
    throw this.#failure
  }

  #closeWriter({ connection, files }: Writer): void {
    // SQLite itself leaves the log alone if the database has gone.
    if (files.areInPlace() || !files.isDatabaseInPlace()) connection.close()
    else closeLeavingLog(connection, this.path)
    files.close()
    this.#writer = undefined
  }

  /** Gives the path of a copy, if they no longer fit into the database. */
  #saveCommits({ connection, files }: Writer): string | undefined {
    const uncopied = files.uncopiedCommits()
    if (uncopied === undefined) return undefined
    if (!files.isLogSuperseded()) {
      const [[busy] = []] = connection.patiently(() =>
        connection.run(['PRAGMA wal_checkpoint(TRUNCATE)']),
      )
      if (busy) throw new Error(`cannot save the deleted ${this.path}-wal: database is locked`)
    } else if (uncopied > 0) {
      const copy = `${this.path}-rescued-${Date.now()}`
      copyNow(connection.database, copy)
      return copy
    }
    return undefined
  }

  /** With no side files a reader has no lock either, and can only see afterwards that a writer came. */
  #version(): string {
    if (fs.existsSync(`${this.path}-shm`)) return 'shared'
    return `${statOf(this.path)?.mtimeNs} ${statOf(`${this.path}-wal`)?.mtimeNs}`
  }

  #useReadOnly<Result>(work: (connection: Connection) => Result): Result {
    const connection = Connection.forReading(this.path)
    try {
      return work(connection)
    } catch (cause) {
      if (resultCode(cause) !== SQLITE_READONLY) throw cause
      throw new HostFailure(`${findReadOnlyFile(this.path) ?? this.path} is read-only`, 'storage')
    } finally {
      connection.close()
    }
  }
}
