/** Sends model requests to the Vercel AI Gateway, unless the settings name another service. */
import { originOf, Variables } from '../agent/environment.js'
import type { ModelSettings } from '../agent/model.js'
import { describeError, HostFailure } from '../runtime/failure.js'

const GATEWAY_URL = 'https://ai-gateway.vercel.sh'

/** The token expires, and on Vercel comes with each request, so it is never kept. */
async function oidcToken(): Promise<string> {
  try {
    return await (await import('@vercel/oidc')).getVercelOidcToken()
  } catch (error) {
    const problem = `set AI_GATEWAY_API_KEY, since there is no OIDC token: ${describeError(error)}`
    throw new HostFailure(problem, 'auth')
  }
}

/** The gateway's key and the project's token go to the gateway's origin and to no other. */
export function viaGateway(settings: ModelSettings): ModelSettings {
  const variables = new Variables(settings.env)
  const gatewayUrl = variables.get('AI_GATEWAY_BASE_URL') || GATEWAY_URL
  const url = settings.endpoint ?? (settings.base_url || undefined)
  if (settings.api_key !== undefined) return {}

  if (url === undefined || originOf(url) === originOf(gatewayUrl)) {
    return { gateway: 'vercel', api_key: () => variables.get('AI_GATEWAY_API_KEY') || oidcToken() }
  }
  if (settings.gateway && !settings.dispatch) {
    const problem = `${originOf(url)} is not the AI Gateway: pass an api_key for it, or set AI_GATEWAY_BASE_URL`
    throw new HostFailure(problem, 'configuration')
  }
  return {}
}
