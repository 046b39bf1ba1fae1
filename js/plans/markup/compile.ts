import type { UiCallable } from '../executor.js'
import { isUiCallable } from '../run/ui-session.js'
import { escapeText, type Part, parseTemplate, printAttribute } from './parse.js'
import { HANDLER_PREFIX, MarkupError } from './policy.js'
import { UiTemplate } from './template.js'

export interface UiFrame {
  readonly html: string
  /** By the ids in `html`: `h0`, `h1` and so on. */
  readonly handlers: Readonly<Record<string, UiCallable>>
}

const MAX_DEPTH = 256

function isBlank(value: unknown): boolean {
  return value === null || value === undefined || value === false
}

/** A closure or a template means something only as the whole of a slot of its kind. */
function refuseUnlessData(value: unknown): void {
  if (isUiCallable(value)) {
    const message = 'A function may only be the value of onclick, onsubmit, oninput or onchange.'
    throw new MarkupError('unsafe_interpolation', message)
  }
  if (UiTemplate.is(value)) {
    const message = 'A template may only be in text, alone or in an array.'
    throw new MarkupError('unsafe_interpolation', message)
  }
}

/** Left alone, JSON.stringify would show a Map or a Set as `{}`. */
function jsonPart(_key: string, part: unknown): unknown {
  refuseUnlessData(part)
  if (part instanceof Map || part instanceof Set || part instanceof Uint8Array) return [...part]
  const isText = typeof part === 'bigint' || part instanceof Error || part instanceof RegExp
  return isText ? String(part) : part
}

function textOf(value: unknown): string {
  if (typeof value === 'string') return value
  if (value instanceof Date) return value.toJSON() ?? 'Invalid Date'
  if (Array.isArray(value)) return value.map((item) => textOf(item ?? '')).join()
  if (Object(value) !== value || value instanceof Error || value instanceof RegExp)
    return String(value)
  return JSON.stringify(value, jsonPart)
}

class Compiler {
  html = ''
  readonly handlers: Record<string, UiCallable> = {}
  #handlerCount = 0
  /** By content, since each row of a list may bring its own copy of the strings. */
  readonly #parsed = new Map<string, Part[]>()
  #last: { strings: readonly string[]; parts: Part[] } | undefined

  add(value: unknown, depth: number): void {
    if (depth > MAX_DEPTH) throw new MarkupError('invalid_render', 'The UI is nested too deeply.')
    if (UiTemplate.is(value)) {
      for (const part of this.#partsOf(value.strings)) this.#part(part, value.values, depth)
    } else if (Array.isArray(value)) {
      for (const item of value) this.add(item, depth + 1)
    } else if (!isBlank(value)) this.html += escapeText(textOf(value))
  }

  #partsOf(strings: readonly string[]): Part[] {
    const last = this.#last
    const isSame = (text: string, index: number) => text === strings[index]
    if (last?.strings.length === strings.length && last.strings.every(isSame)) return last.parts
    const key = JSON.stringify(strings)
    const parts = this.#parsed.get(key) ?? parseTemplate(strings)
    this.#parsed.set(key, parts)
    this.#last = { strings, parts }
    return parts
  }

  #part(part: Part, values: readonly unknown[], depth: number): void {
    if (typeof part === 'string') this.html += part
    else if (part.kind === 'text') this.add(values[part.slot], depth + 1)
    else if (part.kind === 'attribute') {
      this.html += printAttribute(part.name, part.pieces, (slot) => textOf(values[slot] ?? ''))
    } else if (part.kind === 'handler') this.#handler(part.name, values[part.slot])
    else if (values[part.slot]) this.html += ` ${part.name}="${part.name}"`
  }

  #handler(event: string, handler: unknown): void {
    if (!isUiCallable(handler)) {
      throw new MarkupError('unsafe_attribute', `The value of "on${event}" must be a function.`)
    }
    const id = `h${this.#handlerCount++}`
    this.handlers[id] = handler
    this.html += ` ${HANDLER_PREFIX}${event}="${id}"`
  }
}

/** Throws a MarkupError for whatever the policy refuses. */
export function compile(template: unknown): UiFrame {
  if (!UiTemplate.is(template)) {
    const hint = template instanceof Promise ? ', and cannot be async' : ''
    throw new MarkupError('invalid_render', `A render must return an html template${hint}.`)
  }
  const compiler = new Compiler()
  compiler.add(template, 0)
  return { html: compiler.html, handlers: compiler.handlers }
}

/** Every closure in a rendered value, even those that a refused template never reached. */
export function callablesIn(value: unknown, found: UiCallable[] = [], depth = 0): UiCallable[] {
  const children = UiTemplate.is(value) ? value.values : value
  if (isUiCallable(value)) found.push(value)
  else if (Array.isArray(children) && depth <= MAX_DEPTH) {
    for (const child of children) callablesIn(child, found, depth + 1)
  }
  return found
}
