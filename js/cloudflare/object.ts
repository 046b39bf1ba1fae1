import { DurableObject } from '#durable-object'
import { loadModule as loadSandbox } from '#sandbox-module'
import { Agent, type AgentOptions } from '../agent/agent.js'
import { printError } from '../agent/directory.js'
import { Session } from '../agent/session.js'
import type { AgentSettings } from '../agent/setup.js'
import { answerCall } from '../http/answer.js'
import { errorResponse } from '../http/errors.js'
import type { SocketIntent } from '../http/socket.js'
import { closeSocket } from '../remote/socket.js'
import type { ImportOptions } from '../runtime/commands.js'
import type { Awaitable } from '../runtime/contracts.js'
import { HostFailure } from '../runtime/failure.js'
import type { Lines } from '../runtime/line-parts.js'
import { Alarm } from './alarm.js'
import { DynamicWorkerHand, type WorkerLoader } from './dynamic.js'
import { HandSockets } from './hands.js'
import { type AlarmInfo, hasTable, type ObjectSocket, type ObjectState } from './platform.js'
import { type RestHook, RestNotices } from './rest.js'
import { receiveCall } from './route.js'
import { dropValue } from './socket-store.js'
import { DurableObjectSql, type SqlObserver } from './sql.js'
import { Watchers } from './watchers.js'

export interface ObjectSettings
  extends AgentSettings,
    Pick<AgentOptions, 'module' | 'published' | 'onError'> {
  /** A Worker Loader binding. Each cell of Code Mode then runs in a Dynamic Worker of its own. */
  loader?: WorkerLoader | undefined
  /** Receives each transaction of the journal. */
  observe?: SqlObserver | undefined
  /** Called when the session has ended its turns or must wait. After a throw or a crash it is called again. */
  onRest?: RestHook | undefined
}

/** What an object has while it is in memory. */
interface Awake {
  agent: Agent
  watchers: Watchers
  hands: HandSockets
  rests: RestNotices | undefined
}

/** Each commit is billed as a row written. With the alarms, this keeps them under ten a second. */
const COALESCE_MS = 110
/** Longer than the agent's longest delay after a failure of its own. */
const FAILURE_MEMORY_MS = 30_000
/** An isolate has 128 MB, and an object shares its own with the core and with other objects. */
const CELL_BYTES_IN_OBJECT = 32 * 1024 * 1024
const CELL_BYTES_IN_WORKER = 96 * 1024 * 1024

/** It orders a database's sessions, and an object has one. Keeping it would cost each turn a row. */
const DROP_UNUSED_INDEX = 'DROP INDEX IF EXISTS cairn_scopes_by_use'

/** The options of `createAgent` that an object settles itself. */
const OWN_OPTIONS = ['sql', 'name', 'schedule', 'idle_ms', 'resume', 'drive', 'concurrency']

function checkSettings(settings: ObjectSettings): ObjectSettings {
  const refuse = (problem: string) => new HostFailure(`settings() ${problem}`, 'configuration')
  if (typeof settings !== 'object' || settings === null) throw refuse('must give an object')
  for (const [option, value] of Object.entries(settings)) {
    if (value === undefined) continue
    if (OWN_OPTIONS.includes(option)) throw refuse(`gives \`${option}\`, which the object sets`)
    const isHook = ['observe', 'onError', 'onRest', 'published'].includes(option)
    if (isHook && typeof value !== 'function') throw refuse(`must give a function as \`${option}\``)
  }
  const { loader, remote } = settings
  if (loader && remote) throw refuse('gives both `loader` and `remote`, and cells need one place')
  if (loader && typeof loader.load !== 'function') {
    throw refuse('must give a Worker Loader binding as `loader`')
  }
  return settings
}

/** The copy would be in this object, where no request would find it. */
async function refuseFork(): Promise<never> {
  const way = "give the lines of export() to the other object's importSession()"
  throw new HostFailure(`an object holds one session: ${way}`, 'unsupported')
}

/** A Durable Object that holds one session. Extend it with `settings`, and reach it with `routeToSession`. */
export abstract class SessionObject<
  Env = unknown,
  State extends ObjectState = ObjectState,
> extends DurableObject {
  /** By this, Cloudflare's types give a stub the methods of a subclass. */
  declare readonly __DURABLE_OBJECT_BRAND: never
  protected readonly ctx: State
  protected readonly env: Env
  readonly #alarm: Alarm
  #waking: Promise<Awake> | undefined
  #cells: DynamicWorkerHand | undefined

  constructor(ctx: State, env: Env) {
    super(ctx, env)
    this.ctx = ctx
    this.env = env
    const hasAlarm = this.alarm !== SessionObject.prototype.alarm
    this.#alarm = new Alarm(ctx.storage, {
      session: () => this.#resume(),
      application: hasAlarm ? this.alarm.bind(this) : undefined,
    })
    // workerd calls this one. A class field of that name would hide it, and so throws.
    Object.defineProperty(this, 'alarm', { value: () => this.#alarm.ring(), writable: true })
    const deleteAll = ctx.storage.deleteAll.bind(ctx.storage)
    ctx.storage.deleteAll = () => this.#deleteAll(deleteAll)
  }

  /** Asked each time the object comes into memory. Keys and base URLs are looked up in its `env`. */
  abstract settings(): Awaitable<ObjectSettings>

  async fetch(request: Request): Promise<Response> {
    try {
      const call = await receiveCall(request)
      // The router asks this before `authorize`, and a stranger must create no storage.
      if (call.operation === 'call' && !hasTable(this.ctx, 'cairn_turns')) {
        return Response.json({ calls: [] })
      }
      const { agent, watchers, hands } = await this.#wake()
      const upgrade = (intent: SocketIntent) =>
        intent.kind === 'watch' ? watchers.accept(intent) : hands.accept(intent)
      return await answerCall(agent.session(call.session), call, { upgrade })
    } catch (error) {
      return errorResponse(error)
    }
  }

  /** Yours to override. It is called at the time that you give `ctx.storage.setAlarm`, and at no other. */
  alarm(_info?: AlarmInfo): void | Promise<void> {}

  async webSocketMessage(socket: ObjectSocket, frame: unknown): Promise<void> {
    const { watchers, hands } = await this.#wake().catch((error) => {
      closeSocket(socket, 1011, 'the server failed, and its log says why')
      throw error
    })
    const intent = socket.deserializeAttachment() as SocketIntent
    if (intent.kind === 'watch') await watchers.receive(socket, frame)
    else hands.receive(socket, frame)
  }

  async webSocketClose(socket: ObjectSocket): Promise<void> {
    // workerd leaves a hibernating socket half closed.
    closeSocket(socket, 1000, '')
    dropValue(this.ctx, socket)
    ;(await this.#waking)?.hands.closed(socket)
  }

  webSocketError(socket: ObjectSocket): Promise<void> {
    return this.webSocketClose(socket)
  }

  /** The object's session, for its own methods. It waits for `settings`. */
  protected async session(): Promise<Session> {
    const { agent, watchers, rests } = await this.#wake()
    const session = agent.session(this.#name)
    const remove = async () => {
      if (!(await Session.prototype.remove.call(session))) return false
      watchers.closeAll()
      rests?.giveSoon(session)
      return true
    }
    return Object.assign(session, { fork: refuseFork, remove })
  }

  /** Makes the object's session from the lines of an export, and takes up its unfinished turns. */
  protected async importSession(lines: Lines, options?: ImportOptions): Promise<void> {
    const { agent, rests } = await this.#wake()
    const session = await agent.import(this.#name, lines, options)
    rests?.noteChange()
    void session.resume()
  }

  get #name(): string {
    const { name } = this.ctx.id
    if (name !== undefined) return name
    throw new HostFailure('a session object is reached with getByName()', 'configuration')
  }

  async #resume(): Promise<void> {
    const waking = this.#wake()
    try {
      const { agent, rests } = await waking
      await agent.resume()
      // An alarm that was set long ago may not know the object's name.
      const name = rests && (this.ctx.id.name ?? (await agent.sessions({ limit: 1 }))[0]?.scope)
      if (name) await rests.give(agent.session(name))
    } catch (error) {
      // Only `deleteAll` closes the agent.
      if (!(error instanceof HostFailure && error.kind === 'closed')) throw error
    }
  }

  /** The agent must not outlive its tables. */
  async #deleteAll(deleteAll: () => Promise<void>): Promise<void> {
    const awake = await this.#waking?.catch(() => undefined)
    await awake?.agent.close()
    for (const socket of ['watch', 'hand'].flatMap((tag) => this.ctx.getWebSockets(tag))) {
      closeSocket(socket, 1001, 'the session was deleted')
    }
    this.#waking = undefined
    await deleteAll()
    await this.#alarm.clear()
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
      onRest,
      onError = printError,
      ...given
    } = checkSettings(await this.settings())
    const sql = new DurableObjectSql(this.ctx.storage, observe)
    sql.shared = false
    const rests = onRest && new RestNotices(onRest)
    const agent: Agent = await Agent.start({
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
      schedule: async (session, activity) => {
        if (activity !== 'busy') this.#cells?.release()
        await this.#alarm.schedule(activity)
        if (activity !== 'busy') await rests?.give(agent.session(session))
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
        rests?.noteChange()
        watchers.notify()
        // The agent gives a rejection of either to `onError`.
        return Promise.all([scheduled, published?.(session, events)])
      },
    })
    const watchers: Watchers = new Watchers(this.ctx, agent)
    const hands = new HandSockets(this.ctx, agent)
    await hands.restore()
    await this.#alarm.restore()
    await agent.sessions({ limit: 0 }) // It makes the tables.
    this.ctx.storage.sql.exec(DROP_UNUSED_INDEX)
    // The alarm does this too, but a reader who has come back need not wait for it.
    agent.resume().catch((error) => error.kind === 'closed' || console.error(error))
    return { agent, watchers, hands, rests }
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
