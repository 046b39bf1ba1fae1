import type { RemoteExecutor } from '../remote/executor.js'
import { describeError, HostFailure } from '../runtime/failure.js'
import type { Attachment, Remotes } from './remotes.js'
import type { Scheduler } from './scheduler.js'
import type { HandService } from './service.js'

/** For the hands that dial in. */
export const HAND_POLICY = { max_frame_bytes: 8 * 1024 * 1024, timeout_ms: 30_000 }

const MAX_HANDS = 64

export interface HandsHost {
  scheduler: Scheduler
  remotes: Remotes
  /** Has the session looked at, and does not wait for that. */
  wake(session: string): void
  report(error: unknown, session: string): void
}

/** Tells the core of a hand. One that fails here has closed, and the turn goes on without it. */
export async function lendHand(
  host: HandsHost,
  scope: string,
  attachment: Attachment,
): Promise<void> {
  const { name, hand, connection } = attachment
  hand.claim(host.scheduler)
  await host.scheduler.command({ attach: { scope, hand: name, connection } }).catch((error) => {
    if (!host.scheduler.isClosed) hand.disconnected(describeError(error))
  })
}

/** A session's hands. */
export class Hands implements HandService {
  readonly #host: HandsHost
  readonly #session: string

  constructor(host: HandsHost, session: string) {
    this.#host = host
    this.#session = session
  }

  names(): string[] {
    return [...this.#host.remotes.handsOf(this.#session).keys()]
  }

  async attach(hand: RemoteExecutor, given?: string): Promise<string> {
    await hand.ready()
    try {
      const catalog = { frame: hand.catalog, max_frame_bytes: HAND_POLICY.max_frame_bytes }
      const own = await this.#host.scheduler.command<string | null>({ catalog })
      const name = given ?? own ?? 'hand'
      if (!/^\P{Cc}+$/u.test(name) || new TextEncoder().encode(name).length > 64) {
        throw new HostFailure("a hand's name is one line of at most 64 bytes", 'invalid')
      }
      const names = this.names()
      if (names.length >= MAX_HANDS && !names.includes(name)) {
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

  async #add(attachment: Attachment): Promise<void> {
    const host = this.#host
    const session = this.#session
    const older = host.remotes.handsOf(session).get(attachment.name)
    if (older?.hand === attachment.hand) return
    host.remotes.addHand(session, attachment)
    older?.hand.refuse('a newer hand has taken its name')
    void attachment.hand.closed.then(() => {
      host.remotes.removeHand(session, attachment)
      host.wake(session)
    })
    await lendHand(host, session, attachment)
    host.wake(session)
  }
}
