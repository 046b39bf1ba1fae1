/** The part of https://standardschema.dev that we use. Zod, Valibot and ArkType implement it. */
export interface StandardSchemaV1<Input = unknown, Output = Input> {
  readonly '~standard': {
    readonly version: 1
    readonly vendor: string
    readonly validate: (value: unknown) => Validation<Output> | Promise<Validation<Output>>
    readonly types?: { readonly input: Input; readonly output: Output } | undefined
  }
}

export type Validation<Output> =
  | { readonly value: Output; readonly issues?: undefined }
  | { readonly issues: readonly SchemaIssue[] }

export interface SchemaIssue {
  readonly message: string
  readonly path?: readonly (PropertyKey | { readonly key: PropertyKey })[] | undefined
}

/** An issue as data that can be copied into a plan. */
export interface PlainIssue {
  message: string
  path: (string | number)[]
}

type Types<Schema extends StandardSchemaV1> = NonNullable<Schema['~standard']['types']>
export type InferInput<Schema extends StandardSchemaV1> = Types<Schema>['input']
export type InferOutput<Schema extends StandardSchemaV1> = Types<Schema>['output']

const MAX_DESCRIBED_ISSUES = 5

export function isStandardSchema(value: unknown): value is StandardSchemaV1 {
  return typeof (value as StandardSchemaV1 | undefined)?.['~standard']?.validate === 'function'
}

export function plainIssue({ message, path = [] }: SchemaIssue): PlainIssue {
  const keys = Array.from(path, (step) => (typeof step === 'object' ? step.key : step))
  return { message, path: keys.map((key) => (typeof key === 'number' ? key : String(key))) }
}

export function describeIssues(issues: readonly SchemaIssue[]): string {
  const parts = issues
    .slice(0, MAX_DESCRIBED_ISSUES)
    .map(plainIssue)
    .map(({ message, path }) => (path.length > 0 ? `${path.join('.')}: ${message}` : message))
  if (issues.length > parts.length) parts.push(`and ${issues.length - parts.length} more`)
  return parts.join('; ')
}

/** Resolves to the parsed value, or rejects with an Error that carries `issues`. */
export async function parseStandardSchema<Schema extends StandardSchemaV1>(
  schema: Schema,
  value: unknown,
): Promise<InferOutput<Schema>> {
  const validation = await schema['~standard'].validate(value)
  if (!validation.issues) return validation.value
  throw Object.assign(new Error(describeIssues(validation.issues)), { issues: validation.issues })
}
