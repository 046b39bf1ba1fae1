import type {
  CancelResult,
  FinalReport,
  LoggedEvent,
  Metadata,
  Prompt,
  RequestSettings,
} from '../runtime/events.js'
import { HostFailure } from '../runtime/failure.js'
import { follow } from './follow.js'
import type { SessionService } from './service.js'

export interface SendOptions extends RequestSettings {
  /** Sending the same id and prompt again gives the same turn, even after a crash. */
  request_id?: string | undefined
  metadata?: Metadata | undefined
  hand?: string | undefined
}

/** Printed text cannot be taken back, so this marks where a voided attempt ends. */
const INTERRUPTED = '\n[interrupted]\n'

function messageOf(report: FinalReport): string {
  if (report.status === 'completed') return report.ok.message
  if (report.status === 'failed') throw new HostFailure(report.error, report.kind)
  throw new HostFailure('the turn was cancelled', 'cancelled')
}

/** One turn. It runs whether or not anyone reads it, and can be read any number of times. */
export class Reply implements AsyncIterable<string> {
  readonly request_id: string
  readonly #session: SessionService
  readonly #after: number

  private constructor(session: SessionService, request_id: string, first_seq: number) {
    this.#session = session
    this.request_id = request_id
    this.#after = first_seq - 1
  }

  /** Resolves once the prompt is durable. */
  static async send(session: SessionService, prompt: Prompt, options: SendOptions = {}) {
    const request_id = options.request_id ?? crypto.randomUUID()
    const result = await session.submit({ ...options, request_id, prompt })
    if (result.submitted === 'too_large') {
      const message = `the prompt is ${result.bytes} bytes, and the limit is ${result.limit}`
      throw new HostFailure(message, 'too_large')
    }
    if (result.submitted === 'conflict') {
      throw new HostFailure(`request_id "${request_id}" belongs to another prompt`, 'conflict')
    }
    return new Reply(session, request_id, result.turn.first_seq)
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
      if (event.type === 'result') messageOf(event)
    }
  }

  /** How the turn ended. */
  async report(): Promise<FinalReport> {
    for await (const { event } of this.events()) {
      if (event.type !== 'result') continue
      const { type: _type, ...report } = event
      return report
    }
    throw new HostFailure('the turn was removed', 'invalid')
  }

  /** The final message. Throws a `HostFailure` if the turn failed or was cancelled. */
  async text(): Promise<string> {
    return messageOf(await this.report())
  }

  cancel(): Promise<CancelResult> {
    return this.#session.cancel(this.request_id)
  }
}
