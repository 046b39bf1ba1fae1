/**
 * One instance of cairn.wasm and the loop that runs it. docs/bridge.md is the contract.
 *
 * An import only copies and queues. Host code runs between calls into the module, so it may answer at
 * once, and synchronous SQL takes a whole command from start to reply with no promise between.
 */
import type { Counters, RemoteRequest, SocketHandshake, SqlKind, SqlRows } from './contracts.js'
import type { TurnContext } from './events.js'
import { describeError, HostFailure, kindOf, RemoteRefusal, Suspension } from './failure.js'
import { strictJson } from './json.js'
import { decodeText, encodeText, ModuleMemory, textRoom } from './memory.js'
import { answerOversized } from './oversize.js'
import { rowsRoom, writeRows } from './rows.js'
import { toolJson } from './tool-value.js'

/** Only an instance that serves many sessions names one. */
export interface ForSession {
  scope: string
}

export interface ForTurn extends ForSession {
  request_id: string
  context: TurnContext
  fallback?: number
}

export interface ForCall extends ForTurn {
  name: string
  call_id: string
  input: unknown
}

export type CoreRequest =
  | { op: SqlKind; operation: string; query?: string; body: string }
  | { op: 'events'; scope: string; bytes: number[]; body: string }
  | { op: 'sleep'; milliseconds: number; idle?: true }
  | ({ op: 'tool_call'; unchecked_input?: unknown } & ForCall)
  | ({ op: 'tool_check'; hand?: true } & ForCall)
  | ({ op: 'instructions' } & ForTurn)
  | ({ op: 'output_check'; output: unknown; schema: object } & ForTurn)
  | ({ op: 'http_start'; body: Uint8Array<ArrayBuffer> } & SocketHandshake & ForTurn)
  | ({ op: 'http_get' | 'socket_open' } & SocketHandshake & ForTurn)
  | { op: 'socket_send'; socket: number; body: string }
  | (RemoteRequest & ForSession)

/** What stands behind a request that is not yet answered. */
export interface Work {
  abort(): void
}

export interface BridgeHost {
  /** A throw is the request's answer. */
  start(id: number, request: CoreRequest): void
  /** Takes the host's credentials out of a text that will be stored. */
  redact(text: string): string
  /** The instance panicked or trapped. */
  crashed(): void
}

interface Exports {
  memory: WebAssembly.Memory
  allocate(length: number): number
  command: Entry
  complete: Entry
  complete_bytes: Entry
  poll(): void
}

type Entry = (id: number, pointer: number, length: number) => void

interface Caller {
  resolve(value: never): void
  reject(error: Error): void
}

/** Up to this length, text gets a buffer sized for the worst case. Longer text gets its exact size. */
const SHORT_TEXT = 256 << 10
const NOT_ASCII = /[\u0080-\uffff]/

const SETTINGS_COMMANDS = ['configure', 'open', 'serve', 'check']

export class Bridge {
  /** Why the instance runs no more. */
  stopped: HostFailure | undefined
  /** The largest prompt that the core takes. */
  promptBytes = Number.POSITIVE_INFINITY
  readonly #host: BridgeHost
  readonly #counters: Counters
  readonly #exports: Exports
  readonly #memory: ModuleMemory
  readonly #callers = new Map<number, Caller>()
  readonly #work = new Map<number, Work>()
  /** In the core's order. An entry with no request is a cancellation. */
  readonly #queue: { id: number; request: CoreRequest | undefined }[] = []
  #lastCommand = 0
  #pumping = false
  #needsPoll = false
  #gathering = false
  #panic: string | undefined

  constructor(module: WebAssembly.Module, host: BridgeHost, counters: Counters) {
    this.#host = host
    this.#counters = counters
    const { exports } = new WebAssembly.Instance(module, { host: this.#imports() })
    const { memory, allocate, command, complete, complete_bytes, poll } =
      exports as unknown as Exports
    // Each instance's own `exports` has a shape of its own, which would undo V8's optimising.
    this.#exports = { memory, allocate, command, complete, complete_bytes, poll }
    this.#memory = new ModuleMemory(memory)
  }

  get memoryBytes(): number {
    return this.#memory.bytes.length
  }

  command<Result>(command: object): Promise<Result> {
    return new Promise((resolve, reject) => {
      if (this.stopped) throw this.stopped
      const refusal = answerOversized(command, this.promptBytes)
      if (refusal) return resolve(refusal as Result)
      const hasSettings = SETTINGS_COMMANDS.some((name) => name in command)
      const json = strictJson(command, hasSettings ? 'configuration' : 'invalid')
      this.#lastCommand = (this.#lastCommand % 0x7fffffff) + 1
      this.#callers.set(this.#lastCommand, { resolve, reject })
      this.#sendText(this.#exports.command, this.#lastCommand, json)
    })
  }

  /** Until `release`, the core's cancelling `id` aborts `work`, and so does the end of the instance. */
  hold(id: number, work: Work): void {
    if (this.stopped) work.abort()
    else this.#work.set(id, work)
  }

  /** Whether `id` was still held, and so still wants its answer. */
  release(id: number): boolean {
    if (this.#work.delete(id)) return true
    this.#counters.dropped_replies++
    return false
  }

  /** Holds the next poll back for the answers that are already due, so that one commit takes them all. */
  gather(): void {
    if (this.#gathering) return
    this.#gathering = true
    void Promise.resolve().then(() => {
      this.#gathering = false
      try {
        this.#pump()
      } catch (error) {
        this.#crash(error)
      }
    })
  }

  /** Throws if `value` is not JSON. */
  answer(id: number, value: unknown): void {
    this.#sendText(this.#exports.complete, id, `{"ok":${JSON.stringify(value) ?? 'null'}}`)
  }

  /** The tool has had its effect, so a value that is not JSON must not read as a failure to try again. */
  answerTool(id: number, value: unknown): void {
    try {
      if (typeof value === 'string') this.answerText(id, this.#host.redact(value))
      else
        this.#sendText(this.#exports.complete, id, `{"ok":${this.#host.redact(toolJson(value))}}`)
    } catch (error) {
      const detail = `The tool ran, but its value is not JSON: ${describeError(error)}`
      this.#sendText(this.#exports.complete, id, JSON.stringify({ error: { detail, ran: true } }))
    }
  }

  refuse(id: number, cause: unknown): void {
    const error = {
      detail: this.#host.redact(describeError(cause)),
      kind: kindOf(cause),
      unsent: cause instanceof RemoteRefusal || undefined,
      timeout_ms: cause instanceof Suspension ? cause.timeout_ms : undefined,
    }
    this.#sendText(this.#exports.complete, id, JSON.stringify({ error }))
  }

  answerText(id: number, text: string): void {
    this.#sendText(this.#exports.complete_bytes, id, text)
  }

  answerBytes(id: number, bytes: Uint8Array): void {
    this.#sendBytes(this.#exports.complete_bytes, id, bytes)
  }

  /** Throws if `statements` are not rows. */
  answerRows(id: number, statements: SqlRows): void {
    const room = rowsRoom(statements)
    if (this.stopped) return
    try {
      const pointer = this.#exports.allocate(room) >>> 0
      const length = writeRows(this.#memory, pointer, statements)
      this.#enter(this.#exports.complete_bytes, id, pointer, length)
    } catch (error) {
      this.#crash(error)
    }
  }

  /** Aborts all work and rejects every command, pending or later, with `reason`. */
  stop(reason: HostFailure): void {
    if (this.stopped) return
    this.stopped = reason
    this.#queue.length = 0
    for (const id of this.#work.keys()) this.#abort(id)
    for (const caller of this.#callers.values()) caller.reject(reason)
    this.#callers.clear()
  }

  #imports(): WebAssembly.ModuleImports {
    return {
      dispatch: (id: number, pointer: number, length: number) => {
        this.#queue.push({ id, request: JSON.parse(this.#readText(pointer, length)) })
      },
      dispatch_body: (
        id: number,
        pointer: number,
        length: number,
        body: number,
        bodyLength: number,
      ) => {
        const request = JSON.parse(this.#readText(pointer, length))
        request.body =
          request.op === 'http_start'
            ? this.#readBytes(body, bodyLength, request.spans)
            : request.spans
              ? decodeText(this.#readBytes(body, bodyLength, true))
              : this.#readText(body, bodyLength)
        this.#queue.push({ id, request })
      },
      cancel: (id: number) => {
        this.#queue.push({ id, request: undefined })
      },
      clock: (monotonic: number) => (monotonic ? performance.now() : Date.now()),
      random: (pointer: number, length: number) => {
        this.#memory.writeBytes(pointer >>> 0, crypto.getRandomValues(new Uint8Array(length)))
      },
      reply: (id: number, pointer: number, length: number) => {
        const reply = JSON.parse(this.#readText(pointer, length))
        const caller = this.#callers.get(id)
        this.#callers.delete(id)
        if (reply.error === undefined) caller?.resolve(reply.ok as never)
        else caller?.reject(new HostFailure(reply.error, reply.kind))
      },
      panicked: (pointer: number, length: number) => {
        this.#panic = this.#readText(pointer, length)
      },
    }
  }

  #readText(pointer: number, length: number): string {
    this.#counters.bridge_request_bytes += length
    return this.#memory.readText(pointer, length)
  }

  #readBytes(pointer: number, length: number, asSpans: boolean): Uint8Array<ArrayBuffer> {
    const memory = this.#memory
    const bytes = asSpans
      ? memory.readSpans(pointer, length)
      : new Uint8Array(memory.view(pointer, length))
    this.#counters.bridge_request_bytes += bytes.length
    return bytes
  }

  #sendText(entry: Entry, id: number, text: string): void {
    if (this.stopped) return
    const isLong = text.length > SHORT_TEXT
    if (isLong && NOT_ASCII.test(text)) {
      this.#sendBytes(entry, id, encodeText(text))
      return
    }
    try {
      const pointer = this.#exports.allocate(isLong ? text.length : textRoom(text)) >>> 0
      this.#enter(entry, id, pointer, this.#memory.writeText(pointer, text))
    } catch (error) {
      this.#crash(error)
    }
  }

  #sendBytes(entry: Entry, id: number, bytes: Uint8Array): void {
    if (this.stopped) return
    try {
      const pointer = this.#exports.allocate(bytes.length) >>> 0
      this.#enter(entry, id, pointer, this.#memory.writeBytes(pointer, bytes))
    } catch (error) {
      this.#crash(error)
    }
  }

  /** Hands a buffer over and runs until all waits are on something slow. Throws if the module traps. */
  #enter(entry: Entry, id: number, pointer: number, length: number): void {
    this.#counters.bridge_reply_bytes += length
    entry(id, pointer, length)
    this.#needsPoll = true
    if (!this.#pumping && !this.#gathering) this.#pump()
  }

  #pump(): void {
    this.#pumping = true
    while (this.#needsPoll && !this.stopped) {
      this.#needsPoll = false
      this.#exports.poll()
      while (this.#queue.length > 0) this.#startNext()
    }
    this.#pumping = false
  }

  #startNext(): void {
    const next = this.#queue.shift()
    if (!next) return
    if (!next.request) {
      this.#counters.host_cancellations++
      this.#abort(next.id)
      return
    }
    this.#counters.host_calls++
    try {
      this.#host.start(next.id, next.request)
    } catch (error) {
      this.#work.delete(next.id)
      this.refuse(next.id, error)
    }
  }

  #abort(id: number): void {
    const work = this.#work.get(id)
    this.#work.delete(id)
    try {
      work?.abort()
    } catch (error) {
      console.error('cairn: aborting a request failed', error)
    }
  }

  #crash(cause: unknown): void {
    if (this.stopped) return
    this.stop(
      new HostFailure(`the runtime panicked: ${this.#panic ?? describeError(cause)}`, 'panic', {
        cause,
      }),
    )
    this.#host.crashed()
  }
}
