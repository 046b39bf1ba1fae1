/** Chat Completions: the rules of OpenAI and of compatible servers taken together, and the provider-neutral view. */

import { demand } from '../errors.js'
import { contentBlocks, verify } from '../signatures.js'
import type { ApiView, MockOptions, MockRequest, SeenMessage } from '../types.js'
import type { Body, ChatCall, WireMessage } from '../wire.js'
import {
  checkFile,
  checkImageUrl,
  checkToolNames,
  fileOf,
  imageOfUrl,
  isObject,
  matches,
  message,
  parseOrUndefined,
} from './common.js'
import { checkChatModel } from './openai-models.js'
import { checkOpenAiSchema } from './schemas.js'
import { checkChatChoice } from './tool-choice.js'

export const isMistral = (model: string) => /^(mi[sx]|magis|minis|code|dev)s?tral/.test(model)

function checkSettings(body: Body) {
  demand(body.messages.length > 0, "Invalid 'messages': empty array.")
  demand(body.tools?.length !== 0, "Invalid 'tools': empty array.")
  checkChatModel(body)
  const tools = body.tools ?? []
  for (const [index, tool] of tools.entries()) {
    demand(
      tool.type === 'function' && tool.function,
      `Missing required parameter: 'tools[${index}].function'.`,
    )
    checkOpenAiSchema(tool.function, `tools[${index}].function.parameters`)
  }
  checkToolNames(
    tools.map((tool) => tool.function.name),
    64,
  )
  checkChatChoice(body)
}

function checkContent({ role, content, tool_calls, refusal }: WireMessage, path: string) {
  demand(
    ['system', 'user', 'assistant', 'tool'].includes(role),
    `Invalid value for '${path}.role': '${role}'.`,
  )
  if (role === 'assistant') {
    demand(tool_calls?.length !== 0, `Invalid '${path}.tool_calls': empty array.`)
    demand(
      content?.length > 0 || tool_calls || refusal,
      `${path}: an assistant message needs content or tool_calls.`,
    )
  } else {
    demand(
      typeof content === 'string' || content?.length > 0,
      `Invalid '${path}.content': expected a string or parts.`,
    )
  }
  for (const part of contentBlocks(content)) {
    if (part.type === 'image_url') {
      demand(role === 'user', `${path}: Image URLs are only allowed for messages with role 'user'.`)
      checkImageUrl(part.image_url.url, path)
    } else if (part.type === 'file' && role === 'user') {
      checkFile(part.file, `${path}.file`)
    } else {
      demand(
        ['text', 'refusal'].includes(part.type),
        `Invalid value: '${part.type}' in '${path}.content'.`,
      )
    }
  }
}

function checkCall(
  { id, type, function: call }: ChatCall,
  path: string,
  model: string,
  options: MockOptions,
) {
  const pattern = options.foreignSignatures
    ? /./
    : isMistral(model)
      ? /^[a-zA-Z0-9]{9}$/
      : /^.{1,40}$/
  demand(matches(pattern, id), `Invalid '${path}.id': must match ${pattern.source}.`)
  demand(type === 'function', `Invalid value for '${path}.type'.`)
  demand(
    matches(/^[a-zA-Z0-9_-]+$/, call.name),
    `Invalid '${path}.function.name': string does not match pattern.`,
  )
  // Ollama, llama.cpp and vLLM parse past arguments to fill their chat template.
  demand(
    typeof call.arguments === 'string' && isObject(parseOrUndefined(call.arguments || '{}')),
    `Invalid '${path}.function.arguments': expected a string that holds a JSON object.`,
  )
}

function checkReasoning(entry: WireMessage, path: string, model: string, options: MockOptions) {
  for (const detail of entry.reasoning_details ?? []) {
    const signature = detail.signature ?? detail.data
    if (signature === undefined && options.foreignSignatures) continue
    const verdict = verify(signature, 'chat', detail.text ?? '', '', options)
    demand(verdict === 'valid', `${path}.reasoning_details: Invalid \`signature\``)
  }
  // The mock starts the ids of calls that followed reasoning with "call_r", to know them again without state.
  if (
    model.startsWith('deepseek') &&
    entry.tool_calls?.some((call) => call.id.startsWith('call_r'))
  ) {
    demand(
      typeof entry.reasoning_content === 'string',
      `Missing \`reasoning_content\` field in ${path}.`,
    )
  }
}

function checkPairing(messages: WireMessage[]) {
  const seen = new Set()
  const open = new Set()
  for (const entry of [...messages, { role: 'end' } as WireMessage]) {
    if (entry.role === 'tool') {
      demand(
        open.delete(entry.tool_call_id),
        `Tool message ${entry.tool_call_id} does not answer a preceding tool call.`,
      )
      continue
    }
    demand(
      open.size === 0,
      `An assistant message with 'tool_calls' must be followed by tool messages for: ${[...open]}`,
    )
    for (const { id } of entry.tool_calls ?? []) {
      demand(!seen.has(id), `Duplicate tool call id ${id}: ids must be unique.`)
      seen.add(id)
      open.add(id)
    }
  }
}

export function check({ body }: MockRequest, options: MockOptions): void {
  checkSettings(body)
  for (const [index, entry] of body.messages.entries()) {
    const path = `messages[${index}]`
    checkContent(entry, path)
    for (const [position, call] of (entry.tool_calls ?? []).entries()) {
      checkCall(call, `${path}.tool_calls[${position}]`, body.model, options)
    }
    checkReasoning(entry, path, body.model, options)
  }
  checkPairing(body.messages)
}

function thinkingOf(entry: WireMessage): string[] {
  if (entry.reasoning_details)
    return entry.reasoning_details.map((detail) => detail.text ?? detail.summary ?? '')
  const text = entry.reasoning_content ?? entry.reasoning
  return typeof text === 'string' ? [text] : []
}

function viewMessage(entry: WireMessage): SeenMessage {
  const parts = contentBlocks(entry.content)
  return message(entry.role, {
    ...(entry.role === 'tool' && { id: entry.tool_call_id }),
    texts: parts.filter((part) => part.type === 'text').map((part) => part.text),
    images: parts
      .filter((part) => part.type === 'image_url')
      .map((part) => imageOfUrl(part.image_url.url)),
    files: parts.filter((part) => part.type === 'file').map((part) => fileOf(part.file)),
    thinking: thinkingOf(entry),
    calls: (entry.tool_calls ?? []).map(({ id, function: call }) => ({
      id,
      name: call.name,
      input: parseOrUndefined(call.arguments || '{}'),
    })),
  })
}

export function view(body: Body): ApiView {
  const messages = body.messages.map(viewMessage)
  const system = messages[0]?.role === 'system' ? messages.shift() : undefined
  return {
    system: system?.texts.join('\n') ?? '',
    tools: (body.tools ?? []).map(({ function: { name, description, parameters } }) => ({
      name,
      description,
      parameters,
    })),
    providerTools: [],
    effort: body.reasoning_effort,
    messages,
  }
}
