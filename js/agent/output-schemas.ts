/** The Standard Schemas of unfinished turns. The log has only their JSON Schemas, which lack refinements. */
import type { OutputCheck } from '../runtime/contracts.js'
import type { FinalReport, SubmitResult } from '../runtime/events.js'
import { HostFailure } from '../runtime/failure.js'
import { describeIssues, isStandardSchema, type StandardSchemaV1 } from '../schema.js'
import { jsonSchemaOf } from './json-schema.js'
import type { SessionService } from './service.js'

type NamedSession = Pick<SessionService, 'turn'> & { name: string }

interface Entry {
  session: NamedSession
  request_id: string
  schema: StandardSchemaV1
}

const FIRST_SWEEP_SIZE = 64
/** So many turns that did not complete keep their schemas, for a retry. */
const KEPT_FAILURES = 1024

/** No name has a line break. */
function keyOf(session: string, request_id: string): string {
  return `${session}\n${request_id}`
}

export class OutputSchemas {
  readonly #entries = new Map<string, Entry>()
  /** By session, the submissions that have yet to say which turn their schema is for. */
  readonly #arriving = new Map<string, Promise<unknown>>()
  /** Oldest first. */
  readonly #failed = new Map<string, StandardSchemaV1>()
  /** Those of the setting `outputs`, by their JSON Schema. */
  readonly #declared = new Map<string, StandardSchemaV1>()
  #sweepSize = FIRST_SWEEP_SIZE

  async declare(schemas: unknown = []): Promise<void> {
    const unfit = (problem: string) => new HostFailure(`\`outputs\` ${problem}`, 'configuration')
    if (!Array.isArray(schemas) || !schemas.every(isStandardSchema))
      throw unfit('must be a list of Standard Schemas')
    this.#declared.clear()
    for (const schema of schemas) {
      const key = JSON.stringify(await jsonSchemaOf(schema, unfit, 'leave it out'))
      if (this.#declared.has(key))
        throw unfit('has two with the same JSON Schema: give each a description')
      this.#declared.set(key, schema)
    }
  }

  expect(session: NamedSession, submitting: Promise<SubmitResult>, schema: StandardSchemaV1): void {
    const { name } = session
    const kept = submitting.then((result) => this.#keep(session, result, schema))
    const arriving = Promise.allSettled([this.#arriving.get(name), kept]).then(() => {
      if (this.#arriving.get(name) === arriving) this.#arriving.delete(name)
    })
    this.#arriving.set(name, arriving)
  }

  /** The turn has ended. */
  noteResult(session: string, { request_id, status }: FinalReport): void {
    const key = keyOf(session, request_id)
    const entry = this.#entries.get(key)
    this.#entries.delete(key)
    this.#failed.delete(key)
    if (!entry || status === 'completed') return
    const [oldest] = this.#failed.set(key, entry.schema).keys()
    if (oldest && this.#failed.size > KEPT_FAILURES) this.#failed.delete(oldest)
  }

  ofFailed(session: string, request_id: string): StandardSchemaV1 | undefined {
    return this.#failed.get(keyOf(session, request_id))
  }

  readonly check: OutputCheck = async (output, { session, request_id }, jsonSchema) => {
    await this.#arriving.get(session)
    const schema =
      this.#entries.get(keyOf(session, request_id))?.schema ??
      this.#declared.get(JSON.stringify(jsonSchema))
    const checked = await schema?.['~standard'].validate(output)
    return checked?.issues ? describeIssues(checked.issues) || 'it does not fit' : null
  }

  #keep(session: NamedSession, result: SubmitResult, schema: StandardSchemaV1): void {
    if (!('turn' in result) || result.submitted === 'conflict' || result.turn.last_seq !== null)
      return
    const { request_id } = result.turn.report
    this.#entries.set(keyOf(session.name, request_id), { session, request_id, schema })
    if (this.#entries.size >= this.#sweepSize) void this.#sweep()
  }

  /** Another process may end a turn, or remove its session, unheard. This looks each time the size doubles. */
  async #sweep(): Promise<void> {
    this.#sweepSize = Number.POSITIVE_INFINITY
    for (const [key, entry] of [...this.#entries]) {
      const turn = await entry.session.turn(entry.request_id).catch(() => ({ last_seq: null }))
      if (turn?.last_seq !== null && this.#entries.get(key) === entry) this.#entries.delete(key)
    }
    this.#sweepSize = Math.max(FIRST_SWEEP_SIZE, this.#entries.size * 2)
  }
}
