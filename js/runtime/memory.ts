/** Moves bytes and text into and out of the module's memory. */
import { joinBytes } from './bytes.js'

const encoder = new TextEncoder()
const decoder = new TextDecoder('utf-8', { ignoreBOM: true })

const MAX_UTF8_PER_UNIT = 3

/** Enough bytes for any text of this length. */
export function textRoom(text: string): number {
  return text.length * MAX_UTF8_PER_UNIT
}

export function encodeText(text: string): Uint8Array {
  return encoder.encode(text)
}

export function decodeText(bytes: Uint8Array): string {
  return decoder.decode(bytes)
}

export class ModuleMemory {
  readonly #memory: WebAssembly.Memory
  #bytes: Uint8Array<ArrayBuffer>

  constructor(memory: WebAssembly.Memory) {
    this.#memory = memory
    this.#bytes = new Uint8Array(memory.buffer)
  }

  /** Growth detaches the old view, which then reads as empty. */
  get bytes(): Uint8Array<ArrayBuffer> {
    if (this.#bytes.length === 0) this.#bytes = new Uint8Array(this.#memory.buffer)
    return this.#bytes
  }

  /** Lasts until the module next runs. The module's pointers arrive signed. */
  view(pointer: number, length: number): Uint8Array<ArrayBuffer> {
    return this.bytes.subarray(pointer >>> 0, (pointer >>> 0) + length)
  }

  readText(pointer: number, length: number): string {
    return decoder.decode(this.view(pointer, length))
  }

  /** Copies out what an array of pointers and lengths names. */
  readSpans(pointer: number, length: number): Uint8Array<ArrayBuffer> {
    const words = new Uint32Array(this.bytes.buffer, pointer >>> 0, length / 4)
    const spans = Array.from({ length: words.length / 2 }, (_, index) =>
      this.view(words[2 * index] as number, words[2 * index + 1] as number),
    )
    return joinBytes(spans)
  }

  /** These two give the number of bytes written. */
  writeText(at: number, text: string): number {
    return encoder.encodeInto(text, this.view(at, textRoom(text))).written
  }

  writeBytes(at: number, bytes: Uint8Array): number {
    this.bytes.set(bytes, at)
    return bytes.length
  }

  /** Gives the address after it. */
  writeCount(at: number, count: number): number {
    const { bytes } = this
    for (let byte = 0; byte < 4; byte++) bytes[at + byte] = count >>> (8 * byte)
    return at + 4
  }
}
