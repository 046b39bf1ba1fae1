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
  TurnInfo,
} from '../runtime/contracts.js'
import type { LoggedEvent } from '../runtime/events.js'
import { HostFailure } from '../runtime/failure.js'
import { Requests } from '../runtime/requests.js'
import type { StandardSchemaV1 } from '../schema.js'
import { checkTraceSettings, type TraceSettings } from '../tracing/spans.js'
import { ModelService, type ModelSettings } from './model.js'
import { OutputSchemas } from './output-schemas.js'
import { type AgentTools, toolDefinitions, toolHost } from './tools.js'

/** Fields of the core's config that follow from an agent's other settings. */
const OWN_FIELDS = ['ask_instructions', 'check_output', 'keys_by_context'] as const

type PassedOn = Omit<
  SessionConfig,
  | 'scope'
  | 'session_id'
  | 'endpoint'
  | 'tools'
  | 'remote'
  | 'instructions'
  | 'fallbacks'
  | (typeof OWN_FIELDS)[number]
>

export interface AgentSettings extends PassedOn, ModelSettings, TraceSettings {
  /** A function is asked once for each turn, and its answer is stored. A throw fails the turn. */
  instructions?: string | ((turn: TurnInfo) => Awaitable<string | undefined>) | undefined
  tools?: AgentTools | undefined
  /** The schemas that turns may have as `output`, so that their refinements hold whichever process sent the turn. */
  outputs?: readonly StandardSchemaV1[] | undefined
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
  readonly outputs = new OutputSchemas()
  readonly tracing: TraceSettings
  readonly #instructions: RuntimeOptions['instructions']
  readonly #tools: AgentTools
  readonly #declaredOutputs: unknown
  readonly #service: ModelService
  readonly remote: AgentSettings['remote']
  #socket: SocketHost | undefined

  constructor(settings: AgentSettings, needsKey = true) {
    const { base_url, api_key, headers, env, fetch, dispatch, ...rest } = settings
    const {
      tools = {},
      limits: allLimits = {},
      remote,
      socket,
      instructions,
      outputs,
      tracer,
      trace_content,
      ...passedOn
    } = rest
    const { prompt_bytes, queued_turns, page_bytes, ...limits } = allLimits
    this.tracing = { tracer, trace_content }
    checkTraceSettings(this.tracing)
    this.#service = new ModelService(settings, needsKey)
    for (const field of ['scope', 'session_id']) {
      if (field in settings) {
        throw new HostFailure(`an agent takes no \`${field}\`: use session(name)`, 'configuration')
      }
    }

    for (const field of OWN_FIELDS) {
      if (field in settings)
        throw new HostFailure(`an agent takes no \`${field}\``, 'configuration')
    }
    const asks = typeof instructions === 'function'
    this.#instructions = asks ? instructions : undefined

    // The core refuses the fields that neither of us knows.
    this.config = {
      ...passedOn,
      fallbacks: undefined,
      ...this.#service.config,
      ...(asks ? { ask_instructions: true } : { instructions }),
      check_output: true,
      limits,
      remote: remote !== undefined && !settings.code_mode,
    }
    this.limits = { prompt_bytes, queued_turns, page_bytes }
    this.#tools = tools
    this.#declaredOutputs = outputs
    this.remote = remote ?? (settings.code_mode ? localHand : undefined)
  }

  /** What all sessions share. */
  sharedOptions(): RuntimeOptions {
    const { dispatch, lookup } = this.#service
    return {
      dispatch,
      lookup,
      socket: this.#socket,
      tools: this.tools('', () => {}),
      instructions: this.#instructions,
      checkOutput: this.outputs.check,
    }
  }

  /** Takes the events that a session has published. */
  noteEvents(session: string, events: readonly LoggedEvent[]): void {
    for (const { event } of events) {
      if (event.type === 'result') this.outputs.noteResult(session, event)
    }
  }

  /** The session is no longer driven. */
  noteRest(session: string): void {
    this.#service.forget(session)
  }

  tools(session: string, report: (error: unknown) => void): ToolHost {
    const host = toolHost(this.#tools, this.config.tools ?? [], session, report)
    const service = this.#service
    return {
      ...host,
      secrets: () => service.keys,
      call(name, input, signal, context) {
        const call = () => host.call(name, input, signal, context)
        // After a restart, a tool may run before any request has asked for the turn's key.
        return service.recall({ session, context: context.context })?.then(call) ?? call()
      },
    }
  }

  /** Completes `config`. With a `module`, rejects if the core would refuse it. */
  async prepare(module?: WebAssembly.Module): Promise<void> {
    this.config.tools = await toolDefinitions(this.#tools)
    await this.outputs.declare(this.#declaredOutputs)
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
