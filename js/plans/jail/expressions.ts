/**
 * Rewrites ES5 expressions into the ones that JailJS evaluates correctly. Left alone it would
 * evaluate `a()` twice in `a().b()`, give `x += 1` the value 1, take `'1'++` for '11', assign right
 * to left, read getters as methods, and find `toString` in every scope.
 */
import type * as t from '@babel/types'
import { unlessMissingTool } from '../run/namespace.js'
import { BUILT_INS, checkWrite, isMissingGlobal } from './builtins.js'
import { EARLY } from './dead-zone.js'
import { withThrow } from './helpers.js'
import type { Machine } from './machine.js'
import { assign, binary, call, constant, variable } from './nodes.js'
import { refuse } from './syntax.js'

// biome-ignore lint/suspicious/noExplicitAny: operands are a plan's values, used as JavaScript would
type Operand = any

export interface Scope {
  readonly machine: Machine
  declares(name: string): boolean
  lowerFunction(node: t.FunctionExpression | t.ObjectMethod): t.Expression
}

/** A global, read back before any other code can run. No name of a plan's starts with `%`. */
export const TEMPORARY = variable('%temporary')
export const THIS = variable('%this')

const REFUSED_GLOBALS = new Set(['eval', 'Function', 'globalThis'])
/** JailJS reads these as undefined. */
const HIDDEN_MEMBERS = new Set(['constructor', '__proto__'])

export function local(name: string): t.Identifier {
  return variable(name in Object.prototype || name === 'arguments' ? `%${name}` : name)
}

/** Has the host do `operation`. Operands go in one array, where JailJS does not inspect them. */
export function native(
  { machine }: Scope,
  node: t.Node,
  operands: t.Expression[],
  operation: (operands: Operand[]) => unknown,
): t.Expression {
  const line = node.loc?.start.line
  const guarded = (values: Operand[]) => {
    if (machine.failure) throw machine.failure
    machine.line = line ?? machine.line
    try {
      return operation(values)
    } catch (thrown) {
      throw machine.disguise(thrown, line)
    }
  }
  return call(guarded, { type: 'ArrayExpression', elements: operands })
}

function write(object: Operand, key: Operand, value: unknown): unknown {
  checkWrite(object)
  object[key] = value
  return value
}

function nameOf(node: t.Node): string {
  if (node.type === 'Identifier') return node.name
  return node.type === 'MemberExpression' && !node.computed ? nameOf(node.property) : 'The value'
}

function fail(scope: Scope, node: t.Identifier): t.Expression {
  const message = node.name.startsWith(EARLY)
    ? `Cannot access '${node.name.slice(EARLY.length)}' before initialization`
    : `${node.name} is not defined`
  return native(scope, node, [], () => {
    // A plan that caught this would go on to a wrong answer.
    if (node.loc && isMissingGlobal(node.name)) {
      const advice = 'a plan has only the language, `input`, `tools` and `console`'
      const where = `line ${node.loc.start.line}`
      scope.machine.stop(new Error(`${node.name} is not available: ${advice} (${where})`))
    }
    throw new ReferenceError(message)
  })
}

function identifier(scope: Scope, node: t.Identifier): t.Expression {
  const { name, loc } = node
  if (scope.declares(name)) return local(name)
  if (BUILT_INS.has(name)) return constant(scope.machine.builtIn(name))
  // Babel's helpers, which have no lines, use it to extend built-in classes.
  if (name === 'Function' && !loc) return constant(Function)
  return REFUSED_GLOBALS.has(name) ? refuse(name, node) : fail(scope, node)
}

function keyOf(scope: Scope, key: t.Node, isComputed: boolean): t.Expression {
  return key.type === 'Identifier' && !isComputed ? constant(key.name) : lower(scope, key)
}

function placeOf(scope: Scope, node: t.MemberExpression): t.Expression[] {
  return [lower(scope, node.object), keyOf(scope, node.property, node.computed)]
}

function member(scope: Scope, node: t.MemberExpression, object: t.Expression): t.Expression {
  if (node.computed) {
    return native(scope, node, [object, lower(scope, node.property)], ([from, key]) => from[key])
  }
  const { name } = node.property as t.Identifier
  if (!node.loc && !HIDDEN_MEMBERS.has(name)) return { ...node, object }
  return native(scope, node, [object], ([from]) => from[name])
}

/** As `lower`, for a value that is only tested. A missing tool can be called, but is not there. */
export function condition(scope: Scope, node: t.Node): t.Expression {
  if (node.type === 'LogicalExpression') {
    return { ...node, left: condition(scope, node.left), right: condition(scope, node.right) }
  }
  if (node.type !== 'MemberExpression' || !node.loc) return lower(scope, node)
  return native(scope, node, placeOf(scope, node), ([from, key]) => unlessMissingTool(from[key]))
}

export function store(scope: Scope, target: t.Node, value: t.Expression): t.Expression {
  if (target.type === 'MemberExpression') {
    const operands = [...placeOf(scope, target), value]
    return native(scope, target, operands, ([object, key, next]) => write(object, key, next))
  }
  if (target.type !== 'Identifier') refuse(target.type, target)
  if (scope.declares(target.name)) return assign(local(target.name), value)
  if (BUILT_INS.has(target.name)) refuse(`an assignment to ${target.name}`, target)
  return { type: 'SequenceExpression', expressions: [value, fail(scope, target)] }
}

function assignment(scope: Scope, node: t.AssignmentExpression): t.Expression {
  const { left } = node
  const right = lower(scope, node.right)
  const operator = node.operator.slice(0, -1)
  if (operator === '') return store(scope, left, right)
  if (left.type !== 'MemberExpression') {
    return store(scope, left, binary(operator, lower(scope, left), right))
  }
  const place = assign(TEMPORARY, { type: 'ArrayExpression', elements: placeOf(scope, left) })
  const last = native(scope, left, [TEMPORARY], ([[object, key]]) => object[key])
  const operands = [place, binary(operator, last, right)]
  return native(scope, left, operands, ([[object, key], next]) => write(object, key, next))
}

/** The numeric value before and after, as `++` and `--` give them. */
function step(value: Operand, isUp: boolean): [unknown, unknown] {
  let next = value
  const last = isUp ? next++ : next--
  return [last, next]
}

export function update(scope: Scope, node: t.UpdateExpression): t.Expression {
  const { argument, prefix } = node
  const isUp = node.operator === '++'
  if (argument.type === 'MemberExpression') {
    return native(scope, node, placeOf(scope, argument), ([object, key]) => {
      const [last, next] = step(object[key], isUp)
      write(object, key, next)
      return prefix ? next : last
    })
  }
  const stepped = (value: t.Expression, index: 0 | 1) =>
    native(scope, node, [value], ([operand]) => step(operand, isUp)[index])
  if (prefix) return store(scope, argument, stepped(lower(scope, argument), 1))
  const last = assign(TEMPORARY, stepped(lower(scope, argument), 0))
  return native(scope, node, [last, store(scope, argument, stepped(TEMPORARY, 1))], ([old]) => old)
}

function unary(scope: Scope, node: t.UnaryExpression): t.Expression {
  const { argument, operator } = node
  if (operator === 'delete' && argument.type === 'MemberExpression') {
    return native(scope, node, placeOf(scope, argument), ([object, key]) => {
      checkWrite(object)
      return delete object[key]
    })
  }
  if (operator === 'delete') {
    return { type: 'SequenceExpression', expressions: [lower(scope, argument), constant(true)] }
  }
  if (operator === '+') {
    const operands = [lower(scope, argument)]
    return native(scope, node, operands, ([value]) => scope.machine.integers.note(+value, value))
  }
  if (operator === '!') return { ...node, argument: condition(scope, argument) }
  if (operator !== 'typeof') return { ...node, argument: lower(scope, argument) }
  if (argument.type === 'Identifier' && !scope.declares(argument.name)) {
    return constant(typeof BUILT_INS.get(argument.name))
  }
  return native(scope, node, [lower(scope, argument)], ([value]) => typeof unlessMissingTool(value))
}

function invocation(scope: Scope, node: t.CallExpression | t.NewExpression): t.Expression {
  const { callee } = node
  const { machine } = scope
  const name = nameOf(callee)
  const args = node.arguments.map((argument) => lower(scope, argument))
  if (name === '_asyncGeneratorDelegate' && args[0]) args[0] = call(withThrow, args[0])
  if (node.type === 'NewExpression') {
    const operands = [lower(scope, callee), ...args]
    return native(scope, node, operands, ([type, ...rest]) => machine.construct(type, rest, name))
  }
  const head =
    callee.type === 'MemberExpression'
      ? [assign(TEMPORARY, lower(scope, callee.object)), member(scope, callee, TEMPORARY)]
      : [constant(undefined), lower(scope, callee)]
  return native(scope, node, [...head, ...args], ([self, fn, ...rest]) =>
    machine.call(fn, self, rest, name),
  )
}

function object(scope: Scope, node: t.ObjectExpression): t.Expression {
  const members = node.properties as (t.ObjectProperty | t.ObjectMethod)[]
  const operands = members.flatMap((each) => [
    keyOf(scope, each.key, each.computed),
    each.type === 'ObjectMethod' ? scope.lowerFunction(each) : lower(scope, each.value),
  ])
  const roles = members.map((each) =>
    each.type === 'ObjectMethod' && each.kind !== 'method' ? each.kind : 'value',
  )
  const isPlain = roles.every((role) => role === 'value')
  return native(scope, node, operands, (values) => {
    const made: Operand = {}
    roles.forEach((role, index) => {
      const key = values[2 * index]
      const value = values[2 * index + 1]
      if (isPlain || key === '__proto__') made[key] = value
      else {
        const writable = role === 'value' && { writable: true }
        const descriptor = { [role]: value, enumerable: true, configurable: true, ...writable }
        Object.defineProperty(made, key, descriptor)
      }
    })
    return made
  })
}

export function lower(scope: Scope, node: t.Node): t.Expression {
  const each = (child: t.Node | null) => (child ? lower(scope, child) : constant(undefined))
  switch (node.type) {
    case 'NumericLiteral':
      scope.machine.integers.note(node.value, node.extra?.raw)
      return node
    case 'StringLiteral':
    case 'BooleanLiteral':
    case 'NullLiteral':
    case 'RegExpLiteral':
      return node
    case 'BigIntLiteral':
      return constant(BigInt(node.value))
    case 'Identifier':
      return identifier(scope, node)
    case 'ThisExpression':
      return THIS
    case 'ArrayExpression':
      return { ...node, elements: node.elements.map(each) }
    case 'ObjectExpression':
      return object(scope, node)
    case 'FunctionExpression':
      return scope.lowerFunction(node)
    case 'MemberExpression':
      return member(scope, node, each(node.object))
    case 'CallExpression':
    case 'NewExpression':
      return invocation(scope, node)
    case 'AssignmentExpression':
      return assignment(scope, node)
    case 'UpdateExpression':
      return update(scope, node)
    case 'UnaryExpression':
      return unary(scope, node)
    case 'LogicalExpression':
      return { ...node, left: condition(scope, node.left), right: each(node.right) }
    case 'BinaryExpression': {
      const [left, right] = [each(node.left), each(node.right)]
      if (node.operator !== 'instanceof') return { ...node, left, right }
      return native(scope, node, [left, right], ([value, type]) => value instanceof type)
    }
    case 'ConditionalExpression': {
      const test = condition(scope, node.test)
      return { ...node, test, consequent: each(node.consequent), alternate: each(node.alternate) }
    }
    case 'SequenceExpression':
      return { ...node, expressions: node.expressions.map(each) }
    default:
      return refuse(`${node.type} here`, node)
  }
}
