/** The Standard Schemas of unfinished turns. The log has only their JSON Schemas, which lack refinements. */
import type { OutputCheck } from '../runtime/contracts.js'
import type { SubmitResult } from '../runtime/events.js'
import { describeIssues, type StandardSchemaV1 } from '../schema.js'
import type { SessionService } from './service.js'

type NamedSession = Pick<SessionService, 'turn'> & { name: string }

interface Entry {
  session: NamedSession
  request_id: string
  schema: StandardSchemaV1
}

const FIRST_SWEEP_SIZE = 64

/** No name has a line break. */
function keyOf(session: string, request_id: string): string {
  return `${session}\n${request_id}`
}

export class OutputSchemas {
  readonly #entries = new Map<string, Entry>()
  /** By session, the submissions that have yet to say which turn their schema is for. */
  readonly #arriving = new Map<string, Promise<unknown>>()
  #sweepSize = FIRST_SWEEP_SIZE

  expect(session: NamedSession, submitting: Promise<SubmitResult>, schema: StandardSchemaV1): void {
    const { name } = session
    const kept = submitting.then((result) => this.#keep(session, result, schema))
    const arriving = Promise.allSettled([this.#arriving.get(name), kept]).then(() => {
      if (this.#arriving.get(name) === arriving) this.#arriving.delete(name)
    })
    this.#arriving.set(name, arriving)
  }

  /** The turn has ended. */
  forget(session: string, request_id: string): void {
    this.#entries.delete(keyOf(session, request_id))
  }

  readonly check: OutputCheck = async (output, { session, request_id }) => {
    await this.#arriving.get(session)
    const entry = this.#entries.get(keyOf(session, request_id))
    const checked = await entry?.schema['~standard'].validate(output)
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
