/** A conversation in the form of the AI SDK's `UIMessage`. Types only. */
import type { Report } from './events.js'

export interface UiReplyMetadata {
  status: Report['status']
  /** The `seq` of the turn's last event. */
  cursor: number
  error?: string
  kind?: string
}

interface Answered<Approved extends boolean> {
  id: string
  approved: Approved
  reason?: string
}

export type UiToolPart = {
  type: `tool-${string}`
  toolCallId: string
  input: unknown
  /** False while the call waits for `resolve`. */
  providerExecuted: boolean
  toolMetadata?: { status?: string; after_failure?: boolean }
} & (
  | { state: 'input-available' }
  | { state: 'approval-requested'; approval: { id: string } }
  | { state: 'approval-responded'; approval: Answered<boolean> }
  | { state: 'output-available'; output: unknown; preliminary?: boolean; approval?: Answered<true> }
  | { state: 'output-error'; errorText: string; approval?: Answered<true> }
  | { state: 'output-denied'; approval: Answered<false> }
)

export type UiContentPart =
  | { type: 'text'; text: string; state?: 'streaming' | 'done' }
  | { type: 'file'; mediaType: string; url: string; filename?: string }

/** A steer is `{type: 'steering-message', id, parts}`. It is left out, since `ai` has that type only from 7.1. */
export type UiPart =
  | UiContentPart
  | UiToolPart
  | { type: 'step-start' }
  | { type: 'reasoning'; id: string; text: string; state: 'streaming' | 'done' }
  | { type: 'source-url'; sourceId: string; url: string; title?: string }

export interface UiMessage {
  /** The turn's `request_id`, after `reply-` in a reply. */
  id: string
  role: 'user' | 'assistant'
  /** Only a reply has it. */
  metadata?: UiReplyMetadata
  parts: UiPart[]
}
