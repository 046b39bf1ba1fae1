/** Turns an agent's settings into a config for the core, and what carries out its requests. */

import type {
  Awaitable,
  Limits,
  LogLimits,
  RemoteHost,
  RuntimeOptions,
  SessionConfig,
  SocketHost,
  ToolHost,
} from '../runtime/contracts.js'
import { HostFailure } from '../runtime/failure.js'

import { Requests } from '../runtime/requests.js'
import { ModelService, type ModelSettings } from './model.js'
import { type AgentTools, toolDefinitions, toolHost } from './tools.js'

type PassedOn = Omit<SessionConfig, 'scope' | 'session_id' | 'endpoint' | 'tools' | 'remote'>

export interface AgentSettings extends PassedOn, ModelSettings {
  tools?: AgentTools | undefined
  limits?: (Limits & LogLimits) | undefined
  /** Makes the standing executor of each session. With `code_mode` the default is a `LocalHand`. */
  remote?: ((session: string) => Awaitable<RemoteHost>) | undefined
}

/** As long as the core waits for a silent reply, by default. */
const SOCKET_IDLE_MS = 600_000

async function localHand(): Promise<RemoteHost> {
  const { LocalHand } = await import('../remote/local.js')
  return new LocalHand(await (await import('#sandbox-module')).loadModule())
}

export class Setup {
  readonly config: Omit<SessionConfig, 'scope'>
  readonly limits: LogLimits
  readonly #tools: AgentTools
  readonly #service: ModelService
  readonly remote: AgentSettings['remote']
  #socket: SocketHost | undefined

  constructor(settings: AgentSettings, needsKey = true) {
    const { base_url, api_key, headers, env, fetch, dispatch, ...rest } = settings
    const { tools = {}, limits: allLimits = {}, remote, socket, ...passedOn } = rest
    const { prompt_bytes, queued_turns, page_bytes, ...limits } = allLimits
    this.#service = new ModelService(settings, needsKey)
    for (const field of ['scope', 'session_id']) {
      if (field in settings) {
        throw new HostFailure(`an agent takes no \`${field}\`: use session(name)`, 'configuration')
      }
    }

    // The core refuses the fields that neither of us knows.
    this.config = {
      ...passedOn,
      ...this.#service.config,
      limits,
      remote: remote !== undefined && !settings.code_mode,
    }
    this.limits = { prompt_bytes, queued_turns, page_bytes }
    this.#tools = tools
    this.remote = remote ?? (settings.code_mode ? localHand : undefined)
  }

  /** What all sessions share. */
  sharedOptions(): RuntimeOptions {
    const { dispatch, lookup } = this.#service
    return { dispatch, lookup, socket: this.#socket, tools: this.tools('', () => {}) }
  }

  tools(session: string, report: (error: unknown) => void): ToolHost {
    const host = toolHost(this.#tools, this.config.tools ?? [], session, report)
    host.secrets = () => [this.#service.key]
    return host
  }

  /** Completes `config`. With a `module`, rejects if the core would refuse it. */
  async prepare(module?: WebAssembly.Module): Promise<void> {
    this.config.tools = await toolDefinitions(this.#tools)
    if (this.config.subscription) {
      const idle_ms = this.config.limits?.stall_ms ?? SOCKET_IDLE_MS
      this.#socket = await this.#service.socket(idle_ms)
    }
    if (!module) return
    const requests = new Requests(module, { transaction: () => [] }, {}, () => {})
    await requests.configure(this.limits)
    await requests.bridge.command({ check: this.config })
  }
}
