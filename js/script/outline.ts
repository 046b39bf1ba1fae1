/**
 * Finds a script's structure without parsing it.
 *
 * This folder is how plans and cells read a script. mk/script.mk builds it into sandbox.wasm for
 * cells, so it uses only ES2023, imports on one line, and keeps comments on lines of their own.
 */

/** Both texts are as long as the script, so an offset in one is an offset in all. */
export interface Outline {
  /** With comments and the insides of literals blanked. */
  masked: string
  /** Also with the insides of brackets blanked. Empty if they do not match. */
  top: string
}

const LANDMARK = /[()[\]{}'"`/]/g
const STRING = /"[^"\\\n]*(?:\\\r?.[^"\\\n]*)*"?|'[^'\\\n]*(?:\\\r?.[^'\\\n]*)*'?/sy
const COMMENT = /\/\/[^\r\n]*|\/\*.*?(?:\*\/|$)/sy
const REGEXP = /\/(?:[^/\\[\n]|\\.|\[(?:[^\]\\\n]|\\.)*\]?)*\/?/y
const TEMPLATE_TEXT = /.[^`\\$]*(?:(?:\\.|\$(?!\{))[^`\\$]*)*(?:`|\$\{)?/sy
const OPERAND_END = /(?:[\w$)\]"]|\+\+|--)$/
const KEYWORD_END = /(?:^|[^\w$.])(?:return|typeof|case|else|await|yield|void|in|of)$/

function lengthAt(pattern: RegExp, code: string, at: number): number {
  pattern.lastIndex = at
  return pattern.test(code) ? pattern.lastIndex - at : 0
}

/** Whether a slash after `parts` divides, and so begins no regular expression. */
function divides(parts: string[]): boolean {
  const before = (parts.findLast((part) => part.trim()) ?? '').trimEnd().slice(-8)
  return OPERAND_END.test(before) && !KEYWORD_END.test(before)
}

function blank(first: string, length: number, last: string): string {
  return first.padEnd(length - 1).slice(0, length - 1) + last
}

/** A literal becomes a string of spaces, and a template with slots an array of those slots. */
function maskAt(code: string, at: number, parts: string[], isSlotEnd: boolean): string {
  const mark = code.charAt(at)
  if (mark === '`' || isSlotEnd) {
    const length = lengthAt(TEMPLATE_TEXT, code, at)
    const opensSlot = code[at + length - 1] === '{'
    if (isSlotEnd) return blank(' ', length, opensSlot ? ',' : ']')
    return opensSlot ? blank('[', length, ' ') : blank('"', length, '"')
  }
  if (mark === '"' || mark === "'") return blank('"', lengthAt(STRING, code, at), '"')
  if (mark !== '/') return mark
  const comment = lengthAt(COMMENT, code, at)
  if (comment > 0) return ' '.repeat(comment)
  return divides(parts) ? mark : blank('"', lengthAt(REGEXP, code, at), '"')
}

export function outline(code: string): Outline {
  const parts: string[] = []
  const open: string[] = []
  let top = ''
  let from = 0
  for (LANDMARK.lastIndex = 0; LANDMARK.test(code); LANDMARK.lastIndex = from) {
    const at = LANDMARK.lastIndex - 1
    const mark = code.charAt(at)
    const plain = code.slice(from, at)
    parts.push(plain)
    const part = maskAt(code, at, parts, mark === '}' && open.at(-1) === '`')
    parts.push(part)
    from = at + part.length
    if (open.length === 0) top += plain + part
    if ('([{'.includes(part.charAt(0))) open.push(mark)
    else if (')]}'.includes(part.slice(-1)) && open.pop() && open.length === 0)
      top += part.padStart(from - top.length)
  }
  const rest = code.slice(from)
  return { masked: parts.join('') + rest, top: open.length === 0 ? top + rest : '' }
}
