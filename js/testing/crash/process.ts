/**
 * Stands for one process of the agent under test, which dies at a chosen step.
 *
 * Code cannot be killed from inside, so a dead process is cut off instead: its commits are no longer kept
 * for its successor, and it reaches neither the model, the tools nor the world.
 */
import { memorySql } from '#memory-sql'
import type { Agent } from '../../agent/agent.js'
import type { AgentTool, AgentTools } from '../../agent/tools.js'
import type { SqlHost } from '../../runtime/contracts.js'
import type { LoggedEvent } from '../../runtime/events.js'
import { toolValue } from '../../runtime/tool-value.js'
import { deferred } from '../mock/playback.js'
import type { ScriptedSettings } from '../mock/provider.js'
import { startTestAgent, type TestAgentOptions } from '../test-agent.js'
import { watchWorld } from './world.js'

/** What outlives a process. */
export interface Remains {
  commits: Parameters<SqlHost['transaction']>[]
  /** How often each call was run, by its id. */
  runs: Map<string, number>
}

export interface Step {
  /** Such as `after pay ran`. The same in each run that gets there. */
  name: string
  /** Text is committed as time passes, so a run may lack such a step. */
  isCommit: boolean
}

class Crash extends Error {
  override name = 'Crash'
  override message = 'the process has crashed'
}

export class TestProcess {
  readonly steps: Step[] = []
  isDead = false
  readonly #remains: Remains
  readonly #diesAt: string | undefined
  readonly #sql = memorySql()
  readonly #counts = new Map<string, number>()
  readonly #calls = new Set<Promise<unknown>>()
  #agent: Agent | undefined
  #nextCommit = 'before the prompt was stored'

  constructor(remains: Remains, diesAt?: string) {
    this.#remains = remains
    this.#diesAt = diesAt
  }

  /** The world as this process reaches it. */
  connect<World>(world: World): World {
    return watchWorld(world, (action) => {
      if (this.isDead || this.#calls.size > 0) this.#step(`in a tool, before ${action}`)
    })
  }

  async start(options: TestAgentOptions, model: ScriptedSettings): Promise<Agent> {
    for (const commit of this.#remains.commits) await this.#sql.transaction(...commit)
    const { tools, published, onError } = options
    const watched: TestAgentOptions = {
      ...options,
      tools: tools && this.#watchTools(tools),
      published: (session, events) => {
        this.#noteEvents(events)
        return this.isDead || published?.(session, events)
      },
      onError: onError && ((error, session) => this.isDead || onError(error, session)),
    }
    this.#agent = await startTestAgent(
      watched,
      { transaction: this.#transaction, shared: false },
      {
        ...model,
        dispatch: (...request) => {
          if (this.isDead) throw new Crash()
          return model.dispatch(...request)
        },
      },
    )
    return this.#agent
  }

  /** Waits for its tools, so that none of them acts beside the next process. */
  async end(): Promise<void> {
    await this.#agent?.close()
    if (this.isDead) await Promise.allSettled(this.#calls)
    this.#sql.close()
  }

  /** Dies here if this is the step. */
  #pass(place: string, isCommit: boolean): void {
    if (this.isDead || !this.#agent) return
    const count = (this.#counts.get(place) ?? 0) + 1
    this.#counts.set(place, count)
    const name = count > 1 ? `${place} (#${count})` : place
    this.steps.push({ name, isCommit })
    if (name !== this.#diesAt) return
    this.isDead = true
    void this.#agent.close()
  }

  #step(place: string): void {
    this.#pass(place, false)
    if (this.isDead) throw new Crash()
  }

  /** A dead process still has a database, which nobody else will see, so that it closes at once. */
  readonly #transaction: SqlHost['transaction'] = (...commit) => {
    const writes = commit[2].some(([sql]) => !sql.startsWith('SELECT'))
    if (writes) this.#pass(this.#nextCommit, true)
    // In memory it answers at once, and throws if it fails.
    const rows = this.#sql.transaction(...commit)
    if (writes && !this.isDead) this.#remains.commits.push(commit)
    return rows
  }

  #noteEvents(events: LoggedEvent[]): void {
    const { event } = events[events.length - 1]
    const tool = 'tool' in event ? ` of ${event.tool}` : ''
    this.#nextCommit = `before the commit that follows ${event.type}${tool}`
  }

  /** What is no tool is left for `createAgent` to refuse. */
  #watchTools(tools: AgentTools): AgentTools {
    if (Array.isArray(tools) || tools instanceof Promise) return tools
    const watched = Object.entries(tools).map(([name, tool]) => [
      name,
      typeof tool?.run === 'function' ? this.#watchTool(name, tool) : tool,
    ])
    return Object.fromEntries(watched)
  }

  #watchTool(name: string, tool: AgentTool): AgentTool {
    const { runs } = this.#remains
    const run: AgentTool['run'] = async (input, context) => {
      this.#step(`before ${name} ran`)
      runs.set(context.call_id, (runs.get(context.call_id) ?? 0) + 1)
      const { promise: ended, resolve: end } = deferred()
      this.#calls.add(ended)
      try {
        return await toolValue(tool.run?.(input, context), context.signal, context.progress)
      } finally {
        this.#calls.delete(ended)
        end()
        this.#pass(`after ${name} ran`, false)
      }
    }
    // Its other fields may be inherited, as from a class.
    return Object.setPrototypeOf({ ...tool, run }, Object.getPrototypeOf(tool))
  }
}
