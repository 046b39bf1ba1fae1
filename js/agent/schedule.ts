/**
 * Calls the `schedule` option, for platforms where timers do not last.
 *
 * It hears `busy` before a command is written, and nothing else until driving has stopped with no command
 * in flight. So a durable alarm covers a crash at any point.
 */

/** `idle` includes waiting for an approval: only a command can move the session on. */
export type Activity = 'busy' | 'idle' | { retry_at: number }

export type ScheduleHook = (session: string, activity: Activity) => unknown

export interface ScheduleHost {
  /** Has the session looked at, after which it rests. */
  wake(session: string): void
  report(error: unknown, session: string): void
}

export class Schedule {
  readonly #hook: ScheduleHook
  readonly #host: ScheduleHost
  readonly #commands = new Map<string, number>()
  readonly #calls = new Set<Promise<unknown>>()

  constructor(hook: ScheduleHook, host: ScheduleHost) {
    this.#hook = hook
    this.#host = host
  }

  async around<Result>(session: string, command: () => Promise<Result>): Promise<Result> {
    this.#count(session, 1)
    try {
      await this.#hook(session, 'busy')
      return await command()
    } finally {
      this.#count(session, -1)
      this.#host.wake(session)
    }
  }

  rested(session: string, retry_at: number | undefined): void {
    if (this.#commands.has(session)) return
    const call: Promise<unknown> = (async () =>
      this.#hook(session, retry_at ? { retry_at } : 'idle'))()
      .catch((error) => this.#host.report(error, session))
      .finally(() => this.#calls.delete(call))
    this.#calls.add(call)
  }

  /** Resolves once the hook has seen to all that has rested so far. */
  async settled(): Promise<void> {
    await Promise.all(this.#calls)
  }

  #count(session: string, change: number): void {
    const count = (this.#commands.get(session) ?? 0) + change
    if (count > 0) this.#commands.set(session, count)
    else this.#commands.delete(session)
  }
}
