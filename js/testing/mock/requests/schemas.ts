/** The tool schemas that each vendor refuses, though they are valid JSON Schema. */

import { demand } from '../errors.js'
import type { Declaration, Schema } from '../wire.js'
import { isObject } from './common.js'

const UNIONS = ['oneOf', 'anyOf', 'allOf']
const MAPS = ['properties', 'patternProperties', '$defs', 'definitions']
const NESTED = [...UNIONS, 'items', 'prefixItems', 'additionalProperties', 'not']
const PROPERTY_NAME = /^[a-zA-Z0-9_.-]{1,64}$/

/** Yields `[schema, path]` for a schema and each one within it. */
export function* subschemas(schema: unknown, path: string[] = []): Generator<[Schema, string[]]> {
  if (!isObject(schema)) return
  yield [schema, path]
  for (const [keyword, value] of Object.entries(schema)) {
    const nested = NESTED.includes(keyword)
    if (MAPS.includes(keyword) || (nested && Array.isArray(value))) {
      for (const [key, member] of Object.entries(value as object))
        yield* subschemas(member, [...path, keyword, key])
    } else if (nested) {
      yield* subschemas(value, [...path, keyword])
    }
  }
}

export const lacksItems = (schema: Schema) =>
  [schema.type].flat().includes('array') && !('items' in schema)

const isOldDraft = ({ items, exclusiveMinimum, exclusiveMaximum }: Schema) =>
  Array.isArray(items) || [exclusiveMinimum, exclusiveMaximum].some((x) => typeof x === 'boolean')

export function checkAnthropicSchema(root: Schema, index: number): void {
  const path = `tools.${index}.custom.input_schema`
  demand(root?.type !== undefined, `${path}.type: Field required`)
  demand(root.type === 'object', `${path}.type: Input should be 'object'`)
  demand(
    !UNIONS.some((keyword) => keyword in root),
    `${path}: input_schema does not support oneOf, allOf, or anyOf at the top level`,
  )
  demand(
    Object.keys(root.properties ?? {}).every((name) => PROPERTY_NAME.test(name)),
    `${path}.properties: Property keys should match pattern '${PROPERTY_NAME.source}'`,
  )
  for (const [schema] of subschemas(root)) {
    demand(
      !isOldDraft(schema),
      `${path}: JSON schema is invalid. It must match JSON Schema draft 2020-12`,
    )
  }
}

export function checkOpenAiSchema({ name, parameters: root }: Declaration, param: string): void {
  if (!root) return
  const rule = (condition: unknown, reason: string) =>
    demand(condition, `Invalid schema for function '${name}': ${reason}`, {
      code: 'invalid_function_parameters',
      param,
    })
  rule(
    root.type === 'object',
    `schema must be a JSON Schema of 'type: "object"', got 'type: "${root.type ?? 'None'}"'.`,
  )
  const barred = [...UNIONS, 'enum', 'const', 'not']
  rule(
    !barred.some((keyword) => keyword in root),
    `schema must have type 'object' and not have '${barred.join("'/'")}' at the top level.`,
  )
  rule(root.properties, 'In context=(), object schema missing properties.')
  for (const [schema, path] of subschemas(root)) {
    const context = path.map((key) => `'${key}'`).join(', ')
    rule(!lacksItems(schema), `In context=(${context}), array schema missing items.`)
    if (!Array.isArray(schema.items)) continue
    const tuple = JSON.stringify(schema.items).replaceAll('"', "'")
    rule(false, `${tuple} is not of type 'object', 'boolean'.`)
  }
}
