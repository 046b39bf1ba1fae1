/** Files, and what the system tells about the descriptors and locks that a process has on them. */
import type { BigIntStats } from 'node:fs'

// An `import` of a built-in module loads everything that it exports lazily, which slows the start.
export const fs = process.getBuiltinModule('node:fs')
export const paths = process.getBuiltinModule('node:path')

export function block(milliseconds: number): void {
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, milliseconds)
}

export function codeOf(error: unknown): string | undefined {
  return (error as NodeJS.ErrnoException).code
}

/** Of a path or a descriptor. Undefined if there is no such file. */
export function statOf(file: string | number): BigIntStats | undefined {
  try {
    if (typeof file === 'number') return fs.fstatSync(file, { bigint: true })
    return fs.statSync(file, { bigint: true, throwIfNoEntry: false })
  } catch {
    return undefined
  }
}

export function isSameFile(one: BigIntStats | undefined, other: BigIntStats | undefined): boolean {
  return one !== undefined && one.ino === other?.ino && one.dev === other.dev
}

/** Whether the file is there, and this process may not change it. */
export function isReadOnly(path: string): boolean {
  try {
    fs.accessSync(path, fs.constants.W_OK)
    return false
  } catch (error) {
    return codeOf(error) !== 'ENOENT'
  }
}

/** Makes an empty file for its owner alone. False if there is one already. */
export function createPrivateFile(path: string): boolean {
  if (fs.existsSync(path)) return false
  fs.mkdirSync(paths.dirname(path), { recursive: true, mode: 0o700 })
  try {
    // An existing file is not opened: closing it would drop the locks that this process holds on it.
    fs.closeSync(fs.openSync(path, 'wx', 0o600))
    return true
  } catch (error) {
    if (codeOf(error) !== 'EEXIST') throw error
    return false
  }
}

/** The descriptors in a folder such as /dev/fd. None where the system does not list them. */
export function listDescriptors(folder: string): number[] {
  try {
    return fs.readdirSync(folder).map(Number)
  } catch {
    return []
  }
}

const report = Buffer.alloc(256)
const LOCK_LINE = Buffer.from('\nlock:')

/** Linux lists a descriptor's locks in /proc. Undefined on other systems. */
export function openLockReport(descriptor: number): number | undefined {
  const path = `/proc/self/fdinfo/${descriptor}`
  try {
    return fs.openSync(path, 'r')
  } catch (error) {
    if (codeOf(error) === 'EMFILE' || codeOf(error) === 'ENFILE') throw error
    return undefined
  }
}

export function reportsLock(lockReport: number): boolean {
  try {
    const length = fs.readSync(lockReport, report, 0, report.length, 0)
    const at = report.indexOf(LOCK_LINE)
    return at >= 0 && at + LOCK_LINE.length <= length
  } catch {
    return false // The descriptor has been closed.
  }
}
