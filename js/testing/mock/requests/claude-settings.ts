/** What the Messages API demands of a request, apart from its messages. */

import { demand } from '../errors.js'
import type { Server } from '../servers/index.js'
import { contentBlocks } from '../signatures.js'
import type { MockRequest } from '../types.js'
import type { Body, WireTool } from '../wire.js'
import { checkFields, checkToolNames, matches } from './common.js'
import { outputRefusal } from './limits.js'
import { checkAnthropicSchema } from './schemas.js'
import { checkClaudeChoice } from './tool-choice.js'

const FIELDS =
  `model max_tokens messages stream system tools tool_choice thinking output_config cache_control
  stop_sequences container metadata service_tier context_management compaction resumption mcp_servers
  temperature top_p top_k`.split(/\s+/)
const EFFORTS = ['low', 'medium', 'high', 'xhigh', 'max']
const UP_TO_HIGH = [undefined, 'low', 'medium', 'high']

export interface Traits {
  thinking: string[]
  efforts: string[]
  output: number
  /** Its thinking is tied to all that came before. */
  binds?: boolean
  systemRole?: boolean
  sampling?: boolean
  prefill?: boolean
  /** The type of thinking that takes no effort above `high`. */
  onlyUpToHigh?: string
}

const NEWEST = {
  thinking: ['adaptive'],
  efforts: EFFORTS,
  output: 128_000,
  binds: true,
  systemRole: true,
}
const UNBOUND = { ...NEWEST, binds: false }
const OPTIONAL = { ...UNBOUND, thinking: ['adaptive', 'disabled'] }
const V4_6 = {
  thinking: ['adaptive', 'enabled', 'disabled'],
  efforts: ['low', 'medium', 'high', 'max'],
  output: 128_000,
  sampling: true,
}
const MODELS: Record<string, Traits> = {
  'sonnet-5-5': {
    ...NEWEST,
    thinking: ['adaptive', 'between_tools'],
    onlyUpToHigh: 'between_tools',
  },
  'haiku-5-5': { ...OPTIONAL, onlyUpToHigh: 'disabled' },
  'opus-5': { ...OPTIONAL, onlyUpToHigh: 'disabled' },
  'fable-5': UNBOUND,
  'sonnet-5': OPTIONAL,
  'opus-4-8': OPTIONAL,
  'opus-4-7': { ...OPTIONAL, systemRole: false },
  'opus-4-6': V4_6,
  'sonnet-4-6': V4_6,
  'haiku-4-5': {
    thinking: ['enabled', 'disabled'],
    efforts: [],
    output: 64_000,
    sampling: true,
    prefill: true,
  },
}

const LOCAL = { ...V4_6, efforts: EFFORTS, output: Infinity, prefill: true, systemRole: true }

export const isDeclared = (tool: WireTool) => (tool.type ?? 'custom') === 'custom'

/** Takes dated and gateway ids too. A model that is not listed gets the newest and strictest rules. */
export function modelTraits(model: string, { local }: Server = {}): Traits {
  if (local) return LOCAL
  const name = model.replace(/^(anthropic\/)?claude-|-\d{8}$|-fast$/g, '').replaceAll('.', '-')
  return MODELS[name] ?? NEWEST
}

function checkThinking({ thinking, output_config, max_tokens = 0 }: Body, traits: Traits) {
  const effort = output_config?.effort
  demand(
    effort === undefined || traits.efforts.includes(effort),
    `This model does not support effort '${effort}'.`,
  )
  if (thinking === undefined) return

  demand(
    traits.thinking.includes(thinking.type),
    `thinking.type: '${thinking.type}' is not supported for this model.`,
  )
  if (thinking.type === traits.onlyUpToHigh) {
    demand(
      UP_TO_HIGH.includes(effort),
      `thinking.type: '${thinking.type}' is not supported at effort '${effort}'.`,
    )
  }
  if (thinking.type === 'enabled') {
    demand(thinking.budget_tokens >= 1024, 'thinking.budget_tokens: Input should be at least 1024')
    demand(
      thinking.budget_tokens < max_tokens,
      '`max_tokens` must be greater than `thinking.budget_tokens`',
    )
  } else {
    const display = thinking.type === 'adaptive' ? ['display'] : []
    checkFields(thinking, ['type', 'block_binding', ...display], `thinking.${thinking.type}.`)
  }
  demand(
    [undefined, 'summarized', 'omitted'].includes(thinking.display),
    'thinking.display: Input is not valid',
  )
}

function checkTools({ tools = [] }: Body) {
  checkToolNames(
    tools.filter((tool) => isDeclared(tool) || 'name' in tool).map((tool) => tool.name),
    128,
  )
  for (const [index, tool] of tools.entries()) {
    if (isDeclared(tool)) checkAnthropicSchema(tool.input_schema, index)
  }
  demand(tools.filter((tool) => tool.strict).length <= 20, 'tools: At most 20 tools may be strict.')
}

function checkCacheMarks(body: Body) {
  const blocks = body.messages
    .flatMap((message) => contentBlocks(message.content))
    .flatMap((block) =>
      block.type === 'tool_result' ? [block, ...contentBlocks(block.content)] : [block],
    )
  const marked = [body, ...(body.tools ?? []), ...contentBlocks(body.system), ...blocks].filter(
    (holder) => holder.cache_control,
  )
  demand(
    marked.length <= 4,
    `A maximum of 4 blocks with cache_control may be provided. Found ${marked.length}.`,
  )
  for (const { type, cache_control: mark } of marked) {
    demand(
      type !== 'thinking' && type !== 'redacted_thinking',
      `${type}.cache_control: Extra inputs are not permitted`,
    )
    demand(
      mark?.type === 'ephemeral' && [undefined, '5m', '1h'].includes(mark.ttl),
      'cache_control: Input is not valid',
    )
  }
}

export function checkSettings({ body, headers }: MockRequest, traits: Traits): void {
  demand(
    matches(/^\d{4}-\d\d-\d\d$/, headers['anthropic-version']),
    'anthropic-version: header is required',
  )
  checkFields(body, FIELDS)
  const { max_tokens = 0 } = body
  demand(Number.isInteger(max_tokens) && max_tokens > 0, 'max_tokens: Field required')
  demand(
    max_tokens <= traits.output,
    outputRefusal({ provider: 'claude', model: body.model, maxOutput: max_tokens }, traits.output)
      .message,
  )
  for (const field of ['temperature', 'top_p', 'top_k']) {
    demand(traits.sampling || !(field in body), `\`${field}\` is deprecated for this model.`)
  }
  demand(
    (body.temperature ?? 1) === 1 || !['enabled', 'adaptive'].includes(body.thinking?.type ?? ''),
    '`temperature` may only be set to 1 when thinking is enabled or in adaptive mode.',
  )
  if (body.thinking?.block_binding) {
    const beta = headers['anthropic-beta']?.includes('thinking-binding-controls-2026-08-01')
    demand(beta, 'thinking.block_binding: Extra inputs are not permitted')
  }
  checkThinking(body, traits)
  checkTools(body)
  checkClaudeChoice(body, traits)
  checkCacheMarks(body)
}
