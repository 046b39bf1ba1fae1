/** Tools that carry their own schema and code, and how they become those of a runtime. */

import type {
  Awaitable,
  ToolContext,
  ToolDefinition,
  ToolHost,
  TurnInfo,
} from '../runtime/contracts.js'
import { HostFailure, refuseUnknown } from '../runtime/failure.js'
import { type InferOutput, isStandardSchema, type StandardSchemaV1 } from '../schema.js'
import { jsonSchemaOf } from './json-schema.js'
import { asShown, checkInput, showInput } from './tool-input.js'

export interface RunContext extends Omit<ToolContext, 'unchecked_input'> {
  /** Aborts at a cancel, at `limits.tool_ms` and when the agent closes. */
  signal: AbortSignal
}

/** Written as a method, so that a tool with a typed input still counts as an `AgentTool`. */
export type ApprovalRule<Input> = {
  decide(input: Input, turn: TurnInfo): Awaitable<boolean>
}['decide']

export interface AgentTool<Schema extends StandardSchemaV1 = StandardSchemaV1>
  extends Pick<ToolDefinition, 'description' | 'replay' | 'serial'> {
  /** Whether a call waits for `approve`. Only `false` from a function lets it run unasked. */
  approval?: boolean | ApprovalRule<InferOutput<Schema>> | undefined
  /** Checks the model's input before `run` gets it. */
  input?: Schema | undefined
  /** The JSON Schema that the model sees. By default `input` is asked for it. */
  parameters?: object | undefined
  /**
   * A string is text, `{content}` is a list of parts, anything else is JSON, and a throw is a tool error.
   * What a generator yields is progress. Without `run`, each call waits for `resolve`.
   */
  run?(input: InferOutput<Schema>, context: RunContext): unknown
  /** Without `run`: how long a call waits. By default it waits for ever. */
  timeout_ms?: number | undefined
}

export type AgentTools = Readonly<Record<string, AgentTool>>

function unfit(name: string, problem: string): HostFailure {
  return new HostFailure(`the tool "${name}" ${problem}`, 'configuration')
}

async function parametersOf(name: string, input: StandardSchemaV1 | undefined): Promise<object> {
  if (!input) return { type: 'object', properties: {} }
  return jsonSchemaOf(input, (problem) => unfit(name, problem), 'add `parameters`')
}

const TOOL_FIELDS = [
  'description',
  'input',
  'parameters',
  'run',
  'approval',
  'replay',
  'serial',
  'timeout_ms',
]

async function define([name, tool]: [string, AgentTool]): Promise<ToolDefinition> {
  if (typeof tool !== 'object' || tool === null) throw unfit(name, 'must be an object')
  // An undefined `run` is more likely a wrong import than a wish to wait.
  const suspends = !('run' in tool)
  if (!suspends && typeof tool.run !== 'function') throw unfit(name, 'needs a `run` function')
  refuseUnknown(`the tool "${name}"`, tool, TOOL_FIELDS)
  const { run: _run, input, parameters, ...own } = tool
  if (input !== undefined && !isStandardSchema(input)) {
    throw unfit(name, 'needs a Standard Schema as its `input`; a JSON Schema goes in `parameters`')
  }
  if (isStandardSchema(parameters) && !('type' in parameters && 'properties' in parameters)) {
    throw unfit(name, 'has a Standard Schema as its `parameters`; that goes in `input`')
  }
  // These may be inherited, as from a class.
  const { description, approval, replay, serial, timeout_ms } = tool
  if (approval === null)
    throw unfit(name, 'has an `approval` of null: use true, false or a function')
  const decides = typeof approval === 'function'
  return {
    ...own,
    description,
    replay,
    serial,
    approval: decides ? undefined : approval,
    name,
    parameters: parameters ?? (await parametersOf(name, input)),
    check: decides || (approval && input !== undefined) || undefined,
    validate: (decides && input === undefined) || undefined,
    // So that several questions of one reply wait together.
    check_early: (suspends && input !== undefined && !approval) || undefined,
    suspend: suspends || undefined,
    timeout_ms,
  }
}

export async function toolDefinitions(tools: AgentTools): Promise<ToolDefinition[]> {
  if (Array.isArray(tools) || tools instanceof Promise) {
    throw new HostFailure('`tools` must be an object of tools by name', 'configuration')
  }
  return Promise.all(Object.entries(tools).map(define))
}

export function toolHost(
  tools: AgentTools,
  definitions: readonly ToolDefinition[],
  session: string,
  report: (error: unknown) => void,
): ToolHost {
  const find = (name: string) => ({
    tool: tools[name] as AgentTool,
    definition: definitions.find((definition) => definition.name === name) as ToolDefinition,
  })
  const needsApproval = async (tool: AgentTool, input: unknown, context: TurnInfo['context']) => {
    try {
      return (
        typeof tool.approval === 'function' &&
        (await tool.approval(input, { session, context })) !== false
      )
    } catch (error) {
      report(error)
      return true
    }
  }
  return {
    async check(name, input, _signal, { hand, context }) {
      const { tool, definition } = find(name)
      try {
        const value = await checkInput(tool.input, definition.parameters, input)
        return {
          input: showInput(value, input),
          approval: await needsApproval(tool, value, context),
        }
      } catch (error) {
        if (hand) return { approval: true } // Its tool may take what this one does not.
        throw error
      }
    },
    async call(name, input, signal, { unchecked_input = input, ...context }) {
      const { tool, definition } = find(name)
      const value = await checkInput(tool.input, definition.parameters, unchecked_input)
      signal.throwIfAborted()
      const checked = definition.check ? asShown(value, unchecked_input, input) : value
      // Another release of the agent began the call, when the tool had a `run`.
      if (!tool.run) return context.suspend({ timeout_ms: tool.timeout_ms })
      return tool.run(checked, { ...context, session, signal })
    },
  }
}

/** Gives tools from elsewhere names that providers accept. */
export function renameTools(tools: Iterable<[string, AgentTool]>): AgentTools {
  const renamed = new Map<string, AgentTool>()
  for (const [original, tool] of tools) {
    const name = original.replace(/[^\w-]/g, '_').slice(0, 64)
    if (renamed.has(name)) throw unfit(original, `and another would both be named "${name}"`)
    renamed.set(name, tool)
  }
  return Object.fromEntries(renamed)
}

/** Decides for each tool of a set, by its original name, what `AgentTool` would say of it. */
export interface ToolPolicy {
  approval?: boolean | ((name: string) => AgentTool['approval']) | undefined
  replay?: ((name: string) => 'safe' | undefined) | undefined
}

/** A rule that was written for a call's input reads a field that no name has, and then never asks. */
function findInputField(rule: (name: string) => unknown, name: string): string | undefined {
  let field: string | undefined
  const probe = new Proxy(Object(name), {
    get(_target, key) {
      if (typeof key === 'string' && !(key in Object(name))) field ??= key
      const member: unknown = name[key as never]
      return typeof member === 'function' ? member.bind(name) : member
    },
  })
  try {
    rule(probe)
  } catch {
    // It wants a real string, as a rule for names may.
  }
  return field
}

/** The tools, each with what the policy says of its original name. */
export function applyPolicy(
  policy: ToolPolicy,
  tools: [string, AgentTool][],
): [string, AgentTool][] {
  refuseUnknown('the policy of a set of tools', policy, ['approval', 'replay'])
  const { approval, replay } = policy
  const ruled = tools.map(([name, tool]): [string, AgentTool] => {
    const own = typeof approval === 'function' ? (approval(name) ?? true) : approval
    return [name, { approval: own, replay: replay?.(name), ...tool }]
  })
  const [first] = ruled
  const neverAsks =
    first && typeof approval === 'function' && ruled.every(([, tool]) => !tool.approval)
  const field = neverAsks && findInputField(approval, first[0])
  if (!field) return ruled
  const problem = `\`approval\` gets a tool's name, and reads \`${field}\` of it. For a rule about inputs, write (name) => (input) => ...`
  throw new HostFailure(problem, 'configuration')
}
