/** Chooses the provider, its URL and its key, by the rules of native/host/service.h. */
import { readBytes } from '../runtime/bytes.js'
import type {
  Awaitable,
  Dispatch,
  Provider,
  SessionConfig,
  SocketHost,
} from '../runtime/contracts.js'
import { HostFailure } from '../runtime/failure.js'

export type Environment = Readonly<Record<string, unknown>>

export interface ModelSettings extends Pick<SessionConfig, 'provider' | 'gateway'> {
  /** With or without `/v1`. */
  base_url?: string | undefined
  /** In place of `base_url`: the URL exactly as `open` takes it. */
  endpoint?: string | undefined
  /** A function is asked before each request. */
  api_key?: string | (() => Awaitable<string>) | undefined
  /** Where keys and base URLs are looked up. The default is `process.env`, where there is one. */
  env?: Environment | undefined
  fetch?: ((url: string, init: RequestInit) => Promise<Response>) | undefined
  /** Sends requests in place of `fetch`, and adds its own credentials. */
  dispatch?: Dispatch | undefined
}

type GetKey = () => Awaitable<string>

export interface ModelService {
  provider: Provider
  endpoint: string
  gateway: 'vercel' | undefined
  dispatch: Dispatch
  /** Absent if the caller sends requests in a way of its own, which a socket of ours would bypass. */
  getSocketKey?: GetKey | undefined
}

const DEFAULT_URLS = {
  ANTHROPIC: 'https://api.anthropic.com',
  OPENAI: 'https://api.openai.com',
  AI_GATEWAY: 'https://ai-gateway.vercel.sh',
}
/** A shorter key is a placeholder, such as "ollama", that ordinary text may hold too. */
const SHORTEST_SECRET = 8
const ERROR_BODY_BYTES = 64 * 1024

function refusal(message: string): HostFailure {
  return new HostFailure(message, 'configuration')
}

function defaultProvider(variable: (name: string) => string): Provider {
  if (variable('ANTHROPIC_API_KEY') || variable('AI_GATEWAY_API_KEY')) return 'claude'
  if (variable('OPENAI_API_KEY')) return 'codex'
  return variable('OPENAI_BASE_URL') ? 'chat' : 'claude'
}

function endpointOf(provider: Provider, base: string, source: string): string {
  const url = /^https?:\/\//.test(base) && URL.canParse(base) && new URL(base)
  if (!url) throw refusal(`${source} must be a URL that begins with https:// or http://`)
  if (url.username || url.password) throw refusal(`${source} must not hold a user name or password`)
  if (/[?#]/.test(base)) throw refusal(`${source} must not hold a query or a fragment`)

  const path = url.pathname.replace(/\/+$/, '')
  const hasVersion = provider === 'claude' ? path.endsWith('/v1') : /\/v\d/.test(path)
  return `${url.origin}${path}${hasVersion ? '' : '/v1'}${provider === 'claude' ? '/messages' : ''}`
}

/** Left to itself, `fetch` would refuse such a key with an error that quotes it. */
function checkKey(given: unknown, source: string): string {
  if (typeof given !== 'string') throw refusal(`${source} must be a string, or give one`)
  const key = given.trim()
  if (/^[!-~]*$/.test(key)) return key
  throw refusal(`${source} holds a space or a character that no key has`)
}

/** Some servers repeat the key in a refusal, which goes into the journal. */
async function redact(response: Response, key: string): Promise<Response> {
  const { bytes, isWhole } = await readBytes(response.body, ERROR_BODY_BYTES)
  const redacted = new TextDecoder().decode(bytes).replaceAll(key, '[redacted]')
  // A body that was cut may end in a part of the key.
  return new Response((isWhole ? redacted : redacted.slice(0, -key.length)) || null, response)
}

function sender(settings: ModelSettings, getKey: GetKey, isBearer: boolean) {
  const dispatch: Dispatch = async ({ endpoint, headers, body }, signal) => {
    const key = await getKey()
    if (key) headers.push(isBearer ? ['authorization', `Bearer ${key}`] : ['x-api-key', key])
    const send = settings.fetch ?? fetch
    const init = { method: 'POST', headers, body, signal, redirect: 'manual' } as const
    const response = await send(endpoint, init)
    // A browser hides a redirect's status, by which the core would know it.
    if (response.type === 'opaqueredirect') throw refusal('the endpoint answered with a redirect')
    const mayHoldKey = response.status >= 300 && key.length >= SHORTEST_SECRET
    return mayHoldKey ? redact(response, key) : response
  }
  return dispatch
}

/** A refused upgrade is a mere error, after which the core asks over HTTP and learns why. */
export async function platformSocket(
  getKey: GetKey | undefined,
  idle_ms: number,
): Promise<SocketHost> {
  const { connect } = await import('#socket')
  if (!connect || !getKey) {
    throw refusal('in a browser, or with `fetch` or `dispatch`, `subscription` needs a `socket`')
  }
  return {
    async open({ endpoint, headers }, signal) {
      const key = await getKey()
      if (key) headers.push(['authorization', `Bearer ${key}`])
      const socket = await connect(endpoint, headers, signal)
      return { status: 101, headers: [], socket, idle_ms, text: () => '' }
    },
  }
}

export function chooseModelService(settings: ModelSettings): ModelService {
  const { api_key, env = (globalThis as { process?: ModelSettings }).process?.env } = settings
  // An empty URL is none, as in the environment. An empty key is a choice.
  const base_url = settings.base_url || undefined
  const variable = (name: string) => String(env?.[name] ?? '').trim()
  const givenUrl = settings.endpoint ?? base_url
  // A guess would hand the key to another vendor.
  if (api_key && !(settings.provider || settings.gateway || givenUrl)) {
    throw refusal('api_key needs a `provider` or a `base_url`, to say whose key it is')
  }
  const provider = settings.provider ?? defaultProvider(variable)
  if (!['claude', 'codex', 'chat'].includes(provider)) {
    throw refusal(`unknown provider "${provider}": use claude, codex or chat`)
  }

  // A key from the environment is sent only to its own vendor's base URL, or to one given here.
  const own = provider === 'claude' ? 'ANTHROPIC' : 'OPENAI'
  const isGiven = givenUrl || api_key !== undefined
  const hasOwn = isGiven || variable(`${own}_API_KEY`) || variable(`${own}_BASE_URL`)
  const gateway =
    settings.gateway ?? (!hasOwn && variable('AI_GATEWAY_API_KEY') ? 'vercel' : undefined)
  const vendor = gateway ? 'AI_GATEWAY' : own
  const url = givenUrl ?? variable(`${vendor}_BASE_URL`)
  const source = base_url === undefined ? `${vendor}_BASE_URL` : 'base_url'
  const endpoint = settings.endpoint ?? endpointOf(provider, url || DEFAULT_URLS[vendor], source)
  const service = { provider, endpoint, gateway }
  if (settings.dispatch) return { ...service, dispatch: settings.dispatch }

  const withKey = (getKey: GetKey) => ({
    ...service,
    dispatch: sender(settings, getKey, vendor !== 'ANTHROPIC'),
    getSocketKey: settings.fetch ? undefined : getKey,
  })
  if (typeof api_key === 'function')
    return withKey(async () => checkKey(await api_key(), 'api_key'))
  const name = `${vendor}_API_KEY`
  const key = api_key === undefined ? checkKey(variable(name), name) : checkKey(api_key, 'api_key')
  if (!key && api_key === undefined && !(provider === 'chat' && url)) {
    const others = settings.provider || gateway ? '' : ', OPENAI_API_KEY or AI_GATEWAY_API_KEY'
    throw refusal(`no API key: set ${name}${others}, or pass api_key`)
  }
  return withKey(() => key)
}
