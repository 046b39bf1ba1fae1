import * as tag from './format.js'

/** Makes the host's side of what is more than data. */
export interface Revivers {
  function(id: number): unknown
  template(strings: string[], values: unknown[]): unknown
}

const STANDARD_ERRORS = new Map<string, ErrorConstructor>(
  [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError].map((type) => [
    type.name,
    type,
  ]),
)
/** V8 joins shorter strings by copying and longer ones as ropes. */
const SHORT_STRING = 13
const UNITS_PER_CALL = 8192

function define(object: object, key: string, value: unknown, enumerable: boolean): void {
  Object.defineProperty(object, key, { value, enumerable, writable: true, configurable: true })
}

/** TextDecoder would alter lone surrogates, and its Latin-1 is really Windows-1252. */
function fromUnits(units: Uint8Array | Uint16Array): string {
  if (units.length <= UNITS_PER_CALL) return Reflect.apply(String.fromCharCode, null, units)
  let text = ''
  for (let at = 0; at < units.length; at += UNITS_PER_CALL) {
    text += fromUnits(units.subarray(at, at + UNITS_PER_CALL))
  }
  return text
}

/** Reads values from a guest's memory. It trusts nothing there: bad bytes only make it throw. */
export class Decoder {
  readonly #bytes: Uint8Array
  readonly #view: DataView
  readonly #end: number
  readonly #revivers: Revivers
  #at: number
  /** A few bytes can stand for an object, so their number does not bound the host's memory. */
  objectsLeft = Number.POSITIVE_INFINITY
  #shapes: string[][] = []
  #literals: string[][] = []

  /** `start` is aligned to 2, and both views begin where the memory does. */
  constructor(bytes: Uint8Array, view: DataView, start: number, size: number, revivers: Revivers) {
    this.#bytes = bytes
    this.#view = view
    this.#at = start
    this.#end = Math.min(start + size, bytes.length)
    this.#revivers = revivers
  }

  get done(): boolean {
    return this.#at >= this.#end
  }

  byte(): number {
    return this.#bytes[this.#take(1)] as number
  }

  count(): number {
    let count = 0
    for (let shift = 0; shift < 35; shift += 7) {
      const byte = this.byte()
      count |= (byte & 0x7f) << shift
      if (byte < 0x80) return count >>> 0
    }
    return this.#malformed()
  }

  value(): unknown {
    this.#shapes = []
    this.#literals = []
    return this.#value()
  }

  #malformed(): never {
    throw new TypeError('The sandbox sent a malformed value')
  }

  /** Skips `size` bytes and returns where they start. */
  #take(size: number): number {
    const start = this.#at
    if (size > this.#end - start) this.#malformed()
    this.#at = start + size
    return start
  }

  #value(): unknown {
    const kind = this.byte()
    if (kind >= tag.ARRAY && --this.objectsLeft < 0) {
      throw new RangeError('The plan ran out of memory: it sent more objects than its limit holds')
    }
    switch (kind) {
      case tag.UNDEFINED:
        return undefined
      case tag.NULL:
        return null
      case tag.FALSE:
        return false
      case tag.TRUE:
        return true
      case tag.INT:
        return this.#view.getInt32(this.#take(4), true)
      case tag.FLOAT:
        return this.#view.getFloat64(this.#take(8), true)
      case tag.BIGINT:
        return BigInt(this.#string())
      case tag.LATIN1:
        return this.#latin1(this.count())
      case tag.UTF16:
        return this.#utf16(this.count())
      case tag.ARRAY:
        return this.#array(this.count())
      case tag.SHAPE:
        return this.#fields(this.#shape(this.count()))
      case tag.OBJECT:
        return this.#fields(this.#shapes[this.count()] ?? this.#malformed())
      case tag.BARE:
        return Object.assign(Object.create(null), this.#value())
      case tag.DATE:
        return new Date(this.#view.getFloat64(this.#take(8), true))
      case tag.REGEXP:
        return new RegExp(this.#string(), this.#string())
      case tag.MAP:
        return this.#map(this.#list())
      case tag.SET:
        return new Set(this.#list())
      case tag.BYTES:
        return this.#bytes.slice(this.#take(this.count()), this.#at)
      case tag.ERROR:
        return this.#error()
      case tag.FUNCTION:
        return this.#revivers.function(this.count())
      case tag.TEMPLATE:
        return this.#template(this.count())
      default:
        return this.#malformed()
    }
  }

  #string(): string {
    const value = this.#value()
    return typeof value === 'string' ? value : this.#malformed()
  }

  #list(): unknown[] {
    return this.byte() === tag.ARRAY ? this.#array(this.count()) : this.#malformed()
  }

  #latin1(length: number): string {
    const start = this.#take(length)
    if (length >= SHORT_STRING) return fromUnits(this.#bytes.subarray(start, this.#at))
    let text = ''
    for (let i = 0; i < length; i++) text += String.fromCharCode(this.#bytes[start + i] as number)
    return text
  }

  #utf16(length: number): string {
    this.#take(this.#at % 2)
    return fromUnits(new Uint16Array(this.#bytes.buffer, this.#take(2 * length), length))
  }

  #array(length: number): unknown[] {
    const array: unknown[] = []
    for (let i = 0; i < length; i++) {
      if (this.#bytes[this.#at] !== tag.HOLE) array[i] = this.#value()
      else {
        this.#take(1)
        array.length = i + 1
      }
    }
    return array
  }

  #shape(count: number): string[] {
    const keys: string[] = []
    for (let i = 0; i < count; i++) keys.push(this.#string())
    this.#shapes.push(keys)
    return keys
  }

  #fields(keys: readonly string[]): object {
    const object: Record<string, unknown> = {}
    for (const key of keys) {
      if (key === '__proto__') define(object, key, this.#value(), true)
      else object[key] = this.#value()
    }
    return object
  }

  #template(id: number): unknown {
    if (id === this.#literals.length) this.#literals.push(this.#list().map(String))
    return this.#revivers.template(this.#literals[id] ?? this.#malformed(), this.#list())
  }

  #map(items: readonly unknown[]): Map<unknown, unknown> {
    const map = new Map()
    for (let i = 0; i < items.length; i += 2) map.set(items[i], items[i + 1])
    return map
  }

  #error(): Error {
    const name = this.#string()
    const error = new (STANDARD_ERRORS.get(name) ?? Error)(this.#string())
    if (error.name !== name) define(error, 'name', name, false)
    for (const cause of this.#list()) define(error, 'cause', cause, false)
    for (const [key, value] of Object.entries(this.#value() as object)) {
      define(error, key, value, true)
    }
    return error
  }
}
