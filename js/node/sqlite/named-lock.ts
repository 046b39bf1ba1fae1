/** A lock beside the database, as in docs/node.md. The system frees it when the process dies. */
import type { BigIntStats } from 'node:fs'
import type { DatabaseSync } from 'node:sqlite'
import { describeError, HostFailure } from '../../runtime/failure.js'
import { isBusy, loadSqlite } from './connection.js'
import { createPrivateFile, fs, isSameFile, listDescriptors, statOf } from './system.js'

/** A worker's lock has a new name each time, so a file that is left behind would never be used again. */
const held = new Set<() => void>()

function releaseAll(): void {
  for (const release of held) release()
}

/** A holder loses its lock by reading the file, but still has it open. The file's time is the holder's id. */
function isHeldWithoutLock(file: BigIntStats): boolean {
  const holder = Number(file.mtimeMs / 1000n)
  if (holder === process.pid) return false // SQLite itself knows the locks of this process.
  const folder = `/proc/${holder}/fd`
  if (!fs.existsSync(folder)) return false
  return listDescriptors(folder).some((each) => isSameFile(file, statOf(`${folder}/${each}`)))
}

function signLock(path: string): void {
  try {
    fs.utimesSync(path, Date.now() / 1000, process.pid)
  } catch {
    // The file is another user's, and the lock stands without it.
  }
}

/** The file goes while it is still held, so whoever gets its lock next sees that it has gone. */
function unlock(path: string, file: BigIntStats, holder: DatabaseSync): void {
  try {
    if (isSameFile(file, statOf(path))) fs.unlinkSync(path)
  } catch {
    // Windows deletes no open file. One that stays is used again.
  }
  holder.close()
}

/** Gives the function that unlocks it, or undefined if it is busy. */
export function takeLock(database: string, name: string): (() => void) | undefined {
  const digest = process.getBuiltinModule('node:crypto').hash('sha256', name).slice(0, 32)
  const path = `${database}-locks/${digest}`
  let opened: BigIntStats | undefined
  let holder: DatabaseSync | undefined
  try {
    createPrivateFile(path)
    opened = statOf(path)
    holder = new (loadSqlite().DatabaseSync)(path)
    holder.exec('PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE')
  } catch (cause) {
    holder?.close()
    if (isBusy(cause)) return undefined
    throw new HostFailure(`cannot lock ${path}: ${describeError(cause)}`, 'storage', { cause })
  }
  // If the file has changed, its last holder deleted it as it let go, so it was busy just now.
  const file = statOf(path)
  if (!file || !isSameFile(file, opened) || isHeldWithoutLock(file)) {
    holder.close()
    return undefined
  }
  signLock(path)
  const release = () => {
    if (held.delete(release)) unlock(path, file, holder)
    if (held.size === 0) process.off('exit', releaseAll)
  }
  if (held.add(release).size === 1) process.on('exit', releaseAll)
  return release
}
