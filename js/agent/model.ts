/** Sends model requests, with the credentials that the core never sees. */
import type {
  Awaitable,
  Dispatch,
  Lookup,
  ModelTurn,
  Provider,
  SessionConfig,
  SocketHandshake,
  SocketHost,
  TurnInfo,
} from '../runtime/contracts.js'
import { HostFailure, refuseUnknown } from '../runtime/failure.js'
import { type Environment, refusal } from './environment.js'
import { ModelRoute } from './model-route.js'
import { patientFetch } from './patient-fetch.js'

/** A function is asked before each request. */
export type ApiKey = string | ((turn: TurnInfo) => Awaitable<string>)

/** With `model` alone, it is asked where the first model is, unless that is another vendor's own URL. */
export interface Fallback {
  model: string
  provider?: Provider | undefined
  base_url?: string | undefined
  api_key?: ApiKey | undefined
}

export interface ModelSettings extends Pick<SessionConfig, 'provider' | 'gateway' | 'model'> {
  /** With or without `/v1`. It may have a query. */
  base_url?: string | undefined
  /** In place of `base_url`: the URL exactly as `open` takes it. */
  endpoint?: string | undefined
  api_key?: ApiKey | undefined
  /** Tried in order when a model is down, limited or out of quota. */
  fallbacks?: readonly Fallback[] | undefined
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

/** A token that changes with every request must not pile up. */
const KEYS_PER_SESSION = 16

function routeOf(
  first: ModelRoute,
  fallback: Fallback,
  index: number,
  needsKey: boolean,
): ModelRoute {
  const name = `fallbacks[${index}]`
  if (typeof fallback?.model !== 'string')
    throw refusal(`${name} must be an object with a \`model\``)
  refuseUnknown(name, fallback, ['model', 'provider', 'base_url', 'api_key'])
  try {
    return first.fallback(fallback, needsKey)
  } catch (error) {
    throw error instanceof HostFailure ? refusal(`${name}: ${error.message}`) : error
  }
}

function configOf({ place: { provider, endpoint, gateway }, keysByContext }: ModelRoute) {
  return { provider, endpoint, gateway, keys_by_context: keysByContext || undefined }
}

export class ModelService {
  readonly config: Pick<SessionConfig, 'provider' | 'endpoint' | 'gateway' | 'fallbacks'>
  readonly #settings: ModelSettings
  /** The first model's, and then each fallback's. */
  readonly #routes: ModelRoute[]
  /** What `api_key` functions have given for each session that is at work. */
  readonly #sessionKeys = new Map<string, string[]>()

  constructor(settings: ModelSettings, needsKey: boolean) {
    const first = ModelRoute.first(settings, needsKey)
    const given = settings.fallbacks ?? []
    if (!Array.isArray(given)) throw refusal('`fallbacks` must be a list')
    this.#settings = settings
    this.#routes = [first]
    const fallbacks = Array.from(given, (fallback: Fallback, index) => {
      const route = routeOf(first, fallback, index, needsKey)
      this.#routes.push(route)
      return { ...configOf(route), model: fallback.model }
    })
    this.config = { ...configOf(first), fallbacks: fallbacks.length > 0 ? fallbacks : undefined }
  }

  /** Those that a tool's result must not hold. */
  get keys(): string[] {
    const keys = new Set(this.#routes.map((route) => route.fixedKey ?? ''))
    for (const given of this.#sessionKeys.values()) for (const key of given) keys.add(key)
    return [...keys]
  }

  /** After a restart or a wait, a tool runs before any request has shown which keys its turn has. */
  recall(turn: TurnInfo): Promise<unknown> | undefined {
    if (this.#sessionKeys.has(turn.session)) return undefined
    const asked = this.#routes.filter((route) => route.fixedKey === undefined)
    if (asked.length === 0) return undefined
    return Promise.allSettled([...new Set(asked)].map((route) => this.#keyFor(route, turn)))
  }

  /** The session has come to rest. */
  forget(session: string): void {
    this.#sessionKeys.delete(session)
  }

  readonly dispatch: Dispatch = async (request, signal, timing, turn) => {
    await this.#authorize(request, turn)
    const { dispatch } = this.#settings
    if (dispatch) return dispatch(request, signal, timing, turn)
    return this.#fetch(request, { method: 'POST', body: request.body, signal })
  }

  /** A caller's `dispatch` knows only how to POST. */
  get lookup(): Lookup | undefined {
    if (this.#settings.dispatch) return undefined
    return async (request, signal, turn) => {
      await this.#authorize(request, turn)
      return this.#fetch(request, { signal })
    }
  }

  async socket(idle_ms: number): Promise<SocketHost> {
    const { socket, fetch, dispatch } = this.#settings
    if (socket) {
      return {
        // It adds its own credentials.
        open: async (handshake, signal, timing, turn) => {
          this.#routeOf(turn).authorize(handshake, '')
          return socket.open(handshake, signal, timing, turn)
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
      open: async (handshake, signal, _timing, turn) => {
        await this.#authorize(handshake, turn)
        const opened = await connect(handshake.endpoint, handshake.headers, signal)
        return { status: 101, headers: [], socket: opened, idle_ms, text: () => '' }
      },
    }
  }

  #routeOf({ fallback = 0 }: ModelTurn): ModelRoute {
    const route = this.#routes[fallback]
    if (!route) throw refusal(`there is no fallback ${fallback}`)
    return route
  }

  async #keyFor(route: ModelRoute, turn: ModelTurn): Promise<string> {
    const key = await route.keyFor(turn)
    if (route.fixedKey !== undefined) return key
    const others = this.#sessionKeys.get(turn.session)?.filter((other) => other !== key) ?? []
    this.#sessionKeys.set(turn.session, [key, ...others].slice(0, KEYS_PER_SESSION))
    return key
  }

  async #authorize(request: SocketHandshake, turn: ModelTurn): Promise<void> {
    const route = this.#routeOf(turn)
    route.authorize(request, await this.#keyFor(route, turn))
  }

  async #fetch({ endpoint, headers }: SocketHandshake, init: RequestInit): Promise<Response> {
    const send = this.#settings.fetch ?? patientFetch
    const response = await send(endpoint, { ...init, headers, redirect: 'manual' })
    // A browser hides a redirect's status, by which the core would know it.
    if (response.type === 'opaqueredirect') throw refusal('the endpoint answered with a redirect')
    return response
  }
}
