/** Shows text and JSON from the journal. */
import { button, type Child, h } from './dom.js'
import { whole } from './format.js'
import { attempt } from './notice.js'
import { draw } from './screen.js'

/** More than this is shown only on request, since megabytes of text make a page slow. */
const SHOWN_CHARACTERS = 20_000
const TOKEN = /("(?:[^"\\]|\\.)*"?)(:)?|-?\d[\d.e+-]*|true|false|null/g
/** Characters that show as nothing or reorder their neighbours, less the joiners of scripts and emoji. */
const UNSEEN = /(?![\u200c\u200d])[\p{Cf}\u007f-\u009f\u2028\u2029]/gu

const opened = new Set<string>()

function escapeUnits(character: string): string {
  const units = character.split('').map((unit) => unit.charCodeAt(0).toString(16).padStart(4, '0'))
  return `\\u${units.join('\\u')}`
}

/** An approver must see everything that an input holds, so unseen characters are escaped. */
export function toJson(value: unknown): string {
  return JSON.stringify(value ?? null, null, 2).replace(UNSEEN, escapeUnits)
}

function highlight(json: string): Child[] {
  const pieces: Child[] = []
  let end = 0
  for (const { 0: token, 1: string, 2: colon, index } of json.matchAll(TOKEN)) {
    const kind = colon ? 'key' : string ? 'string' : 'number'
    pieces.push(json.slice(end, index), h(`span.${kind}`, {}, token))
    end = index + token.length
  }
  return [...pieces, json.slice(end)]
}

/** `key` names the value in the whole page. A string is shown as it is, and anything else as JSON. */
export function valueBlock(key: string, label: string, value: unknown): HTMLElement {
  const isText = typeof value === 'string'
  const text = isText ? value : toJson(value)
  const start = text.slice(0, SHOWN_CHARACTERS)
  const rest = text.slice(SHOWN_CHARACTERS)
  const id = `${key} ${label}`
  const copy = () => attempt(() => navigator.clipboard.writeText(text), 'Copied.')
  const showAll = () => {
    opened.add(id)
    draw()
  }
  return h(
    'div.value',
    { 'data-key': id, 'data-label': label },
    h('div.caption', {}, h('span', {}, label), isSecureContext && button('Copy', copy, 'quiet')),
    h('pre', {}, isText ? start : highlight(start), opened.has(id) && rest),
    rest && !opened.has(id) && button(`Show ${whole(rest.length)} more characters`, showAll),
  )
}
