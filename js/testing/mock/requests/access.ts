/** Who may ask: the key, the workspace, and what a particular server wants besides. */

import { demand } from '../errors.js'
import { serverOf } from '../servers/index.js'
import type { Caller, MockOptions } from '../types.js'

function checkKey({ provider, headers }: Caller, key: string | undefined): void {
  if (key === undefined) return
  const given =
    headers.authorization === `Bearer ${key}` ||
    (provider === 'claude' && headers['x-api-key'] === key)
  demand(given, 'Invalid API key.', { kind: 'auth' })
}

export function checkAccess(request: Caller, options: MockOptions): void {
  const check = serverOf(options).checkKey ?? checkKey
  check(request, options.key)
  if (options.workspace === undefined || request.provider !== 'claude') return
  demand(
    request.headers['anthropic-workspace-id'] === options.workspace,
    'anthropic-workspace-id is required when authenticating with an identity-linked API key; send the id of the workspace this request acts in.',
  )
}
