/**
 * Makes a `let`, `const` or class throw when it is used before its declaration has run. As ES5
 * variables they would read as undefined, and Babel's own `tdz` option fails on valid programs.
 *
 *   f(x); let x = 1    becomes    let _x = false; f((_x || EARLY, x)); let x = 1, _ = (_x = true)
 */
import * as Babel from '@babel/standalone'
import type * as t from '@babel/types'

/** Starts the name of a variable that throws when it is read. The plan's own name follows. */
export const EARLY = '%early '

interface Path {
  node: t.Node
  parent: t.Node
  parentPath: Path
  scope: { generateUid(name: string): string; bindings: Record<string, Binding> }
  findParent(test: (path: Path) => boolean): Path | null
}

interface Binding {
  kind: string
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

export function guardDeadZones(file: t.File): t.File {
  const guards: Parameters<typeof guard>[] = []
  Babel.packages.traverse.default(file, {
    BlockStatement({ node, scope }: Path) {
      for (const [name, binding] of Object.entries(scope.bindings)) {
        const { path } = binding
        const holder = path.node.type === 'VariableDeclarator' ? path.parentPath : path
        const isLexical = binding.kind === 'let' || binding.kind === 'const'
        if (!isLexical || path.node.type === 'FunctionDeclaration' || holder.parent !== node)
          continue
        const uses = earlyUses(binding, node)
        if (uses.length > 0) guards.push([name, binding, uses, node as t.BlockStatement])
      }
    },
  })
  for (const each of guards) guard(...each)
  // Babel caches scopes by node, and those of this walk are now out of date.
  return Babel.packages.types.cloneNode(file)
}
