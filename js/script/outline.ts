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

// It takes the text before a mark too, since a search costs QuickJS more for each start.
const LANDMARK = /[^()[\]{}'"`/]*[()[\]{}'"`/]/y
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
function maskAt(code: string, at: number, parts: string[]): string {
  const mark = code[at]
  if (mark === '`' || mark === '}') {
    const length = lengthAt(TEMPLATE_TEXT, code, at)
    const opensSlot = code[at + length - 1] === '{'
    if (mark === '}') return blank(' ', length, opensSlot ? ',' : ']')
    return opensSlot ? blank('[', length, ' ') : blank('"', length, '"')
  }
  if (mark !== '/') return blank('"', lengthAt(STRING, code, at), '"')
  const comment = lengthAt(COMMENT, code, at)
  if (comment > 0) return ' '.repeat(comment)
  return divides(parts) ? mark : blank('"', lengthAt(REGEXP, code, at), '"')
}

export function outline(code: string): Outline {
  const parts: string[] = []
  const open: string[] = []
  // Where the top level stops and goes on again, in turn.
  const edges = [0]
  let from = 0
  LANDMARK.lastIndex = 0
  while (LANDMARK.test(code)) {
    const at = LANDMARK.lastIndex - 1
    let mark = code.charAt(at)
    const endsSlot = mark === '}' && open[open.length - 1] === '`'
    if (endsSlot || !'()[]{}'.includes(mark)) {
      parts.push(code.slice(from, at))
      const part = maskAt(code, at, parts)
      parts.push(part)
      from = LANDMARK.lastIndex = at + part.length
      if (part[0] !== '[' && !part.endsWith(']')) continue
      mark = endsSlot ? ']' : '`'
    }
    if ('([{`'.includes(mark)) {
      if (open.push(mark) === 1) edges.push(at + 1)
    } else if (open.pop() && open.length === 0) edges.push(LANDMARK.lastIndex - 1)
  }
  const masked = parts.join('') + code.slice(from)
  const top = edges.map((start, index) => {
    const text = masked.slice(start, edges[index + 1])
    return index % 2 === 0 ? text : ' '.repeat(text.length)
  })
  return { masked, top: open.length === 0 ? top.join('') : '' }
}
