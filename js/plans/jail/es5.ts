import * as Babel from '@babel/standalone'
import type { BlockStatement, File, Node, Program } from '@babel/types'
import { withAdvice } from '../../script/advice.js'
import { guardDeadZones } from './dead-zone.js'
import { checkSyntax, refuse } from './syntax.js'

/**
 * JailJS's own `transformToES5` runs these in their loose modes, in which `[...'ab']` is `['ab']`.
 * Regular expressions and `typeof` are left alone, since the host's engine evaluates them.
 */
const PLUGINS = [
  'class-properties',
  'private-methods',
  'private-property-in-object',
  'logical-assignment-operators',
  'nullish-coalescing-operator',
  'optional-chaining',
  'optional-catch-binding',
  'parameters',
  'async-generator-functions',
  'object-rest-spread',
  'async-to-generator',
  'template-literals',
  'function-name',
  'arrow-functions',
  'block-scoped-functions',
  'classes',
  'object-super',
  'shorthand-properties',
  'computed-properties',
  'for-of',
  'spread',
  'destructuring',
  'block-scoping',
  'regenerator',
].map((name) => `transform-${name}`)

/** Babel holds the thread while it works, and no budget counts that. */
const MAX_SOURCE_LENGTH = 32 * 1024
/** Babel walks the enclosing scope again for each, which takes quadratic time. */
const MAX_DESTRUCTURINGS = 100
const PREFIX = 'return async function () { "use strict"; '

function parse(source: string, body: string): File {
  try {
    return Babel.packages.parser.parse(source, { allowReturnOutsideFunction: true })
  } catch (error) {
    const { name, message } = error as Error
    const described = `${name}: ${message.replace(/\.? \((\d+):\d+\)$/, ' (line $1)')}`
    throw new Error(withAdvice(described, body))
  }
}

/** Of functions with one name the last counts, but in an async body Babel would keep the first. */
function dropReplacedFunctions(block: BlockStatement): void {
  const nameOf = (node: Node) => node.type === 'FunctionDeclaration' && node.id?.name
  const last = new Map(block.body.map((node) => [nameOf(node), node]))
  block.body = block.body.filter((node) => !nameOf(node) || last.get(nameOf(node)) === node)
}

/** An ES5 function body that returns the plan as a function. Its nodes keep the plan's lines. */
export function toEs5(body: string): Program {
  if (body.length > MAX_SOURCE_LENGTH) {
    throw new RangeError(`JailJS takes plans of up to ${MAX_SOURCE_LENGTH} characters.`)
  }
  const source = `${PREFIX}${body}\n}`
  const file = parse(source, body)
  const [first, ...others] = file.program.body
  if (others.length > 0 || (first as { argument?: Node }).argument?.type !== 'FunctionExpression') {
    throw new Error('SyntaxError: The plan has an unmatched "}"')
  }
  let destructurings = 0
  Babel.packages.types.traverseFast(first, (node) => {
    checkSyntax(node)
    if (node.type === 'BlockStatement') dropReplacedFunctions(node)
    const isDestructuring = node.type === 'VariableDeclarator' && node.id.type !== 'Identifier'
    if (isDestructuring && ++destructurings > MAX_DESTRUCTURINGS) {
      refuse(`more than ${MAX_DESTRUCTURINGS} destructuring declarations`, node)
    }
  })
  const options = {
    plugins: PLUGINS,
    sourceType: 'script',
    ast: true,
    code: false,
    cloneInputAst: false,
  }
  return Babel.transformFromAst(guardDeadZones(file), source, options).ast.program
}

/** The names that `var` and `function` declare in a function's body. */
export function declaredNames(node: Node, names = new Set<string>()): Set<string> {
  const { types } = Babel.packages
  if (types.isVariableDeclarator(node) || types.isFunctionDeclaration(node)) {
    if (types.isIdentifier(node.id)) names.add(node.id.name)
  }
  if (types.isFunction(node) || types.isExpression(node)) return names
  for (const key of types.VISITOR_KEYS[node.type] ?? []) {
    for (const child of [Reflect.get(node, key)].flat()) if (child) declaredNames(child, names)
  }
  return names
}
