/**
 * A session as its clients see it. The text of a failure may name hosts, queries or accounts, so clients
 * get a plain message and the server's log gets the cause. The journal and the model keep the whole text.
 */
import { PAGE_EVENTS } from '../agent/follow.js'
import type { SessionService } from '../agent/service.js'
import type {
  AgentEvent,
  CancelResult,
  Decision,
  EventPage,
  LoggedEvent,
  Prompt,
  Submission,
  SubmitResult,
  TurnView,
} from '../runtime/events.js'
import type { UiMessage } from '../runtime/ui-messages.js'
import { MESSAGE_ID_PREFIX } from './ui-message.js'

/** Who reads. A `Call` and a `WatchIntent` both say it. */
export interface Reader {
  session: string
  show_errors?: boolean | undefined
}

type ToolResult = Extract<AgentEvent, { type: 'tool.result' }>

/** What is read of a part of a UI message. */
interface Part {
  type: string
  toolCallId?: string
  toolMetadata?: { status?: string; after_failure?: boolean } | undefined
  errorText?: string | undefined
  output?: unknown
}

const TOOL_MESSAGES: Record<string, string> = {
  failed: 'The tool failed.',
  unknown: 'The tool was interrupted, and may have taken effect.',
}
const TURN_MESSAGES: Record<string, string> = {
  context: 'The message is too long for the model.',
  limit: 'The reply reached a limit.',
  policy: 'The model declined to answer.',
  output: "The model's answer did not fit the schema.",
}
const TURN_MESSAGE = 'The model could not answer.'
const CELL_MESSAGE = "The script's output is not shown, because a call failed."
const EDIT_MESSAGE = "The edited input did not pass the tool's check."
const DETAIL_MESSAGE = 'The server has the details.'

const LOGGED_CHARACTERS = 2000
const REMEMBERED_LINES = 1000
/** A failure is read by every watcher and at every poll, and is logged once. */
const logged = new Set<string>()

function logOnce(line: string): void {
  if (logged.has(line)) return
  const [oldest] = logged.add(line)
  if (oldest && logged.size > REMEMBERED_LINES) logged.delete(oldest)
  console.error(line)
}

/** The reports in an output of `wait_agent`. */
function subagentReports({ tool, output }: ToolResult): object[] {
  const reports = tool === 'wait_agent' && (output as { agents?: unknown } | null)?.agents
  return Array.isArray(reports) ? reports.map(Object) : []
}

function hasFailure(result: ToolResult): boolean {
  return result.status in TOOL_MESSAGES || subagentReports(result).some((each) => 'error' in each)
}

function isCellOutput(event: AgentEvent): event is ToolResult {
  return event.type === 'tool.result' && ['exec', 'wait'].includes(event.tool) && !hasFailure(event)
}

class PlainErrors implements SessionService {
  readonly #session: SessionService
  readonly #name: string
  /** How far one turn has been searched for a cell's call that failed, and where the first is. */
  #search = { request_id: '', cursor: 0, failedAt: Number.POSITIVE_INFINITY }

  constructor(session: SessionService, name: string) {
    this.#session = session
    this.#name = name
  }

  get version(): number {
    return this.#session.version
  }

  get isDriven(): boolean {
    return this.#session.isDriven === true
  }

  get hands(): SessionService['hands'] {
    return this.#session.hands
  }

  get resets(): number | undefined {
    return this.#session.resets
  }

  get toolNames(): readonly string[] {
    return this.#session.toolNames ?? []
  }

  wait(milliseconds: number, version: number, signal?: AbortSignal): Promise<unknown> {
    return this.#session.wait(milliseconds, version, signal)
  }

  steer(id: string, prompt: Prompt): Promise<boolean> {
    return this.#session.steer(id, prompt)
  }

  approve(call_id: string, decision: Decision): Promise<boolean> {
    return this.#session.approve(call_id, decision)
  }

  resolve: SessionService['resolve'] = (call_id, answer) => this.#session.resolve(call_id, answer)
  call: SessionService['call'] = (call_id) => this.#session.call(call_id)
  rewind: SessionService['rewind'] = (request_id) => this.#session.rewind(request_id)
  usage: SessionService['usage'] = () => this.#session.usage()

  submitRetry: SessionService['submitRetry'] = async (request_id, options) =>
    this.#submitted(await this.#session.submitRetry(request_id, options))

  messages: SessionService['messages'] = async (options) =>
    (await this.#session.messages(options)).map((message) => this.#message(message))

  async submit(turn: Submission): Promise<SubmitResult> {
    return this.#submitted(await this.#session.submit(turn))
  }

  async cancel(request_id: string): Promise<CancelResult> {
    const result = await this.#session.cancel(request_id)
    return { ...result, turn: result.turn && this.#view(result.turn) }
  }

  async turn(request_id: string): Promise<TurnView | null> {
    const turn = await this.#session.turn(request_id)
    return turn && this.#view(turn)
  }

  async latest(): Promise<TurnView | null> {
    const turn = await this.#session.latest()
    return turn && this.#view(turn)
  }

  async pending(): Promise<TurnView[]> {
    return (await this.#session.pending()).map((turn) => this.#view(turn))
  }

  async page(after: number, limit: number, request_id?: string): Promise<EventPage> {
    const page = await this.#session.page(after, limit, request_id)
    const events: LoggedEvent[] = []
    for (const entry of page.events) {
      // A script may have caught the error and printed it, in any form.
      const mayQuote = isCellOutput(entry.event) && (await this.#followsFailedCall(entry))
      const event = mayQuote ? { ...entry.event, output: CELL_MESSAGE } : this.#event(entry)
      events.push(event === entry.event ? entry : { ...entry, event })
    }
    return { ...page, events }
  }

  #submitted(result: SubmitResult): SubmitResult {
    return 'turn' in result ? { ...result, turn: this.#view(result.turn) } : result
  }

  #message(message: UiMessage): UiMessage {
    if (message.role !== 'assistant') return message
    const request_id = message.id.slice(MESSAGE_ID_PREFIX.length)
    const metadata = this.#report(Object(message.metadata), request_id)
    const parts = message.parts.map((part) => ({ ...part, ...this.#toolPart(part, request_id) }))
    return { ...message, metadata, parts } as UiMessage
  }

  /** The fields to replace. They are what the event of the part's result would give. */
  #toolPart(part: Part, request_id: string): object {
    const { type, toolCallId: call_id, toolMetadata = {}, errorText, output } = part
    if (call_id === undefined || (errorText ?? output) === undefined) return {}
    const { status = 'completed', after_failure } = toolMetadata
    const result = {
      type: 'tool.result',
      call_id,
      tool: type.slice('tool-'.length),
      status,
      output: errorText ?? output,
    } as ToolResult
    const plain = after_failure ? CELL_MESSAGE : this.#result(result, request_id).output
    return errorText === undefined ? { output: plain } : { errorText: plain }
  }

  #view(turn: TurnView): TurnView {
    return { ...turn, report: this.#report(turn.report, turn.report.request_id) }
  }

  #event({ event, request_id }: LoggedEvent): AgentEvent {
    if ('detail' in event) return { ...event, detail: DETAIL_MESSAGE }
    if (event.type === 'tool.result') return this.#result(event, request_id)
    if (event.type === 'approval.requested') return this.#report(event, request_id, EDIT_MESSAGE)
    return this.#report(event, request_id)
  }

  #result(event: ToolResult, request_id: string | null): ToolResult {
    if (!hasFailure(event)) return event
    // A call that timed out has failed, and yet may have taken effect.
    const isInDoubt =
      event.status === 'failed' && /may have taken effect\.$/.test(String(event.output))
    const message = TOOL_MESSAGES[isInDoubt ? 'unknown' : event.status]
    if (message) this.#log(request_id, `${event.call_id} of ${quote(event.tool)}`, event.output)
    const agents = subagentReports(event).map((report) => this.#report(report, request_id))
    return { ...event, output: message ?? { agents } }
  }

  /** For anything that may have an `error` and its `kind`. */
  #report<Report extends object>(
    report: Report,
    request_id: string | null,
    message = TURN_MESSAGE,
  ): Report {
    const { error, kind = '' } = report as { error?: string; kind?: string }
    if (error === undefined) return report
    this.#log(request_id, 'a request', error)
    return { ...report, error: TURN_MESSAGES[kind] ?? message }
  }

  #log(request_id: string | null, subject: string, cause: unknown): void {
    const place = `session ${quote(this.#name)}, turn ${quote(request_id)}`
    logOnce(`cairn: ${place}: ${subject} failed: ${quote(cause)}`)
  }

  /** Searches from the turn's start, since the reader's cursor may lie past the failure. */
  async #followsFailedCall({ seq, request_id }: LoggedEvent): Promise<boolean> {
    if (request_id === null) return false
    if (this.#search.request_id !== request_id) {
      this.#search = { request_id, cursor: 0, failedAt: Number.POSITIVE_INFINITY }
    }
    const search = this.#search
    while (search.cursor < Math.min(seq, search.failedAt)) {
      const page = await this.#session.page(search.cursor, PAGE_EVENTS, request_id)
      const failed = page.events.find(
        ({ event }) => event.type === 'tool.result' && event.parent && hasFailure(event),
      )
      if (failed) search.failedAt = failed.seq
      search.cursor = page.next_cursor
      if (!page.has_more) break
    }
    return search.failedAt < seq
  }
}

/** One line, whatever the value holds. */
function quote(value: unknown): string {
  return String(JSON.stringify(value)).slice(0, LOGGED_CHARACTERS)
}

/** The session with plain messages in place of the text of its failures, unless `reader` may see that. */
export function sessionFor(reader: Reader, session: SessionService): SessionService {
  return reader.show_errors ? session : new PlainErrors(session, reader.session)
}
