/** Asks a Standard Schema for the JSON Schema that a model is to follow. */
import { describeError } from '../runtime/failure.js'
import type { StandardSchemaV1 } from '../schema.js'

/** The part of https://standardschema.dev/json-schema that we use. */
interface JsonSchemaSource {
  jsonSchema?: { input(options: { target: string }): object }
}

/** Makes an error that says whose schema has the problem. */
type Unfit = (problem: string) => Error

/** Valibot keeps its converter in a package of its own, which no bundler may insist on. */
async function convertValibot(schema: StandardSchemaV1, unfit: Unfit): Promise<StandardSchemaV1> {
  try {
    const converter = await import(/* webpackIgnore: true */ '@valibot/to-json-schema')
    return converter.toStandardJsonSchema(schema as never)
  } catch {
    const remedy =
      'install @valibot/to-json-schema 1.5 or later; under webpack, also use its toStandardJsonSchema'
    throw unfit(`has a Valibot schema: ${remedy}`)
  }
}

export async function jsonSchemaOf(
  schema: StandardSchemaV1,
  unfit: Unfit,
  remedy: string,
): Promise<object> {
  const needsConverter =
    schema['~standard'].vendor === 'valibot' && !('jsonSchema' in schema['~standard'])
  const source = needsConverter ? await convertValibot(schema, unfit) : schema
  const { jsonSchema } = source['~standard'] as JsonSchemaSource
  if (!jsonSchema) throw unfit(`gives no JSON Schema: ${remedy}`)
  try {
    return { ...jsonSchema.input({ target: 'draft-2020-12' }), $schema: undefined }
  } catch (error) {
    throw unfit(`gives no JSON Schema (${describeError(error)}): ${remedy}`)
  }
}
