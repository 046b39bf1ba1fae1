/** The methods of a session that only translate to commands of the core, for any platform. */
import { checkObject, epochMs, exportLines, readMessages } from '../runtime/commands.js'
import type {
  CancelResult,
  Decision,
  EventPage,
  LoggedEvent,
  MessagesOptions,
  OpenCall,
  Prompt,
  Resolution,
  RetryOptions,
  Submission,
  SubmitResult,
  TurnContext,
  TurnView,
  UsageByModel,
} from '../runtime/events.js'
import { HostFailure } from '../runtime/failure.js'
import type { UiMessage } from '../runtime/ui-messages.js'
import { isStandardSchema, type StandardSchemaV1 } from '../schema.js'
import { activeSpan, traceparentOf } from '../tracing/opentelemetry.js'
import type { TraceSettings } from '../tracing/spans.js'
import { follow } from './follow.js'
import { jsonSchemaOf } from './json-schema.js'
import type { OutputSchemas } from './output-schemas.js'
import { type OutputOf, Reply, type SendOptions } from './reply.js'
import type { SessionService } from './service.js'

/** Tools are promised the registered type of context, so a turn must have one. */
type SendArguments<Schema extends object> = undefined extends TurnContext
  ? [options?: SendOptions<Schema>]
  : [options: SendOptions<Schema> & { context: TurnContext }]

/** What a session needs of its agent's `Setup`. */
export interface SessionSetup {
  /** Absent if the agent does not drive. */
  outputs: OutputSchemas | undefined
  tracing: TraceSettings
}

function unfitOutput(problem: string): HostFailure {
  return new HostFailure(`\`output\` ${problem}`, 'invalid')
}

export abstract class BaseSession implements SessionService {
  readonly name: string
  readonly #outputs: OutputSchemas | undefined
  readonly #isTraced: boolean

  constructor(name: string, { outputs, tracing }: SessionSetup) {
    this.name = name
    this.#outputs = outputs
    this.#isTraced = tracing.tracer !== undefined
  }

  /** Sends a command that only reads. `fields` lacks `scope`. */
  protected abstract ask<Result>(command: string, fields: object): Promise<Result>
  /** The same for one that writes, after which the platform sees to it that the session is driven. */
  protected abstract write<Result>(command: string, fields: object): Promise<Result>

  abstract readonly version: number
  abstract page(after: number, limit: number, request_id?: string): Promise<EventPage>
  abstract wait(milliseconds: number, version: number, signal?: AbortSignal): Promise<unknown>

  /** Queues a turn, and resolves once its prompt is durable. */
  send<Schema extends object = object>(
    prompt: Prompt,
    ...options: SendArguments<Schema>
  ): Promise<Reply<OutputOf<Schema>>>
  async send(prompt: Prompt, options: SendOptions = {}): Promise<Reply> {
    const request_id = checkObject('send', options).request_id ?? crypto.randomUUID()
    const schema = isStandardSchema(options.output) ? options.output : undefined
    const at = epochMs('at', options.at)
    const output = schema
      ? await jsonSchemaOf(schema, unfitOutput, 'give a JSON Schema instead')
      : options.output
    return this.#replyTo(this.submit({ ...options, request_id, prompt, output, at }), schema)
  }

  /**
   * Queues a turn that carries on a failed or cancelled one. Asking twice gives the same turn. It keeps that
   * turn's JSON Schema, so `output` only checks and types the answer.
   */
  retry<Schema extends StandardSchemaV1 = StandardSchemaV1>(
    request_id: string,
    options?: RetryOptions & { output?: Schema | undefined },
  ): Promise<Reply<OutputOf<Schema>>>
  async retry(
    request_id: string,
    options: RetryOptions & { output?: unknown } = {},
  ): Promise<Reply> {
    const { output, ...rest } = checkObject('retry', options)
    if (output !== undefined && !isStandardSchema(output))
      throw unfitOutput('of a retry must be a Standard Schema')
    return this.#replyTo(
      this.submitRetry(request_id, rest),
      output ?? this.#outputs?.ofFailed(this.name, request_id),
    )
  }

  /** The events after a cursor and all that follow, until `signal` aborts. */
  async *events(after = 0, signal?: AbortSignal): AsyncGenerator<LoggedEvent, void> {
    for await (const { events } of follow(this, after, { signal })) yield* events
  }

  submit(turn: Submission): Promise<SubmitResult> {
    return this.write('submit', this.#inActiveTrace(turn))
  }

  submitRetry(request_id: string, options: RetryOptions = {}): Promise<SubmitResult> {
    return this.write('retry', { ...this.#inActiveTrace(options), request_id })
  }

  cancel(request_id: string): Promise<CancelResult> {
    return this.write('cancel', { request_id })
  }

  steer(id: string, prompt: Prompt): Promise<boolean> {
    return this.write('steer', { id, prompt })
  }

  /** False if the call was not waiting for an approval. */
  approve(call_id: string, decision: Decision): Promise<boolean> {
    return this.write('approve', { ...decision, call_id })
  }

  /** Answers a call that has suspended, or may yet. False for a second or late answer, or no such call. */
  async resolve(call_id: string, resolution: Resolution): Promise<boolean> {
    return this.write('resolve', { ...checkObject('resolve', resolution), call_id })
  }

  /** That turn and later ones leave the context, and the log keeps them. False if it has left already. */
  rewind(request_id: string): Promise<boolean> {
    return this.write('rewind', { request_id })
  }

  turn(request_id: string): Promise<TurnView | null> {
    return this.ask('turn', { request_id })
  }

  latest(): Promise<TurnView | null> {
    return this.ask('turn', { latest: true })
  }

  pending(): Promise<TurnView[]> {
    return this.ask('pending', {})
  }

  /** A call that has no result yet. */
  call(call_id: string): Promise<OpenCall | null> {
    return this.ask('call', { call_id })
  }

  /** The conversation, as the AI SDK's UI messages. */
  messages(options: MessagesOptions = {}): Promise<UiMessage[]> {
    return readMessages((fields) => this.ask('messages', fields), options)
  }

  /** Of all its turns, failed and rewound ones included. */
  usage(): Promise<UsageByModel> {
    return this.ask('usage', {})
  }

  /** Its log as JSON lines, a page at a time, for `import` or a file. */
  export(): AsyncGenerator<string, void> {
    return exportLines((fields) => this.ask('export', fields))
  }

  #inActiveTrace(fields: { traceparent?: string | undefined }): object {
    if (!this.#isTraced) return fields
    return { ...fields, traceparent: fields?.traceparent ?? traceparentOf(activeSpan()) }
  }

  async #replyTo(submitting: Promise<SubmitResult>, schema: StandardSchemaV1 | undefined) {
    if (schema) this.#outputs?.expect(this, submitting, schema)
    return Reply.of(this, await submitting, schema)
  }
}
