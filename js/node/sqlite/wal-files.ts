/** The three files that a connection in WAL mode has open: the database, its log and the log's index. */
import type { BigIntStats } from 'node:fs'
import { fs, isSameFile, listDescriptors, openLockReport, reportsLock, statOf } from './system.js'

/** Offsets from https://sqlite.org/walformat.html and https://sqlite.org/fileformat.html. */
const INDEX = { lastFrame: 16, salt: 32, copiedFrames: 96, bytes: 100 }
const LOG = { pageSize: 8, salt: 16, bytes: 32 }
const FRAME = { commitMark: 4, headerBytes: 24 }
const NEARBY_DESCRIPTORS = 8

/** Whether this system has ever been seen to report a lock. */
let seenLock = false

interface OpenFile {
  path: string
  stat: BigIntStats | undefined
  descriptor: number | undefined
  /** Open only if the descriptor had a lock. */
  lockReport?: number
}

/** SQLite opened its files just before `latest`, so the whole list is seldom needed. */
function* descriptorsFrom(latest: number): Generator<number> {
  for (let each = latest - 1; each >= Math.max(0, latest - NEARBY_DESCRIPTORS); each--) yield each
  yield* listDescriptors('/dev/fd')
}

/** Finds SQLite's descriptor. Closing one of our own would drop the locks of the whole process. */
function findOpenFile(path: string, latest: number): OpenFile {
  const file: OpenFile = { path, stat: statOf(path), descriptor: undefined }
  for (const descriptor of descriptorsFrom(latest)) {
    if (!isSameFile(statOf(descriptor), file.stat)) continue
    file.descriptor ??= descriptor
    const lockReport = openLockReport(descriptor)
    if (lockReport === undefined) continue
    if (reportsLock(lockReport)) return { ...file, descriptor, lockReport }
    fs.closeSync(lockReport)
  }
  return file
}

function readAt(descriptor: number | undefined, position: number, length: number): Buffer {
  const bytes = Buffer.alloc(length)
  if (descriptor !== undefined) fs.readSync(descriptor, bytes, 0, length, position)
  return bytes
}

/** How many of the log's commits are not in the database yet. Undefined if the index is of another log. */
function countUncopied(log: number, index: number | undefined): number | undefined {
  const indexHeader = readAt(index, 0, INDEX.bytes)
  const logHeader = readAt(log, 0, LOG.bytes)
  if (logHeader.readBigUInt64BE(LOG.salt) !== indexHeader.readBigUInt64BE(INDEX.salt))
    return undefined
  const words = new Uint32Array(indexHeader.buffer, indexHeader.byteOffset, INDEX.bytes / 4)
  const word = (at: number) => words[at / 4] ?? 0
  const frameBytes = FRAME.headerBytes + logHeader.readUInt32BE(LOG.pageSize)
  let commits = 0
  for (let frame = word(INDEX.copiedFrames); frame < word(INDEX.lastFrame); frame++) {
    const mark = readAt(log, LOG.bytes + frame * frameBytes + FRAME.commitMark, 4)
    if (mark.readUInt32BE() > 0) commits++
  }
  return commits
}

function isInPlace({ path, stat }: OpenFile): boolean {
  return isSameFile(stat, statOf(path))
}

function holdsLock({ lockReport }: OpenFile): boolean {
  return lockReport !== undefined && reportsLock(lockReport)
}

export class WalFiles {
  /** Whether the locks were held when the files were found, so that their loss can be seen. */
  readonly watchesLocks: boolean
  readonly #database: OpenFile
  readonly #log: OpenFile & { descriptor: number }
  readonly #index: OpenFile
  readonly #logLink: string

  /** Call right after the connection's first read. */
  constructor(path: string) {
    const descriptor = fs.openSync(`${path}-wal`, 'r') // SQLite takes no lock on this one.
    this.#log = { path: `${path}-wal`, stat: statOf(descriptor), descriptor }
    this.#logLink = `/proc/self/fd/${descriptor}`
    try {
      this.#database = findOpenFile(path, descriptor)
      this.#index = findOpenFile(`${path}-shm`, descriptor)
    } catch (error) {
      this.close()
      throw error
    }
    this.watchesLocks = holdsLock(this.#database) && holdsLock(this.#index)
    seenLock ||= this.watchesLocks
  }

  /** The locks were gone already, on a system that would have shown them. */
  get missedLocks(): boolean {
    return seenLock && !this.watchesLocks
  }

  /** Another connection of this process has kept a deleted index open, and SQLite shares that one. */
  get hasStaleIndex(): boolean {
    if (this.#index.descriptor !== undefined) return false
    return !this.#index.stat || listDescriptors('/dev/fd').includes(this.#log.descriptor)
  }

  /** While it is held, no other process checkpoints and deletes the log as it closes. */
  hasLostDatabaseLock(): boolean {
    return this.watchesLocks && !holdsLock(this.#database)
  }

  /** While it is held, no other process empties the index as it opens. */
  hasLostIndexLock(): boolean {
    return this.watchesLocks && !holdsLock(this.#index)
  }

  isDatabaseInPlace(): boolean {
    return isInPlace(this.#database)
  }

  isLogInPlace(): boolean {
    // After a stat, Linux gives the next write a new timestamp, which costs the next sync a third more.
    const seemsSo = this.watchesLocks && fs.readlinkSync(this.#logLink) === this.#log.path
    return seemsSo || isInPlace(this.#log)
  }

  areInPlace(): boolean {
    return this.isLogInPlace() && this.isDatabaseInPlace() && isInPlace(this.#index)
  }

  uncopiedCommits(): number | undefined {
    return countUncopied(this.#log.descriptor, this.#index.descriptor)
  }

  /** Whether others have written to the database since its log was deleted. */
  isLogSuperseded(): boolean {
    if (this.isLogInPlace() || !this.isDatabaseInPlace()) return false
    const deletedAt = statOf(this.#log.descriptor)?.ctimeNs ?? 0n
    const changedAt = statOf(this.#database.path)?.mtimeNs ?? 0n
    return changedAt > deletedAt || (statOf(this.#log.path)?.size ?? 0n) > 0n
  }

  /** Whether every commit so far is still stored after `reconnect`. Only if `watchesLocks`. */
  surviveReconnecting(reconnect: () => void): boolean {
    const log = fs.openSync(this.#logLink, 'r')
    let index: number | undefined
    try {
      index = fs.openSync(`/proc/self/fd/${this.#index.descriptor}`, 'r')
      reconnect()
      return fs.fstatSync(log).nlink > 0 || !countUncopied(log, index)
    } finally {
      if (index !== undefined) fs.closeSync(index)
      fs.closeSync(log)
    }
  }

  close(): void {
    for (const each of [
      this.#log.descriptor,
      this.#database?.lockReport,
      this.#index?.lockReport,
    ]) {
      if (each !== undefined) fs.closeSync(each)
    }
  }
}
