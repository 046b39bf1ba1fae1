/**
 * The host's versions of the Babel helpers that plans use most. Interpreted, one `{ ...row }` takes
 * some 300 operations of the budget.
 */

const PLAIN = { enumerable: true, configurable: true, writable: true }

function defineField(object: object, key: PropertyKey, value: unknown): object {
  return Object.defineProperty(object, key, { value, ...PLAIN })
}

function take(iterable: Iterable<unknown>, count: number): unknown[] {
  const items: unknown[] = []
  for (const item of iterable) if (count === 0 || items.push(item) === count) break
  return items
}

/** Babel passes what is spread and what is written out in turns. */
function merge(target: object, ...sources: object[]): object {
  sources.forEach((source, index) => {
    const fields = index % 2 === 0 ? { ...source } : source
    Object.defineProperties(target, Object.getOwnPropertyDescriptors(fields))
  })
  return target
}

/** Babel's own would make a `__proto__` key the prototype of the rest. */
function omit(source: unknown, taken: readonly PropertyKey[]): object {
  const object = Object(source)
  const isLeft = (key: PropertyKey) =>
    !taken.includes(key) && Object.prototype.propertyIsEnumerable.call(object, key)
  const keys = Reflect.ownKeys(object).filter(isLeft)
  return Object.fromEntries(keys.map((key) => [key, object[key]]))
}

/** Babel's `yield*` passes on a rejection only if the iterator has a `throw` method. */
export function withThrow(iterator: AsyncIterator<unknown>): AsyncIterator<unknown> {
  if (typeof iterator.throw === 'function') return iterator
  const close = iterator.return?.bind(iterator)
  return {
    next: (value) => iterator.next(value),
    ...(close && { return: close }),
    async throw() {
      await close?.()
      throw new TypeError("The iterator does not provide a 'throw' method")
    },
  }
}

export const NATIVE_HELPERS = new Map<string, unknown>([
  ['_defineProperty', defineField],
  ['_objectSpread', merge],
  ['_objectWithoutProperties', omit],
  ['_slicedToArray', take],
  // A built-in can be extended as it is, since Reflect.construct is there.
  ['_wrapNativeSuper', (type: unknown) => type],
  ['_toConsumableArray', (iterable: Iterable<unknown>) => [...iterable]],
])
