/** Where one model's requests go, and with whose credentials. */
import type {
  Awaitable,
  HeaderPairs,
  ModelTurn,
  Provider,
  SocketHandshake,
} from '../runtime/contracts.js'
import { familyOf, originOf, refusal, Variables, type Vendor, type Wishes } from './environment.js'
import type { Fallback, ModelSettings } from './model.js'

interface Place {
  provider: Provider
  endpoint: string
  gateway: 'vercel' | undefined
  query: string
  vendor: Vendor
  wishes: Wishes
}

interface Credentials {
  key: string | ((turn: ModelTurn) => Awaitable<unknown>)
  keyHeader: string
  headers: Map<string, string>
}

const KEY_HEADERS = ['authorization', 'x-api-key', 'api-key']
const TRANSPORT_HEADERS = ['host', 'connection', 'content-length', 'transfer-encoding']
/** Errors that quote these are worth reading. */
const PUBLIC_NAMES = ['anthropic-beta', 'anthropic-version', 'api-version']

/** The query may hold a key, so it is kept apart from the endpoint. */
function splitUrl(provider: Provider, base: string, source: string) {
  const url = /^https?:\/\//.test(base) && URL.canParse(base) && new URL(base)
  if (!url) throw refusal(`${source} must be a URL that begins with https:// or http://`)
  if (url.username || url.password) throw refusal(`${source} must not hold a user name or password`)
  if (base.includes('#')) throw refusal(`${source} must not hold a fragment`)

  const query = url.search.slice(1)
  let path = url.pathname.replace(/\/+$/, '')
  if (provider === 'claude') {
    if (!path.endsWith('/messages')) path += path.endsWith('/v1') ? '/messages' : '/v1/messages'
  } else if (!/\/v\d|\/responses$|\/completions$/.test(path) && !query.includes('api-version=')) {
    path += '/v1'
  }
  return { endpoint: url.origin + path, query }
}

/** Left to itself, `fetch` would refuse such a key with an error that quotes it. */
function checkKey(given: unknown, source: string): string {
  if (typeof given !== 'string') throw refusal(`${source} must be a string, or give one`)
  const key = given.trim()
  if (/^[!-~]*$/.test(key)) return key
  throw refusal(`${source} holds a space or a character that no key has`)
}

function checkHeader([given, value]: [string, unknown]): [string, string] {
  const name = given.toLowerCase()
  if (!/^[\w!#$%&'*+.^`|~-]+$/.test(name)) throw refusal("a header's name is not valid")
  if (TRANSPORT_HEADERS.includes(name)) throw refusal(`the header ${name} cannot be set`)
  if (typeof value === 'string' && /^[\t -~]*$/.test(value.trim())) return [name, value.trim()]
  throw refusal(`the header ${name} must be one line of ASCII text`)
}

function ownHeaders(headers: unknown = {}): [string, unknown][] {
  if (typeof headers === 'object' && headers && !(Symbol.iterator in headers)) {
    return Object.entries(headers)
  }
  throw refusal('`headers` must be an object of values by name')
}

function locate(settings: ModelSettings): Place {
  const { api_key, dispatch, model } = settings
  const variables = new Variables(settings.env)
  // An empty URL is none, as in the environment. An empty key is a choice.
  const url = settings.endpoint ?? (settings.base_url || undefined)
  // A guess would hand the key to another vendor.
  if (api_key && !(settings.provider || settings.gateway || url)) {
    throw refusal('api_key needs a `provider` or a `base_url`, to say whose key it is')
  }
  const hasKey = api_key !== undefined || Boolean(url && dispatch)
  const wishes: Wishes = {
    provider: settings.provider,
    gateway: settings.gateway,
    model,
    url,
    hasKey,
  }
  const provider = settings.provider ?? variables.chooseProvider(wishes)
  if (!['claude', 'codex', 'chat'].includes(provider)) {
    throw refusal(`unknown provider "${provider}": use claude, codex or chat`)
  }

  const vendor = variables.chooseVendor(provider, wishes)
  const { endpoint, query } = settings.endpoint
    ? { endpoint: settings.endpoint, query: '' }
    : splitUrl(
        provider,
        url ?? (vendor.url || vendor.defaultUrl),
        url
          ? 'base_url'
          : vendor.name === 'AZURE_OPENAI'
            ? "Azure's URL"
            : `${vendor.name}_BASE_URL`,
      )
  const gateway = settings.gateway ?? (vendor.name === 'AI_GATEWAY' ? 'vercel' : undefined)
  return { provider, endpoint, gateway, query, vendor, wishes }
}

/** With `isVendor`, the vendor's variables are meant for the place. */
function findCredentials(
  settings: ModelSettings,
  place: Place,
  isVendor: boolean,
  needsKey: boolean,
): Credentials {
  const { api_key, dispatch, model } = settings
  const { provider, vendor, wishes } = place
  const variables = new Variables(settings.env)
  const pairs = [
    ...(isVendor && !dispatch ? variables.headers(vendor) : []),
    ...ownHeaders(settings.headers),
  ]
  const headers = new Map(pairs.map(checkHeader))
  const name = variables.keyName(vendor)
  const source = api_key === undefined ? name : `${vendor.name}_API_KEY`
  const keyHeader =
    { ANTHROPIC_API_KEY: 'x-api-key', AZURE_OPENAI_API_KEY: 'api-key' }[source] ?? 'authorization'
  const giving = (key: Credentials['key']) => ({ key, keyHeader, headers })

  if (dispatch) return giving('')
  if (typeof api_key === 'function')
    return giving(({ session, context }) => api_key({ session, context }))
  if (api_key !== undefined) return giving(checkKey(api_key, 'api_key'))
  if (!isVendor || headers.has('api-key')) return giving('')

  const key = checkKey(variables.get(name), name)
  const needsNone = !needsKey || (provider === 'chat' && (wishes.url || vendor.url))
  if (key || needsNone || KEY_HEADERS.some((it) => headers.has(it))) return giving(key)
  const isOpen = !settings.provider && name === 'ANTHROPIC_API_KEY' && !model?.startsWith('claude-')
  const others = isOpen ? ', OPENAI_API_KEY or AI_GATEWAY_API_KEY' : ''
  throw refusal(`no API key: set ${name}${others}, or pass api_key`)
}

export class ModelRoute {
  readonly place: Place
  /** Whether a user's key is chosen by an argument, and so may differ between turns. */
  readonly keysByContext: boolean
  readonly #settings: ModelSettings
  readonly #credentials: Credentials
  readonly #secrets: string[]

  private constructor(settings: ModelSettings, place: Place, credentials: Credentials) {
    this.place = place
    this.keysByContext = typeof settings.api_key === 'function' && settings.api_key.length > 0
    this.#settings = settings
    this.#credentials = credentials
    this.#secrets = [...credentials.headers, ...new URLSearchParams(place.query)]
      .filter(([name]) => !PUBLIC_NAMES.includes(name))
      .map(([, value]) => value.replace(/^(Bearer|Basic) /, ''))
  }

  static first(settings: ModelSettings, needsKey: boolean): ModelRoute {
    const place = locate(settings)
    const isVendor = new Variables(settings.env).isVendorAt(place.vendor, place.wishes)
    return new ModelRoute(settings, place, findCredentials(settings, place, isVendor, needsKey))
  }

  /** The route of a fallback of this model. This one's key and headers never leave its origin. */
  fallback(fallback: Fallback, needsKey: boolean): ModelRoute {
    const first = this.#settings
    const { model, provider, base_url, api_key } = fallback
    const isAlone = Boolean(provider || base_url || api_key !== undefined)
    if (!isAlone && this.#serves(model)) return this

    const gateway = base_url || api_key !== undefined ? undefined : first.gateway
    const own: ModelSettings = { ...fallback, gateway, env: first.env, dispatch: first.dispatch }
    const place = locate(own)
    const origin = originOf(place.endpoint)
    if (origin === originOf(this.place.endpoint)) {
      if (api_key === undefined && place.provider === this.place.provider) {
        return new ModelRoute(first, place, this.#credentials)
      }
      const isKept = ([name]: [string, unknown]) =>
        api_key === undefined || !KEY_HEADERS.includes(name.toLowerCase())
      own.headers = Object.fromEntries(Object.entries(first.headers ?? {}).filter(isKept))
      own.api_key ??= first.api_key
    }
    // A variable's key may be the first model's, so it goes only where its vendor is known to be.
    const isVendor = [place.vendor.url, place.vendor.defaultUrl].map(originOf).includes(origin)
    return new ModelRoute(own, place, findCredentials(own, place, isVendor, needsKey))
  }

  /** Undefined if a function gives it. */
  get fixedKey(): string | undefined {
    const { key } = this.#credentials
    return typeof key === 'string' ? key : undefined
  }

  async keyFor(turn: ModelTurn): Promise<string> {
    const { key } = this.#credentials
    return typeof key === 'string' ? key : checkKey(await key(turn), 'api_key')
  }

  authorize(request: SocketHandshake, key: string): void {
    const { keyHeader, headers } = this.#credentials
    if (key)
      request.headers.push([keyHeader, keyHeader === 'authorization' ? `Bearer ${key}` : key])
    if (headers.size > 0)
      request.headers = [...new Map([...request.headers, ...headers])] as HeaderPairs
    if (this.place.query) request.endpoint += `?${this.place.query}`
    request.secrets = [key, ...this.#secrets]
  }

  /** A vendor's own URL serves only its own models. A URL that was given, or a gateway, may serve any. */
  #serves(model: string): boolean {
    const { wishes, gateway, provider } = this.place
    return (
      Boolean(wishes.url || gateway) ||
      familyOf(model) !== (provider === 'claude' ? 'OPENAI' : 'ANTHROPIC')
    )
  }
}
