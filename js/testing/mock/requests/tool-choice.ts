/** When each API refuses a `tool_choice`. */

import { demand } from '../errors.js'
import type { Body } from '../wire.js'
import type { Traits } from './claude-settings.js'

const MODES = ['none', 'auto', 'required']
const PARAM = { param: 'tool_choice' }

export function checkClaudeChoice(
  { tool_choice: choice, tools = [], thinking }: Body,
  traits: Traits,
): void {
  if (choice === undefined) return
  demand(
    typeof choice === 'object' && ['auto', 'any', 'tool', 'none'].includes(choice.type),
    "tool_choice.type: Input should be 'auto', 'any', 'tool' or 'none'",
  )
  demand(tools.length > 0, `tool_choice.${choice.type} may only be specified while providing tools`)
  if (!['any', 'tool'].includes(choice.type)) return
  demand(!traits.binds, 'tool_choice: type "tool" and "any" are not supported for this model.')
  demand(
    thinking?.type !== 'enabled',
    'Thinking may not be enabled when tool_choice forces tool use.',
  )
  demand(
    choice.type === 'any' || tools.some((tool) => tool.name === choice.name),
    `Tool '${choice.name}' not found in provided tools`,
  )
}

function checkMode(choice: string) {
  demand(
    MODES.includes(choice),
    `Invalid value: '${choice}'. Supported values are: 'none', 'auto', and 'required'.`,
    PARAM,
  )
}

function checkFound(found: boolean, name: string) {
  demand(found, `Tool choice '${name}' not found in 'tools' parameter.`, PARAM)
}

export function checkResponsesChoice({ tool_choice: choice = 'auto', tools = [] }: Body): void {
  if (typeof choice === 'string') checkMode(choice)
  if (choice === 'auto' || choice === 'none') return
  demand(
    tools.length > 0,
    `Tool choice '${typeof choice === 'string' ? choice : choice.type}' must be specified with 'tools' parameter.`,
    PARAM,
  )
  if (typeof choice === 'string') return
  for (const { type, name } of choice.type === 'allowed_tools' ? choice.tools : [choice]) {
    checkFound(
      tools.some((tool) => tool.type === type && tool.name === name),
      name ?? type,
    )
  }
}

export function checkChatChoice({ tool_choice: choice, tools }: Body): void {
  if (!choice) return
  demand(tools, "'tool_choice' is only allowed when 'tools' are specified.", PARAM)
  if (typeof choice === 'string') checkMode(choice)
  if (typeof choice === 'string' || choice.type === 'allowed_tools') return
  const { name } = choice.function
  checkFound(
    tools.some((tool) => tool.function.name === name),
    name,
  )
}
