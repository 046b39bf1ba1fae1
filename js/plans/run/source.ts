const OPENING_FENCE = /^(`{3,})[ \t]*(?:jsx?|javascript|tsx?|typescript|json)?[ \t]*(?:\r\n?|\n)/i
const SPACE_OR_COMMENT = /\s+|\/\/.*|\/\*[\s\S]*?\*\//y
const ANONYMOUS_FUNCTION = /^(?:async\s*)?(?:\(\s*\)\s*=>|function\s*\(\s*\))/
const BRACKETED_FUNCTION = /^\(\s*(?:async\s*)?(?:\(\s*\)\s*=>|function\b)/
const TAKES_PARAMETERS = /^(?:async\s*)?(?:\([^()]*\)|[\w$]+)\s*=>/
const NAMED_FUNCTION =
  /^(?:(?:async\s+)?function\s+([\w$]+)\s*\(|const\s+([\w$]+)\s*=\s*async\s*\([^()]*\)\s*=>)/
const ENDS_IN_CALL = /\)\(\s*\);?$/
const CALL = /^(?:await )?(?:([\w$]+)\(|\(async\b)/
/** A line that is not blank, indented, a comment or the end of a block. */
const STATEMENT_START = /^(?![\s})]|\/\/|$)/
const COMMENT_OR_BLANK = /^\s*(?:\/\/|$)/
const UNINDENTED_STATEMENT = /\n[^\s}]/

/** The text inside one enclosing Markdown fence, or else `text`. */
export function withoutFence(text: string): string {
  const trimmed = text.trim()
  const [opening, fence = ''] = OPENING_FENCE.exec(trimmed) ?? []
  if (opening === undefined || !trimmed.endsWith(fence)) return text
  return trimmed.slice(opening.length, -fence.length)
}

function firstToken(code: string): number {
  let at = 0
  SPACE_OR_COMMENT.lastIndex = 0
  while (SPACE_OR_COMMENT.test(code)) at = SPACE_OR_COMMENT.lastIndex
  return at
}

function declaresFunction(line: string, name: string): boolean {
  const [, declared, assigned = declared] = NAMED_FUNCTION.exec(line) ?? []
  return assigned === name
}

/**
 * A plan that ends by calling a function of its own, made to return that call. Nothing here parses,
 * so the call is assigned: a `return` in its place could skip code that follows it.
 */
function returningLastCall(text: string): string | undefined {
  const lines = text.split('\n')
  const start = lines.map((line) => STATEMENT_START.test(line)).lastIndexOf(true)
  const before = lines.slice(0, Math.max(start, 0))
  const call = lines.slice(before.length).join('\n')
  const [isCall, name] = CALL.exec(call) ?? []
  if (!isCall || (name && !before.some((line) => declaresFunction(line, name)))) return undefined
  const previous = before.filter((line) => !COMMENT_OR_BLANK.test(line)).at(-1) ?? ';'
  const isInTemplate = call.split('`').length % 2 === 0
  if (isInTemplate || !/[;}]$/.test(previous.trimEnd())) return undefined
  return [...before, `$plan = ${call}`, ';var $plan; return $plan'].join('\n')
}

function refuseUncalledMain(text: string): void {
  const [, declared, name = declared] = NAMED_FUNCTION.exec(text) ?? []
  if (!name || !/};?$/.test(text) || UNINDENTED_STATEMENT.test(text)) return
  if (text.split(/[^\w$]+/).filter((word) => word === name).length === 1) {
    throw new SyntaxError(`The plan declares ${name}() but never calls it: add "return ${name}()"`)
  }
}

/**
 * The body of an async function that does what `code` means, with its lines numbered as before.
 * Models often wrap a plan in a function, which as a body would lose its result and its errors, or
 * do nothing, and report success.
 */
export function planBody(code: string): string {
  const body = withoutFence(code)
  const margin = body.slice(0, firstToken(body))
  const text = body.slice(margin.length).trimEnd()
  const isBracketed = BRACKETED_FUNCTION.test(text)
  // What a called wrapper returns may be a render function, which must not be called here.
  if (isBracketed && ENDS_IN_CALL.test(text)) return `${margin}const $plan = ${text}\n;return $plan`
  if (isBracketed || ANONYMOUS_FUNCTION.test(text)) {
    return `${margin}const $plan = ${text}\n;return typeof $plan === 'function' ? $plan() : $plan`
  }
  if (TAKES_PARAMETERS.test(text)) {
    throw new SyntaxError('A plan is the body of a function: `input` and `tools` are its globals')
  }
  refuseUncalledMain(text)
  const main = returningLastCall(text)
  return main ? margin + main : body
}
