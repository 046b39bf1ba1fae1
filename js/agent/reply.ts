import type {
  Answer,
  CancelResult,
  FinalReport,
  LoggedEvent,
  Metadata,
  RequestSettings,
  SubmitResult,
  TurnContext,
  TurnView,
} from '../runtime/events.js'
import { HostFailure } from '../runtime/failure.js'
import { describeIssues, type InferOutput, type StandardSchemaV1 } from '../schema.js'
import { follow } from './follow.js'
import type { SessionService } from './service.js'

export interface SendOptions<Schema extends object = object> extends RequestSettings {
  /** Sending the same id and prompt again gives the same turn, even after a crash. */
  request_id?: string | undefined
  metadata?: Metadata | undefined
  hand?: string | undefined
  /** For the turn's tools, instructions and key. It is stored, and shown to nobody. */
  context?: TurnContext | undefined
  /** A Standard Schema or JSON Schema of the answer, which `object()` then gives. */
  output?: Schema | undefined
  /** The names of the tools that the turn may use. */
  tools?: readonly string[] | undefined
  /** When the turn joins the queue: a `Date`, or epoch milliseconds. */
  at?: Date | number | undefined
  /** The span that the turn is a child of, as in W3C Trace Context. With a `tracer`, the default is the active one. */
  traceparent?: string | undefined
}

export type OutputOf<Schema> = Schema extends StandardSchemaV1 ? InferOutput<Schema> : unknown

/** Printed text cannot be taken back, so this marks where a voided attempt ends. */
const INTERRUPTED = '\n[interrupted]\n'
const REJECTED = '\n[rejected]\n'

function answerOf(report: FinalReport): Answer {
  if (report.status === 'completed') return report.ok
  if (report.status === 'failed') throw new HostFailure(report.error, report.kind)
  throw new HostFailure('the turn was cancelled', 'cancelled')
}

function removed(): HostFailure {
  return new HostFailure('the turn was removed', 'invalid')
}

/** One turn. It runs whether or not anyone reads it, and can be read any number of times. */
export class Reply<Output = unknown> implements AsyncIterable<string> {
  readonly request_id: string
  readonly #session: SessionService
  readonly #after: number
  readonly #schema: StandardSchemaV1 | undefined

  private constructor(
    session: SessionService,
    turn: TurnView,
    schema: StandardSchemaV1 | undefined,
  ) {
    this.#session = session
    this.request_id = turn.report.request_id
    this.#after = turn.first_seq - 1
    this.#schema = schema
  }

  /** Throws if no turn was queued. */
  static of(session: SessionService, result: SubmitResult, schema?: StandardSchemaV1): Reply {
    if (result.submitted === 'too_large') {
      const message = `the prompt is ${result.bytes} bytes, and the limit is ${result.limit}`
      throw new HostFailure(message, 'too_large')
    }
    const reply = new Reply(session, result.turn, schema)
    if (result.submitted !== 'conflict') return reply
    throw new HostFailure(`request_id "${reply.request_id}" belongs to another prompt`, 'conflict')
  }

  /** From `queued` through `result`. */
  async *events(): AsyncGenerator<LoggedEvent, void> {
    const { request_id } = this
    for await (const { events } of follow(this.#session, this.#after, { request_id })) yield* events
  }

  /** The model's text as it comes, with a blank line between messages. Throws as `text` does. */
  async *[Symbol.asyncIterator](): AsyncGenerator<string, void> {
    let streamed = ''
    let separator = ''
    for await (const { event } of this.events()) {
      if (event.agent !== undefined) continue
      const isMessage = event.type === 'assistant.message'
      const isVoid = isMessage
        ? !event.text.startsWith(streamed)
        : event.type === 'attempt.retracted' || event.type === 'running'
      if (isVoid && streamed) {
        yield INTERRUPTED
        streamed = ''
      }
      if (isMessage || event.type === 'assistant.delta') {
        const text = isMessage ? event.text.slice(streamed.length) : event.text
        if (text) yield separator + text
        streamed = isMessage ? '' : streamed + text
        separator = isMessage ? '\n\n' : ''
      }
      if (event.type === 'output.rejected') {
        yield REJECTED
        separator = ''
      }
      if (event.type === 'result') return void answerOf(event)
    }
    throw removed()
  }

  /** How the turn ended. */
  async report(): Promise<FinalReport> {
    for await (const { event } of this.events()) {
      if (event.type !== 'result') continue
      const { type: _type, ...report } = event
      return report
    }
    throw removed()
  }

  /** The final message. Throws a `HostFailure` if the turn failed or was cancelled. */
  async text(): Promise<string> {
    return answerOf(await this.report()).message
  }

  /** The answer of a turn with `output`, as its schema gives it. Throws as `text` does. */
  async object(): Promise<Output> {
    const { output } = answerOf(await this.report())
    if (output === undefined) throw new HostFailure('the turn was sent without `output`', 'invalid')
    // Readers share the event, and a schema may fill its defaults in where the value lies.
    const value = structuredClone(output)
    const checked = (await this.#schema?.['~standard'].validate(value)) ?? { value }
    if (!checked.issues) return checked.value as Output
    throw new HostFailure(
      `the answer does not fit \`output\`: ${describeIssues(checked.issues)}`,
      'output',
    )
  }

  cancel(): Promise<CancelResult> {
    return this.#session.cancel(this.request_id)
  }
}
