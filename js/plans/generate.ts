import { withoutFence } from '../script/body.js'
import { systemPrompt } from './generate/prompt.js'
import type { Tool } from './tool.js'

export type CodePlanManifestEntry = Pick<Tool, 'name' | 'description' | 'parameters' | 'returns'>

export interface CodePlanPromptRequest {
  readonly tools: readonly Tool[]
  readonly task: string
  readonly input?: unknown
  readonly instructions?: string
  readonly ui?: { readonly kind: 'tagged-html' }
}

export interface CodePlanPrompt {
  readonly system: string
  readonly user: string
}

export interface GeneratedCodePlan {
  readonly summary: string
  readonly input: Record<string, unknown>
  readonly code: string
}

export interface CompletionContext {
  systemPrompt: string
  messages: { role: 'user'; content: string; timestamp: number }[]
}

/** A model's answer: its text, or a message with text parts. */
export type Completion =
  | string
  | {
      readonly content: string | readonly { readonly type: string; readonly text?: string }[]
      readonly stopReason?: string
      readonly errorMessage?: string
    }

export type GenerateCodePlanRequest<Model, Options, Message extends Completion> = (
  | CodePlanPromptRequest
  | { readonly prompt: CodePlanPrompt }
) & {
  /** Passed to `complete` as it is, like `options`. */
  readonly model?: Model
  readonly options?: Options
  complete(model: Model, context: CompletionContext, options?: Options): Message | Promise<Message>
}

export class GeneratedCodePlanParseError extends Error {
  override readonly name = 'GeneratedCodePlanParseError'
  readonly responseText: string
  readonly extractedText: string

  constructor(responseText: string, extractedText: string, cause: Error) {
    super(`The model's answer is not valid JSON: ${cause.message}`, { cause })
    this.responseText = responseText
    this.extractedText = extractedText
  }
}

interface WithJsonSchema {
  jsonSchema?: Record<'input' | 'output', (options: { target: string }) => object>
}

/** From a schema that implements Standard JSON Schema, as Zod's do. */
function jsonSchemaOf(tool: Tool, side: 'input' | 'output'): object | undefined {
  const { jsonSchema } = tool[side]['~standard'] as WithJsonSchema
  try {
    return jsonSchema?.[side]({ target: 'draft-2020-12' })
  } catch {
    // The standard has it throw for what JSON Schema cannot describe, such as a Date.
    return undefined
  }
}

/** What a model is told of each tool. */
export function createCodePlanManifest(tools: readonly Tool[]): CodePlanManifestEntry[] {
  return tools.map((tool) => {
    const parameters = tool.parameters ?? jsonSchemaOf(tool, 'input')
    const returns = tool.returns ?? jsonSchemaOf(tool, 'output')
    return {
      name: tool.name,
      description: tool.description,
      ...(parameters !== undefined && { parameters }),
      ...(returns !== undefined && { returns }),
    }
  })
}

export function createCodePlanPrompt(request: CodePlanPromptRequest): CodePlanPrompt {
  const { task, instructions, input = {}, tools, ui } = request
  if (typeof task !== 'string' || task.trim() === '') throw new TypeError('A prompt needs a task.')
  const user = { task, instructions, input, tools: createCodePlanManifest(tools) }
  return { system: systemPrompt(ui !== undefined), user: JSON.stringify(user, null, 2) }
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === 'object' && value !== null && !Array.isArray(value)
}

function textField(plan: Record<string, unknown>, name: string): string {
  const text = plan[name]
  if (typeof text === 'string' && text.trim() !== '') return text
  throw new TypeError(`A generated plan needs "${name}", a string that is not blank.`)
}

export function validateGeneratedCodePlan(plan: unknown): GeneratedCodePlan {
  if (!isRecord(plan)) throw new TypeError('A generated plan must be an object.')
  const summary = textField(plan, 'summary')
  const code = textField(plan, 'code')
  const { input } = plan
  if (!isRecord(input)) throw new TypeError('A generated plan needs "input", an object.')
  // Asked for a plain object, some models give { plain: { ... } }.
  const { plain, ...rest } = input
  return { summary, input: isRecord(plain) && Object.keys(rest).length === 0 ? plain : input, code }
}

export function parseGeneratedCodePlan(responseText: string): GeneratedCodePlan {
  const text = withoutFence(responseText).trim()
  const start = text.indexOf('{')
  const end = text.lastIndexOf('}')
  const extracted = start >= 0 && end > start ? text.slice(start, end + 1) : text
  let plan: unknown
  try {
    plan = JSON.parse(extracted)
  } catch (error) {
    throw new GeneratedCodePlanParseError(responseText, extracted, error as Error)
  }
  return validateGeneratedCodePlan(plan)
}

function textOf(message: Completion): string {
  if (typeof message === 'string') return message
  const { content, stopReason, errorMessage } = message
  if (stopReason === 'error' || stopReason === 'aborted' || stopReason === 'length') {
    throw new Error(errorMessage ?? `The model did not finish its plan: ${stopReason}.`)
  }
  if (typeof content === 'string') return content
  return content.map((part) => (part.type === 'text' ? part.text : '')).join('')
}

/** Asks a model for a plan through `complete`. It does not run the plan. */
export async function generateCodePlan<Model, Options, Message extends Completion>(
  request: GenerateCodePlanRequest<Model, Options, Message>,
): Promise<{ plan: GeneratedCodePlan; text: string; message: Message }> {
  if (typeof request.complete !== 'function') {
    throw new TypeError('generateCodePlan needs a complete(model, context, options) function.')
  }
  const given = 'prompt' in request ? request.prompt : undefined
  const { system, user } = given ?? createCodePlanPrompt(request as CodePlanPromptRequest)
  const context: CompletionContext = {
    systemPrompt: system,
    messages: [{ role: 'user', content: user, timestamp: Date.now() }],
  }
  const message = await request.complete(request.model as Model, context, request.options)
  const text = textOf(message)
  return { plan: parseGeneratedCodePlan(text), text, message }
}
