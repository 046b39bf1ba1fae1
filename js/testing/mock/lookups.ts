/** Answers GET requests: the list of models, and a server's own routes. */

import { demand } from './errors.js'
import type { ScriptedModel } from './provider.js'
import { checkAccess } from './requests/access.js'
import { windowOf } from './requests/limits.js'
import { serverOf } from './servers/index.js'
import type { MockLookup } from './types.js'

const DEFAULT_MODELS = ['mock-chat']

/** Gives the body for `lookup`, or throws a Rejection. */
export function lookUp(lookup: MockLookup, { options, requests }: ScriptedModel): unknown {
  checkAccess(lookup, options)
  const { listed, routes = {} } = serverOf(options)
  const models = options.models ?? DEFAULT_MODELS
  const window = windowOf(options) === Infinity ? undefined : windowOf(options)

  const route = Object.keys(routes).find((path) => lookup.path.endsWith(path))
  if (route) {
    const accepted = requests.filter((request) => request.model && !request.rejection)
    const loaded = [...new Set(accepted.map((request) => request.model))]
    return routes[route]({ models, window, loaded })
  }
  demand(
    lookup.path.endsWith('/v1/models') && (listed || options.models),
    `No route for GET ${lookup.url}`,
    { kind: 'not_found' },
  )
  const anthropic = lookup.provider === 'claude' && { max_input_tokens: window ?? null }
  const fields = (id: string) => listed?.(window, id) ?? anthropic
  return { object: 'list', data: models.map((id) => ({ id, object: 'model', ...fields(id) })) }
}
