/** Where each session's cells run: its standing executor, and the hands that have dialled in. */

import type { RemoteExecutor } from '../remote/executor.js'
import { RemoteRouter } from '../remote/router.js'
import type { Awaitable, RemoteHost } from '../runtime/contracts.js'
import { describeError } from '../runtime/failure.js'

export interface Attachment {
  name: string
  hand: RemoteExecutor
  connection: string
}

class SessionRemotes {
  readonly router = new RemoteRouter()
  readonly hands = new Map<string, Attachment>()
  standing: RemoteHost | undefined
}

const NO_REMOTES = new RemoteRouter()

export class Remotes {
  readonly #make: ((session: string) => Awaitable<RemoteHost>) | undefined
  readonly #bySession = new Map<string, SessionRemotes>()
  readonly #disposals = new Set<Promise<unknown>>()
  #isClosed = false

  constructor(make: ((session: string) => Awaitable<RemoteHost>) | undefined) {
    this.#make = make
  }

  routerOf(session: string): RemoteHost {
    return this.#bySession.get(session)?.router ?? NO_REMOTES
  }

  handsOf(session: string): ReadonlyMap<string, Attachment> {
    return this.#bySession.get(session)?.hands ?? new Map()
  }

  sessions(): string[] {
    return [...this.#bySession.keys()]
  }

  /** Gives whether it has made a new standing executor. */
  async prepare(session: string, onlyChecks: boolean): Promise<boolean> {
    const standing = this.#bySession.get(session)?.standing
    if (!this.#make || (standing && !standing.failed())) return false
    if (onlyChecks) throw new Error('the executor has failed')
    this.release(session)
    const made = await this.#make(session)
    this.release(session)
    const remotes = this.#get(session)
    remotes.standing = made
    remotes.router.add(null, made)
    if (this.#isClosed) this.release(session)
    return true
  }

  /** Disposes of the standing executor. */
  release(session: string): void {
    const remotes = this.#bySession.get(session)
    const standing = remotes?.standing
    if (!remotes || !standing) return
    remotes.standing = undefined
    remotes.router.delete(null)
    this.#forgetIfEmpty(session)
    const disposal: Promise<unknown> = (async () => standing.dispose())()
      .catch((error) =>
        console.error(`cairn: disposing of the remote failed: ${describeError(error)}`),
      )
      .finally(() => this.#disposals.delete(disposal))
    this.#disposals.add(disposal)
  }

  addHand(session: string, attachment: Attachment): void {
    const { hands, router } = this.#get(session)
    hands.set(attachment.name, attachment)
    router.add(attachment.connection, attachment.hand)
  }

  /** The core's next poll finds it gone. A result that it had not read is sent again on the next link. */
  removeHand(session: string, { name, connection }: Attachment): void {
    const remotes = this.#bySession.get(session)
    remotes?.router.delete(connection)
    if (remotes?.hands.get(name)?.connection === connection) remotes.hands.delete(name)
    this.#forgetIfEmpty(session)
  }

  async close(): Promise<void> {
    this.#isClosed = true
    for (const [session, { hands }] of this.#bySession) {
      for (const { hand } of hands.values()) hand.dispose()
      this.release(session)
    }
    await Promise.all(this.#disposals)
  }

  #get(session: string): SessionRemotes {
    const remotes = this.#bySession.get(session) ?? new SessionRemotes()
    this.#bySession.set(session, remotes)
    return remotes
  }

  #forgetIfEmpty(session: string): void {
    const remotes = this.#bySession.get(session)
    if (remotes?.hands.size === 0 && !remotes.standing) this.#bySession.delete(session)
  }
}
