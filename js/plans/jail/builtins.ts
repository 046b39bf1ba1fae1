/** A JailJS plan uses the host's own built-ins. These guards stop accidents, not attacks. */

const NAMES = `undefined NaN Infinity Object Array String Number Boolean BigInt Symbol Math JSON Date
  RegExp Map Set WeakMap WeakSet Promise Proxy Reflect Error AggregateError EvalError RangeError
  ReferenceError SyntaxError TypeError URIError ArrayBuffer DataView Int8Array Uint8Array
  Uint8ClampedArray Int16Array Uint16Array Int32Array Uint32Array Float32Array Float64Array
  BigInt64Array BigUint64Array parseInt parseFloat isNaN isFinite encodeURI encodeURIComponent
  decodeURI decodeURIComponent escape unescape Iterator WeakRef FinalizationRegistry Intl URL
  URLSearchParams TextEncoder TextDecoder DOMException atob btoa structuredClone queueMicrotask`

export const BUILT_INS = new Map<string, unknown>([
  ...NAMES.split(/\s+/).map((name): [string, unknown] => [name, Reflect.get(globalThis, name)]),
  // The host's own would also give its keys, its timings and its events.
  [
    'crypto',
    {
      randomUUID: () => crypto.randomUUID(),
      getRandomValues: (array: Uint8Array<ArrayBuffer>) => crypto.getRandomValues(array),
    },
  ],
  ['performance', { now: () => performance.now() }],
])

/** What models expect of a host, beyond what this one has. */
const FOREIGN = new Set(
  `require module exports process Buffer global __dirname __filename fs setImmediate Deno Bun window
  self document navigator location localStorage sessionStorage XMLHttpRequest DOMParser alert
  Temporal`.split(/\s+/),
)

/** Whether `name`, which a plan lacks, is a global elsewhere and so no slip of the plan's. */
export function isMissingGlobal(name: string): boolean {
  return FOREIGN.has(name) || Object.hasOwn(globalThis, name)
}

const SHARED = new Set<unknown>()

function share(value: unknown): void {
  if (Object(value) !== value || SHARED.has(value)) return
  SHARED.add(value)
  share(Object.getPrototypeOf(value))
  for (const key of Reflect.ownKeys(value as object)) {
    share(Object.getOwnPropertyDescriptor(value, key)?.value)
  }
}

BUILT_INS.forEach(share)
for (const iterable of [[], '', new Map(), new Set()]) {
  share(Object.getPrototypeOf(iterable[Symbol.iterator]()))
}

/** Each changes its first argument. */
const MUTATORS = new Set<unknown>([
  Object.assign,
  Object.defineProperties,
  Object.defineProperty,
  Object.freeze,
  Object.preventExtensions,
  Object.seal,
  Object.setPrototypeOf,
  Reflect.defineProperty,
  Reflect.deleteProperty,
  Reflect.preventExtensions,
  Reflect.set,
  Reflect.setPrototypeOf,
])

export function checkWrite(object: unknown): void {
  if (SHARED.has(object)) throw new TypeError('A JailJS plan cannot change a built-in object')
}

export function checkCall(callee: unknown, args: readonly unknown[]): void {
  if (callee === Function) throw new TypeError('A JailJS plan cannot compile code')
  if (MUTATORS.has(callee)) checkWrite(args[0])
}
