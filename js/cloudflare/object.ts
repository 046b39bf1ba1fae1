import { loadModule as loadSandbox } from '#sandbox-module'
import { Agent, type AgentOptions } from '../agent/agent.js'
import { printError } from '../agent/directory.js'
import type { AgentSettings } from '../agent/setup.js'
import { answerCall } from '../http/answer.js'
import { errorResponse } from '../http/errors.js'
import type { SocketIntent } from '../http/socket.js'
import { closeSocket } from '../remote/socket.js'
import type { Awaitable } from '../runtime/contracts.js'
import { HostFailure } from '../runtime/failure.js'
import { Alarm } from './alarm.js'
import { DynamicWorkerHand, type WorkerLoader } from './dynamic.js'
import { HandSockets } from './hands.js'
import type { ObjectSocket, ObjectState } from './platform.js'
import { receiveCall } from './route.js'
import { DurableObjectSql, type SqlObserver } from './sql.js'
import { Watchers } from './watchers.js'

export interface ObjectSettings
  extends AgentSettings,
    Pick<AgentOptions, 'module' | 'published' | 'onError'> {
  /** A Worker Loader binding. Each cell of Code Mode then runs in a Dynamic Worker of its own. */
  loader?: WorkerLoader | undefined
  /** Receives each transaction of the journal. */
  observe?: SqlObserver | undefined
}

/** What an object has while it is in memory. */
interface Awake {
  agent: Agent
  watchers: Watchers
  hands: HandSockets
}

/** Each commit is billed as a row written. With the alarms, this keeps them under ten a second. */
const COALESCE_MS = 110
/** Longer than the agent's longest delay after a failure of its own. */
const FAILURE_MEMORY_MS = 30_000
/** An isolate has 128 MB, and an object shares its own with the core and with other objects. */
const CELL_BYTES_IN_OBJECT = 32 * 1024 * 1024
const CELL_BYTES_IN_WORKER = 96 * 1024 * 1024

/** The options of `createAgent` that an object settles itself. */
const OWN_OPTIONS = ['sql', 'name', 'schedule', 'idle_ms', 'resume', 'drive', 'concurrency']

function checkSettings(settings: ObjectSettings): ObjectSettings {
  const refuse = (problem: string) => new HostFailure(`settings() ${problem}`, 'configuration')
  if (typeof settings !== 'object' || settings === null) throw refuse('must give an object')
  for (const [option, value] of Object.entries(settings)) {
    if (value === undefined) continue
    if (OWN_OPTIONS.includes(option)) throw refuse(`gives \`${option}\`, which the object sets`)
    const isHook = ['observe', 'onError', 'published'].includes(option)
    if (isHook && typeof value !== 'function') throw refuse(`must give a function as \`${option}\``)
  }
  const { loader, remote } = settings
  if (loader && remote) throw refuse('gives both `loader` and `remote`, and cells need one place')
  if (loader && typeof loader.load !== 'function') {
    throw refuse('must give a Worker Loader binding as `loader`')
  }
  return settings
}

/** A Durable Object that holds one session. Extend it with `settings`, and reach it with `routeToSession`. */
export abstract class SessionObject<Env = unknown, State extends ObjectState = ObjectState> {
  protected readonly ctx: State
  protected readonly env: Env
  readonly #alarm: Alarm
  #waking: Promise<Awake> | undefined
  #cells: DynamicWorkerHand | undefined

  constructor(ctx: State, env: Env) {
    this.ctx = ctx
    this.env = env
    this.#alarm = new Alarm(ctx.storage)
  }

  /** Asked each time the object comes into memory. Keys and base URLs are looked up in its `env`. */
  abstract settings(): Awaitable<ObjectSettings>

  async fetch(request: Request): Promise<Response> {
    try {
      const call = await receiveCall(request)
      const { agent, watchers, hands } = await this.#wake()
      const upgrade = (intent: SocketIntent) =>
        intent.kind === 'watch' ? watchers.accept(intent) : hands.accept(intent)
      return await answerCall(agent.session(call.session), call, { upgrade })
    } catch (error) {
      return errorResponse(error)
    }
  }

  alarm(): Promise<void> {
    return this.#alarm.ring(async () => (await this.#wake()).agent.resume())
  }

  async webSocketMessage(socket: ObjectSocket, frame: unknown): Promise<void> {
    const { watchers, hands } = await this.#wake().catch((error) => {
      closeSocket(socket, 1011, 'the server failed, and its log says why')
      throw error
    })
    const intent = socket.deserializeAttachment() as SocketIntent
    if (intent.kind === 'watch') await watchers.receive(socket, intent, frame)
    else hands.receive(socket, frame)
  }

  async webSocketClose(socket: ObjectSocket): Promise<void> {
    // workerd leaves a hibernating socket half closed.
    closeSocket(socket, 1000, '')
    ;(await this.#waking)?.hands.closed(socket)
  }

  webSocketError(socket: ObjectSocket): Promise<void> {
    return this.webSocketClose(socket)
  }

  #wake(): Promise<Awake> {
    this.#waking ??= this.#start().catch((error) => {
      this.#waking = undefined
      throw error
    })
    return this.#waking
  }

  async #start(): Promise<Awake> {
    const {
      loader,
      observe,
      published,
      onError = printError,
      ...given
    } = checkSettings(await this.settings())
    const sql = new DurableObjectSql(this.ctx.storage, observe)
    sql.shared = false
    const agent = await Agent.start({
      env: this.env as AgentSettings['env'],
      event_coalesce_ms: COALESCE_MS,
      ...given,
      ...this.#placeCells(given, loader),
      sql,
      // An object has one agent, which finishes its turns whatever a deployment has changed.
      name: 'object',
      // A timer would keep the object from hibernating, which frees the runtime anyway.
      idle_ms: Number.POSITIVE_INFINITY,
      resume: false,
      schedule: (_session, activity) => {
        if (activity !== 'busy') this.#cells?.release()
        return this.#alarm.schedule(activity)
      },
      onError(error, session) {
        // The agent gives up by a count that hibernation would reset, and the alarm would then ring for ever.
        setTimeout(() => {}, FAILURE_MEMORY_MS)
        return onError(error, session)
      },
      published: (session, events) => {
        // A turn may also go on with no command, as when its hand returns.
        const isRunning = events.some(({ event }) => event.type === 'running')
        const scheduled = isRunning && this.#alarm.schedule('busy')
        watchers.notify()
        // The agent gives a rejection of either to `onError`.
        return Promise.all([scheduled, published?.(session, events)])
      },
    })
    const watchers: Watchers = new Watchers(this.ctx, agent)
    const hands = new HandSockets(this.ctx, agent)
    await hands.restore()
    // The alarm does this too, but a reader who has come back need not wait for it.
    agent.resume().catch(console.error)
    return { agent, watchers, hands }
  }

  /** The settings that say where the object's own cells run, if it has any. */
  #placeCells(given: AgentSettings, loader: WorkerLoader | undefined): AgentSettings {
    if (given.remote || !(given.code_mode ?? loader)) return {}
    if (!loader) return { limits: { cell_memory_bytes: CELL_BYTES_IN_OBJECT, ...given.limits } }
    return {
      code_mode: true,
      limits: { cell_memory_bytes: CELL_BYTES_IN_WORKER, ...given.limits },
      remote: async () => {
        this.#cells = new DynamicWorkerHand(await loadSandbox(), loader)
        return this.#cells
      },
    }
  }
}
