/** The habits of particular servers, by the `server` option. */
import type { Provider } from '../../../runtime/contracts.js'
import { HostFailure } from '../../../runtime/failure.js'
import type { Envelope, Refusal } from '../errors.js'
import type { StreamHabits } from '../replies/plan.js'
import type { Path } from '../requests/features.js'
import type { Sizes } from '../requests/limits.js'
import type { Caller, MockOptions, MockRequest } from '../types.js'
import type { Body, Fields } from '../wire.js'
import { HOSTED } from './hosted.js'
import { LOCAL } from './local.js'

interface Catalog {
  models: readonly string[]
  window: number | undefined
  /** Those that a request has used. */
  loaded: string[]
}

export interface Server {
  /** If it does not serve all three. */
  apis?: readonly Provider[]
  window?: number
  /** Its models are not held to a vendor's settings. */
  local?: boolean
  /** The output limit counts against the window. */
  reserveOutput?: boolean
  /** It shortens a prompt that outgrows the window. */
  dropsHistory?: boolean
  /** The tokens after which it ends a reply. */
  room?(request: MockRequest, window: number): number | undefined
  headers?: Record<string, string>
  stream?: StreamHabits
  envelope?: Envelope

  // Its own rules, which throw a Rejection.
  checkKey?(caller: Caller, key: string | undefined): void
  check?(request: MockRequest, options: MockOptions): void
  unknownFields?: string[]

  // Its words for each refusal.
  overflow?(sizes: Sizes): string
  outputRefusal?(request: MockRequest, limit: number): Refusal & { message: string }
  unknownField?: ((path: Path, request: MockRequest) => Refusal) | undefined
  noTools?(body: Body): Refusal
  noImages?(): Refusal
  noFiles?: Partial<Record<Provider, string>>

  /** Its additions to a model in GET /v1/models. */
  listed?(window: number | undefined, id: string): Fields
  /** Its other GET routes. */
  routes?: Record<string, (catalog: Catalog) => unknown>
}

const SERVERS = { ...HOSTED, ...LOCAL }

export function serverOf({ server }: MockOptions): Server {
  if (server === undefined) return {}
  if (Object.hasOwn(SERVERS, server)) return SERVERS[server]
  const known = Object.keys(SERVERS).join(', ')
  throw new HostFailure(`unknown server "${server}": use one of ${known}`, 'configuration')
}
