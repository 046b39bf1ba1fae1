import type { FinalReport, SqlHost } from 'cairn-agent'
import type { Endpoint } from './model-form.js'
import { connect } from './peer.js'
import type { WorkerMethods } from './runtime.worker.js'

/** A new runtime could start at once. The pause lets the visitor see that there is none. */
const RESTART_MS = 1400

export type PageMethods = {
  transaction: SqlHost['transaction']
  callTool(name: string, input: unknown): Promise<unknown>
  published(): void
}

export interface Turn {
  request_id: string
  prompt: string
  /** Undefined for the scripted model. */
  endpoint: Endpoint | undefined
}

export type RuntimeState = 'idle' | 'working' | 'resumed' | 'destroyed'

export interface SupervisorOptions {
  module: WebAssembly.Module
  scope: string
  serve: PageMethods
  changed(state: RuntimeState, number: number): void
}

/** Keeps a runtime in a worker, and starts another when it is destroyed, as a platform would. */
export class Supervisor {
  readonly #options: SupervisorOptions
  #number = 1
  #interrupt: (() => void) | undefined
  #stopping = new AbortController()

  constructor(options: SupervisorOptions) {
    this.#options = options
  }

  /** Resolves when the turn has finished, however many runtimes that takes. */
  async finishTurn(turn: Turn): Promise<FinalReport> {
    const { changed } = this.#options
    this.#stopping = new AbortController()
    try {
      changed('working', this.#number)
      for (;;) {
        const outcome = await this.#drive(turn)
        if (outcome !== 'destroyed') return outcome
        changed('destroyed', this.#number)
        await new Promise((resolve) => setTimeout(resolve, RESTART_MS))
        changed('resumed', ++this.#number)
      }
    } finally {
      changed('idle', this.#number)
    }
  }

  /** Has the turn cancelled, by this runtime or the next. */
  stop(): void {
    this.#stopping.abort()
  }

  /** Ends the worker's thread where it stands. No code of the runtime gets to tidy up. */
  destroy(): void {
    this.#interrupt?.()
  }

  async #drive(turn: Turn): Promise<FinalReport | 'destroyed'> {
    const { module, scope, serve } = this.#options
    const worker = new Worker(new URL('./runtime.worker.ts', import.meta.url), { type: 'module' })
    try {
      return await new Promise((resolve, reject) => {
        this.#interrupt = () => resolve('destroyed')
        worker.onerror = ({ message }) => reject(new Error(message ?? 'the worker did not load'))
        const call = connect<WorkerMethods>(worker, serve)
        const { signal } = this.#stopping
        signal.onabort = () => void call('stop')
        if (signal.aborted) void call('stop')
        call('drive', module, scope, turn).then(resolve, reject)
      })
    } finally {
      worker.onmessage = null
      worker.terminate()
    }
  }
}
