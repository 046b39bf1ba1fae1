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

/** A checked input as a person is shown it. A schema may make dates, big integers and the like. */
export function showInput(value: unknown): object {
  const json = JSON.stringify(value, (_key, member: unknown) => {
    if (typeof member === 'bigint') return String(member)
    return member instanceof Map || member instanceof Set ? [...member] : member
  })
  const shown: unknown = JSON.parse(json ?? 'null')
  return isObject(shown) && !Array.isArray(shown) ? shown : { value: shown }
}

/** `value`, with whatever differs from what was `shown` put back, such as a random default. */
function restore(value: unknown, fresh: unknown, shown: unknown): unknown {
  if (JSON.stringify(fresh) === JSON.stringify(shown)) return value
  if (value instanceof Date) return new Date(shown as string)
  if (typeof value === 'bigint') return BigInt(shown as string)
  if (!isObject(value)) return shown
  const isPlain = Array.isArray(value) || Object.getPrototypeOf(value) === Object.prototype
  if (!isPlain)
    throw new Error('The tool did not run: its schema now gives another input than was checked.')
  if (!isObject(shown) || !isObject(fresh)) return shown
  const members = Object.keys(shown).map(
    (key) => [key, restore(value[key], fresh[key], shown[key])] as const,
  )
  return Array.isArray(shown) ? members.map(([, member]) => member) : Object.fromEntries(members)
}

/** The journal holds only JSON, so the value is made again and then held to what the journal says. */
export function asShown(value: unknown, shown: unknown): unknown {
  const fresh = showInput(value)
  if (isObject(value) && !Array.isArray(value)) return restore(value, fresh, shown)
  return (restore({ value }, fresh, shown) as { value: unknown }).value
}
