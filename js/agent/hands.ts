import type { RemoteExecutor } from '../remote/executor.js'
import { RemoteRouter } from '../remote/router.js'
import type { RemoteHost } from '../runtime/contracts.js'
import { describeError, HostFailure } from '../runtime/failure.js'
import type { AgentRuntime } from '../runtime/runtime.js'
import type { HandService } from './service.js'

/** For the hands that dial in. */
export const HAND_POLICY = { max_frame_bytes: 8 * 1024 * 1024, timeout_ms: 30_000 }
const MAX_HANDS = 64

interface Attachment {
  name: string
  hand: RemoteExecutor
  connection: string
}

export interface HandsOwner {
  /** Any runtime, to read a catalog. */
  reader(): Promise<AgentRuntime>
  /** A hand came or went. */
  changed(): void
}

/** A session's hands. They outlive its runtimes, and are lent to each in turn. */
export class Hands implements HandService {
  readonly #owner: HandsOwner
  readonly #byName = new Map<string, Attachment>()
  #router = new RemoteRouter()
  #runtime: AgentRuntime | undefined

  constructor(owner: HandsOwner) {
    this.#owner = owner
  }

  names(): string[] {
    return [...this.#byName.keys()]
  }

  async attach(hand: RemoteExecutor, given?: string): Promise<string> {
    await hand.ready()
    try {
      const reader = await this.#owner.reader()
      const own = await reader.catalog(hand.catalog as string, HAND_POLICY.max_frame_bytes)
      const name = given ?? own ?? 'hand'
      if (!/^\P{Cc}+$/u.test(name) || new TextEncoder().encode(name).length > 64) {
        throw new HostFailure("a hand's name is one line of at most 64 bytes", 'invalid')
      }
      if (this.#byName.size >= MAX_HANDS && !this.#byName.has(name)) {
        throw new HostFailure(`the session has ${MAX_HANDS} hands already`, 'limit')
      }
      await this.#add({ name, hand, connection: crypto.randomUUID() })
      return name
    } catch (error) {
      // Only a refusal stops a hand from dialling again.
      const isFinal = error instanceof HostFailure && ['invalid', 'limit'].includes(error.kind)
      if (isFinal) hand.refuse(error.message)
      else hand.disconnected(describeError(error))
      throw error
    }
  }

  /** The `remote` for the next runtime's `open`. */
  route(standing: RemoteHost | undefined): RemoteHost {
    this.#runtime = undefined
    this.#router = new RemoteRouter(standing)
    return this.#router
  }

  /** Once that runtime is open. */
  async lend(runtime: AgentRuntime): Promise<void> {
    this.#runtime = runtime
    await Promise.all(Array.from(this.#byName.values(), (each) => this.#lend(each)))
  }

  close(): void {
    for (const { hand } of this.#byName.values()) hand.dispose()
  }

  async #add(attachment: Attachment): Promise<void> {
    const { name, hand, connection } = attachment
    const older = this.#byName.get(name)
    if (older?.hand === hand) return
    this.#byName.set(name, attachment)
    older?.hand.refuse('a newer hand has taken its name')
    void hand.closed.then(() => {
      // The core's next poll finds it gone. A result that it had not read is sent again on the next link.
      this.#router.delete(connection)
      if (this.#byName.get(name)?.connection === connection) this.#byName.delete(name)
      this.#owner.changed()
    })
    await this.#lend(attachment)
    this.#owner.changed()
  }

  async #lend({ name, hand, connection }: Attachment): Promise<void> {
    const runtime = this.#runtime
    if (!runtime || runtime.closed) return
    hand.claim(runtime)
    this.#router.add(connection, hand)
    // A hand that fails here has closed, or is closed by the core. The turn goes on without it.
    await runtime.attach(name, connection).catch((error) => {
      if (!runtime.closed) hand.disconnected(describeError(error))
    })
  }
}
