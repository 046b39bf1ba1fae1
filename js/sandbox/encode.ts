import * as tag from './format.js'

export interface EncodeRules {
  /** Starts the path in an error, as in `input.rows[3].owner`. */
  name: string
  maxBytes: number
  /** If given, functions cross: keeps one and returns its id. */
  keepFunction?: (fn: () => unknown) => number
}

/** A node of the tree of key lists sent so far; `id` is -1 where no list ends. */
interface Shape {
  id: number
  next?: Map<string, Shape>
}

/** Why a part cannot be copied. Containers add their keys as it passes through them. */
class Refusal {
  readonly reason: string
  path = ''

  constructor(reason: string) {
    this.reason = reason
  }
}

const INITIAL_BYTES = 16 * 1024
const MAX_KEPT_BYTES = 2 * 1024 * 1024
/** From this length one native call beats a loop over the characters. */
const LONG_STRING = 96
const utf8 = new TextEncoder()

function within(error: unknown, step: string): unknown {
  if (error instanceof Refusal) error.path = step + error.path
  return error
}

function sameKeys(a: readonly string[], b: readonly string[]): boolean {
  if (a.length !== b.length) return false
  for (let i = 0; i < a.length; i++) if (a[i] !== b[i]) return false
  return true
}

/** The name of a built-in type if `value` is a direct instance of it, from any realm. */
function builtInType(value: object): string | undefined {
  const type = Object.prototype.toString.call(value).slice(8, -1)
  if (type === 'Error' || value instanceof Error) return 'Error'
  // Node's Buffer is the one subclass that users take for its parent.
  if (type === 'Uint8Array') return type
  const parent = Object.getPrototypeOf(Object.getPrototypeOf(value))
  if (type === 'Object') return parent === null ? type : undefined
  return parent !== null && Object.getPrototypeOf(parent) === null ? type : undefined
}

class Encoder {
  bytes = new Uint8Array(INITIAL_BYTES)
  size = 0
  #view = new DataView(this.bytes.buffer)
  /** The buffer may be left from a value that had a higher limit. */
  #capacity = 0
  #rules!: EncodeRules
  #shapes!: Shape
  #shapeCount = 0
  #ancestors: object[] = []
  /** The last shape at each depth, since the rows of a table follow one another. */
  #lastKeys: (readonly string[] | undefined)[] = []
  #lastIds: number[] = []

  encode(values: readonly unknown[], isList: boolean, rules: EncodeRules): void {
    this.size = 0
    this.#capacity = Math.min(this.bytes.length, rules.maxBytes)
    this.#rules = rules
    this.#shapes = { id: -1 }
    this.#shapeCount = 0
    this.#ancestors = []
    this.#lastKeys = []
    try {
      if (isList) this.#count(tag.ARRAY, values.length)
      for (const value of values) this.#value(value)
    } catch (error) {
      if (!(error instanceof Refusal)) throw error
      const path = error.path.length > 150 ? `${error.path.slice(0, 150)}...` : error.path
      throw new TypeError(`Cannot copy ${rules.name}${path}: ${error.reason}`)
    }
  }

  #reserve(more: number): void {
    if (this.size + more > this.#capacity) this.#grow(this.size + more)
  }

  #grow(needed: number): void {
    const { name, maxBytes } = this.#rules
    if (needed > maxBytes) {
      throw new RangeError(`Cannot copy ${name}: it passes the memory limit of ${maxBytes} bytes`)
    }
    const grown = new Uint8Array(Math.min(2 * needed, maxBytes))
    grown.set(this.bytes.subarray(0, this.size))
    this.bytes = grown
    this.#capacity = grown.length
    this.#view = new DataView(grown.buffer)
  }

  #tag(kind: number): void {
    this.#reserve(1)
    this.bytes[this.size++] = kind
  }

  #count(kind: number, count: number): void {
    this.#reserve(6)
    const bytes = this.bytes
    let at = this.size
    bytes[at++] = kind
    let rest = count
    for (; rest >= 0x80; rest >>>= 7) bytes[at++] = rest | 0x80
    bytes[at++] = rest
    this.size = at
  }

  #float(kind: number, value: number): void {
    this.#reserve(9)
    this.bytes[this.size] = kind
    this.#view.setFloat64(this.size + 1, value, true)
    this.size += 9
  }

  #number(value: number): void {
    if (!Object.is(value | 0, value)) {
      this.#float(tag.FLOAT, value)
      return
    }
    this.#reserve(5)
    this.bytes[this.size] = tag.INT
    this.#view.setInt32(this.size + 1, value, true)
    this.size += 5
  }

  #string(text: string): void {
    const start = this.size
    const length = text.length
    this.#count(tag.LATIN1, length)
    this.#reserve(length)
    const bytes = this.bytes
    const at = this.size
    // Only ASCII fits in as many bytes of UTF-8 as it has characters.
    const isCopied =
      length >= LONG_STRING &&
      utf8.encodeInto(text, bytes.subarray(at, at + length)).read === length
    for (let i = isCopied ? length : 0; i < length; i++) {
      const unit = text.charCodeAt(i)
      if (unit > 0xff) {
        bytes[start] = tag.UTF16
        this.#units(text)
        return
      }
      bytes[at + i] = unit
    }
    this.size = at + length
  }

  #units(text: string): void {
    this.#reserve(1 + 2 * text.length)
    if (this.size % 2 === 1) this.bytes[this.size++] = 0
    const view = this.#view
    const at = this.size
    for (let i = 0; i < text.length; i++) view.setUint16(at + 2 * i, text.charCodeAt(i), true)
    this.size = at + 2 * text.length
  }

  #value(value: unknown): void {
    if (typeof value === 'string') this.#string(value)
    else if (typeof value === 'number') this.#number(value)
    else if (typeof value === 'boolean') this.#tag(value ? tag.TRUE : tag.FALSE)
    else if (value === null) this.#tag(tag.NULL)
    else if (typeof value === 'object') this.#object(value)
    else if (value === undefined) this.#tag(tag.UNDEFINED)
    else if (typeof value === 'bigint') {
      this.#tag(tag.BIGINT)
      this.#string(value.toString())
    } else if (typeof value === 'function' && this.#rules.keepFunction) {
      this.#count(tag.FUNCTION, this.#rules.keepFunction(value as () => unknown))
    } else throw new Refusal(`it is a ${typeof value}`)
  }

  #object(value: object): void {
    const ancestors = this.#ancestors
    for (let i = 0; i < ancestors.length; i++) {
      if (ancestors[i] === value) throw new Refusal('it is circular')
    }
    if (ancestors.length >= tag.MAX_DEPTH) throw new Refusal('it is nested too deeply')
    ancestors.push(value)
    const prototype = Object.getPrototypeOf(value)
    if (prototype === Object.prototype) this.#fields(value)
    else if (prototype === Array.prototype) this.#array(value as unknown[])
    else if (prototype === null) {
      this.#tag(tag.BARE)
      this.#fields(value)
    } else this.#builtIn(value)
    ancestors.pop()
  }

  #array(array: readonly unknown[]): void {
    const length = array.length
    this.#count(tag.ARRAY, length)
    this.#reserve(length)
    let i = 0
    try {
      for (; i < length; i++) {
        const element = array[i]
        if (element === undefined && !(i in array)) this.#tag(tag.HOLE)
        else this.#value(element)
      }
    } catch (error) {
      throw within(error, `[${i}]`)
    }
  }

  #fields(object: object): void {
    const keys = Object.keys(object)
    this.#shape(keys)
    let key = ''
    try {
      for (let i = 0; i < keys.length; i++) {
        key = keys[i] as string
        this.#value((object as Record<string, unknown>)[key])
      }
    } catch (error) {
      throw within(error, `.${key}`)
    }
  }

  #shape(keys: readonly string[]): void {
    const depth = this.#ancestors.length - 1
    const last = this.#lastKeys[depth]
    if (last !== undefined && sameKeys(last, keys)) {
      this.#count(tag.OBJECT, this.#lastIds[depth] as number)
      return
    }
    // The outermost object is the only one at its depth, so remembering it would rarely pay.
    const shape = depth === 0 ? { id: -1 } : this.#findShape(keys)
    if (shape.id >= 0) this.#count(tag.OBJECT, shape.id)
    else {
      shape.id = this.#shapeCount++
      this.#count(tag.SHAPE, keys.length)
      for (const key of keys) this.#string(key)
    }
    this.#lastKeys[depth] = keys
    this.#lastIds[depth] = shape.id
  }

  #findShape(keys: readonly string[]): Shape {
    let shape = this.#shapes
    for (const key of keys) {
      shape.next ??= new Map()
      let next = shape.next.get(key)
      if (next === undefined) {
        next = { id: -1 }
        shape.next.set(key, next)
      }
      shape = next
    }
    return shape
  }

  #builtIn(value: object): void {
    switch (builtInType(value)) {
      case 'Object':
        this.#fields(value)
        break
      case 'Array':
        this.#array(value as unknown[])
        break
      case 'Date':
        this.#float(tag.DATE, (value as Date).getTime())
        break
      case 'RegExp':
        this.#tag(tag.REGEXP)
        this.#string((value as RegExp).source)
        this.#string((value as RegExp).flags)
        break
      case 'Map':
        this.#tag(tag.MAP)
        this.#array([...(value as Map<unknown, unknown>)].flat())
        break
      case 'Set':
        this.#tag(tag.SET)
        this.#array([...(value as Set<unknown>)])
        break
      case 'Uint8Array':
        this.#bytes(value as Uint8Array)
        break
      case 'Error':
        this.#error(value as Error)
        break
      case 'Promise':
        throw new Refusal('it is a promise; await it first')
      default:
        throw new Refusal('it is not plain data')
    }
  }

  #bytes(bytes: Uint8Array): void {
    this.#count(tag.BYTES, bytes.length)
    this.#reserve(bytes.length)
    this.bytes.set(bytes, this.size)
    this.size += bytes.length
  }

  /** The stack stays behind: it describes the host. */
  #error(error: Error): void {
    this.#tag(tag.ERROR)
    this.#string(String(error.name))
    this.#string(String(error.message))
    this.#count(tag.ARRAY, 'cause' in error ? 1 : 0)
    try {
      if ('cause' in error) this.#value(error.cause)
    } catch (refusal) {
      throw within(refusal, '.cause')
    }
    this.#fields(error)
  }
}

/** Absent while in use, since a getter may start another plan. */
let spare: Encoder | undefined

function encodeWithSpare(values: readonly unknown[], isList: boolean, rules: EncodeRules) {
  const encoder = spare ?? new Encoder()
  spare = undefined
  encoder.encode(values, isList, rules)
  if (encoder.bytes.length <= MAX_KEPT_BYTES) spare = encoder
  return encoder.bytes.subarray(0, encoder.size)
}

/** The bytes last until the next call. Throws, naming the path, if a part cannot be copied. */
export function encode(value: unknown, rules: EncodeRules): Uint8Array {
  return encodeWithSpare([value], false, rules)
}

/** As `encode` of an array, which counts neither in paths nor as a level of nesting. */
export function encodeList(values: readonly unknown[], rules: EncodeRules): Uint8Array {
  return encodeWithSpare(values, true, rules)
}
