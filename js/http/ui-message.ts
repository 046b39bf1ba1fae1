/**
 * Turns the events of one turn into the chunks of the AI SDK's UI message stream.
 *
 * U1. It always reads the turn from its start, so a block is announced before its deltas.
 * U2. A model request is a step. `reset-step` takes back the text of a voided one.
 * U3. Approvals are asked only as the stream ends, with the cursor that the next stream goes on from.
 *     The client sends its answers once every call of its last step has an output or an answer.
 * U4. Before 7.1, `ai` may lack `reset-step` and `tool-approval-response`, and no request tells the version.
 *     A legacy stream does without them. Any other opens with one, so that an old client fails at once.
 */
import type { AgentEvent, FinalReport, LoggedEvent, ToolCall } from '../runtime/events.js'

export const MESSAGE_ID_PREFIX = 'reply-'

/** It changes nothing in a new message. An old client quotes it in its error. */
const VERSION_CHECK = {
  type: 'reset-step',
  note: 'This chat needs version 7.1 or later of the ai package, or legacy_chat: true on the server',
}
const INTERRUPTED = '\n[interrupted]\n'

type Chunk = { type: string } & Record<string, unknown>
type EventOf<Type> = Extract<AgentEvent, { type: Type }>
type BlockKind = 'text' | 'reasoning'

interface OpenCall extends ToolCall {
  /** Made by a cell or a subagent. It is shown only if the user must answer for it. */
  isNested: boolean
  isAsking: boolean
  isShown: boolean
  wasAsked: boolean
}

/** What a client holds of the message, from a stream that ended with questions. */
export interface Seen {
  /** It has the chunks of the events through here. */
  cursor: number
  /** The calls that it was asked about, which the log cannot tell. */
  asked: string[]
}

function errorText({ output, status }: EventOf<'tool.result'>): string {
  return typeof output === 'string' ? output : (JSON.stringify(output) ?? status)
}

export class UiMessage {
  hasEnded = false
  #chunks: Chunk[] = []
  readonly #isLegacy: boolean
  readonly #cursor: number
  readonly #asked: Set<string>
  #isMuted: boolean
  #seq = 0
  #step: 'none' | 'streaming' | 'complete' = 'none'
  /** A reply has ended whose calls need a step. */
  #callsNeedStep = false
  #block: { kind: BlockKind; id: string } | undefined
  #text = ''
  readonly #calls = new Map<string, OpenCall>()

  constructor(
    request_id: string,
    isLegacy: boolean,
    { cursor, asked }: Seen = { cursor: 0, asked: [] },
  ) {
    this.#chunks.push({ type: 'start', messageId: MESSAGE_ID_PREFIX + request_id })
    this.#cursor = cursor
    this.#asked = new Set(asked)
    this.#isMuted = cursor > 0
    this.#isLegacy = isLegacy
    if (!isLegacy) this.#emit(VERSION_CHECK) // U4
  }

  /** The chunks that have been made since the last time. */
  take(): Chunk[] {
    return this.#chunks.splice(0)
  }

  add({ seq, event }: LoggedEvent): void {
    if (seq > this.#cursor || event.type === 'result') this.#unmute()
    this.#seq = seq
    switch (event.type) {
      case 'tool.call':
        this.#call(event)
        break
      case 'approval.requested':
      case 'approval.resolved':
        this.#approval(event)
        break
      case 'tool.result':
        this.#result(event)
        break
      default:
        if (event.agent === undefined) this.#addOwn(event)
    }
  }

  /** Call it when the log holds no more. It ends the stream if the turn waits for the user (U3). */
  pauseIfAsking(): void {
    this.#unmute()
    const calls = [...this.#calls.values()]
    const asking = calls.filter((call) => call.isAsking)
    if (this.hasEnded || asking.length === 0 || this.#step === 'streaming') return
    // The `exec` or `wait_agent` above a nested call cannot end before it.
    const isRunning = calls.some((call) => !call.isNested && !call.isAsking)
    if (isRunning && !asking.some((call) => call.isNested)) return

    this.#emit({ type: 'message-metadata', messageMetadata: { cursor: this.#seq } })
    this.#ask()
    this.#finish({ type: 'finish', finishReason: 'tool-calls' })
  }

  #addOwn(event: AgentEvent): void {
    switch (event.type) {
      case 'assistant.delta':
        this.#write('text', event.text)
        break
      case 'reasoning.delta':
        this.#write('reasoning', event.text)
        break
      case 'assistant.message':
        // Deltas may be missing, if one was too large for the log.
        if (!event.text.startsWith(this.#text)) this.#retract()
        this.#write('text', event.text.slice(this.#text.length))
        break
      case 'citation':
        this.#cite(event)
        break
      case 'usage':
        this.#callsNeedStep = this.#step !== 'streaming'
        this.#endReply()
        break
      case 'attempt.retracted':
      case 'running':
        this.#retract()
        break
      case 'result':
        this.#conclude(event)
        break
    }
  }

  #emit(chunk: Chunk): void {
    if (!this.#isMuted) this.#chunks.push(chunk)
  }

  /** The stream that ended at the cursor showed these questions. */
  #unmute(): void {
    if (!this.#isMuted) return
    this.#ask()
    this.#isMuted = false
  }

  #beginStep(): void {
    if (this.#step !== 'none') this.#emit({ type: 'finish-step' })
    this.#emit({ type: 'start-step' })
    this.#step = 'complete'
    this.#callsNeedStep = false
  }

  #write(kind: BlockKind, delta: string): void {
    if (delta === '') return
    if (this.#step !== 'streaming') this.#beginStep()
    this.#step = 'streaming'
    if (this.#block?.kind !== kind) {
      this.#endBlock()
      this.#block = { kind, id: `${kind}-${this.#seq}` }
      this.#emit({ type: `${kind}-start`, id: this.#block.id })
    }
    if (kind === 'text') this.#text += delta
    this.#emit({ type: `${kind}-delta`, id: this.#block.id, delta })
  }

  /** A page would show it as a link, so only a web address passes. */
  #cite({ citation }: EventOf<'citation'>): void {
    const { url, title } = (citation?.url_citation ?? citation ?? {}) as Record<string, unknown>
    if (typeof url !== 'string' || !/^https?:/.test(url)) return
    const named = typeof title === 'string' ? { title } : {}
    this.#emit({ type: 'source-url', sourceId: `source-${this.#seq}`, url, ...named })
  }

  #endBlock(): void {
    if (this.#block) this.#emit({ type: `${this.#block.kind}-end`, id: this.#block.id })
    this.#block = undefined
  }

  #endReply(): void {
    this.#endBlock()
    this.#text = ''
    if (this.#step === 'streaming') this.#step = 'complete'
  }

  /** The step stays open, for the next attempt. */
  #retract(): void {
    if (this.#step !== 'streaming' || !this.#block) return
    if (this.#isLegacy) {
      this.#write(this.#block.kind, INTERRUPTED)
      this.#endBlock()
    } else {
      this.#emit({ type: 'reset-step' })
    }
    this.#block = undefined
    this.#text = ''
  }

  #call({ call_id, tool, input, parent, agent }: EventOf<'tool.call'>): void {
    const isNested = parent !== undefined || agent !== undefined
    const wasAsked = this.#asked.has(call_id)
    const call = { call_id, tool, input, isNested, isAsking: false, isShown: wasAsked, wasAsked }
    this.#calls.set(call_id, call)
    if (isNested) return
    this.#endReply()
    if (this.#callsNeedStep || this.#step === 'none') this.#beginStep()
    this.#show(call)
  }

  /** `providerExecuted` tells the client that the call is not for it to run. */
  #show(call: OpenCall): void {
    const { call_id: toolCallId, tool: toolName, input } = call
    this.#emit({
      type: 'tool-input-available',
      toolCallId,
      toolName,
      input,
      providerExecuted: true,
    })
    call.isShown = true
  }

  #askAbout(call: OpenCall): void {
    if (call.wasAsked) return
    this.#emit({
      type: 'tool-approval-request',
      approvalId: call.call_id,
      toolCallId: call.call_id,
    })
    call.wasAsked = true
  }

  #ask(): void {
    const asking = [...this.#calls.values()].filter((call) => call.isAsking)
    const hidden = asking.filter((call) => !call.isShown)
    if (hidden.length > 0) this.#beginStep()
    for (const call of hidden) this.#show(call)
    for (const call of asking) this.#askAbout(call)
  }

  #approval(event: EventOf<'approval.requested' | 'approval.resolved'>): void {
    const call = this.#calls.get(event.call_id)
    if (!call) return
    call.isAsking = event.type === 'approval.requested'
    if (event.type === 'approval.requested') {
      // A check may have completed the input, and the user must see what will run.
      const isChanged = JSON.stringify(event.input) !== JSON.stringify(call.input)
      call.input = event.input
      if (isChanged && call.isShown && !call.wasAsked) this.#show(call)
      return
    }
    if (!call.isShown || this.#isLegacy) return
    this.#askAbout(call)
    const { approved, reason } = event
    this.#emit({ type: 'tool-approval-response', approvalId: call.call_id, approved, reason })
  }

  #result(event: EventOf<'tool.result'>): void {
    const { call_id: toolCallId, status, output } = event
    const isShown = this.#calls.get(toolCallId)?.isShown
    this.#calls.delete(toolCallId)
    if (!isShown) return
    if (status === 'completed') this.#emit({ type: 'tool-output-available', toolCallId, output })
    else if (status === 'denied') this.#emit({ type: 'tool-output-denied', toolCallId })
    else this.#emit({ type: 'tool-output-error', toolCallId, errorText: errorText(event) })
  }

  #conclude(report: FinalReport): void {
    this.#endReply()
    // Only a result that was too large for the log leaves a call open.
    for (const { call_id: toolCallId, isShown } of this.#calls.values()) {
      if (isShown) this.#emit({ type: 'tool-output-available', toolCallId, output: null })
    }
    if (report.status === 'failed') this.#finish({ type: 'error', errorText: report.error })
    else if (report.status === 'cancelled') this.#finish({ type: 'abort', reason: 'cancelled' })
    else {
      const finishReason = report.ok.stop_reason === 'max_tokens' ? 'length' : 'stop'
      this.#finish({ type: 'finish', finishReason })
    }
  }

  #finish(last: Chunk): void {
    if (this.#step !== 'none') this.#emit({ type: 'finish-step' })
    this.#emit(last)
    this.hasEnded = true
  }
}
