/**
 * Turns the events of one turn into the chunks of the AI SDK's UI message stream. They add up to the message
 * that core/commands/ui_turn.c makes of the same events.
 *
 * U1. It always reads the turn from its start, so a block is announced before its deltas.
 * U2. A model request is a step. `reset-step` takes back the text of a voided one, and the step is used again.
 * U3. Questions are put only once the turn waits, so that a replay asks none that has been answered.
 *     The SDK's own rules send answers once every call of the last step has an output or an answer.
 * U4. An older `ai` may lack `reset-step` and `tool-approval-response`, and no request tells the version.
 *     A legacy stream does without them. Any other opens with one, so that an old client fails at once.
 */
import type { AgentEvent, FinalReport, LoggedEvent, Prompt, ToolCall } from '../runtime/events.js'

export const MESSAGE_ID_PREFIX = 'reply-'

type Chunk = { type: string } & Record<string, unknown>
type EventOf<Type> = Extract<AgentEvent, { type: Type }>
type BlockKind = 'text' | 'reasoning'

/** It removes `QUEUED_NOTICE`, and nothing else. An old client quotes it in its error. */
const VERSION_CHECK = {
  type: 'reset-step',
  note: 'This chat needs version 7.0.187 or later of the ai package, or legacy_chat: true on the server',
}
const INTERRUPTED = '\n[interrupted]\n'

/** Text, since that is the one part which every page shows. */
export const QUEUED_NOTICE: Chunk[] = [
  { type: 'text-start', id: 'queued' },
  {
    type: 'text-delta',
    id: 'queued',
    delta: 'Your message is queued. It will be answered after the request that is still waiting.',
  },
  { type: 'text-end', id: 'queued' },
]

/** Ends a stream whose reader is to answer. */
export const PAUSE: Chunk[] = [
  { type: 'finish-step' },
  { type: 'finish', finishReason: 'tool-calls' },
]

/** Ends a POST's stream, which can carry one reply, when others have news. The page then resumes. */
export const RESUME: Chunk[] = [{ type: 'finish', finishReason: 'other' }]

/** Begins the reply of a turn that has not started. */
export function opening(request_id: string, cursor: number): Chunk {
  const messageMetadata = { status: 'queued', cursor }
  return { type: 'start', messageId: MESSAGE_ID_PREFIX + request_id, messageMetadata }
}

interface OpenCall extends ToolCall {
  /** Made by a cell or a subagent. It is shown only once it has waited for somebody. */
  isNested: boolean
  isShown: boolean
  waitsFor?: 'approval' | 'result' | undefined
  /** Whether the client has been told of that wait. */
  isAsked: boolean
  /** What has become of a nested call that is not shown yet. */
  held: Chunk[]
}

/** What a client holds of the message. */
export interface Seen {
  /** It has the chunks of the events through here. */
  cursor: number
  /** Its tool parts, and those of its last step. Where a nested call stands, the log cannot tell. */
  calls: string[]
  last_step: string[]
}

export interface MessageOptions {
  isLegacy: boolean
  seen?: Seen
  /** Another message comes after it, and an `error` chunk would end the stream. */
  isFollowed?: boolean
}

function uiParts(prompt: Prompt): object[] {
  if (typeof prompt === 'string') return [{ type: 'text', text: prompt }]
  return prompt.map((part) => {
    if (part.type === 'text') return { type: 'text', text: part.text }
    const url = `data:${part.mimeType};base64,${part.data}`
    const filename = 'name' in part ? part.name : undefined
    return { type: 'file', mediaType: part.mimeType, url, filename }
  })
}

export class UiMessage {
  #chunks: Chunk[] = []
  readonly #options: MessageOptions
  /** Until the client's cursor has been passed. */
  #seen: Seen | undefined
  #seq = 0
  #status = 'queued'
  #hasEnded = false
  /** Since the last `take`. */
  #hasAsked = false
  #hasCellFailure = false
  /** What the last step holds. `closed` means that whatever comes next needs a step of its own. */
  #step: 'closed' | 'streaming' | 'replied' | 'calls' | 'nested' = 'closed'
  #stepParts: 'no step' | 'none' | 'some' = 'no step'
  /** The SDK can change the input only of a call in the last step. */
  #callsInStep = new Set<string>()
  #block: { kind: BlockKind; id: string } | undefined
  #text = ''
  readonly #calls = new Map<string, OpenCall>()
  /** Nested calls that are due to be shown, in the order in which they first asked. */
  readonly #hidden = new Set<OpenCall>()
  readonly #steers = new Map<string, Prompt>()

  constructor(request_id: string, options: MessageOptions) {
    this.#options = options
    this.#seen = options.seen
    this.#chunks.push({ type: 'start', messageId: MESSAGE_ID_PREFIX + request_id })
    if (!options.isLegacy) this.#emit(VERSION_CHECK) // U4
  }

  /** The chunks that have been made since the last time. */
  take(): Chunk[] {
    const hasNews = this.#chunks.some(({ type }) => !type.endsWith('-delta'))
    if (hasNews && !this.#hasEnded && !this.#hasAsked) this.#describe()
    this.#hasAsked = false
    return this.#chunks.splice(0)
  }

  add({ seq, event }: LoggedEvent): void {
    if (seq > (this.#seen?.cursor ?? 0) || event.type === 'result') this.#unmute()
    this.#seq = seq
    if (event.type === 'tool.call') this.#call(event)
    else if ('call_id' in event) this.#update(event)
    else if (event.agent === undefined) this.#addOwn(event)
  }

  /** Call it when the log holds no more. It gives the calls that wait, if nothing else can move the turn. */
  waiting(): string[] {
    this.#unmute()
    const calls = [...this.#calls.values()]
    const waiting = calls.filter((call) => call.waitsFor)
    if (this.#hasEnded || this.#step === 'streaming') return []
    // The `exec` or `wait_agent` above a nested call cannot end before it.
    const isRunning = calls.some((call) => !call.isNested && !call.waitsFor)
    if (isRunning && !waiting.some((call) => call.isNested)) return []
    return waiting.map(({ call_id }) => call_id)
  }

  /** Puts the questions (U3). */
  ask(): void {
    this.#showNested(() => true)
    // A later chunk would overwrite an answer that `onToolCall` gives while another stream is open.
    this.#describe()
    for (const call of this.#calls.values()) this.#askAbout(call)
    this.#hasAsked = true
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
        if (!event.text.startsWith(this.#text)) this.#retract('streaming')
        this.#write('text', event.text.slice(this.#text.length))
        break
      case 'citation':
        this.#cite(event)
        break
      case 'provider_tool.call':
        this.#beginReply()
        this.#showInput({ call_id: event.id, tool: event.tool, input: event.input })
        // Some never get a result, and an open call would keep the client from sending its answers.
        this.#emit({ type: 'tool-output-available', toolCallId: event.id, output: null })
        break
      case 'provider_tool.result':
        if (!this.#callsInStep.has(event.id)) break
        this.#emit({ type: 'tool-output-available', toolCallId: event.id, output: event.output })
        break
      case 'usage':
        if (this.#step === 'nested') break
        this.#endReply(this.#step === 'streaming' ? 'replied' : 'closed')
        break
      case 'running':
        this.#status = 'running'
        this.#retract('streaming')
        this.#describe()
        break
      case 'attempt.retracted':
        this.#retract('streaming')
        break
      case 'output.rejected':
        this.#retract('replied')
        break
      case 'steer.queued':
        this.#steers.set(event.id, event.prompt)
        break
      case 'steer.taken':
        this.#steer(event.id)
        break
      case 'result':
        this.#conclude(event)
        break
    }
  }

  #emit(chunk: Chunk): void {
    if (!this.#seen) this.#chunks.push(chunk)
  }

  #addPart(chunk: Chunk): void {
    this.#emit(chunk)
    if (this.#stepParts === 'none') this.#stepParts = 'some'
  }

  #describe(failure?: object): void {
    const messageMetadata = { status: this.#status, cursor: this.#seq, ...failure }
    if (this.#chunks.at(-1)?.type === 'message-metadata') this.#chunks.pop()
    this.#emit({ type: 'message-metadata', messageMetadata })
  }

  /** Takes up the message as the client has it. */
  #unmute(): void {
    const seen = this.#seen
    if (!seen) return
    this.#showNested(({ call_id }) => seen.calls.includes(call_id))
    for (const call of this.#calls.values()) call.isAsked = call.isShown && !!call.waitsFor
    this.#callsInStep = new Set(seen.last_step)
    this.#block = undefined
    this.#seen = undefined
  }

  #beginStep(step: 'streaming' | 'nested'): void {
    this.#step = step
    if (this.#stepParts === 'none') return
    if (this.#stepParts === 'some') this.#emit({ type: 'finish-step' })
    this.#emit({ type: 'start-step' })
    this.#stepParts = 'none'
    this.#callsInStep.clear()
  }

  #beginReply(): void {
    if (this.#step === 'streaming') return
    this.#showNested((call) => !call.waitsFor)
    this.#beginStep('streaming')
  }

  #write(kind: BlockKind, delta: string): void {
    if (delta === '') return
    this.#beginReply()
    if (this.#block?.kind !== kind) {
      this.#endBlock()
      this.#block = { kind, id: `${kind}-${this.#seq}` }
      this.#addPart({ type: `${kind}-start`, id: this.#block.id })
    }
    if (kind === 'text') this.#text += delta
    this.#emit({ type: `${kind}-delta`, id: this.#block.id, delta })
  }

  /** A page would show it as a link, so only a web address passes. */
  #cite({ citation }: EventOf<'citation'>): void {
    const { url, title } = (citation?.url_citation ?? citation ?? {}) as Record<string, unknown>
    if (typeof url !== 'string' || !/^https?:/.test(url)) return
    const named = typeof title === 'string' ? { title } : {}
    this.#beginReply()
    this.#addPart({ type: 'source-url', sourceId: `source-${this.#seq}`, url, ...named })
  }

  #steer(id: string): void {
    const prompt = this.#steers.get(id)
    if (prompt === undefined) return
    this.#steers.delete(id)
    this.#endReply('closed')
    if (this.#options.isLegacy) return
    this.#addPart({ type: 'steering-message', id, parts: uiParts(prompt) })
  }

  #endBlock(): void {
    if (this.#block) this.#emit({ type: `${this.#block.kind}-end`, id: this.#block.id })
    this.#block = undefined
  }

  #endReply(step: 'closed' | 'replied' | 'calls'): void {
    this.#endBlock()
    this.#text = ''
    this.#step = step
  }

  /** U2 */
  #retract(step: 'streaming' | 'replied'): void {
    if (this.#step !== step || this.#stepParts !== 'some') return
    if (this.#options.isLegacy) {
      if (this.#block || step === 'replied') this.#write(this.#block?.kind ?? 'text', INTERRUPTED)
      this.#endReply('closed')
      return
    }
    this.#emit({ type: 'reset-step' })
    this.#stepParts = 'none'
    this.#callsInStep.clear()
    this.#block = undefined
    this.#text = ''
  }

  #call({ call_id, tool, input, parent, agent }: EventOf<'tool.call'>): void {
    const isNested = parent !== undefined || agent !== undefined
    const call = { call_id, tool, input, isNested, isShown: !isNested, isAsked: false, held: [] }
    this.#calls.set(call_id, call)
    if (isNested) return
    if (this.#step === 'closed' || this.#step === 'nested') this.#beginReply()
    this.#endReply('calls')
    this.#showInput(call)
  }

  /** `providerExecuted` tells the client that the call is not for it to answer. */
  #showInput({ call_id: toolCallId, tool: toolName, input }: ToolCall, providerExecuted = true) {
    this.#addPart({ type: 'tool-input-available', toolCallId, toolName, input, providerExecuted })
    this.#callsInStep.add(toolCallId)
  }

  /** They come as late as they can, so that the last step holds the questions alone (U3). */
  #showNested(isDue: (call: OpenCall) => boolean): void {
    for (const call of [...this.#hidden].filter(isDue)) {
      if (this.#step !== 'nested') this.#beginStep('nested')
      this.#hidden.delete(call)
      this.#showInput(call)
      call.isShown = true
      for (const chunk of call.held.splice(0)) this.#emit(chunk)
    }
  }

  #tell(call: OpenCall, chunk: Chunk): void {
    if (call.isShown) this.#emit(chunk)
    else if (this.#hidden.has(call)) call.held.push(chunk)
  }

  #askAbout(call: OpenCall): void {
    const { call_id, waitsFor, isAsked } = call
    if (!waitsFor || isAsked) return
    call.isAsked = true
    if (waitsFor === 'approval') {
      this.#tell(call, { type: 'tool-approval-request', approvalId: call_id, toolCallId: call_id })
    } else if (this.#callsInStep.has(call_id)) {
      this.#showInput(call, false)
    }
  }

  /** A check may have completed the input, or a person edited it. The user must see what will run. */
  #changeInput(call: OpenCall, input: unknown): void {
    if (input === undefined || JSON.stringify(input) === JSON.stringify(call.input)) return
    call.input = input
    if (this.#callsInStep.has(call.call_id)) this.#showInput(call)
  }

  #update(event: Extract<AgentEvent, { call_id: string }>): void {
    const call = this.#calls.get(event.call_id)
    if (!call) return
    const toolCallId = call.call_id
    switch (event.type) {
      case 'approval.requested':
      case 'tool.suspended':
        this.#changeInput(call, event.input)
        call.waitsFor = event.type === 'tool.suspended' ? 'result' : 'approval'
        call.isAsked = false
        if (!call.isShown) this.#hidden.add(call)
        return
      case 'approval.resolved':
        this.#changeInput(call, event.input)
        if (!this.#options.isLegacy) {
          const { approved, reason } = event
          // The client may hold the call from before it asked, and asking twice does no harm.
          call.isAsked = false
          this.#askAbout(call)
          this.#tell(call, {
            type: 'tool-approval-response',
            approvalId: toolCallId,
            approved,
            reason,
          })
        }
        break
      case 'tool.progress':
        this.#tell(call, { ...outputChunk(toolCallId, event.data), preliminary: true })
        break
      case 'tool.result':
        this.#calls.delete(toolCallId)
        this.#tell(call, this.#resultChunk(event))
        break
    }
    call.waitsFor = undefined
  }

  #resultChunk(event: EventOf<'tool.result'>): Chunk {
    const { call_id: toolCallId, tool, status, output, parent } = event
    if (status === 'denied') return { type: 'tool-output-denied', toolCallId }
    if (status === 'completed') {
      const mayQuote = this.#hasCellFailure && ['exec', 'wait'].includes(tool)
      const chunk = outputChunk(toolCallId, output)
      return mayQuote ? { ...chunk, toolMetadata: { after_failure: true } } : chunk
    }
    if (parent !== undefined && status !== 'cancelled') this.#hasCellFailure = true
    const errorText = typeof output === 'string' ? output : JSON.stringify(output ?? null)
    const more = { providerExecuted: true, toolMetadata: { status } }
    return { type: 'tool-output-error', toolCallId, errorText, ...more }
  }

  #conclude(report: FinalReport): void {
    this.#endBlock()
    // Only a result that was too large for the log leaves a call open.
    for (const call of this.#calls.values()) this.#tell(call, outputChunk(call.call_id, null))
    this.#showNested(() => true)
    this.#status = report.status
    this.#describe(report.status === 'failed' ? { error: report.error, kind: report.kind } : {})
    this.#hasEnded = true
    if (this.#stepParts !== 'no step') this.#emit({ type: 'finish-step' })
    if (this.#options.isFollowed) return
    if (report.status === 'failed') this.#emit({ type: 'error', errorText: report.error })
    else if (report.status === 'cancelled') this.#emit({ type: 'abort', reason: 'cancelled' })
    else {
      const finishReason = report.ok.stop_reason === 'max_tokens' ? 'length' : 'stop'
      this.#emit({ type: 'finish', finishReason })
    }
  }
}

function outputChunk(toolCallId: string, output: unknown): Chunk {
  return {
    type: 'tool-output-available',
    toolCallId,
    output: output ?? null,
    providerExecuted: true,
  }
}
