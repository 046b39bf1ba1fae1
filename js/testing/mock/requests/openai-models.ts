/** The settings that OpenAI's models and accounts refuse. A model of another name takes them all. */

import { demand } from '../errors.js'
import type { MockOptions } from '../types.js'
import type { Body } from '../wire.js'

const OUTPUT_LIMITS: [RegExp, number][] = [
  [/^gpt-4o/, 16_384],
  [/^gpt-4\.1/, 32_768],
  [/^gpt-[56]/, 128_000],
]

const cannotReason = (model: string) => /^gpt-4/.test(model)
const reasons = (model: string) => /^(gpt-[5-9]|o\d)/.test(model)

function checkSupported(condition: boolean, param: string, advice = '') {
  const message = `Unsupported parameter: '${param}' is not supported with this model.${advice}`
  demand(condition, message, { param, code: 'unsupported_parameter' })
}

export function checkResponsesModel(body: Body, { unverified }: MockOptions): void {
  const { model, reasoning, max_output_tokens: limit } = body
  if (cannotReason(model)) {
    demand(
      !body.include?.includes('reasoning.encrypted_content'),
      'Encrypted content is not supported with this model.',
      { param: 'include' },
    )
    checkSupported(reasoning?.effort === undefined, 'reasoning.effort')
    demand(!body.tools?.some((tool) => tool.type === 'custom'), "Invalid value: 'custom'", {
      param: 'tools',
      code: 'unknown_parameter',
    })
  }
  if (reasons(model) && reasoning?.effort !== 'none')
    checkSupported(!('temperature' in body), 'temperature')
  demand(
    !(unverified && reasoning?.summary),
    'Your organization must be verified to generate reasoning summaries. Please go to: https://platform.openai.com/settings/organization/general and click on Verify Organization. If you just verified, it can take up to 15 minutes for access to propagate.',
    { param: 'reasoning.summary', code: 'unsupported_value' },
  )
  demand(
    (limit ?? 16) >= 16,
    `Invalid 'max_output_tokens': integer below minimum value. Expected a value >= 16, but got ${limit} instead.`,
    { param: 'max_output_tokens', code: 'integer_below_min_value' },
  )
}

export function checkChatModel(body: Body): void {
  const { model, temperature = 1, reasoning_effort: effort } = body
  demand(
    !(cannotReason(model) && effort),
    'Unrecognized request argument supplied: reasoning_effort',
  )
  if (!reasons(model)) return
  checkSupported(!('max_tokens' in body), 'max_tokens', " Use 'max_completion_tokens' instead.")
  demand(
    temperature === 1 || effort === 'none',
    `Unsupported value: 'temperature' does not support ${temperature} with this model. Only the default (1) value is supported.`,
    { param: 'temperature', code: 'unsupported_value' },
  )
}

export const chatOutputLimit = (model: string) =>
  OUTPUT_LIMITS.find(([pattern]) => pattern.test(model))?.[1]
