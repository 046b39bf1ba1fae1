/** Structured output: where each API has its schema, and the part of JSON Schema that each vendor takes. */

import { demand } from '../errors.js'
import type { MockRequest } from '../types.js'
import type { Body, OutputFormat, Schema } from '../wire.js'
import { checkFields, isObject, matches } from './common.js'
import { lacksItems, subschemas } from './schemas.js'

const NOTES = ['title', 'description', 'default', '$defs', 'definitions', '$schema']
const SHARED =
  `type properties required additionalProperties items enum const anyOf $ref format pattern
  minItems`.split(/\s+/)
const OPENAI =
  'minimum maximum exclusiveMinimum exclusiveMaximum multipleOf minLength maxLength maxItems'.split(
    ' ',
  )
const FORMATS = 'date-time time date duration email hostname ipv4 ipv6 uuid'.split(' ')

const hasType = (schema: Schema, type: string) => [schema.type].flat().includes(type)
const optionalOf = ({ properties = {}, required = [] }: Schema) =>
  Object.keys(properties).filter((name) => !required.includes(name))

/** The schema to which a request binds its answer. */
export const outputOf = (body: Body) =>
  (body.output_config?.format ?? body.text?.format ?? body.response_format?.json_schema)?.schema

function isRecursive(root: Schema, schema = root, within: string[] = []): boolean {
  return [...subschemas(schema)].some(([{ $ref }, path]) => {
    if (!$ref || ['$defs', 'definitions'].includes(path[0])) return false
    const [, ...keys] = $ref.split('/')
    const target = keys.reduce((holder, key) => holder[key] as Schema, root)
    return within.includes($ref) || isRecursive(root, target, [...within, $ref])
  })
}

function checkAnthropic(format: OutputFormat, model: string) {
  const rule = (condition: unknown, reason: string) =>
    demand(condition, `output_config.format.schema: ${reason}`)
  demand(!/^claude-3/.test(model), `'${model}' does not support output format.`)
  checkFields(format, ['type', 'schema'], 'output_config.format.')
  demand(format.type === 'json_schema', "output_config.format.type: Input should be 'json_schema'")
  rule(isObject(format.schema), 'Field required')
  rule(!isRecursive(format.schema), 'Circular reference detected in schema definitions.')
  const all = [...subschemas(format.schema)].map(([schema]) => schema)
  for (const schema of all) {
    const keywords = Object.keys(schema).filter((keyword) => !NOTES.includes(keyword))
    for (const keyword of keywords)
      rule([...SHARED, 'allOf'].includes(keyword), `property '${keyword}' is not supported`)
    rule(keywords.length > 0, 'Empty schema ({}) that accepts any JSON value is not supported.')
    rule(!schema.anyOf || keywords.length === 1, "For 'anyOf', other keywords are not supported")
    rule((schema.minItems ?? 0) <= 1, "'minItems' values other than 0 or 1 are not supported")
    rule([undefined, 'uri', ...FORMATS].includes(schema.format), 'the format is not supported')
    rule(!schema.enum?.some((value) => Object(value) === value), 'Enum values must be simple')
    rule(
      !hasType(schema, 'object') || schema.additionalProperties === false,
      "For 'object' type, 'additionalProperties' must be explicitly set to false",
    )
  }
  const unions = all.filter((schema) => schema.anyOf || Array.isArray(schema.type))
  demand(all.flatMap(optionalOf).length <= 24, 'Schemas contains too many optional parameters.')
  demand(unions.length <= 16, 'Schemas contains too many parameters with union types.')
}

function checkOpenAi({ name, schema: root, strict }: OutputFormat, model: string, param: string) {
  demand(
    !/^gpt-(3|4$|4-)/.test(model),
    `Invalid parameter: '${param}' of type 'json_schema' is not supported with this model.`,
    { param },
  )
  demand(matches(/^[\w-]{1,64}$/, name), `Missing required parameter: '${param}.name'.`, { param })
  const rule = (condition: unknown, reason: string) =>
    demand(condition, `Invalid schema for response_format '${name}': ${reason}`, { param })
  rule(root.type === 'object' && !root.anyOf, `schema must be a JSON Schema of 'type: "object"'.`)
  if (!strict) return
  for (const [schema, path] of subschemas(root)) {
    const here = (condition: unknown, reason: string) =>
      rule(condition, `In context=(${path}), ${reason}.`)
    for (const keyword of Object.keys(schema))
      here([...NOTES, ...SHARED, ...OPENAI].includes(keyword), `'${keyword}' is not permitted`)
    here(schema.type || schema.anyOf || schema.$ref, "schema must have a 'type' key")
    here(!schema.$ref || Object.keys(schema).length === 1, '$ref cannot have keywords')
    here(!lacksItems(schema), 'array schema missing items')
    here(
      [undefined, ...FORMATS].includes(schema.format),
      `'${schema.format}' is not a valid format`,
    )
    if (!hasType(schema, 'object')) continue
    here(schema.additionalProperties === false, "'additionalProperties' is required to be false")
    here(schema.required && optionalOf(schema).length === 0, "'required' must include every key")
  }
}

export function checkOutput({ provider, body }: MockRequest): void {
  const { model, output_config, text, response_format } = body
  if (provider === 'claude' && output_config?.format) checkAnthropic(output_config.format, model)
  if (provider === 'codex' && text?.format?.type === 'json_schema')
    checkOpenAi(text.format, model, 'text.format')
  if (provider === 'chat' && response_format?.type === 'json_schema')
    checkOpenAi(response_format.json_schema, model, 'response_format')
}
