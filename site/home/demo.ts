import { AgentRuntime, type SqlHost, sessionUuid } from 'cairn-agent'
import { byId, messageOf, setAvailable } from '../shared/dom.js'
import { Conversation } from './conversation.js'
import { describeEnding, type Ending } from './ending.js'
import { Hut } from './hut.js'
import { Journal } from './journal.js'
import type { Endpoint } from './model-form.js'
import { type RuntimeState, Supervisor } from './supervisor.js'

const SCOPE = 'home'

const STATE_NAMES: Record<RuntimeState, string> = {
  idle: 'Idle',
  working: 'Working',
  destroyed: 'Destroyed',
  resumed: 'Resumed from the journal',
}

/** Joins the runtime in its worker, the database and the tools to what the visitor sees. */
export class Demo {
  /** An instance that opens no scope. It reads the journal, and is never destroyed. */
  readonly #desk: AgentRuntime
  readonly #supervisor: Supervisor
  readonly #hut = new Hut(() => this.#showEffects())
  readonly #conversation = new Conversation(byId('conversation'))
  readonly #journal = new Journal(byId('journal'), byId('event-count'))
  #cursor = 0
  #reading: Promise<unknown> = Promise.resolve()
  #crashes = 0

  private constructor(module: WebAssembly.Module, sql: SqlHost, desk: AgentRuntime) {
    this.#desk = desk
    this.#supervisor = new Supervisor({
      module,
      scope: SCOPE,
      serve: {
        transaction: (...args) => sql.transaction(...args),
        callTool: (name, input) => this.#hut.call(name, input as Record<string, unknown>),
        published: () => void this.#catchUp(),
      },
      changed: (state, number) => this.#showRuntime(state, number),
    })
    this.#showRuntime('idle', 1)
  }

  static async start(module: WebAssembly.Module, sql: SqlHost): Promise<Demo> {
    return new Demo(module, sql, await AgentRuntime.instantiate(module, sql))
  }

  async ask(prompt: string, endpoint: Endpoint | undefined): Promise<void> {
    const request_id = sessionUuid()
    this.#crashes = 0
    this.#hut.reset()
    const ending = await this.#supervisor.finishTurn({ request_id, prompt, endpoint }).then(
      (report) => describeEnding(report, this.#crashes, this.#hut.repeated),
      async (error): Promise<Ending> => {
        // A turn that could not run must not run later, in place of the next one.
        await this.#desk.cancel(SCOPE, request_id)
        return { kind: 'failure', text: `The turn could not run: ${messageOf(error)}` }
      },
    )
    await this.#catchUp()
    this.#conversation.conclude(ending)
  }

  stop(): void {
    this.#supervisor.stop()
  }

  destroy(): void {
    this.#supervisor.destroy()
  }

  /** Shows what the database holds, since a runtime may die between a commit and telling of it. */
  #catchUp(): Promise<unknown> {
    this.#reading = this.#reading.then(async () => {
      for (let more = true; more; ) {
        const page = await this.#desk.page(SCOPE, this.#cursor, 500)
        for (const logged of page.events) {
          this.#journal.show(logged)
          this.#conversation.show(logged.event)
        }
        this.#cursor = page.next_cursor
        more = page.has_more
      }
    })
    return this.#reading
  }

  #showRuntime(state: RuntimeState, number: number): void {
    byId('runtime').dataset.state = state
    byId('runtime-name').textContent = `Runtime ${number}`
    byId('runtime-state').textContent = STATE_NAMES[state]
    setAvailable(byId('destroy'), state === 'working' || state === 'resumed')
    setAvailable(byId('stop'), state !== 'idle')
    if (state !== 'destroyed') return

    this.#crashes++
    void this.#catchUp().then(() => {
      this.#journal.markCrash(`runtime ${number} destroyed`)
      this.#conversation.markCrash(`Runtime ${number} destroyed`)
    })
  }

  #showEffects(): void {
    for (const gauge of document.querySelectorAll<HTMLElement>('[data-effect]')) {
      const times = this.#hut.timesRun(gauge.dataset.effect ?? '')
      gauge.textContent = `${times}×`
      gauge.classList.toggle('done', times > 0)
    }
  }
}
