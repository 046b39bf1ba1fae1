/** The syntax that JailJS runs as V8 does. Anything else is refused before the plan starts. */
import type { Node, RegExpLiteral } from '@babel/types'

/** Babel's node types, under the entries that docs/code-plans.md lists and the tests compare. */
export const ACCEPTED_SYNTAX: Readonly<Record<string, string>> = {
  literals: 'StringLiteral NumericLiteral BigIntLiteral BooleanLiteral NullLiteral RegExpLiteral',
  'template literals': 'TemplateLiteral TemplateElement TaggedTemplateExpression',
  'array and object literals': 'ArrayExpression ObjectExpression ObjectProperty ObjectMethod Super',
  variables: 'VariableDeclaration VariableDeclarator Identifier',
  destructuring: 'ArrayPattern ObjectPattern AssignmentPattern',
  'spread and rest': 'SpreadElement RestElement',
  operators: `UnaryExpression BinaryExpression LogicalExpression ConditionalExpression
    SequenceExpression AssignmentExpression UpdateExpression`,
  'members and calls': 'MemberExpression CallExpression NewExpression ThisExpression',
  'optional chaining': 'OptionalMemberExpression OptionalCallExpression',
  'blocks and branches': `BlockStatement ExpressionStatement EmptyStatement Directive
    DirectiveLiteral IfStatement SwitchStatement SwitchCase`,
  loops: 'ForStatement ForInStatement ForOfStatement WhileStatement DoWhileStatement',
  'labels and jumps': 'LabeledStatement BreakStatement ContinueStatement',
  exceptions: 'TryStatement CatchClause ThrowStatement',
  functions: 'FunctionDeclaration FunctionExpression ArrowFunctionExpression ReturnStatement',
  'async and await': 'AwaitExpression',
  generators: 'YieldExpression',
  classes: `ClassDeclaration ClassExpression ClassBody ClassMethod ClassProperty
    ClassPrivateProperty ClassPrivateMethod PrivateName`,
}

const ACCEPTED_TYPES = new Set(Object.values(ACCEPTED_SYNTAX).flatMap((list) => list.split(/\s+/)))

const NAMES: Readonly<Record<string, string>> = {
  DebuggerStatement: 'debugger',
  Import: 'import()',
  ImportExpression: 'import()',
  MetaProperty: 'new.target',
  StaticBlock: 'a static block',
}

export function refuse(what: string, node: Node): never {
  const where = node.loc ? ` (line ${node.loc.start.line})` : ''
  throw new Error(`SyntaxError: JailJS does not accept ${what}${where}`)
}

/** Babel leaves a pattern unread, and V8 reads it before the script starts. */
function checkRegExp({ pattern, flags, loc }: RegExpLiteral): void {
  try {
    new RegExp(pattern, flags)
  } catch (error) {
    throw new Error(`${error} (line ${loc?.start.line})`)
  }
}

export function checkSyntax(node: Node): void {
  if (node.type === 'RegExpLiteral') checkRegExp(node)
  if (!ACCEPTED_TYPES.has(node.type)) refuse(NAMES[node.type] ?? node.type, node)
  if (node.type === 'ArrayExpression' && node.elements.includes(null)) {
    refuse('a hole in an array literal', node)
  }
  if (node.type === 'LabeledStatement' && node.body.type === 'LabeledStatement') {
    refuse('two labels on one statement', node)
  }
  if (node.type === 'VariableDeclaration' && node.kind.endsWith('using')) refuse('using', node)
}
