/** Copies of a live database. A copy is made under another name, and gets its own once it is whole and on disk. */
import type { DatabaseSync } from 'node:sqlite'
import { loadSqlite } from './connection.js'
import { codeOf, createPrivateFile, fs, paths } from './system.js'

const ALL_PAGES = 2 ** 31 - 1

function requireUnused(path: string): void {
  // SQLite would apply an old log or journal to the copy.
  for (const name of [path, `${path}-wal`, `${path}-journal`]) {
    if (fs.lstatSync(name, { throwIfNoEntry: false })) throw new Error(`${name} exists already`)
  }
}

function startCopy(path: string): string {
  requireUnused(path)
  const partial = `${path}.partial-${crypto.randomUUID().slice(0, 8)}`
  createPrivateFile(partial)
  return partial
}

function sync(path: string, flags: string): void {
  const descriptor = fs.openSync(path, flags)
  try {
    fs.fsyncSync(descriptor)
  } finally {
    fs.closeSync(descriptor)
  }
}

function finishCopy(partial: string, path: string): void {
  sync(partial, 'r+')
  try {
    fs.linkSync(partial, path) // Unlike a rename, it replaces nothing.
  } catch (error) {
    requireUnused(path)
    if (codeOf(error) === 'ENOSPC') throw error
    fs.renameSync(partial, path) // The file system has no links.
  }
  if (process.platform !== 'win32') sync(paths.dirname(path), 'r')
}

/** Blocks until it is done. */
export function copyNow(database: DatabaseSync, path: string): void {
  const partial = startCopy(path)
  try {
    database.prepare('VACUUM INTO ?').run(partial)
    finishCopy(partial, path)
  } finally {
    fs.rmSync(partial, { force: true })
  }
}

/** Works on another thread, so nothing else may use `database` meanwhile. `check` can reject the copy. */
export async function copyInBackground(
  database: DatabaseSync,
  path: string,
  check: () => void,
): Promise<void> {
  const partial = startCopy(path)
  try {
    // One step reads one snapshot. Several would start again at every commit.
    await loadSqlite().backup(database, partial, { rate: ALL_PAGES })
    check()
    finishCopy(partial, path)
  } finally {
    fs.rmSync(partial, { force: true })
  }
}
