/** Reads a template's fixed text once, and decides what each of its slots may hold. */
import {
  admitAttribute,
  BOOLEAN_ATTRIBUTES,
  checkValue,
  EVENTS,
  hasCheckedValue,
  MarkupError,
  refuseAttribute,
  SELF_CLOSING_TAGS,
  TAGS,
} from './policy.js'

/** A string is finished markup. A number is the index of a slot. */
export type Part =
  | string
  | { kind: 'text'; slot: number }
  | { kind: 'handler' | 'boolean'; name: string; slot: number }
  | { kind: 'attribute'; name: string; pieces: Piece[] }

export type Piece = string | number

const ALLOWED_TAGS = new Set(TAGS)
const ESCAPES: Record<string, string> = {
  '&': '&amp;',
  '<': '&lt;',
  '>': '&gt;',
  '"': '&quot;',
  "'": '&apos;',
}

const TEXT = /(?:[^<]+|<(?=[^a-z/!?]))/iy
const TAG_START = /<\/?[a-z][^\s/>]*/iy
const TAG_END = /\s*\/?>/y
const SPACE = /\s*/y
const NAME = /[^\s"'<>/=]+/y
const EQUALS = /\s*=\s*/y
const QUOTE = /["']/y
const UNQUOTED = /(?:[^\s"'<>/]|\/(?!>))+/y
const AFTER_VALUE = /\s|\/?>/y
const COMMENT_START = /<!--/y

export function escapeText(text: string): string {
  return text.replace(/[&<>"']/g, (character) => ESCAPES[character] as string)
}

/** Keeps whole character references, so that a slot cannot complete a part of one. */
function escapeFixed(text: string, specials: RegExp): string {
  return text.replace(/&(?!#?\w+;)/g, '&amp;').replace(specials, escapeText)
}

function misplacedSlot(message: string): never {
  throw new MarkupError('unsafe_interpolation', message)
}

class Parser {
  readonly #strings: readonly string[]
  readonly #parts: Part[] = []
  /** The string being read, which slot `#index` follows. */
  #index = 0
  #at = 0

  constructor(strings: readonly string[]) {
    this.#strings = strings
  }

  parse(): Part[] {
    while (!this.#atEnd || this.#atSlot) {
      const text = this.#match(TEXT)
      if (text !== undefined) this.#emit(escapeFixed(text, /</g))
      else if (this.#atSlot) this.#parts.push({ kind: 'text', slot: this.#takeSlot() })
      else if (this.#match(COMMENT_START)) this.#readUntil('-->', 'A comment')
      else this.#tag()
    }
    return this.#parts
  }

  get #text(): string {
    return this.#strings[this.#index] as string
  }

  get #atEnd(): boolean {
    return this.#at === this.#text.length
  }

  get #atSlot(): boolean {
    return this.#atEnd && this.#index < this.#strings.length - 1
  }

  #takeSlot(): number {
    this.#at = 0
    return this.#index++
  }

  #match(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.#at
    const found = pattern.exec(this.#text)?.[0]
    this.#at += found?.length ?? 0
    return found
  }

  #emit(markup: string): void {
    const last = this.#parts.length - 1
    if (typeof this.#parts[last] === 'string') this.#parts[last] += markup
    else this.#parts.push(markup)
  }

  #malformed(): never {
    if (this.#atSlot) misplacedSlot('Inside a tag, a slot may only be the value of an attribute.')
    const near = this.#text.slice(Math.max(0, this.#at - 20), this.#at + 20)
    throw new MarkupError('unsafe_tag', `The markup is malformed near ${JSON.stringify(near)}.`)
  }

  #readUntil(end: string, what: string): Piece[] {
    const pieces: Piece[] = []
    for (;;) {
      const found = this.#text.indexOf(end, this.#at)
      const stop = found < 0 ? this.#text.length : found
      if (stop > this.#at) pieces.push(this.#text.slice(this.#at, stop))
      this.#at = found < 0 ? stop : stop + end.length
      if (found >= 0) return pieces
      if (!this.#atSlot) throw new MarkupError('unsafe_tag', `${what} is not closed.`)
      pieces.push(this.#takeSlot())
    }
  }

  #tag(): void {
    const start = this.#match(TAG_START)?.toLowerCase()
    if (start === undefined) this.#match(/<\/?/y)
    if (start === undefined || this.#atSlot) this.#malformed()
    const isClosing = start[1] === '/'
    const tag = start.slice(isClosing ? 2 : 1)
    if (!ALLOWED_TAGS.has(tag)) throw new MarkupError('unsafe_tag', `<${tag}> is not allowed.`)
    this.#emit(start)
    const seen = new Set<string>()
    let end = this.#match(TAG_END)
    for (; end === undefined; end = this.#match(TAG_END)) {
      this.#match(SPACE)
      const name = this.#match(NAME)?.toLowerCase()
      if (name === undefined || isClosing || this.#atSlot) this.#malformed()
      if (seen.has(name)) refuseAttribute(`The attribute "${name}" is repeated.`)
      this.#attribute(tag, name)
      seen.add(name)
    }
    if (end.includes('/') && !isClosing) {
      this.#emit(SELF_CLOSING_TAGS.includes(tag) ? ' />' : `></${tag}>`)
      return
    }
    this.#emit('>')
    // HTML drops a line feed here, which must not be the slot's own.
    if (!isClosing && this.#atSlot && (tag === 'textarea' || tag === 'pre')) this.#emit('\n')
  }

  #unquoted(name: string): Piece[] {
    const value = this.#atSlot ? this.#takeSlot() : (this.#match(UNQUOTED) ?? this.#malformed())
    const at = this.#at
    if (this.#match(AFTER_VALUE) === undefined) {
      if (typeof value === 'string' && !this.#atSlot) this.#malformed()
      misplacedSlot(`The value of "${name}" has several parts, so it needs quotes.`)
    }
    this.#at = at
    return [value]
  }

  #attribute(tag: string, name: string): void {
    const hasValue = this.#match(EQUALS) !== undefined
    const quote = hasValue ? this.#match(QUOTE) : undefined
    let pieces: Piece[] = []
    if (quote) pieces = this.#readUntil(quote, `The value of "${name}"`)
    else if (hasValue) pieces = this.#unquoted(name)
    const slot = pieces.length === 1 && typeof pieces[0] === 'number' ? pieces[0] : undefined

    const event = EVENTS.find((each) => name === `on${each}`)
    if (event) {
      if (slot === undefined) refuseAttribute(`The whole value of "${name}" must be a function.`)
      this.#parts.push({ kind: 'handler', name: event, slot })
      return
    }
    const spelling = admitAttribute(tag, name)
    if (spelling === undefined) return
    if (BOOLEAN_ATTRIBUTES.includes(name) && pieces[0] === 'false') {
      refuseAttribute(`Leave "${name}" out: in HTML, even "false" turns it on.`)
    }
    if (!hasValue) this.#emit(` ${spelling}`)
    else if (pieces.every((piece) => typeof piece === 'string')) this.#fixed(spelling, pieces)
    else if (!BOOLEAN_ATTRIBUTES.includes(name)) {
      this.#parts.push({ kind: 'attribute', name: spelling, pieces: prepare(name, pieces) })
    } else if (quote || slot === undefined) {
      misplacedSlot(`Write "${name}" without quotes: in them, even "false" turns it on.`)
    } else this.#parts.push({ kind: 'boolean', name, slot })
  }

  #fixed(name: string, pieces: Piece[]): void {
    this.#emit(printAttribute(name, prepare(name, pieces), String))
  }
}

/** Fixed pieces become the text that a checked value means, and markup in any other value. */
function prepare(name: string, pieces: Piece[]): Piece[] {
  return pieces.map((piece) => {
    if (typeof piece === 'number') return piece
    return hasCheckedValue(name) ? piece.replaceAll('&amp;', '&') : escapeFixed(piece, /[<>"]/g)
  })
}

export function printAttribute(
  name: string,
  pieces: readonly Piece[],
  textOf: (slot: number) => string,
): string {
  const isChecked = hasCheckedValue(name)
  let value = ''
  for (const piece of pieces) {
    if (typeof piece === 'string') value += piece
    else value += isChecked ? textOf(piece) : escapeText(textOf(piece))
  }
  if (isChecked) checkValue(name, value)
  return ` ${name}="${isChecked ? escapeText(value) : value}"`
}

export function parseTemplate(strings: readonly string[]): Part[] {
  if (!strings.every((text) => typeof text === 'string')) {
    throw new MarkupError('invalid_render', 'The template has an invalid backslash escape.')
  }
  return new Parser(strings).parse()
}
