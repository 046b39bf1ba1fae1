import {
  type InferInput,
  type InferOutput,
  isStandardSchema,
  type StandardSchemaV1,
} from '../schema.js'
import { Err, Ok, type Result } from './result.js'

export { parseStandardSchema, type StandardSchemaV1 } from '../schema.js'

export interface ToolSpec<
  Input extends StandardSchemaV1 = StandardSchemaV1,
  Output extends StandardSchemaV1 = StandardSchemaV1,
> {
  readonly description: string
  readonly input: Input
  readonly output: Output
  /** Describes the input to a model. Nothing is checked against it. */
  readonly parameters?: unknown
  /** Describes the output to a model. */
  readonly returns?: unknown
}

export interface Tool<
  Name extends string = string,
  Input extends StandardSchemaV1 = StandardSchemaV1,
  Output extends StandardSchemaV1 = StandardSchemaV1,
> extends ToolSpec<Input, Output> {
  readonly name: Name
}

export interface ToolTree {
  readonly [key: string]: ToolSpec | ToolTree
}

type ToolsOf<Tree, Prefix extends string = ''> = string extends keyof Tree
  ? Tool
  : {
      [Key in keyof Tree & string]: Tree[Key] extends ToolSpec<infer Input, infer Output>
        ? Tool<`${Prefix}${Key}`, Input, Output>
        : ToolsOf<Tree[Key], `${Prefix}${Key}.`>
    }[keyof Tree & string]

export interface ToolExecutionError {
  readonly code: string
  readonly message: string
  readonly retryable?: boolean
  readonly details?: unknown
}

export type ToolResult<Output = unknown> = Result<Output, ToolExecutionError>

export interface ToolHandlerContext<Input = unknown, Output = unknown> {
  readonly input: Input
  /** Aborts when the plan is aborted or fails, or its UI is destroyed. */
  readonly signal: AbortSignal
  ok(data: Output): ToolResult<Output>
  err(error: ToolExecutionError): ToolResult<Output>
  /** Counts from 1. */
  readonly attempt: number
  readonly maxAttempts: number
}

/** Declared as a method, so that a handler of any input fits a `ToolHandlerMap`. */
export type ToolHandler<Input = unknown, Output = unknown> = {
  handle(
    context: ToolHandlerContext<Input, Output>,
  ): ToolResult<Output> | Promise<ToolResult<Output>>
}['handle']

export type ToolHandlerMap = { readonly [name: string]: ToolHandler | undefined }

export type ToolHandlerMapFor<Tools extends readonly Tool[]> = {
  readonly [Each in Tools[number] as Each['name']]?: ToolHandler<
    InferOutput<Each['input']>,
    InferInput<Each['output']>
  >
}

export function ok<Output>(data: Output): ToolResult<Output> {
  return new Ok(data)
}

export function err<Output = never>(error: ToolExecutionError): ToolResult<Output> {
  return new Err({ ...error, retryable: error.retryable ?? false })
}

function collect(node: unknown, path: readonly string[]): Tool[] {
  const name = path.join('.')
  if (typeof node !== 'object' || node === null || Array.isArray(node)) {
    throw new TypeError(`"${name}" must be a tool or an object of tools.`)
  }
  const { description, input, output, parameters, returns } = node as ToolSpec
  if (typeof description !== 'string' && !isStandardSchema(input) && !isStandardSchema(output)) {
    return Object.entries(node).flatMap(([key, child]) => collect(child, [...path, key]))
  }
  if (name === '') throw new TypeError('A tool needs a name: defineTools({ name: tool }).')
  if (typeof description !== 'string') throw new TypeError(`Tool "${name}" needs a description.`)
  for (const [field, schema] of Object.entries({ input, output })) {
    if (!isStandardSchema(schema)) {
      throw new TypeError(`Tool "${name}" needs a Standard Schema as its ${field}.`)
    }
  }
  return [
    {
      name,
      description,
      input,
      output,
      ...(parameters !== undefined && { parameters }),
      ...(returns !== undefined && { returns }),
    },
  ]
}

/** Flattens namespaces into a list in which each tool is named by its keys, joined with dots. */
export function defineTools<const Tree extends ToolTree>(tree: Tree): ToolsOf<Tree>[] {
  return collect(tree, []) as ToolsOf<Tree>[]
}
