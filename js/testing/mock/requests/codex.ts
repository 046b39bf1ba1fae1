/** OpenAI Responses: the rules for a request, and its provider-neutral view. */

import { demand } from '../errors.js'
import { verify } from '../signatures.js'
import type { ApiView, MockOptions, MockRequest, SeenMessage } from '../types.js'
import type { Body, Item, WireTool } from '../wire.js'
import {
  checkFields,
  checkFile,
  checkImageUrl,
  checkToolNames,
  fileOf,
  imageOfUrl,
  matches,
  message,
  parseOrUndefined,
} from './common.js'
import { checkResponsesModel } from './openai-models.js'
import { checkOpenAiSchema } from './schemas.js'
import { checkResponsesChoice } from './tool-choice.js'

const FIELDS =
  `model instructions input tools tool_choice parallel_tool_calls reasoning text max_output_tokens stream
  stream_options store include prompt_cache_key prompt_cache_options previous_response_id context_management
  service_tier metadata truncation temperature top_p safety_identifier user`.split(/\s+/)
const ALWAYS_REASONING = ['low', 'medium', 'high', 'xhigh', 'max']
const ALL_EFFORTS = ['none', 'minimal', ...ALWAYS_REASONING]
const EFFORTS: [RegExp, string[]][] = [
  [/gpt-(6(\.[23])?-astra|6\.[12]-sol)/, ALWAYS_REASONING],
  [/gpt-5\.[245]/, ['none', 'low', 'medium', 'high', 'xhigh']],
  [/gpt-(6|5\.6)/, ['none', ...ALWAYS_REASONING]],
]
const CALLS = ['function_call', 'custom_tool_call']
const OUTPUTS = CALLS.map((type) => `${type}_output`)

const isDeclared = (tool: WireTool) => ['function', 'custom'].includes(tool.type)
const typeOf = (item: Item) => item.type ?? 'message'
const isModelOutput = (item: Item) =>
  typeOf(item) === 'message' ? item.role === 'assistant' : !OUTPUTS.includes(item.type)

export const itemsOf = (input: Body['input'] = []): Item[] =>
  typeof input === 'string' ? [{ role: 'user', content: input } as Item] : input

function checkSettings(body: Body, options: MockOptions) {
  checkFields(body, FIELDS)
  checkResponsesModel(body, options)
  demand(
    !body.previous_response_id,
    `Previous response with id '${body.previous_response_id}' not found.`,
    {
      code: 'previous_response_not_found',
    },
  )
  const { effort, summary } = body.reasoning ?? {}
  const efforts = EFFORTS.find(([pattern]) => pattern.test(body.model))?.[1] ?? ALL_EFFORTS
  demand(
    effort === undefined || efforts.includes(effort),
    `This model does not support effort '${effort}'.`,
  )
  demand(
    [undefined, 'auto', 'concise', 'detailed'].includes(summary),
    "Invalid value for 'reasoning.summary'.",
  )
  demand(
    (body.prompt_cache_key ?? '').length <= 64,
    "Invalid 'prompt_cache_key': longer than 64 characters.",
  )

  const declared = (body.tools ?? []).filter(isDeclared)
  checkToolNames(
    declared.map((tool) => tool.name),
    64,
  )
  for (const [index, tool] of (body.tools ?? []).entries()) {
    const param = `tools[${index}].parameters`
    if (tool.type === 'function') checkOpenAiSchema(tool, param)
    else demand(tool.parameters === undefined, `Unknown parameter: '${param}'.`, { param })
  }
  checkResponsesChoice(body)
}

function checkParts(content: Item['content'], role: string, path: string) {
  if (typeof content === 'string') return
  demand(Array.isArray(content), `Invalid type for '${path}': expected a string or an array.`)
  const allowed =
    role === 'assistant' ? ['output_text', 'refusal'] : ['input_text', 'input_image', 'input_file']
  for (const part of content) {
    demand(
      allowed.includes(part.type),
      `Invalid value: '${part.type}' in '${path}'. Supported values are: ${allowed}.`,
    )
    if (part.type.endsWith('_text'))
      demand(typeof part.text === 'string', `Missing required parameter: '${path}.text'.`)
    if (part.type === 'input_image' && !part.file_id) checkImageUrl(part.image_url, path)
    if (part.type === 'input_file') checkFile(part, path)
  }
}

function checkItem(item: Item, path: string) {
  if (typeOf(item) === 'message') {
    demand(
      ['user', 'assistant', 'system', 'developer'].includes(item.role),
      `Invalid value for '${path}.role'.`,
    )
    checkParts(item.content, item.role, `${path}.content`)
  } else if (CALLS.includes(item.type)) {
    const field = item.type === 'function_call' ? 'arguments' : 'input'
    demand(
      matches(/^.{1,64}$/, item.call_id),
      `Invalid '${path}.call_id': expected 1 to 64 characters.`,
    )
    demand(
      matches(/^[a-zA-Z0-9_-]+$/, item.name),
      `Invalid '${path}.name': string does not match pattern.`,
    )
    demand(
      typeof item[field] === 'string',
      `Invalid type for '${path}.${field}': expected a string.`,
    )
  } else if (OUTPUTS.includes(item.type)) {
    checkFields(item, ['type', 'id', 'call_id', 'output', 'status', 'caller'], `${path}.`)
    checkParts(item.output, 'tool', `${path}.output`)
  }
}

function checkPairing(items: Item[]) {
  const seen = new Set()
  const open = new Map()
  for (const { type, call_id } of items) {
    if (CALLS.includes(type)) {
      demand(!seen.has(call_id), `Duplicate call_id ${call_id}: call ids must be unique.`)
      seen.add(call_id)
      open.set(call_id, `${type}_output`)
    } else if (OUTPUTS.includes(type)) {
      demand(open.get(call_id) === type, `No tool call found for ${type} with call_id ${call_id}.`)
      open.delete(call_id)
    }
  }
  demand(open.size === 0, `No tool output found for function call ${[...open.keys()]}.`)
}

function checkReasoning(item: Item, next: Item | undefined, stored: boolean, options: MockOptions) {
  demand(Array.isArray(item.summary), `Missing required parameter 'summary' of item '${item.id}'.`)
  demand(
    next !== undefined && isModelOutput(next),
    `Item '${item.id}' of type 'reasoning' was provided without its required following item.`,
  )
  if (!item.encrypted_content) {
    // Recordings include stored responses, and servers that do not encrypt their reasoning.
    demand(
      stored || options.foreignSignatures,
      `Item with id '${item.id}' not found. Items are not persisted when \`store\` is false.`,
    )
    return
  }
  const summary = item.summary.map((part) => part.text).join('')
  demand(
    verify(item.encrypted_content, 'codex', summary, '', options) === 'valid',
    `The encrypted content for item ${item.id} could not be verified.`,
    { code: 'invalid_encrypted_content' },
  )
}

export function check({ body }: MockRequest, options: MockOptions): void {
  checkSettings(body, options)
  const items = itemsOf(body.input)
  demand(items.length > 0, "Missing required parameter: 'input'.")
  const stored = body.store !== false
  const ids = new Set()
  for (const [index, item] of items.entries()) {
    checkItem(item, `input[${index}]`)
    if (item.type === 'reasoning') checkReasoning(item, items[index + 1], stored, options)
    demand(stored || item.type !== 'item_reference', `Item with id '${item.id}' not found.`)
    if (!item.id) continue

    // The mock writes an item's reasoning item into its id, to know it again without state.
    const reasoning = /_after_(rs_\w+)$/.exec(item.id)?.[1]
    demand(
      !reasoning || ids.has(reasoning),
      `Item '${item.id}' was provided without its required 'reasoning' item: '${reasoning}'.`,
    )
    demand(
      options.foreignSignatures || !ids.has(item.id),
      `Duplicate item found with id ${item.id}.`,
    )
    ids.add(item.id)
  }
  checkPairing(items)
}

function partsOf(content: Item['content']) {
  if (typeof content === 'string') return { texts: [content], images: [] }
  return {
    texts: content.filter((part) => 'text' in part).map((part) => part.text),
    images: content
      .filter((part) => part.type === 'input_image')
      .map((part) => imageOfUrl(part.image_url)),
    files: content.filter((part) => part.type === 'input_file').map(fileOf),
  }
}

function addOutput(reply: SeenMessage, item: Item) {
  const call = { id: item.call_id, name: item.name }
  if (typeOf(item) === 'message') reply.texts.push(...partsOf(item.content).texts)
  if (item.type === 'reasoning') reply.thinking.push(item.summary.map((part) => part.text).join(''))
  if (item.type === 'function_call')
    reply.calls.push({ ...call, input: parseOrUndefined(item.arguments || '{}') })
  if (item.type === 'custom_tool_call')
    reply.calls.push({ ...call, input: { code: item.input }, raw: item.input })
}

export function view(body: Body): ApiView {
  const messages: SeenMessage[] = []
  for (const item of itemsOf(body.input)) {
    if (isModelOutput(item)) {
      if (messages.at(-1)?.role !== 'assistant') messages.push(message('assistant'))
      addOutput(messages.at(-1) as SeenMessage, item)
    } else if (OUTPUTS.includes(item.type)) {
      messages.push(message('tool', { id: item.call_id, ...partsOf(item.output) }))
    } else {
      messages.push(message(item.role === 'user' ? 'user' : 'system', partsOf(item.content)))
    }
  }
  return {
    system: body.instructions ?? '',
    tools: (body.tools ?? []).filter(isDeclared).map(({ name, description, parameters }) => ({
      name,
      description,
      parameters,
    })),
    providerTools: (body.tools ?? []).filter((tool) => !isDeclared(tool)),
    effort: body.reasoning?.effort,
    messages,
  }
}
