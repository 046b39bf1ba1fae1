/** The exports of sandbox.wasm that plans use; sandbox/plan/plan.h has their contract. */
export interface SandboxExports {
  memory: WebAssembly.Memory
  sandbox_state_start(): number
  sandbox_state_end(): number
  plan_prepare(): number
  plan_configure(memory: number, stack: number, timeoutMs: number, high: number, low: number): void
  plan_seed_crypto(a: number, b: number, c: number, d: number): void
  plan_refusal(): number
  plan_inbox(size: number): number
  plan_step(command: number, id: number, epochMs: number): number
  plan_outbox(): number
  plan_outbox_size(): number
  plan_stopped(): number
}

const PAGE_BYTES = 65536
/** Room for the frames below the guest's stack limit; see ENGINE_MAX_STACK_BYTES. */
const STACK_MARGIN_BYTES = 64 * 1024

const sandboxImports = { host: { now: () => performance.now() } }

/** An instance of sandbox.wasm whose whole state can be saved and replaced between calls. */
export class SandboxInstance {
  readonly exports: SandboxExports
  readonly #stateStart: number
  #bytes: Uint8Array
  #view: DataView

  constructor(module: WebAssembly.Module) {
    this.exports = new WebAssembly.Instance(module, sandboxImports)
      .exports as unknown as SandboxExports
    this.#stateStart = this.exports.sandbox_state_start()
    this.#bytes = new Uint8Array(this.exports.memory.buffer)
    this.#view = new DataView(this.#bytes.buffer)
  }

  /** Valid until the next call into the module, since growth detaches the buffer. */
  get bytes(): Uint8Array {
    if (this.#bytes.length === 0) {
      this.#bytes = new Uint8Array(this.exports.memory.buffer)
      this.#view = new DataView(this.#bytes.buffer)
    }
    return this.#bytes
  }

  /** Of the buffer that `bytes` last returned. */
  get view(): DataView {
    return this.#view
  }

  /** Uses `room` if the state fills half of it or more. */
  save(room?: ArrayBufferLike): Uint8Array {
    const state = this.bytes.subarray(this.#stateStart, this.exports.sandbox_state_end())
    if (!room || state.length > room.byteLength || state.length < room.byteLength / 2) {
      return state.slice()
    }
    const saved = new Uint8Array(room, 0, state.length)
    saved.set(state)
    return saved
  }

  /** Replaces the state and erases the old one, whose guest had `stackBytes` of stack. */
  restore(state: Uint8Array, stackBytes: number): void {
    const oldEnd = this.exports.sandbox_state_end()
    const end = this.#stateStart + state.length
    const missing = end - this.bytes.length
    if (missing > 0) this.exports.memory.grow(Math.ceil(missing / PAGE_BYTES))
    const bytes = this.bytes
    bytes.fill(0, Math.max(0, this.#stateStart - stackBytes - STACK_MARGIN_BYTES), this.#stateStart)
    bytes.set(state, this.#stateStart)
    bytes.fill(0, end, oldEnd)
  }
}
