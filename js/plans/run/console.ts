import type { CodePlanConsole, CodePlanConsoleLevel } from '../executor.js'

const MAX_CHARACTERS = 1000
const MAX_ITEMS = 20
const MAX_DEPTH = 2

function clip(value: unknown, depth: number): unknown {
  if (typeof value === 'string') {
    return value.length > MAX_CHARACTERS ? `${value.slice(0, MAX_CHARACTERS)}...` : value
  }
  if (typeof value === 'function') return '[Function]'
  if (typeof value === 'bigint') return clip(`${value}n`, depth)
  if (typeof value === 'symbol') return clip(String(value), depth)
  if (typeof value !== 'object' || value === null) return value
  if (value instanceof Date) return value.toJSON()
  if (value instanceof Error || value instanceof RegExp) return clip(String(value), depth)
  const isList = Symbol.iterator in value
  if (depth >= MAX_DEPTH) return isList ? '[Array]' : '[Object]'
  if (isList) {
    const items: unknown[] = []
    for (const item of value as Iterable<unknown>) {
      if (items.push(clip(item, depth + 1)) === MAX_ITEMS) break
    }
    return items
  }
  const keys = Object.keys(value).slice(0, MAX_ITEMS)
  return Object.fromEntries(keys.map((key) => [key, clip(Reflect.get(value, key), depth + 1)]))
}

export function consoleOf(
  write: (level: CodePlanConsoleLevel, args: unknown[]) => void,
): CodePlanConsole {
  return {
    debug: (...args) => write('debug', args),
    log: (...args) => write('log', args),
    info: (...args) => write('info', args),
    warn: (...args) => write('warn', args),
    error: (...args) => write('error', args),
  }
}

export function clipArguments(args: readonly unknown[]): unknown[] {
  return args.slice(0, MAX_ITEMS).map((arg) => clip(arg, 0))
}

/** A console that passes on small copies of its arguments, which JSON can hold. */
export function createSafeCodePlanConsole(
  onMessage: (message: { level: CodePlanConsoleLevel; args: unknown[] }) => void = () => {},
): CodePlanConsole {
  return consoleOf((level, args) => onMessage({ level, args: clipArguments(args) }))
}
