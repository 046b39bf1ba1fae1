/** A JailJS plan uses the host's own built-ins. These guards stop accidents, not attacks. */

const NAMES = `undefined NaN Infinity Object Array String Number Boolean BigInt Symbol Math JSON Date
  RegExp Map Set WeakMap WeakSet Promise Proxy Reflect Error AggregateError EvalError RangeError
  ReferenceError SyntaxError TypeError URIError ArrayBuffer DataView Int8Array Uint8Array
  Uint8ClampedArray Int16Array Uint16Array Int32Array Uint32Array Float32Array Float64Array
  BigInt64Array BigUint64Array parseInt parseFloat isNaN isFinite encodeURI encodeURIComponent
  decodeURI decodeURIComponent`

export const BUILT_INS = new Map<string, unknown>(
  NAMES.split(/\s+/).map((name) => [name, Reflect.get(globalThis, name)]),
)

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
