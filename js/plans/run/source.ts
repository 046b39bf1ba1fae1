const OPENING_FENCE = /^(`{3,})[ \t]*(?:jsx?|javascript|tsx?|typescript|json)?[ \t]*(?:\r\n?|\n)/i
const SPACE_OR_COMMENT = /\s+|\/\/.*|\/\*[\s\S]*?\*\//y
const ANONYMOUS_FUNCTION = /^(?:async\s*)?(?:\(\s*\)\s*=>|function\s*\(\s*\))/
const BRACKETED_FUNCTION = /^\(\s*(?:async\s*)?(?:\(\s*\)\s*=>|function\b)/
const TAKES_PARAMETERS = /^(?:async\s*)?(?:\([^()]*\)|[\w$]+)\s*=>/
const NAMED_FUNCTION =
  /^(?:(?:async\s+)?function\s+([\w$]+)\s*\(|const\s+([\w$]+)\s*=\s*async\s*\([^()]*\)\s*=>)/
/** What may follow `main()` on a plan's last line: a chain of `then` or `catch`, or a comment. */
const AFTER_CALL = /^(?:\.(?:then|catch|finally)\([^;]*\))?;?\s*(?:\/\/.*)?$/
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

/** A plan that begins by declaring `name` and ends by calling it, made to return that call. */
function returningMain(text: string, name: string): string | undefined {
  const lastLine = text.lastIndexOf('\n') + 1
  const declarations = text.slice(0, lastLine)
  const call = text.slice(lastLine).replace(/^await /, '')
  const isCall = call.startsWith(`${name}()`) && AFTER_CALL.test(call.slice(name.length + 2))
  if (isCall && /[;}]$/.test(declarations.trimEnd())) return `${declarations}return ${call}`
  const uses = text.split(/[^\w$]+/).filter((word) => word === name).length
  if (uses === 1 && text.endsWith('}') && !UNINDENTED_STATEMENT.test(text)) {
    throw new SyntaxError(`The plan declares ${name}() but never calls it: add "return ${name}()"`)
  }
  return undefined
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
  if (ANONYMOUS_FUNCTION.test(text) || BRACKETED_FUNCTION.test(text)) {
    return `${margin}const $plan = ${text}\n;return typeof $plan === 'function' ? $plan() : $plan`
  }
  if (TAKES_PARAMETERS.test(text)) {
    throw new SyntaxError('A plan is the body of a function: `input` and `tools` are its globals')
  }
  const [, declared, name = declared] = NAMED_FUNCTION.exec(text) ?? []
  const main = name && returningMain(text.replace(/;$/, ''), name)
  return main ? margin + main : body
}
