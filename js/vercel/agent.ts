import type { World } from '@workflow/world'
import { loadModule } from '#cairn-module'
import { reportError, SessionsByName } from '../agent/directory.js'
import { type CloseOptions, checkCloseOptions, closedError } from '../agent/scheduler.js'
import type { SessionDirectory } from '../agent/service.js'
import { isBuilding } from '../building.js'
import type { ImportOptions } from '../runtime/commands.js'
import type { Awaitable } from '../runtime/contracts.js'
import type { ApprovalsOptions, PruneOptions } from '../runtime/events.js'
import { describeError, HostFailure } from '../runtime/failure.js'
import type { Lines } from '../runtime/line-parts.js'
import { checkDurability, type Harness } from './harness.js'
import type { Durability } from './journal.js'
import { sessionOfRun } from './log.js'
import type { Platform } from './platform.js'
import { EmptyReader } from './reader.js'
import { WorkflowSession } from './session.js'
import { checkWorld, defaultWorld, type Wake, Wakes } from './world.js'

export interface DurableAgentOptions {
  harness: Harness
  /** `strict` if either this or the harness's is. */
  durability?: Durability | undefined
  /** Keeps agents in one project apart. Lower-case letters and digits; the default is `cairn`. */
  name?: string | undefined
  /** The default is Vercel's in a deployment, and else the local one. One that you give stays yours to close. */
  world?: Awaitable<World> | undefined
  /** How long after a drive's last sign of life another takes its session. */
  lease_ms?: number | undefined
  /** A session moves to a new run, between turns, once its run has this many events. */
  run_events?: number | undefined
  /** Called when a session has ended its turns or must wait. After a throw or a crash it is called again. */
  onRest?: ((session: WorkflowSession) => unknown) | undefined
  /** Receives failures of driving itself, such as an outage of Workflow. The default prints them. */
  onError?: ((error: unknown, session: string) => unknown) | undefined
}

const DEFAULT_LEASE_MS = 15_000
/** A long turn may triple it, and Workflow slows down past 2,000. */
const DEFAULT_RUN_EVENTS = 600
/** So many sessions keep their databases though nobody is using them. */
const WARM_SESSIONS = 16

function demand(condition: boolean, problem: string): void {
  if (!condition) throw new HostFailure(problem, 'configuration')
}

async function cannotList(way: string): Promise<never> {
  const message = `sessions on Vercel cannot be listed: ${way}, as docs/vercel.md shows`
  throw new HostFailure(message, 'unsupported')
}

function isWithin(value: unknown, least: number, most: number): boolean {
  return typeof value === 'number' && value >= least && value <= most
}

function settingsOf(options: DurableAgentOptions) {
  demand(typeof options?.harness?.setup === 'function', 'an agent needs `harness: cairnHarness()`')
  const { harness, durability, name = 'cairn', world: _world, onError, onRest, ...rest } = options
  const { lease_ms = DEFAULT_LEASE_MS, run_events = DEFAULT_RUN_EVENTS, ...unknown } = rest
  const [stray] = Object.keys(unknown)
  demand(!stray, `durableAgent has no option \`${stray}\`; model and tools go to cairnHarness`)
  const isName = typeof name === 'string' && /^[a-z][a-z0-9]{0,39}$/.test(name)
  demand(isName, 'name must be up to 40 lower-case letters and digits')
  demand(onError === undefined || typeof onError === 'function', '`onError` must be a function')
  demand(onRest === undefined || typeof onRest === 'function', '`onRest` must be a function')
  demand(isWithin(lease_ms, 1000, 3_600_000), 'lease_ms must be a number from 1,000 to 3,600,000')
  demand(isWithin(run_events, 10, 5000), 'run_events must be a number from 10 to 5,000')

  const level = checkDurability(durability) === 'strict' ? 'strict' : harness.durability
  return {
    agent: name,
    durability: level,
    setup: harness.setup(level),
    leaseMs: lease_ms,
    runEvents: run_events,
    isBuilding: isBuilding(),
    report: (error: unknown, session: string) => reportError(error, session, onError),
  }
}

/** Any number of durable sessions with the same model and tools, each in Workflow runs of its own. */
export class DurableAgent implements SessionDirectory {
  readonly name: string
  readonly #platform: Promise<Platform>
  readonly #ownsWorld: boolean
  readonly #closing = new AbortController()
  readonly #closed = new AbortController()
  readonly #sessions: SessionsByName<WorkflowSession>
  /** Last used last. */
  readonly #warm = new Set<WorkflowSession>()

  constructor(options: DurableAgentOptions) {
    const settings = settingsOf(options)
    this.name = settings.agent
    this.#ownsWorld = options.world === undefined
    const start = async (): Promise<Platform> => {
      const module = options.harness.module ?? (await loadModule())
      await settings.setup.prepare(module)
      const world = checkWorld(await (options.world ?? defaultWorld()))
      const closed = this.#closed.signal
      const wakes = new Wakes(world, this.name, closed, (wake) => this.#wake(wake))
      const closing = this.#closing.signal
      const empty = new EmptyReader({ module, setup: settings.setup })
      const { onRest } = options
      const rested = onRest && ((name: string) => onRest(this.session(name)))
      return {
        ...settings,
        module,
        world,
        wakes,
        empty,
        rested,
        closing,
        closed,
        driving: new Set(),
      }
    }
    this.#platform = start()
    const { outputs, tracing } = settings.setup
    const home = {
      platform: this.#platform,
      outputs,
      tracing,
      session: (name: string) => this.session(name),
    }
    this.#sessions = new SessionsByName((name) => new WorkflowSession(home, name))
    this.#platform
      .then(({ wakes, isBuilding }) => (isBuilding ? undefined : wakes.recover()))
      .catch((error) => console.error(`cairn: the agent did not start: ${describeError(error)}`))
  }

  /** The function that Vercel's queue calls for the topics `__<name>_wkf_workflow_*`. */
  readonly handler = async (request: Request): Promise<Response> =>
    (await this.#platform).wakes.handler(request)

  session(name: string): WorkflowSession {
    const session = this.#sessions.get(name)
    this.#warm.delete(session)
    const [coldest] = this.#warm.add(session)
    if (coldest && this.#warm.size > WARM_SESSIONS) this.#warm.delete(coldest)
    return session
  }

  /** Makes a new session from what `export` gave: text, or any stream of it. */
  import(name: string, lines: Lines, options?: ImportOptions): Promise<WorkflowSession> {
    return this.session(name).import(lines, options)
  }

  /** Rejects with the kind `unsupported`. */
  approvals(_options?: ApprovalsOptions): Promise<never> {
    return cannotList('keep a list of approvals with `onRest`')
  }

  /** Rejects with the kind `unsupported`. */
  sessions(): Promise<never> {
    return cannotList('keep a list of them with `onRest`')
  }

  /** Rejects with the kind `unsupported`. */
  prune(_options: PruneOptions): Promise<never> {
    return cannotList('note their times with `onRest`, and remove() the old ones')
  }

  /** Starts nothing new, and stops this process's drives. Their turns go on in another, or at the next start. */
  async close(options: CloseOptions = {}): Promise<void> {
    const drain_ms = checkCloseOptions(options)
    this.#closing.abort()
    if (drain_ms === 0) this.#closed.abort(closedError())
    const platform = await this.#platform.catch(() => undefined)
    await Promise.all(Array.from(platform?.driving ?? [], (each) => each.stop(drain_ms)))
    this.#closed.abort(closedError())
    await Promise.all(this.#sessions.all().map((session) => session.stop()))
    if (this.#ownsWorld) await platform?.world.close?.()
  }

  async #wake(wake: Wake): Promise<void> {
    const { world } = await this.#platform
    await this.session(await sessionOfRun(world, wake.runId)).wake(wake)
  }
}

export function durableAgent(options: DurableAgentOptions): DurableAgent {
  return new DurableAgent(options)
}
