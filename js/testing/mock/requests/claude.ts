/** Anthropic Messages: the rules for a history, and its provider-neutral view. */

import { demand } from '../errors.js'
import { serverOf } from '../servers/index.js'
import { contentBlocks, extendPrefix, verify } from '../signatures.js'
import type { ApiView, Medium, MockOptions, MockRequest, SeenMessage } from '../types.js'
import type { Block, Body, WireMessage } from '../wire.js'
import type { Traits } from './claude-settings.js'
import { checkSettings, isDeclared, modelTraits } from './claude-settings.js'
import { checkFields, checkImage, checkPdf, isObject, matches, message } from './common.js'

interface Turn {
  role: string
  path: string
  blocks: Block[]
}

type Visit = (block: Block, prefix: string, path: string) => void

const MAX_IMAGE_BYTES = 5 * 1024 * 1024
const DOCUMENT_FIELDS = ['type', 'source', 'title', 'context', 'citations', 'cache_control']
const ROLE_OF_BLOCK: Record<string, string> = {
  tool_use: 'assistant',
  thinking: 'assistant',
  redacted_thinking: 'assistant',
  tool_result: 'user',
  image: 'user',
  document: 'user',
}
const OPENAI_BLOCKS = [
  'input_text',
  'output_text',
  'input_image',
  'image_url',
  'input_file',
  'file',
  'reasoning',
  'function_call',
]

const isThinking = (block: Block) => block.type === 'thinking' || block.type === 'redacted_thinking'
const ofType = (blocks: Block[], type: string) => blocks.filter((block) => block.type === type)
const imageOf = ({ source }: Block): Medium =>
  source.type === 'base64'
    ? { mimeType: source.media_type, data: source.data }
    : { url: source.url }

/** The API joins adjacent messages of one role. */
function turnsOf(messages: WireMessage[]): Turn[] {
  const turns: Turn[] = []
  for (const [index, { role, content }] of messages.entries()) {
    if (turns.at(-1)?.role !== role) turns.push({ role, path: `messages.${index}`, blocks: [] })
    turns.at(-1)?.blocks.push(...contentBlocks(content))
  }
  return turns
}

function checkBlock(block: Block, role: string, path: string) {
  demand(
    typeof block.type === 'string' && !OPENAI_BLOCKS.includes(block.type),
    `${path}.type: Input is not valid`,
  )
  demand(
    (ROLE_OF_BLOCK[block.type] ?? role) === role,
    `${path}: ${block.type} blocks are not allowed for ${role}`,
  )
  switch (block.type) {
    case 'text':
      demand(
        matches(/\S/, block.text),
        `${path}: text content blocks must contain non-whitespace text`,
      )
      break
    case 'image':
      if (block.source.type !== 'base64') break
      checkImage(imageOf(block), path)
      demand(block.source.data.length <= MAX_IMAGE_BYTES, `${path}: image exceeds 5 MB maximum`)
      break
    case 'document':
      checkFields(block, DOCUMENT_FIELDS, `${path}.document.`)
      demand(block.title !== '', `${path}.document.title: String should have at least 1 character`)
      if (block.source.type === 'base64') checkPdf(imageOf(block), `${path}.document.source`)
      break
    case 'tool_use':
      demand(
        matches(/^[a-zA-Z0-9_-]+$/, block.id),
        `${path}.id: String should match pattern '^[a-zA-Z0-9_-]+$'`,
      )
      demand(matches(/./, block.name), `${path}.name: String should have at least 1 character`)
      demand(isObject(block.input), `${path}.input: Input should be a valid dictionary`)
      break
    case 'tool_result':
      checkFields(
        block,
        ['type', 'tool_use_id', 'content', 'is_error', 'cache_control'],
        `${path}.`,
      )
      demand(
        !block.is_error || block.content?.length,
        `${path}: content cannot be empty if is_error is true`,
      )
      if (typeof block.content === 'string') break
      for (const [index, part] of contentBlocks(block.content).entries()) {
        demand(
          !block.is_error || part.type === 'text',
          `${path}.tool_result: all content must be type \`text\` if \`is_error\` is true`,
        )
        checkBlock(part, role, `${path}.content.${index}`)
      }
      break
  }
}

function checkMessages({ system, messages }: Body) {
  demand(messages.length > 0, 'messages: at least one message is required')
  if (Array.isArray(system)) {
    for (const [index, block] of system.entries()) checkBlock(block, 'system', `system.${index}`)
  }
  for (const [index, entry] of messages.entries()) {
    const path = `messages.${index}`
    checkFields(entry, ['role', 'content'], `${path}.`)
    demand(
      ['user', 'assistant', 'system'].includes(entry.role),
      `${path}.role: Unexpected role "${entry.role}"`,
    )
    demand(entry.content?.length > 0, `${path}: all messages must have non-empty content`)
    for (const [position, block] of contentBlocks(entry.content).entries()) {
      checkBlock(block, entry.role, `${path}.content.${position}`)
    }
  }
}

function checkPairing(turns: Turn[]) {
  const seen = new Set()
  let open = new Set()
  for (const { blocks, path } of [...turns, { blocks: [], path: 'messages' }]) {
    for (const [index, block] of blocks.entries()) {
      if (block.type !== 'tool_result') continue
      demand(
        open.delete(block.tool_use_id),
        `${path}: unexpected tool_use_id in tool_result: ${block.tool_use_id}`,
      )
      demand(
        index === 0 || blocks[index - 1].type === 'tool_result',
        `${path}: tool_result blocks must come first`,
      )
    }
    demand(
      open.size === 0,
      `${path}: tool_use ids were found without tool_result blocks immediately after: ${[...open]}`,
    )
    open = new Set()
    for (const { id } of ofType(blocks, 'tool_use')) {
      demand(!seen.has(id), `${path}: tool_use ids must be unique: ${id}`)
      seen.add(id)
      open.add(id)
    }
  }
}

function checkFallback({ blocks, path }: Turn) {
  const boundary = blocks.findLastIndex((block) => block.type === 'fallback')
  for (const block of blocks.slice(0, Math.max(boundary, 0))) {
    const unanswered =
      block.type === 'server_tool_use' && !blocks.some((other) => other.tool_use_id === block.id)
    const stale = isThinking(block) || block.type === 'tool_use' || unanswered
    demand(!stale, `${path}: ${block.type} blocks cannot precede a fallback block`)
  }
}

function checkOrder(turns: Turn[], traits: Traits) {
  for (const [index, turn] of turns.entries()) {
    checkFallback(turn)
    if (turn.role !== 'system') continue
    demand(
      traits.systemRole,
      `${turn.path}: This model does not support the system role in messages.`,
    )
    const placed = turns[index - 1]?.role === 'user' && turns[index + 1]?.role !== 'user'
    demand(
      placed,
      `${turn.path}: a system message must follow a user message and come last or before an assistant`,
    )
  }
  const last = turns.at(-1) as Turn
  const paused = last.blocks.some((block) =>
    ['server_tool_use', 'mcp_tool_use', 'compaction'].includes(block.type),
  )
  demand(
    last.role !== 'assistant' || paused || traits.prefill,
    'This model does not support assistant message prefill. The conversation must end with a user message.',
  )
}

/** Calls `visit(block, prefix, path)` for each message block, and gives the digest of the whole request. */
function walkPrefix(body: Body, visit: Visit = () => {}): string {
  let prefix = ''
  for (const tool of body.tools ?? []) prefix = extendPrefix(prefix, 'tool', tool)
  for (const block of contentBlocks(body.system)) prefix = extendPrefix(prefix, 'system', block)
  for (const { role, blocks, path } of turnsOf(body.messages)) {
    for (const block of blocks) {
      visit(block, prefix, path)
      prefix = extendPrefix(prefix, role, block)
    }
  }
  return prefix
}

function checkSignatures(body: Body, traits: Traits, options: MockOptions) {
  const drops = body.thinking?.block_binding?.prefix_mismatch_behavior === 'drop_block'
  walkPrefix(body, (block, prefix, path) => {
    if (!isThinking(block)) return
    const [signature, content] =
      block.type === 'thinking' ? [block.signature, block.thinking] : [block.data, '']
    const verdict = verify(signature, 'claude', content, prefix, options)
    demand(verdict !== 'invalid', `${path}: Invalid \`signature\` in \`${block.type}\` block`)
    demand(
      verdict === 'valid' || !traits.binds || drops,
      `${path}: Invalid \`signature\` in \`${block.type}\` block: it is bound to a different conversation`,
    )
  })
}

export function check(request: MockRequest, options: MockOptions): void {
  const { body } = request
  const traits = modelTraits(body.model, serverOf(options))
  const turns = turnsOf(body.messages)
  checkSettings(request, traits)
  checkMessages(body)
  checkPairing(turns)
  checkOrder(turns, traits)
  checkSignatures(body, traits, options)
}

function partsOf(blocks: Block[]) {
  return {
    texts: ofType(blocks, 'text').map((block) => block.text),
    images: ofType(blocks, 'image').map(imageOf),
    files: ofType(blocks, 'document').map((block) => ({ ...imageOf(block), name: block.title })),
  }
}

function viewMessages({ role, content }: WireMessage): SeenMessage[] {
  const blocks = contentBlocks(content)
  const results = ofType(blocks, 'tool_result').map((block) =>
    message('tool', {
      id: block.tool_use_id,
      isError: block.is_error === true,
      ...partsOf(contentBlocks(block.content)),
    }),
  )
  if (results.length === blocks.length) return results
  const thinking = blocks.filter(isThinking).map((block) => block.thinking ?? '')
  const calls = ofType(blocks, 'tool_use').map(({ id, name, input }) => ({ id, name, input }))
  return [...results, message(role, { ...partsOf(blocks), thinking, calls })]
}

export function view(body: Body): ApiView {
  return {
    system: partsOf(contentBlocks(body.system)).texts.join('\n'),
    tools: (body.tools ?? []).filter(isDeclared).map(({ name, description, input_schema }) => ({
      name,
      description,
      parameters: input_schema,
    })),
    providerTools: (body.tools ?? []).filter((tool) => !isDeclared(tool)),
    effort: body.output_config?.effort,
    messages: body.messages.flatMap(viewMessages),
    prefix: walkPrefix(body),
  }
}
