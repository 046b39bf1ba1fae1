const OPENING_FENCE = /^(`{3,})[ \t]*(?:jsx?|javascript|tsx?|typescript|json)?[ \t]*(?:\r\n?|\n)/i
const ANONYMOUS_FUNCTION = /^(?:async\s*)?(?:\(\s*\)\s*=>|function\s*\(\s*\))/
const TAKES_PARAMETERS = /^(?:async\s*)?\([^()]*\)\s*=>/
const CALLED_FUNCTION = /^\(async\s*(?:\(\)\s*=>|function\s*\(\))/
const NAMED_FUNCTION = /^(?:async\s+)?function\s+([\w$]+)\s*\(/
const UNINDENTED_STATEMENT = /\n[^\s}]/

/** The text inside one enclosing Markdown fence, or else `text`. */
export function withoutFence(text: string): string {
  const trimmed = text.trim()
  const [opening, fence = ''] = OPENING_FENCE.exec(trimmed) ?? []
  if (opening === undefined || !trimmed.endsWith(fence)) return text
  return trimmed.slice(opening.length, -fence.length)
}

/**
 * The body of an async function that does what `code` means, with its lines numbered as before.
 * Models often wrap a plan in a function, which as a body would do nothing and report success.
 */
export function planBody(code: string): string {
  const body = withoutFence(code)
  const start = body.length - body.trimStart().length
  const text = body.trim().replace(/;$/, '')
  const margin = body.slice(0, start)
  if (ANONYMOUS_FUNCTION.test(text)) return `${margin}return (${text}\n)()`
  if (TAKES_PARAMETERS.test(text)) {
    throw new SyntaxError('A plan is the body of a function: `input` and `tools` are its globals')
  }
  if (CALLED_FUNCTION.test(text) && text.indexOf(')()') === text.length - 3) {
    return `${margin}return ${text}`
  }
  const name = NAMED_FUNCTION.exec(text)?.[1]
  if (name && text.endsWith('}') && !UNINDENTED_STATEMENT.test(text)) {
    const uses = text.split(/[^\w$]+/).filter((word) => word === name).length
    if (uses === 1) {
      throw new SyntaxError(
        `The plan declares ${name}() but never calls it: add "return ${name}()"`,
      )
    }
  }
  return body
}
