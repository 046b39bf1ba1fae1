/**
 * Makes a `let`, `const` or class throw when it is used before its declaration has run. As ES5
 * variables they would read as undefined, and Babel's own `tdz` option fails on valid programs.
 *
 *   f(x); let x = 1    becomes    let _x = false; f((_x || EARLY, x)); let x = 1, _ = (_x = true)
 */
import * as Babel from '@babel/standalone'
import type * as t from '@babel/types'
import { refuse } from './syntax.js'

/** Starts the name of a variable that throws when it is read. The plan's own name follows. */
export const EARLY = '%early '

const LEXICAL_KINDS = new Set(['let', 'const', 'param'])

interface Path {
  node: t.Node
  parent: t.Node
  parentPath: Path
  scope: {
    bindings: Record<string, Binding>
    generateUid(name: string): string
    getFunctionParent(): unknown
  }
  findParent(test: (path: Path) => boolean): Path | null
}

interface Binding {
  kind: string
  identifier: t.Identifier
  path: Path
  referencePaths: Path[]
  constantViolations: Path[]
}

function isWithin(node: t.Node, outer: t.Node): boolean {
  return Number(node.start) >= Number(outer.start) && Number(node.end) <= Number(outer.end)
}

/** Those that stand before the declaration's end, or in a function that is hoisted above it. */
function earlyUses(binding: Binding, block: t.Node): Path[] {
  const declaration = binding.path.node
  const own = declaration.type === 'VariableDeclarator' ? declaration.id : declaration
  const isHoisted = (path: Path) =>
    path.node.type === 'FunctionDeclaration' && path.parent === block
  return [...binding.referencePaths, ...binding.constantViolations].filter(
    (use) =>
      !isWithin(use.node, own) &&
      (Number(use.node.start) < Number(declaration.end) || use.findParent(isHoisted) !== null),
  )
}

function guard(name: string, binding: Binding, uses: Path[], block: t.BlockStatement): void {
  const { types } = Babel.packages
  const { node, parent, scope } = binding.path
  const flag = scope.generateUid(name)
  const declarator = (id: string, init: t.Expression) =>
    types.variableDeclarator(types.identifier(id), init)
  for (const use of uses) {
    // The operand of `++` is listed besides the whole expression.
    if (!types.isExpression(use.node) || use.parent.type === 'UpdateExpression') continue
    const early = { ...types.identifier('early'), name: EARLY + name, loc: use.node.loc }
    const check = types.logicalExpression('||', types.identifier(flag), early)
    // In place, so that the paths of other uses stay valid.
    const expressions = [check, { ...use.node }]
    Object.assign(use.node, { type: 'SequenceExpression', expressions })
    if (use.parent.type === 'ObjectProperty') use.parent.shorthand = false
  }
  const set = types.assignmentExpression('=', types.identifier(flag), types.booleanLiteral(true))
  const siblings: t.Node[] =
    parent.type === 'VariableDeclaration' ? parent.declarations : block.body
  const after =
    parent.type === 'VariableDeclaration'
      ? declarator(scope.generateUid('ready'), set)
      : types.expressionStatement(set)
  siblings.splice(siblings.indexOf(node) + 1, 0, after)
  block.body.unshift(
    types.variableDeclaration('let', [declarator(flag, types.booleanLiteral(false))]),
  )
}

/** Parameters, patterns, the heads of loops and the cases of a switch have no place for a flag. */
function isUnguardable(binding: Binding, use: t.Node, scope: t.Node): boolean {
  const { node, parentPath } = binding.path
  if (scope.type === 'SwitchStatement') {
    const own = scope.cases.find((each) => isWithin(node, each))
    if (own && !isWithin(use, own)) return true
  }
  if ('right' in scope && isWithin(use, scope.right)) return true
  const isBeforeName = Number(use.start) < Number(binding.identifier.start)
  if (node.type !== 'VariableDeclarator') return binding.kind === 'param' && isBeforeName
  if (isWithin(use, node.id)) return isBeforeName
  return parentPath.parent.type !== 'BlockStatement' && Number(use.start) < Number(node.end)
}

export function guardDeadZones(file: t.File): t.File {
  const guards: Parameters<typeof guard>[] = []
  Babel.packages.traverse.default(file, {
    Scopable({ node, scope }: Path) {
      for (const [name, binding] of Object.entries(scope.bindings)) {
        const { path, kind } = binding
        const [change] = binding.constantViolations
        if (kind === 'local' && change) refuse(`an assignment to ${name}`, change.node)
        // Babel hoists a function to the top of its `case` only.
        const isFunction = path.node.type === 'FunctionDeclaration'
        if (isFunction ? node.type !== 'SwitchStatement' : !LEXICAL_KINDS.has(kind)) continue
        const holder = path.node.type === 'VariableDeclarator' ? path.parentPath : path
        const isInBlock = node.type === 'BlockStatement' && holder.parent === node
        const uses = isInBlock ? earlyUses(binding, node) : []
        if (uses.length > 0) guards.push([name, binding, uses, node as t.BlockStatement])
        for (const use of binding.referencePaths) {
          const isDeferred = use.scope.getFunctionParent() !== scope.getFunctionParent()
          if (isDeferred || !isUnguardable(binding, use.node, node)) continue
          refuse(`a use of ${name} where its declaration may not have run`, use.node)
        }
      }
    },
  })
  for (const each of guards) guard(...each)
  // Babel caches scopes by node, and those of this walk are now out of date.
  return Babel.packages.types.cloneNode(file)
}
