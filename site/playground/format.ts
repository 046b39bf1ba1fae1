/** Values as text: JSON where that is true, and otherwise as JavaScript would write them. */

/** A plan can make a value far larger than a page can show. */
const MAX_CHARACTERS = 100_000
const MAX_DEPTH = 100

function formatLeaf(value: unknown): string | undefined {
  if (typeof value === 'string') return JSON.stringify(value)
  if (typeof value === 'bigint') return `${value}n`
  if (typeof value === 'function') return '[Function]'
  if (Object.is(value, -0)) return '-0'
  if (value instanceof Date) return `Date(${value.toJSON() ?? 'invalid'})`
  const isLeaf = Object(value) !== value || value instanceof RegExp || value instanceof Error
  return isLeaf ? String(value) : undefined
}

class Formatter {
  text = ''
  readonly #indent: string
  readonly #parents: object[] = []

  constructor(indent: string) {
    this.#indent = indent
  }

  add(value: unknown): void {
    const leaf = formatLeaf(value)
    if (leaf !== undefined) this.text += leaf
    else if (this.#parents.includes(value as object)) this.text += '[Circular]'
    else if (this.#parents.length === MAX_DEPTH) this.text += '[Too deep to show]'
    else this.#addObject(value as object)
  }

  #addObject(value: object): void {
    if (value instanceof Map) {
      this.#addList(value, 'Map {', '}', value, ([key, item]) => this.#addPair(key, ' => ', item))
    } else if (Array.isArray(value) || value instanceof Set || value instanceof Uint8Array) {
      const opening = Array.isArray(value) ? '[' : `${value[Symbol.toStringTag]} [`
      this.#addList<unknown>(value, opening, ']', value, (item) => this.add(item))
    } else {
      // Such as a promise that the plan forgot to await, which would pass for an empty object.
      const tag = Reflect.get(value, Symbol.toStringTag)
      const addEntry = ([key, item]: [string, unknown]) => this.#addPair(key, ': ', item)
      this.#addList(value, tag ? `${tag} {` : '{', '}', Object.entries(value), addEntry)
    }
  }

  #addPair(key: unknown, separator: string, item: unknown): void {
    this.add(key)
    this.text += separator
    this.add(item)
  }

  #addList<Item>(
    parent: object,
    opening: string,
    closing: string,
    items: Iterable<Item>,
    addItem: (item: Item) => void,
  ): void {
    this.text += opening
    this.#parents.push(parent)
    let count = 0
    for (const item of items) {
      if (this.text.length > MAX_CHARACTERS) break
      if (count++ > 0) this.text += this.#indent ? ',' : ', '
      this.#breakLine()
      addItem(item)
    }
    this.#parents.pop()
    if (count > 0) this.#breakLine()
    this.text += closing
  }

  #breakLine(): void {
    if (this.#indent) this.text += `\n${this.#indent.repeat(this.#parents.length)}`
  }
}

/** A string by itself has no quotes, unless it is blank. Without `indent`, the rest is one line. */
export function format(value: unknown, indent = ''): string {
  const formatter = new Formatter(indent)
  if (typeof value === 'string' && value.trim()) formatter.text = value
  else formatter.add(value)
  const { text } = formatter
  if (text.length <= MAX_CHARACTERS) return text
  return `${text.slice(0, MAX_CHARACTERS)}\n[Cut after ${MAX_CHARACTERS.toLocaleString('en')} characters]`
}
