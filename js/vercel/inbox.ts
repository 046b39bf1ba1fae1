/** A drive's side of the inbox: it gives each message to the scheduler once, in order, and journals the answer. */
import type { Scheduler } from '../agent/scheduler.js'
import type { ToolDefinition } from '../runtime/contracts.js'
import type { NextTurn } from '../runtime/events.js'
import { describeError, HostFailure } from '../runtime/failure.js'
import { type Command, readCommand } from './command.js'
import type { Journal } from './journal.js'
import type { Message, Receipt } from './ledger.js'
import type { SessionLog } from './log.js'
import { SCOPE } from './platform.js'

/** How often a drive looks for messages, and their senders for answers. */
export const INBOX_POLL_MS = 250
/** The commands that answer a call. */
const ANSWERS = ['approve', 'resolve']

function refusal(id: string, error: unknown): Receipt {
  const kind = error instanceof HostFailure ? error.kind : 'configuration'
  return { id, error: describeError(error), kind }
}

export class Inbox {
  /** How many messages have been given to the scheduler. */
  count = 0
  readonly #log: SessionLog
  readonly #journal: Journal
  readonly #tools: Set<string>
  readonly #taken = new WeakSet<Message>()
  #scheduler: Scheduler | undefined
  #answering: Promise<void> = Promise.resolve()

  constructor(log: SessionLog, journal: Journal, tools: readonly ToolDefinition[] = []) {
    this.#log = log
    this.#journal = journal
    this.#tools = new Set(tools.map(({ name }) => name))
  }

  open(scheduler: Scheduler): void {
    this.#scheduler = scheduler
  }

  /** Takes no more messages, and resolves when the last has its answer. */
  close(): Promise<void> {
    this.#scheduler = undefined
    return this.#answering
  }

  /** Resolves once every message that has been read has its answer in the journal. */
  answer(): Promise<void> {
    this.#answering = this.#answering.then(async () => {
      for (const message of this.#log.ledger.inbox.values()) {
        const scheduler = this.#scheduler
        if (!scheduler) return
        if (this.#taken.has(message)) continue
        this.#taken.add(message)
        this.count++
        const { id, command } = message
        await this.#perform(scheduler, readCommand(command)).then(
          (ok) => this.#journal.answer({ id, ok }),
          // That says nothing of the command, which the next drive takes.
          (error) => error?.kind === 'closed' || this.#journal.answer(refusal(id, error)),
        )
      }
    })
    return this.#answering
  }

  async #perform(scheduler: Scheduler, { name, fields }: Command): Promise<unknown> {
    if (ANSWERS.includes(name))
      this.#checkTools(await scheduler.command({ next: { scope: SCOPE } }))
    return scheduler.command({ [name]: { ...fields, scope: SCOPE } })
  }

  /** Whoever takes an answer goes on with the turn, and agents of one name cannot be told apart otherwise. */
  #checkTools(turn: NextTurn | null): void {
    const missing = turn?.tools.find((tool) => !this.#tools.has(tool))
    if (missing === undefined) return
    const remedy = 'answer through the agent that has it, or cancel the turn'
    throw new HostFailure(`this agent has no tool "${missing}": ${remedy}`, 'conflict')
  }
}
