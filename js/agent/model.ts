/** Sends model requests, with the credentials that the core never sees. */
import type {
  Awaitable,
  Dispatch,
  HeaderPairs,
  Lookup,
  Provider,
  SessionConfig,
  SocketHandshake,
  SocketHost,
} from '../runtime/contracts.js'
import { type Environment, refusal, Variables, type Wishes } from './environment.js'
import { patientFetch } from './patient-fetch.js'

export interface ModelSettings extends Pick<SessionConfig, 'provider' | 'gateway' | 'model'> {
  /** With or without `/v1`. It may have a query. */
  base_url?: string | undefined
  /** In place of `base_url`: the URL exactly as `open` takes it. */
  endpoint?: string | undefined
  /** A function is asked before each request. */
  api_key?: string | (() => Awaitable<string>) | undefined
  /** Added to each request, in place of any of the same name. They are never stored. */
  headers?: Readonly<Record<string, string>> | undefined
  /** Where keys and base URLs are looked up. The default is `process.env`, where there is one. */
  env?: Environment | undefined
  fetch?: ((url: string, init: RequestInit) => Promise<Response>) | undefined
  /** Sends requests in place of `fetch`, and adds its own credentials. */
  dispatch?: Dispatch | undefined
  /** Opens the Responses WebSocket, for `subscription: true`. Node and workerd have a default. */
  socket?: SocketHost | undefined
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

export class ModelService {
  readonly config: Pick<SessionConfig, 'provider' | 'endpoint' | 'gateway'>
  /** The latest that it knows of. */
  key = ''
  readonly #settings: ModelSettings
  readonly #query: string
  readonly #headers: Map<string, string>
  readonly #secrets: string[]
  readonly #keyHeader: string
  readonly #getKey: () => Awaitable<string>

  constructor(settings: ModelSettings, needsKey: boolean) {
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
    this.config = { provider, endpoint, gateway }
    this.#settings = settings
    this.#query = query

    const isVendor = !dispatch && variables.isVendorAt(vendor, wishes)
    const headers = [
      ...(isVendor ? variables.headers(vendor) : []),
      ...ownHeaders(settings.headers),
    ]
    this.#headers = new Map(headers.map(checkHeader))
    this.#secrets = [...this.#headers, ...new URLSearchParams(query)]
      .filter(([name]) => !PUBLIC_NAMES.includes(name))
      .map(([, value]) => value.replace(/^(Bearer|Basic) /, ''))

    const name = variables.keyName(vendor)
    const source = api_key === undefined ? name : `${vendor.name}_API_KEY`
    this.#keyHeader =
      { ANTHROPIC_API_KEY: 'x-api-key', AZURE_OPENAI_API_KEY: 'api-key' }[source] ?? 'authorization'
    if (typeof api_key === 'function' && !dispatch) {
      this.#getKey = async () => checkKey(await api_key(), 'api_key')
      return
    }
    const usesVariable = api_key === undefined && isVendor && !this.#headers.has('api-key')
    const given = api_key === undefined || dispatch ? '' : api_key
    const key = usesVariable ? checkKey(variables.get(name), name) : checkKey(given, 'api_key')
    this.#getKey = () => key
    this.key = key

    const needsNone = !needsKey || (provider === 'chat' && (url || vendor.url))
    if (usesVariable && !key && !needsNone && !KEY_HEADERS.some((it) => this.#headers.has(it))) {
      const isOpen =
        !settings.provider && name === 'ANTHROPIC_API_KEY' && !model?.startsWith('claude-')
      const others = isOpen ? ', OPENAI_API_KEY or AI_GATEWAY_API_KEY' : ''
      throw refusal(`no API key: set ${name}${others}, or pass api_key`)
    }
  }

  /** Those that a tool's result must not hold. */
  get keys(): string[] {
    return [this.key]
  }

  recall(_turn: { session: string; context?: unknown }): Promise<void> | undefined {
    return undefined
  }

  forget(_session: string): void {}

  readonly dispatch: Dispatch = async (request, signal, timing) => {
    await this.#authorize(request, this.#getKey)
    const { dispatch } = this.#settings
    if (dispatch) return dispatch(request, signal, timing)
    return this.#fetch(request, { method: 'POST', body: request.body, signal })
  }

  /** A caller's `dispatch` knows only how to POST. */
  get lookup(): Lookup | undefined {
    if (this.#settings.dispatch) return undefined
    return async (request, signal) => {
      await this.#authorize(request, this.#getKey)
      return this.#fetch(request, { signal })
    }
  }

  async socket(idle_ms: number): Promise<SocketHost> {
    const { socket, fetch, dispatch } = this.#settings
    if (socket) {
      return {
        // It adds its own credentials.
        open: async (handshake, ...rest) => {
          await this.#authorize(handshake, () => '')
          return socket.open(handshake, ...rest)
        },
        admit: () => socket.admit?.(),
      }
    }
    // A socket of ours would bypass the caller's own way of sending.
    const { connect } = await import('#socket')
    if (!connect || fetch || dispatch) {
      throw refusal('in a browser, or with `fetch` or `dispatch`, `subscription` needs a `socket`')
    }
    return {
      // A refused upgrade is a mere error, after which the core asks over HTTP and learns why.
      open: async (handshake, signal) => {
        await this.#authorize(handshake, this.#getKey)
        const opened = await connect(handshake.endpoint, handshake.headers, signal)
        return { status: 101, headers: [], socket: opened, idle_ms, text: () => '' }
      },
    }
  }

  async #authorize(request: SocketHandshake, getKey: () => Awaitable<string>): Promise<void> {
    const key = await getKey()
    this.key = key
    const name = this.#keyHeader
    if (key) request.headers.push([name, name === 'authorization' ? `Bearer ${key}` : key])
    if (this.#headers.size > 0) {
      request.headers = [...new Map([...request.headers, ...this.#headers])] as HeaderPairs
    }
    if (this.#query) request.endpoint += `?${this.#query}`
    request.secrets = [key, ...this.#secrets]
  }

  async #fetch({ endpoint, headers }: SocketHandshake, init: RequestInit): Promise<Response> {
    const send = this.#settings.fetch ?? patientFetch
    const response = await send(endpoint, { ...init, headers, redirect: 'manual' })
    // A browser hides a redirect's status, by which the core would know it.
    if (response.type === 'opaqueredirect') throw refusal('the endpoint answered with a redirect')
    return response
  }
}
