/**
 * One Workflow run, used as an append-only list of entries. It relies on little:
 *
 * W1. Event ids count from 1 without gaps, and an event never lands behind one that was read. The local
 *     world may still skip one while others write, so a page with a gap is read again. So is
 *     one that ends before the reader's own write.
 * W2. No write is conditional. Reusing a step id would be, but a crash can leave the id taken and no event
 *     written. Every id is fresh, and readers settle races by the order of the log.
 * W3. A write that reports failure may have landed.
 * W4. Only bytes in an event's payload field survive the trip to Vercel.
 */
import { randomBytes } from 'node:crypto'
import { setTimeout as sleep } from 'node:timers/promises'
import { deflateRawSync, inflateRawSync } from 'node:zlib'
import type { CreateEventRequest, Event, EventResult, World } from '@workflow/world'
import { HostFailure } from '../runtime/failure.js'

/** Where Workflow's own payloads name their format. Every release reads this one. */
const FORMAT = 'crn1'
/** Steps hold SQL. Release 0.1.0 stops at the first of these, before it can take the lease. */
const STEP_FORMAT = 'crn2'
const CROCKFORD = '0123456789ABCDEFGHJKMNPQRSTVWXYZ'
const ENDINGS = ['run_completed', 'run_failed', 'run_cancelled']
const GAP_REREADS = 100

export function ulid(): string {
  const value = (BigInt(Date.now()) << 80n) | BigInt(`0x${randomBytes(10).toString('hex')}`)
  const digits = value.toString(32).padStart(26, '0')
  return Array.from(digits, (digit) => CROCKFORD[Number.parseInt(digit, 32)]).join('')
}

export function pack(value: unknown, format = FORMAT): Uint8Array {
  // The local world would store a Buffer as the list of numbers that its `toJSON` gives.
  return new Uint8Array(
    Buffer.concat([Buffer.from(format), deflateRawSync(JSON.stringify(value), { level: 1 })]),
  )
}

/** A step must end even if its tool's value is not JSON, which the runtime tells the model. */
function packOutput(output: unknown): Uint8Array {
  try {
    return pack(output ?? [])
  } catch {
    return pack([])
  }
}

export function unpack<Value>(payload: unknown): Value {
  const bytes = payload instanceof Uint8Array ? payload : new Uint8Array()
  const format = String.fromCharCode(...bytes.subarray(0, FORMAT.length))
  if (format !== FORMAT && format !== STEP_FORMAT) {
    const problem = 'the run holds data that has expired, or that this release of cairn cannot read'
    throw new HostFailure(problem, 'format')
  }
  return JSON.parse(inflateRawSync(bytes.subarray(FORMAT.length)).toString())
}

/** The errors of `@workflow/errors` are told apart by name, since a bundle may hold several copies. */
export function isWorldError(error: unknown, name: string): boolean {
  return error instanceof Error && error.name === name
}

function payloadOf(event: Event): unknown {
  if (event.eventType === 'hook_received') return event.eventData.payload
  if (event.eventType === 'step_created') return event.eventData.input
  if (event.eventType === 'step_completed') return event.eventData.result
  return null
}

function entriesOf<Entry>(events: Event[]): Entry[] {
  return events
    .map(payloadOf)
    .flatMap((payload) => (payload === null ? [] : unpack<Entry>(payload)))
}

/** Gives the id of a new, running run. */
export async function startRun(
  world: World,
  workflowName: string,
  input: unknown,
): Promise<string> {
  const { events, specVersion } = world
  const id = `wrun_${world.createRunId?.({}) ?? ulid()}`
  const deploymentId = await world.getDeploymentId()
  const eventData = { deploymentId, workflowName, input: pack(input) }
  await events
    .create(id, { eventType: 'run_created', specVersion, eventData })
    .catch(unlessRepeated)
  await events.create(id, { eventType: 'run_started', specVersion }, { skipPreload: true })
  return id
}

export class Run<Entry> {
  readonly id: string
  /** How many events have been read. */
  length = 0
  /** The type of the one that ended the run. */
  ending: string | undefined
  readonly #world: World
  /** Of the hook that takes its messages. */
  readonly #token: string
  readonly #found: ((entry: Entry) => void) | undefined
  #cursor: string | undefined

  /** `found` gets each entry once, in the order of the log. Without it, a write reads nothing back. */
  constructor(world: World, id: string, token: string, found?: (entry: Entry) => void) {
    this.#world = world
    this.id = id
    this.#token = token
    this.#found = found
  }

  /** Creates the hook that `post` needs. Gives the id of the run that has the token, which may be another. */
  async openInbox(): Promise<string> {
    const result = await this.#write({
      eventType: 'hook_created',
      correlationId: this.#hookId,
      eventData: { token: this.#token, isWebhook: false },
    }).catch(unlessRepeated)
    const event = result?.event
    if (event?.eventType === 'hook_created') return this.id
    const other = event?.eventType === 'hook_conflict' && event.eventData.conflictingRunId
    return other || (await this.#world.hooks.getByToken(this.#token)).runId
  }

  /** Appends an entry as a message to the run's hook, and reads the log at least as far. */
  post(entry: Entry): Promise<void> {
    const eventData = { token: this.#token, payload: pack(entry) }
    return this.#append({ eventType: 'hook_received', correlationId: this.#hookId, eventData })
  }

  /** Likewise as the input of a new step. Gives a function that ends the step with an output. */
  async step(stepName: string, entry: Entry): Promise<(output?: Entry) => Promise<unknown>> {
    const correlationId = `step_${ulid()}`
    const eventData = { stepName, input: pack(entry, STEP_FORMAT) }
    await this.#append({ eventType: 'step_created', correlationId, eventData })
    return (output) =>
      this.#write({
        eventType: 'step_completed',
        correlationId,
        eventData: { result: packOutput(output) },
      })
  }

  /** Workflow may delete an ended run's data. */
  async end(): Promise<void> {
    await this.#write({ eventType: 'run_completed', eventData: { output: pack(null) } }).catch(
      unlessRepeated,
    )
  }

  /** Reads to the end of the log, which is known to have `least` events. Calls may overlap. */
  async read(least = 0): Promise<void> {
    for (let gaps = 0; gaps < GAP_REREADS; ) {
      const pagination = { sortOrder: 'asc', cursor: this.#cursor } as const
      const page = await this.#world.events.list({ runId: this.id, pagination })
      const isWhole = this.#take(page.data, page.cursor)
      if (isWhole && page.hasMore) continue
      if (isWhole && this.length >= least) return
      await sleep(++gaps)
    }
    throw new HostFailure(`event ${this.length + 1} of the run ${this.id} is missing`, 'storage')
  }

  /** The entries among the last few events, apart from `read`. */
  async latest(limit: number): Promise<Entry[]> {
    const pagination = { sortOrder: 'desc', limit } as const
    return entriesOf((await this.#world.events.list({ runId: this.id, pagination })).data)
  }

  get #hookId(): string {
    return this.id.replace('wrun_', 'hook_')
  }

  #write(event: CreateEventRequest, sinceCursor?: string): Promise<EventResult> {
    const { events, specVersion } = this.#world
    return events.create(this.id, { ...event, specVersion }, { sinceCursor })
  }

  async #append(event: CreateEventRequest): Promise<void> {
    // A world may answer with what is new, which saves the read.
    const result = await this.#write(event, this.#cursor)
    if (!this.#found) return
    if (result.events) this.#take(result.events, result.cursor)
    if (!result.event) throw new Error('the answer names no event')
    if (slotOf(result.event) > this.length) await this.read(slotOf(result.event))
  }

  /** False at a gap (W1). */
  #take(events: Event[], cursor: string | null | undefined): boolean {
    for (const event of events) {
      if (slotOf(event) <= this.length) continue
      if (slotOf(event) !== this.length + 1) return false
      for (const entry of entriesOf<Entry>([event])) this.#found?.(entry)
      if (ENDINGS.includes(event.eventType)) this.ending ??= event.eventType
      this.length++
    }
    const last = events.at(-1)
    if (cursor && last && slotOf(last) === this.length) this.#cursor = cursor
    return true
  }
}

function slotOf(event: Event): number {
  return Number(event.eventId.slice('evnt_'.length))
}

/** The Vercel world retries a write by itself, and reports a conflict if the first try had landed. */
function unlessRepeated(error: unknown): undefined {
  if (!isWorldError(error, 'EntityConflictError')) throw error
}
