/** What happened in a session, folded from its events: the model's replies, and what became of their calls. */
import type { AgentEvent, Decision, LoggedEvent, ToolStatus } from '../../runtime/events.js'

export interface Call {
  request_id: string
  call_id: string
  tool: string
  input: unknown
  seq: number
  conversation: Conversation
  /** The `exec` whose cell made it. */
  parent: Call | undefined
  children: Call[]
  spawned?: Conversation
  /** The answers that it got, if it asked for approval. */
  decisions?: Decision[]
  hasSuspended?: boolean
  result?: { status: ToolStatus; output: unknown; seq: number }
}

export interface Reply {
  request_id: string
  seq: number
  attempt: number
  text: string
  calls: Call[]
  /** It completed its conversation's turn. */
  isFinal?: boolean
}

/** The user's with the model, or a subagent's. */
export class Conversation {
  origin?: { agent_id: string; task: unknown; call: Call | undefined }
  isRunning = false
  readonly replies: Reply[] = []
  /** The model's own, without those of cells. */
  readonly calls: Call[] = []
  /** The `seq` at which each of its turns ended. */
  readonly endings: number[] = []
}

export class Transcript {
  readonly root = new Conversation()
  /** By `agent`, which the root lacks. */
  readonly conversations = new Map<string | undefined, Conversation>([[undefined, this.root]])
  readonly calls = new Map<string, Call>()

  add({ event, seq, request_id }: LoggedEvent): void {
    if (request_id === null) return
    const conversation = this.conversations.get(event.agent) ?? this.#spawn(event)
    const { replies } = conversation
    const last = replies.at(-1)
    switch (event.type) {
      case 'running':
      case 'agent.queued':
        conversation.isRunning = true
        break
      case 'assistant.message':
        replies.push({ request_id, seq, attempt: event.attempt, text: event.text, calls: [] })
        break
      case 'usage': // A reply of calls alone has no message.
        if (last?.request_id !== request_id || last.attempt !== event.attempt || last.calls[0])
          replies.push({ request_id, seq, attempt: event.attempt, text: '', calls: [] })
        break
      case 'tool.call': {
        const { call_id, tool, input } = event
        const parent = this.calls.get(event.parent ?? '')
        const call = { request_id, call_id, tool, input, seq, conversation, parent, children: [] }
        this.calls.set(call_id, call)
        for (const list of parent ? [parent.children] : [conversation.calls, last?.calls])
          list?.push(call)
        break
      }
      case 'result':
      case 'agent.result':
        conversation.isRunning = false
        conversation.endings.push(seq)
        if (last?.request_id === request_id && event.status === 'completed') last.isFinal = true
        break
      default:
        this.#noteOutcome(event, seq)
    }
  }

  #spawn(event: AgentEvent): Conversation {
    const { agent = '', prompt, call_id = '' } = event as Record<string, string | undefined>
    const conversation = new Conversation()
    const call = this.calls.get(call_id)
    conversation.origin = { agent_id: agent, task: prompt, call }
    if (call) call.spawned = conversation
    this.conversations.set(agent, conversation)
    return conversation
  }

  #noteOutcome(event: AgentEvent, seq: number): void {
    const call = 'call_id' in event && this.calls.get(event.call_id)
    if (!call) return
    if (event.type === 'tool.result') {
      call.result = { status: event.status, output: event.output, seq }
    } else if (event.type === 'tool.suspended') {
      call.hasSuspended = true
    } else if (event.type === 'approval.requested') {
      call.decisions ??= []
    } else if (event.type === 'approval.resolved') {
      const { approved, reason, input, by } = event
      call.decisions?.push({ approved, reason, input, by })
    }
  }
}
