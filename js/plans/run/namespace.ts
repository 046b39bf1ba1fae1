import type { CodePlanTools } from '../executor.js'

/** Probed by `await` and JSON.stringify, which must not take them for tools. */
const PROTOCOL_KEYS = new Set(['then', 'toJSON'])

/** For each function under a `tools`, whether it is a tool or leads to one. */
const listed = new WeakMap<object, boolean>()

export function isTool(value: unknown): boolean {
  return listed.has(value as object)
}

/** What a condition should see: undefined for a tool that does not exist. */
export function unlessMissingTool(value: unknown): unknown {
  return listed.get(value as object) === false ? undefined : value
}

/**
 * Throws if a tool would lose an argument, as sandbox/globals/mistakes.c does. A built-in such as
 * `map` adds a key and its collection, so those pass unless the plan is known to be the caller.
 */
export function checkToolArguments(args: readonly unknown[], isFromPlan: boolean): void {
  const count = args.findLastIndex((each) => each !== undefined) + 1
  const [, key, items] = args
  const hasIndex = typeof key === 'number'
  if (count <= 1 || (count === 3 && hasIndex && Array.isArray(items))) return
  const isCollection = items instanceof Map || items instanceof Set || ArrayBuffer.isView(items)
  if (!isFromPlan && (count === 2 ? hasIndex : count === 3 && isCollection)) return
  throw new TypeError(`a tool takes one argument, but got ${count}: put them in one object`)
}

/** The `tools` global. Any path can be called, so that a wrong name is reported as one. */
export function toolNamespace(
  names: readonly string[],
  call: (name: string, input: unknown) => Promise<unknown>,
  path = '',
): CodePlanTools {
  const prefix = path === '' ? '' : `${path}.`
  const child = (key: string) => toolNamespace(names, call, prefix + key)
  const keys = () =>
    new Set(
      names
        .filter((name) => name.startsWith(prefix))
        .map((name) => name.slice(prefix.length).split('.', 1)[0] as string),
    )
  const has = (key: string | symbol): key is string => typeof key === 'string' && keys().has(key)
  const invoke = (...args: unknown[]) => {
    checkToolArguments(args, false)
    return call(path, args[0])
  }
  const node = new Proxy(invoke, {
    get(target, key) {
      const isReserved = typeof key === 'symbol' || key in target || PROTOCOL_KEYS.has(key)
      return isReserved && !has(key) ? Reflect.get(target, key) : child(key as string)
    },
    has: (_, key) => has(key),
    ownKeys: () => [...keys()],
    getOwnPropertyDescriptor: (_, key) =>
      has(key) ? { value: child(key), enumerable: true, configurable: true } : undefined,
  })
  listed.set(node, path === '' || names.some((name) => name === path || name.startsWith(prefix)))
  return node as CodePlanTools
}
