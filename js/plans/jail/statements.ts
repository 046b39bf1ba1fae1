/**
 * Rewrites ES5 functions and statements into the ones that JailJS runs correctly. Left alone it
 * would hoist only a function's outermost declarations, enter a `default` before trying the cases
 * after it, lose a labelled `continue`, and swallow `throw null`.
 */
import type * as t from '@babel/types'
import { declaredNames } from './es5.js'
import { condition, local, lower, native, type Scope, store, THIS, update } from './expressions.js'
import { NATIVE_HELPERS } from './helpers.js'
import { type Machine, undisguise } from './machine.js'
import { assign, binary, block, call, constant, statement, variable } from './nodes.js'
import { refuse } from './syntax.js'

/** Each function's own, for a value that must outlast a call. */
const HELD = variable('%held')

type FunctionNode = t.FunctionExpression | t.FunctionDeclaration | t.ObjectMethod

function scopeOf(machine: Machine, names: ReadonlySet<string>, parent?: Scope): Scope {
  const scope: Scope = {
    machine,
    declares: (name) => names.has(name) || parent?.declares(name) === true,
    lowerFunction: (node) => lowerFunction(scope, node),
  }
  return scope
}

function lowerFunction(outer: Scope, node: FunctionNode, isProgram = false): t.Expression {
  const { machine } = outer
  const name = (node.type !== 'ObjectMethod' && node.id?.name) || ''
  const parameters = node.params.map((parameter) =>
    parameter.type === 'Identifier' ? parameter.name : refuse(`${parameter.type} here`, parameter),
  )
  const declared = declaredNames(node.body)
  const isNamed = node.type === 'FunctionExpression' && name !== '' && !declared.has(name)
  // What Machine.realFunction passes before the arguments, after `this`.
  const bound = ['arguments', isNamed ? name : '%self', ...parameters]
  const scope = scopeOf(machine, new Set([...bound, ...declared]), outer)

  const declarations = [HELD, ...[...declared].map(local)].map(
    (id): t.VariableDeclarator => ({ type: 'VariableDeclarator', id }),
  )
  const hoisted: t.Statement[] = [{ type: 'VariableDeclaration', kind: 'var', declarations }]
  const rest: t.Statement[] = []
  for (const child of node.body.body) {
    if (child.type === 'FunctionDeclaration' && child.id) {
      const helper = isProgram && NATIVE_HELPERS.get(child.id.name)
      const value = helper ? constant(helper) : lowerFunction(scope, child)
      hoisted.push(statement(assign(local(child.id.name), value)))
    } else rest.push(lowerStatement(scope, child))
  }
  const { length } = parameters
  return call((interpreted: () => unknown) => machine.realFunction(interpreted, name, length), {
    type: 'FunctionExpression',
    params: [THIS, ...bound.map(local)],
    body: block([...hoisted, ...rest]),
    generator: false,
    async: false,
  })
}

/** An expression whose value nobody reads. */
function effect(scope: Scope, node: t.Expression | t.VariableDeclaration): t.Expression {
  if (node.type === 'UpdateExpression') return update(scope, { ...node, prefix: true })
  if (node.type !== 'VariableDeclaration') return lower(scope, node)
  if (node.kind !== 'var') refuse(`${node.kind} here`, node)
  const expressions = node.declarations.flatMap(({ id, init }) =>
    init ? [store(scope, id, lower(scope, init))] : [],
  )
  return expressions.length === 1
    ? (expressions[0] as t.Expression)
    : { type: 'SequenceExpression', expressions }
}

function continueLabel(label: t.Identifier): t.Identifier {
  return variable(`%continue ${label.name}`)
}

function loop(scope: Scope, node: t.Loop, label?: t.Identifier): t.Statement {
  let body = lowerStatement(scope, node.body)
  if (label) body = { type: 'LabeledStatement', label: continueLabel(label), body }
  switch (node.type) {
    case 'ForStatement':
      return {
        ...node,
        init: node.init && effect(scope, node.init),
        test: node.test && lower(scope, node.test),
        update: node.update && effect(scope, node.update),
        body,
      }
    case 'ForInStatement': {
      const { left } = node
      const target = left.type === 'VariableDeclaration' ? left.declarations[0]?.id : left
      const bind = statement(store(scope, target as t.Node, HELD))
      return { ...node, left: HELD, right: lower(scope, node.right), body: block([bind, body]) }
    }
    case 'ForOfStatement':
      return refuse('for...of here', node)
    default:
      return { ...node, test: lower(scope, node.test), body }
  }
}

function branch(scope: Scope, node: t.SwitchStatement): t.Statement {
  const discriminant = lower(scope, node.discriminant)
  const cases = node.cases.map((each) => ({
    ...each,
    test: each.test && lower(scope, each.test),
    consequent: each.consequent.map((child) => lowerStatement(scope, child)),
  }))
  const fallback = cases.findIndex((each) => !each.test)
  if (fallback < 0 || fallback === cases.length - 1) return { ...node, discriminant, cases }
  const chosen = cases.reduceRight<t.Expression>(
    (alternate, { test }, index) =>
      test
        ? {
            type: 'ConditionalExpression',
            test: binary('===', HELD, test),
            consequent: constant(index),
            alternate,
          }
        : alternate,
    constant(fallback),
  )
  return {
    ...node,
    discriminant: { type: 'SequenceExpression', expressions: [assign(HELD, discriminant), chosen] },
    cases: cases.map((each, index) => ({ ...each, test: constant(index) })),
  }
}

function catcher(outer: Scope, node: t.CatchClause): t.CatchClause {
  if (node.param?.type !== 'Identifier') refuse('this catch clause', node)
  const scope = scopeOf(outer.machine, new Set([node.param.name]), outer)
  const param = local(node.param.name)
  const caught = native(scope, node, [param], ([thrown]) => undisguise(thrown))
  const body = block([statement(assign(param, caught)), lowerStatement(scope, node.body)])
  return { ...node, param, body }
}

function lowerStatement(scope: Scope, node: t.Statement, label?: t.Identifier): t.Statement {
  const inner = (child: t.Statement) => lowerStatement(scope, child)
  const innerBlock = (child: t.BlockStatement) => block(child.body.map(inner))
  switch (node.type) {
    case 'EmptyStatement':
    case 'BreakStatement':
      return node
    case 'ContinueStatement':
      return node.label ? { type: 'BreakStatement', label: continueLabel(node.label) } : node
    case 'LabeledStatement':
      return { ...node, body: lowerStatement(scope, node.body, node.label) }
    case 'BlockStatement':
      return innerBlock(node)
    case 'ExpressionStatement':
      return statement(effect(scope, node.expression))
    case 'VariableDeclaration':
      return statement(effect(scope, node))
    case 'ReturnStatement':
      return { ...node, argument: node.argument && lower(scope, node.argument) }
    case 'ThrowStatement':
      return statement(
        native(scope, node, [lower(scope, node.argument)], ([thrown]) => {
          throw thrown
        }),
      )
    case 'IfStatement':
      return {
        ...node,
        test: condition(scope, node.test),
        consequent: inner(node.consequent),
        alternate: node.alternate && inner(node.alternate),
      }
    case 'SwitchStatement':
      return branch(scope, node)
    case 'TryStatement':
      return {
        ...node,
        block: innerBlock(node.block),
        handler: node.handler && catcher(scope, node.handler),
        finalizer: node.finalizer && innerBlock(node.finalizer),
      }
    case 'ForStatement':
    case 'ForInStatement':
    case 'WhileStatement':
    case 'DoWhileStatement':
      return loop(scope, node, label)
    default:
      return refuse(`${node.type} here`, node)
  }
}

/** A statement whose value is a function with `program` as its body. */
export function lowerProgram(machine: Machine, program: t.Program, globals: string[]): t.Statement {
  const node = { type: 'FunctionExpression', params: [], body: block(program.body) }
  return statement(
    lowerFunction(scopeOf(machine, new Set(globals)), node as unknown as FunctionNode, true),
  )
}
