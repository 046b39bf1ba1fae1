import type { CodePlanTools } from '../executor.js'

/** Probed by `await` and JSON.stringify, which must not take them for tools. */
const PROTOCOL_KEYS = new Set(['then', 'toJSON'])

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
  return new Proxy((input: unknown) => call(path, input), {
    get(target, key) {
      const isReserved = typeof key === 'symbol' || key in target || PROTOCOL_KEYS.has(key)
      return isReserved && !has(key) ? Reflect.get(target, key) : child(key as string)
    },
    has: (_, key) => has(key),
    ownKeys: () => [...keys()],
    getOwnPropertyDescriptor: (_, key) =>
      has(key) ? { value: child(key), enumerable: true, configurable: true } : undefined,
  }) as CodePlanTools
}
