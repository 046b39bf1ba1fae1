/** Builders of the few nodes that lowered code is made of. */
import type * as t from '@babel/types'

/** JailJS gives a literal's `value` as it is, so one can hold anything, even a host function. */
export function constant(value: unknown): t.Expression {
  return { type: 'StringLiteral', value: value as string }
}

export function variable(name: string): t.Identifier {
  return { type: 'Identifier', name }
}

export function assign(left: t.Identifier, right: t.Expression): t.Expression {
  return { type: 'AssignmentExpression', operator: '=', left, right }
}

export function binary(operator: string, left: t.Expression, right: t.Expression): t.Expression {
  return { type: 'BinaryExpression', operator: operator as '+', left, right }
}

export function call(callee: unknown, argument: t.Expression): t.Expression {
  return { type: 'CallExpression', callee: constant(callee), arguments: [argument] }
}

export function statement(expression: t.Expression): t.Statement {
  return { type: 'ExpressionStatement', expression }
}

export function block(body: t.Statement[]): t.BlockStatement {
  return { type: 'BlockStatement', body, directives: [] }
}
