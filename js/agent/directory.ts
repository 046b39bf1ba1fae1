/** What the agents of all platforms have in common. */
import { callHook, describeError, HostFailure } from '../runtime/failure.js'

const NAME_BYTES = 512

/** The core's rule for scopes, for a name that `authorize` or a platform gets before the core does. */
export function checkSessionName(name: unknown): string {
  const isLine = typeof name === 'string' && /^[^\p{Cc}\p{Cs}]+$/u.test(name)
  if (isLine && new TextEncoder().encode(name).length <= NAME_BYTES) return name
  throw new HostFailure(`a session's name is one line of at most ${NAME_BYTES} bytes`, 'invalid')
}

export function printError(error: unknown, session: string): void {
  const subject = session && `session ${JSON.stringify(session)}: `
  console.error(`cairn: ${subject}${describeError(error)}`)
}

/** Gives the error to `onError`, and prints whatever that throws. */
export function reportError(
  error: unknown,
  session: string,
  onError: (error: unknown, session: string) => unknown = printError,
): void {
  callHook(
    () => onError(error, session),
    (cause) =>
      printError(new Error(`onError threw at "${describeError(error)}"`, { cause }), session),
  )
}

/** Weak, so that a name gives the same session for as long as anyone has it, and costs nothing after. */
export class SessionsByName<Session extends object> {
  readonly #make: (name: string) => Session
  readonly #sessions = new Map<string, WeakRef<Session>>()
  readonly #collected = new FinalizationRegistry<string>((name) => {
    if (!this.#sessions.get(name)?.deref()) this.#sessions.delete(name)
  })

  constructor(make: (name: string) => Session) {
    this.#make = make
  }

  find(name: string): Session | undefined {
    return this.#sessions.get(name)?.deref()
  }

  get(name: string): Session {
    const known = this.find(name)
    if (known) return known
    const session = this.#make(name)
    this.#sessions.set(name, new WeakRef(session))
    this.#collected.register(session, name)
    return session
  }

  /** Those that are still in memory. */
  all(): Session[] {
    return [...this.#sessions.values()].flatMap((session) => session.deref() ?? [])
  }
}
