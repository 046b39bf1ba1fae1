/** What differs between Vercel and a laptop: which world there is, and how wakes arrive. */
import type { World } from '@workflow/world'
import { peerProblem } from '../peers.js'
import { HostFailure } from '../runtime/failure.js'

/** A Vercel queue keeps a message for a day. A wake that comes early sends another. */
const MAX_DELAY_SECONDS = 12 * 60 * 60

/** The local world can hand messages to a function. Its queue is in memory, so a restart empties it. */
type LocalWorld = World & {
  registerHandler?(prefix: string, handler: (request: Request) => Promise<Response>): void
}

interface RequestContext {
  get?(): { waitUntil?(work: Promise<unknown>): void } | undefined
}

/** Where Vercel runs a function, whichever variables it is given. */
const FUNCTION_FOLDER = /^\/var\/task(\/|$)/
/** From here on a run's event ids count from 1, on which the order of its log rests. */
const LEAST_SPEC_VERSION = 6

export async function defaultWorld(): Promise<World> {
  if (process.env.VERCEL_DEPLOYMENT_ID) {
    const { createWorld } = await import('@workflow/world-vercel')
    if (!createWorld) throw new HostFailure(peerProblem('@workflow/world-vercel'), 'configuration')
    return createWorld()
  }
  // The local world would keep sessions on a disk that goes with the instance.
  if (FUNCTION_FOLDER.test(process.cwd())) {
    const remedy = "enable access to System Environment Variables in the project's settings"
    throw new HostFailure(`VERCEL_DEPLOYMENT_ID is not set: ${remedy}`, 'configuration')
  }
  const { createWorld } = await import('@workflow/world-local')
  if (!createWorld) throw new HostFailure(peerProblem('@workflow/world-local'), 'configuration')
  const world = createWorld({ recoverActiveRuns: false })
  await world.start?.()
  return world
}

export function checkWorld(world: World): World {
  if (world?.specVersion >= LEAST_SPEC_VERSION) return world
  throw new HostFailure('`world` must be a World of @workflow/world 5', 'configuration')
}

/** Keeps a Vercel function from being suspended before `work` ends, as `waitUntil` of `@vercel/functions` does. */
export function outliveResponse(work: Promise<unknown>): void {
  const globals = globalThis as Record<symbol, RequestContext | undefined>
  globals[Symbol.for('@vercel/request-context')]?.get?.()?.waitUntil?.(work)
}

export interface Wake {
  runId: string
  /** The drive that sent it. */
  writer?: string | undefined
}

/**
 * An agent's delayed messages. They have a namespace of their own, since the Workflow SDK's route would
 * otherwise take them for its own runs.
 */
export class Wakes {
  readonly handler: (request: Request) => Promise<Response>
  readonly #world: LocalWorld
  readonly #agent: string
  readonly #prefix: string

  constructor(
    world: LocalWorld,
    agent: string,
    closed: AbortSignal,
    woken: (wake: Wake) => Promise<void>,
  ) {
    this.#world = world
    this.#agent = agent
    this.#prefix = `__${agent}_wkf_workflow_`
    this.handler = world.createQueueHandler(this.#prefix, async (message) => {
      const { runId, requestId } = message as { runId: string; requestId?: string }
      try {
        return await woken({ runId, writer: requestId })
      } catch (error) {
        // It is left for another process.
        if (error === closed.reason) return { timeoutSeconds: 1 }
        throw error
      }
    })
    world.registerHandler?.(this.#prefix, this.handler)
  }

  async send({ runId, writer }: Wake, at: number): Promise<void> {
    const seconds = Math.ceil((at - Date.now()) / 1000)
    // A wait of months must not depend on the deployment that began it, which Vercel may delete.
    const deploymentId =
      seconds > MAX_DELAY_SECONDS &&
      (await this.#world.resolveLatestDeploymentId?.().catch(() => {}))
    // Fields that Workflow's schema lacks are dropped on the way.
    await this.#world.queue(
      `${this.#prefix}session`,
      { runId, requestId: writer },
      {
        ...(seconds > 0 && { delaySeconds: Math.min(seconds, MAX_DELAY_SECONDS) }),
        ...(deploymentId && { deploymentId }),
      },
    )
  }

  /** Makes up for the wakes that a restart of the local world has lost. */
  async recover(): Promise<void> {
    if (!this.#world.registerHandler) return
    let cursor: string | undefined
    do {
      const page = await this.#world.runs.list({
        workflowName: this.#agent,
        status: 'running',
        resolveData: 'none',
        pagination: { cursor, limit: 1000 },
      })
      for (const { runId } of page.data) await this.send({ runId }, 0)
      cursor = (page.hasMore && page.cursor) || undefined
    } while (cursor)
  }
}
