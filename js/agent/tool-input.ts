/** A tool's input, from what the model wrote to what `run` gets. */
import { describeIssues, type StandardSchemaV1 } from '../schema.js'

interface ObjectSchema {
  properties?: Record<string, ObjectSchema>
  items?: ObjectSchema
  additionalProperties?: unknown
}

function isObject(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null
}

/** Zod and Valibot drop a key that they do not know, and with it what the model meant by it. */
function findDropped(
  schema: ObjectSchema | undefined,
  given: unknown,
  kept: unknown,
): string | undefined {
  if (!schema || !isObject(given)) return undefined
  const { properties, items, additionalProperties } = schema
  for (const [key, value] of Object.entries(given)) {
    const isListed = !properties || Object.hasOwn(properties, key)
    const after = isObject(kept) ? kept[key] : undefined
    if (!isListed && !additionalProperties && value !== null && after === undefined) return key
    const inner = isListed && findDropped(properties?.[key] ?? items, value, after)
    if (inner) return `${key}.${inner}`
  }
  return undefined
}

export async function checkInput(
  schema: StandardSchemaV1 | undefined,
  parameters: object,
  input: unknown,
): Promise<unknown> {
  if (!schema) return input
  // A schema may fill its defaults in where the input lies.
  const checked = await schema['~standard'].validate(structuredClone(input))
  if (checked.issues) throw new Error(`Invalid input: ${describeIssues(checked.issues)}`)
  const dropped = findDropped(parameters, input, checked.value)
  if (dropped) throw new Error(`Invalid input: ${dropped}: this tool has no such field`)
  return checked.value
}

function isPlain(value: object): boolean {
  return Array.isArray(value) || [Object.prototype, null].includes(Object.getPrototypeOf(value))
}

/** An instance of a class may hide what it holds, so what the model wrote for it stands in its place. */
function show(value: unknown, written: unknown): unknown {
  if (typeof value === 'bigint') return String(value)
  if (!isObject(value) || typeof value.toJSON === 'function') return value
  if (!isPlain(value))
    return written ?? (Symbol.iterator in value ? [...(value as Iterable<unknown>)] : String(value))
  const within = (key: string | number) => (isObject(written) ? written[key] : undefined)
  if (Array.isArray(value)) return value.map((item, index) => show(item, within(index)))
  return Object.fromEntries(
    Object.entries(value).map(([key, member]) => [key, show(member, within(key))]),
  )
}

/** A checked input as a person is shown it. A schema may make dates, big integers and the like. */
export function showInput(value: unknown, written: unknown): object {
  const shown: unknown = JSON.parse(JSON.stringify(show(value, written)) ?? 'null')
  return isObject(shown) && !Array.isArray(shown) ? shown : { value: shown }
}

/** `value`, with whatever differs from what was `shown` put back, such as a random default. */
function restore(value: unknown, fresh: unknown, shown: unknown): unknown {
  if (JSON.stringify(fresh) === JSON.stringify(shown)) return value
  if (value instanceof Date) return new Date(shown as string)
  if (typeof value === 'bigint') return BigInt(shown as string)
  if (!isObject(value)) return shown
  if (!isPlain(value))
    throw new Error('The tool did not run: its schema now gives another input than was checked.')
  if (!isObject(shown) || !isObject(fresh)) return shown
  const members = Object.keys(shown).map(
    (key) => [key, restore(value[key], fresh[key], shown[key])] as const,
  )
  return Array.isArray(shown) ? members.map(([, member]) => member) : Object.fromEntries(members)
}

/** The journal holds only JSON, so the value is made again and then held to what the journal says. */
export function asShown(value: unknown, written: unknown, shown: unknown): unknown {
  const fresh = showInput(value, written)
  if (isObject(value) && !Array.isArray(value)) return restore(value, fresh, shown)
  return (restore({ value }, fresh, shown) as { value: unknown }).value
}
