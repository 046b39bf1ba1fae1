/** An instance of sandbox.wasm as a hand uses it. sandbox/hand/hand.h and sandbox/cell/cells.h have the contract. */
import { SandboxInstance } from '../sandbox/instance.js'

export interface HandExports {
  memory: WebAssembly.Memory
  __stack_pointer: WebAssembly.Global
  mailbox_inbox(size: number): number
  mailbox_outbox(): number
  mailbox_outbox_size(): number
  hand_greet(link: number): void
  hand_receive(link: number, nowMs: number): void
  hand_finish(ticket: number, outcome: number): void
  cells_prepare(withRule: number): void
  cells_lacked_rule(): number
  cells_set_slice(ms: number): void
  cells_receive(): void
  cells_idle(): number
  cells_recover(overflowed: number): number
}

export const CELL_FRAME_PREFIX = '{"type":"cell.'

const KINDS = ['send', 'reject', 'run', 'stop'] as const
const HEAD_BYTES = 12
/** As in sandbox/cell/cells.c. */
const CELL_STACK_BYTES = 512 * 1024
/** WebAssembly memory never shrinks, so an instance that grew past this is not kept idle. */
const IDLE_MEMORY_BYTES = 16 * 1024 * 1024

export interface HandMessage {
  kind: (typeof KINDS)[number] | undefined
  target: number
  text: string
}

const encoder = new TextEncoder()
const decoder = new TextDecoder()
/** Most frames are encoded here, which spares them an allocation. */
const scratch = new Uint8Array(16 * 1024)

export function readMessages(outbox: Uint8Array): HandMessage[] {
  const view = new DataView(outbox.buffer, outbox.byteOffset, outbox.byteLength)
  const messages: HandMessage[] = []
  for (let at = 0; at < outbox.length; ) {
    const end = at + HEAD_BYTES + view.getUint32(at + 8, true)
    messages.push({
      kind: KINDS[view.getUint32(at, true)],
      target: view.getUint32(at + 4, true),
      text: decoder.decode(outbox.subarray(at + HEAD_BYTES, end)),
    })
    at = end
  }
  return messages
}

/** What the hands of one module share, so that a session without a running cell holds no instance. */
interface Shelf {
  /** The state of an instance that is about to start its first cell. */
  fresh: Uint8Array
  hasRule?: true
  spare: HandInstance | undefined
}

export class HandInstance {
  static readonly #shelves = new WeakMap<WebAssembly.Module, Shelf>()

  readonly exports: HandExports
  readonly #module: WebAssembly.Module
  readonly #sandbox: SandboxInstance
  readonly #stackTop: number

  constructor(module: WebAssembly.Module) {
    this.#module = module
    this.#sandbox = new SandboxInstance(module)
    this.exports = this.#sandbox.exports as unknown as HandExports
    this.#stackTop = this.exports.__stack_pointer.value as number
  }

  /** An instance for cells, with nothing left in it of any earlier one. */
  static borrow(module: WebAssembly.Module): HandInstance {
    const shelf = HandInstance.#shelves.get(module)
    const instance = shelf?.spare ?? new HandInstance(module)
    if (!shelf) {
      instance.exports.cells_prepare(0)
      HandInstance.#shelves.set(module, { fresh: instance.#sandbox.save(), spare: undefined })
    } else if (shelf.spare) shelf.spare = undefined
    else instance.#sandbox.restore(shelf.fresh, 0)
    return instance
  }

  /** Ends a loan, and any cells that are in it. */
  giveBack(): void {
    const shelf = HandInstance.#shelves.get(this.#module)
    if (!shelf || shelf.spare || this.#sandbox.bytes.length > IDLE_MEMORY_BYTES) return
    if (!shelf.hasRule && this.exports.cells_lacked_rule()) {
      this.#sandbox.restore(shelf.fresh, CELL_STACK_BYTES)
      this.exports.cells_prepare(1)
      shelf.fresh = this.#sandbox.save()
      shelf.hasRule = true
    }
    this.#sandbox.restore(shelf.fresh, CELL_STACK_BYTES)
    shelf.spare = this
  }

  /** Fills the inbox for the next call. */
  write(text: string): HandExports {
    const bytes =
      text.length * 3 <= scratch.length
        ? scratch.subarray(0, encoder.encodeInto(text, scratch).written)
        : encoder.encode(text)
    const inbox = this.exports.mailbox_inbox(bytes.length) >>> 0
    if (inbox === 0) throw new Error('the sandbox is out of memory')
    new Uint8Array(this.exports.memory.buffer).set(bytes, inbox)
    return this.exports
  }

  /** What the last call put in the outbox. */
  read(): HandMessage[] {
    const { memory, mailbox_outbox, mailbox_outbox_size } = this.exports
    return readMessages(
      new Uint8Array(memory.buffer, mailbox_outbox() >>> 0, mailbox_outbox_size()),
    )
  }

  /** Ends the cell that trapped. False if the instance is of no further use. */
  recover(trap: unknown): boolean {
    this.exports.__stack_pointer.value = this.#stackTop
    return this.exports.cells_recover(trap instanceof WebAssembly.RuntimeError ? 0 : 1) !== 0
  }
}
