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

export const NATIVE_HELPERS = new Map<string, unknown>([
  ['_defineProperty', defineField],
  ['_objectSpread', merge],
  ['_slicedToArray', take],
  ['_toConsumableArray', (iterable: Iterable<unknown>) => [...iterable]],
])
