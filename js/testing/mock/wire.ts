/**
 * The bodies of requests, with the fields of all three APIs together. Types only.
 *
 * They say what a valid request has. Where a rule reads a field that a request lacks, the `TypeError`
 * becomes the refusal, which spares a schema for each API.
 */

export type Fields = Record<string, unknown>

export interface Schema extends Fields {
  type?: string | string[]
  properties?: Record<string, Schema>
  required?: string[]
  enum?: unknown[]
  minItems?: number
  format?: string
  $ref?: string
}

export interface CacheMarked {
  cache_control?: { type: string; ttl?: string } | undefined
  type?: string
}

export interface WireFile {
  filename?: string
  file_data: string
  file_id?: string
  file_url?: string
}

/** A block of Messages, or a part of Chat Completions. */
export interface Block extends CacheMarked, Fields {
  type: string
  text: string
  thinking: string
  id: string
  name: string
  tool_use_id: string
  title?: string
  content?: Content
  source: { type: string; media_type: string; data: string; url: string }
  image_url: { url: string }
  file: WireFile
}

export type Content = string | Block[]

export interface ChatCall {
  id: string
  type: string
  function: { name: string; arguments: string }
}

export interface WireMessage extends Fields {
  role: string
  content: Content
  tool_calls?: ChatCall[]
  tool_call_id: string
  reasoning_details?: { text?: string; summary?: string; signature?: string; data?: string }[]
}

export interface ItemPart extends WireFile {
  type: string
  text: string
  image_url: string
}

/** An item of Responses. */
export interface Item extends Fields {
  type: string
  id?: string
  role: string
  content: string | ItemPart[]
  output: string | ItemPart[]
  call_id: string
  name: string
  arguments: string
  input: string
  summary: { text: string }[]
}

export interface Declaration {
  name: string
  description: string
  parameters: Schema
}

export interface WireTool extends Declaration, CacheMarked, Fields {
  type: string
  input_schema: Schema
  function: Declaration
}

export interface ToolChoice {
  type: string
  name: string
  function: { name: string }
  tools: ToolChoice[]
}

export interface OutputFormat extends Fields {
  name: string
  schema: Schema
}

export interface Body extends CacheMarked, Fields {
  model: string
  system?: Content
  instructions?: string
  messages: WireMessage[]
  input?: string | Item[]
  tools?: WireTool[]
  tool_choice?: string | ToolChoice
  max_tokens?: number
  max_completion_tokens?: number
  max_output_tokens?: number
  thinking?: {
    type: string
    budget_tokens: number
    display?: string
    block_binding?: { prefix_mismatch_behavior?: string }
  }
  reasoning?: { effort?: string; summary?: string }
  reasoning_effort?: string
  output_config?: { effort?: string; format?: OutputFormat }
  text?: { format?: OutputFormat }
  response_format?: { type: string; json_schema: OutputFormat }
  include?: string[]
  prompt_cache_key?: string
  stream_options?: { include_usage?: boolean }
}
