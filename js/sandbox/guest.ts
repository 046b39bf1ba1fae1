import { Decoder, type Revivers } from './decode.js'
import type { SandboxInstance } from './instance.js'
import type { Lease, SandboxPool } from './pool.js'

/** Commands and messages, as in sandbox/plan/plan.h. */
export const Command = {
  start: 0,
  resolve: 1,
  reject: 2,
  render: 3,
  handle: 4,
  release: 5,
} as const
export const Kind = {
  tool: 0,
  log: 1,
  notify: 2,
  deferred: 3,
  returned: 4,
  threw: 5,
} as const

/** From `enum engine_stop`; any other stop is the time budget. */
const LIVE = 0
const OUT_OF_MEMORY = 1

/** Less than any object takes in QuickJS. */
const LEAST_OBJECT_BYTES = 32

export interface Limits {
  memoryLimitBytes: number
  maxStackBytes: number
  timeoutMs: number
}

export interface Message {
  kind: number
  id: number
  /** Of a tool. */
  name: string
  value: unknown
}

export interface Step {
  messages: Message[]
  /** If set, the guest can run no more. */
  failure: Error | undefined
}

const seeds = new Uint32Array(128)
let seedsLeft = 0

function nextSeed(): number {
  if (seedsLeft === 0) seedsLeft = crypto.getRandomValues(seeds).length
  return seeds[--seedsLeft] as number
}

function refusalIn({ exports, bytes }: SandboxInstance): Error | undefined {
  const start = exports.plan_refusal()
  if (start === 0) return undefined
  return new Error(new TextDecoder().decode(bytes.subarray(start, bytes.indexOf(0, start))))
}

/** One plan's QuickJS runtime, driven a step at a time. */
export class Guest {
  readonly #pool: SandboxPool
  readonly #limits: Limits
  readonly #revivers: Revivers
  readonly #lease: Lease

  constructor(pool: SandboxPool, limits: Limits, revivers: Revivers) {
    this.#pool = pool
    this.#limits = limits
    this.#revivers = revivers
    this.#lease = { stackBytes: limits.maxStackBytes, instance: undefined, saved: undefined }
  }

  /** Never throws. `payload` is an encoded value. */
  step(command: number, id: number, payload: Uint8Array): Step {
    const step: Step = { messages: [], failure: undefined }
    try {
      const instance = this.#pool.enter(this.#lease)
      step.failure = this.#run(instance, command, id, payload)
      this.#read(instance, step.messages)
    } catch (error) {
      step.failure ??= error instanceof Error ? error : new Error(String(error))
    }
    return step
  }

  close(): void {
    this.#pool.release(this.#lease)
  }

  #run(
    instance: SandboxInstance,
    command: number,
    id: number,
    payload: Uint8Array,
  ): Error | undefined {
    const { exports } = instance
    try {
      if (command === Command.start) {
        const { memoryLimitBytes, maxStackBytes, timeoutMs } = this.#limits
        exports.plan_configure(memoryLimitBytes, maxStackBytes, timeoutMs, nextSeed(), nextSeed())
        exports.plan_seed_crypto(nextSeed(), nextSeed(), nextSeed(), nextSeed())
      }
      const inbox = exports.plan_inbox(payload.length)
      if (inbox === 0) return this.#limitError(OUT_OF_MEMORY)
      instance.bytes.set(payload, inbox)
      const stop = exports.plan_step(command, id, Date.now())
      return stop === LIVE ? undefined : (refusalIn(instance) ?? this.#limitError(stop))
    } catch (cause) {
      this.#pool.discard(this.#lease)
      const stop = exports.plan_stopped()
      if (stop !== LIVE) return refusalIn(instance) ?? this.#limitError(stop)
      // What is not a trap is the host's own stack running out before the guest's.
      const isTrap = cause instanceof WebAssembly.RuntimeError
      const message = isTrap ? `QuickJS crashed: ${cause.message}` : 'InternalError: stack overflow'
      return new Error(message, { cause })
    }
  }

  #limitError(stop: number): Error {
    const { memoryLimitBytes, timeoutMs } = this.#limits
    return new Error(
      stop === OUT_OF_MEMORY
        ? `The plan ran out of memory: its limit is ${memoryLimitBytes} bytes (memoryLimitBytes)`
        : `The plan was interrupted: it passed its time limit of ${timeoutMs} ms (timeoutMs)`,
    )
  }

  /** Reads every message before any is acted on, since acting may start the next step. */
  #read(instance: SandboxInstance, messages: Message[]): void {
    const size = instance.exports.plan_outbox_size()
    if (size === 0) return
    const start = instance.exports.plan_outbox()
    const decoder = new Decoder(instance.bytes, instance.view, start, size, this.#revivers)
    decoder.objectsLeft = this.#limits.memoryLimitBytes / LEAST_OBJECT_BYTES
    while (!decoder.done) {
      const kind = decoder.byte()
      const id = decoder.count()
      const name = kind === Kind.tool ? String(decoder.value()) : ''
      const value = kind === Kind.notify || kind === Kind.deferred ? undefined : decoder.value()
      messages.push({ kind, id, name, value })
    }
  }
}
