/** A drive's side of the inbox: it gives each message to the runtime once, in order, and journals the answer. */
import type { ToolDefinition } from '../runtime/contracts.js'
import { describeError, HostFailure } from '../runtime/failure.js'
import type { AgentRuntime } from '../runtime/runtime.js'
import type { Journal } from './journal.js'
import type { Command, Message, Receipt } from './ledger.js'
import type { SessionLog } from './log.js'
import { SCOPE } from './platform.js'

/** How often a drive looks for messages, and their senders for answers. */
export const INBOX_POLL_MS = 250

function refusal(id: string, error: unknown): Receipt {
  const kind = error instanceof HostFailure ? error.kind : 'configuration'
  return { id, error: describeError(error), kind }
}

export class Inbox {
  /** How many messages have been given to the runtime. */
  count = 0
  readonly #log: SessionLog
  readonly #journal: Journal
  readonly #tools: Set<string>
  readonly #taken = new WeakSet<Message>()
  #runtime: AgentRuntime | undefined
  #answering: Promise<void> = Promise.resolve()

  constructor(log: SessionLog, journal: Journal, tools: readonly ToolDefinition[] = []) {
    this.#log = log
    this.#journal = journal
    this.#tools = new Set(tools.map(({ name }) => name))
  }

  open(runtime: AgentRuntime): void {
    this.#runtime = runtime
  }

  /** Takes no more messages, and resolves when the last has its answer. */
  close(): Promise<void> {
    this.#runtime = undefined
    return this.#answering
  }

  /** Resolves once every message that has been read has its answer in the journal. */
  answer(): Promise<void> {
    this.#answering = this.#answering.then(async () => {
      for (const message of this.#log.ledger.inbox.values()) {
        const runtime = this.#runtime
        if (!runtime || runtime.closed) return
        if (this.#taken.has(message)) continue
        this.#taken.add(message)
        this.count++
        const { id, command } = message
        await this.#perform(runtime, command).then(
          (ok) => this.#journal.answer({ id, ok }),
          // A runtime that has stopped refuses everything, which says nothing of the command.
          (error) => runtime.closed || this.#journal.answer(refusal(id, error)),
        )
      }
    })
    return this.#answering
  }

  /** For a message that has its answer already, the first counts. */
  refuseAll(error: unknown): void {
    for (const id of this.#log.ledger.inbox.keys()) this.#journal.answer(refusal(id, error))
  }

  async #perform(runtime: AgentRuntime, command: Command): Promise<unknown> {
    if ('submit' in command) return runtime.submit(SCOPE, command.submit)
    if ('cancel' in command) return runtime.cancel(SCOPE, command.cancel)
    if ('steer' in command) return runtime.steer(command.steer.id, command.steer.prompt, SCOPE)
    await this.#checkTools(runtime)
    return runtime.approve(SCOPE, command.approve.call_id, command.approve.decision)
  }

  /** Whoever takes an answer goes on with the turn, and agents of one name cannot be told apart otherwise. */
  async #checkTools(runtime: AgentRuntime): Promise<void> {
    const missing = (await runtime.next(SCOPE))?.tools.find((tool) => !this.#tools.has(tool))
    if (missing === undefined) return
    const remedy = 'answer through the agent that has it, or cancel the turn'
    throw new HostFailure(`this agent has no tool "${missing}": ${remedy}`, 'conflict')
  }
}
