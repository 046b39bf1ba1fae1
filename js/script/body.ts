/**
 * Reads a script as its writer meant it. Models often wrap one in a function, which as a body would
 * lose its result and its errors, or do nothing, and report success.
 *
 * A cell must replay alike, so a change to what runs needs a new language in sandbox/cell/cell.h.
 * Cells skip this file for the scripts that sandbox/cell/plain.c expects it to leave alone.
 */
import { outline } from './outline.js'

const OPENING_FENCE = /^(?:\/\/.*\r?\n\s*)*(`{3,}|~{3,})[ \t]*\w*[ \t]*(?:\r\n?|\n)/
const TYPE_ARGUMENTS = /\w<\w+(?:\[\])?>\(/
const NAME_PART = /[\w$\xc0-\ufefe]/

// These read the top level, where brackets hold only spaces.
const STATEMENT_END =
  /(?:;|,(?=\s*[\w$]+\s*=[^=>])|\}(?=\s*[\w$]|[^\S\n]*\n\s*\()|[\w$)\]"](?=[^\S\n]*\n\s*[\w$]))(?!\s*(?:else|catch|finally|in|instanceof)\b)/g
const AWAITS_STATEMENT = /(?:\b(?:if|for|while)\b[\w\s]*\( *\)|\belse|\bdo)$/
const VARIABLE = /^(?:(?:const|let|var)\s+)?([^\s=,.{[]+)\s*=(?![=>])\s*/
const DEFINITION =
  /^(?:(?:(?:async\s+)?function\b[\s*]*([^\s(]*)\s*\( *\)|class\s+([^\s{]+)[^{]*)\s*\{ *\}|(?:async\s*)?(?:\( *\)|[\w$]+)\s*=>[^,]*)$/
const CALL = /^(?:await\s*)?(?:\( *\)|([^\s(.]+))\s*\(/
const BARE_NAME = /^(?:await\s+)?[\w$]+$/

// These read all levels.
const METHODS = /^\{\s*(?:\w+:\s*)?async\b/
const PARAMETERS = /\(([^)]*)|([\w$]+)\s*=>/
const GIVES_VALUE = /\breturn[^\S\n]*(?!true\b)[^\s;}"]|^[^{]*=>\s*[^\s{]/
const REPEATS = /\b(?:for|while|forEach|all|allSettled)\b/
const FUNCTION_START =
  /^(?:await\s*)?(?:\(\s*)?(?:async\s*)?(?:function\b[^(]*\(([^)]*)\)|(?:\(([^()]*)\)|([\w$]+))\s*=>)/

interface Statement {
  at: number
  top: string
  masked: string
  /** The name of the function or class that it defines, if it does nothing else. */
  defines: string | undefined
}

/** The text inside one enclosing Markdown fence, or else `text`. */
export function withoutFence(text: string): string {
  const trimmed = text.trim()
  const [opening, fence = ''] = OPENING_FENCE.exec(trimmed) ?? []
  if (opening === undefined || !trimmed.endsWith(fence)) return text
  return trimmed.slice(opening.length, -fence.length)
}

function definedName(top: string, masked: string): string | undefined {
  const [head = '', variable] = VARIABLE.exec(top) ?? []
  const [definition, name, className] = DEFINITION.exec(top.slice(head.length)) ?? []
  if (definition) return variable ?? (name || className)
  return METHODS.test(masked.slice(head.length)) && top.endsWith('}') ? variable : undefined
}

function statementsOf(top: string, masked: string): Statement[] {
  const statements: Statement[] = []
  let from = 0
  STATEMENT_END.lastIndex = 0
  while (from < top.length) {
    const end = STATEMENT_END.test(top) ? STATEMENT_END.lastIndex : top.length
    const isSeparated = ';,'.includes(top.charAt(end - 1))
    const rest = top.slice(from, isSeparated ? end - 1 : end).trimStart()
    if (end < top.length && !isSeparated && AWAITS_STATEMENT.test(rest)) continue
    const own = rest.trimEnd()
    const at = top.indexOf(own, from)
    const whole = masked.slice(at, at + own.length)
    if (own) statements.push({ at, top: own, masked: whole, defines: definedName(own, whole) })
    from = end
  }
  return statements
}

/** Whether any of the statements has `name` as a word that is not a member's name or a key. */
function mentions(statements: Statement[], name = ''): boolean {
  return statements.some(({ masked }) => {
    for (let at = masked.indexOf(name); at >= 0; at = masked.indexOf(name, at + 1)) {
      const isMember = masked[at - 1] === '.' && masked[at - 2] !== '.'
      const neighbours = masked.charAt(at - 1) + masked.charAt(at + name.length)
      const isKey = neighbours.endsWith(':') && /[{,]$/.test(masked.slice(0, at).trimEnd())
      if (!isMember && !isKey && !NAME_PART.test(neighbours)) return true
    }
    return false
  })
}

/** `from`, and those of `definitions` that it uses, however indirectly. */
function reach(from: Statement[], definitions: Statement[]): Statement[] {
  const reached = new Set(from)
  for (const user of reached) {
    for (const each of definitions) {
      if (!reached.has(each) && mentions([user], each.defines)) reached.add(each)
    }
  }
  return [...reached]
}

/** Of a class or an object, those of its first method. */
function parametersOf({ masked }: Statement): string {
  const [, list, only] = PARAMETERS.exec(masked) ?? []
  return (list ?? only ?? '').trim()
}

/** Whether its first parameter has no default. */
function needsArgument(definition: Statement): boolean {
  return /^[^=,]+(?:,|$)/.test(outline(parametersOf(definition)).top)
}

/** The variables in which the statements keep what they awaited. */
function awaitedNames(run: Statement[]): string[] {
  const awaiting = run.filter(({ top }) => /=\s*(?:await\b|\(|tools\b)/.test(top))
  return awaiting.flatMap(
    ({ masked }) => masked.split('=', 1)[0]?.match(/\b(?!(?:const|let|var)\b)[\w$]+/g) ?? [],
  )
}

/** An unused helper is harmless. A function that holds the script's work must be called. */
function refuseUncalled(statements: Statement[], run: Statement[]): void {
  const definitions = statements.filter(({ defines }) => defines)
  const reached = reach(run, definitions)
  const unused = definitions.filter((each) => !reached.includes(each))
  const hasOwnCalls = mentions(reached, 'tools')

  function holdsWork(each: Statement): boolean {
    const isIdle = !hasOwnCalls && run.every(({ top }) => /^(?:const|let|var|")/.test(top))
    if (each.defines === 'main' || isIdle) return true
    // It waits for arguments, so nothing says that it was meant to run.
    if (needsArgument(each)) return false
    if (mentions(reach([each], definitions), 'tools')) {
      const usesResults = awaitedNames(run).some((name) => mentions([each], name))
      const onlyFetches = GIVES_VALUE.test(each.masked) && !REPEATS.test(each.masked)
      const givesFixedText = run.some(({ top }) => /^return\s*" *"$/.test(top))
      return !hasOwnCalls || usesResults || !onlyFetches || givesFixedText
    }
    const endsScript = run.every(({ at, top }) => at < each.at && !/\breturn\b/.test(top))
    return endsScript && (!hasOwnCalls || mentions([each], 'async'))
  }

  const outermost = unused.filter(
    (each) => !unused.some((other) => other !== each && mentions([other], each.defines)),
  )
  const uncalled = (outermost.length > 0 ? outermost : unused).findLast(holdsWork)
  if (!uncalled) return
  const name = uncalled.defines
  const isCallable =
    /^(?!class\b).*(?:\bfunction\b|=>)/s.test(uncalled.top) && !parametersOf(uncalled)
  const advice = isCallable ? `add "await ${name}()"` : 'write its steps at the top level'
  throw new SyntaxError(`The script defines ${name} but never calls it: ${advice}, or remove it`)
}

/** Whether it is a function and nothing more, perhaps in brackets. */
function isWrapper({ top, masked }: Statement): boolean {
  const [start, ...parameters] = FUNCTION_START.exec(masked) ?? []
  if (!start || !(DEFINITION.test(top) || /^\( *\)$/.test(top))) return false
  const isCalledInside = top[0] === '(' && /\}\s*\([^()]*\)\s*\)$/.test(masked)
  if (isCalledInside || !parameters.join('').trim()) return true
  throw new SyntaxError('A script is the body of a function, and `tools` is one of its globals')
}

function callsOwnFunction({ top, masked }: Statement, statements: Statement[]): boolean {
  const [call, name] = CALL.exec(top) ?? []
  if (name) return statements.some(({ defines }) => defines === name)
  return call !== undefined && FUNCTION_START.test(masked)
}

/** The body of an async function that does what `code` means, with its lines numbered as before. */
export function scriptBody(code: string): string {
  const body = withoutFence(code)
  const { top, masked } = outline(body)
  // JavaScript would read these as two comparisons, and make no call.
  const [typed] = masked.includes('>(') ? (TYPE_ARGUMENTS.exec(masked) ?? []) : []
  if (typed) throw new SyntaxError(`Write JavaScript, not TypeScript: remove ${typed.slice(1, -1)}`)

  const statements = statementsOf(top, masked)
  const run = statements.filter((each) => !each.defines && !BARE_NAME.test(each.top))
  refuseUncalled(statements, run)
  // Nothing here parses, so the value is assigned: a `return` could skip code that follows it.
  const giving = ({ at }: Statement, value: string) =>
    `${body.slice(0, at)};$result = ${body.slice(at)}\n;var $result; return ${value}`
  const wrapper = run.findLast(isWrapper)
  if (wrapper) return giving(wrapper, "typeof $result === 'function' ? $result() : $result")
  const last = run.at(-1)
  return last && callsOwnFunction(last, statements) ? giving(last, '$result') : body
}
