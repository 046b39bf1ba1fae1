/** Joins a standing executor and any number of hands into the one `remote` of a runtime. */

import type { RemoteHost, RemoteRequest } from '../runtime/contracts.js'
import { RemoteRefusal } from '../runtime/failure.js'

export class RemoteRouter implements RemoteHost {
  /** By `request.connection`, which is null for the standing executor. */
  readonly #remotes = new Map<string | null, RemoteHost>()

  constructor(standing?: RemoteHost) {
    if (standing) this.#remotes.set(null, standing)
  }

  /** Call it before `runtime.attach(name, connection)`. Null replaces the standing executor. */
  add(connection: string | null, remote: RemoteHost): void {
    this.#remotes.set(connection, remote)
  }

  delete(connection: string | null): void {
    this.#remotes.delete(connection)
  }

  execute(request: RemoteRequest, id: number): unknown {
    const remote = this.#remotes.get(request.connection)
    if (remote) return remote.execute(request, id)
    const reason =
      request.connection === null
        ? 'there is no standing executor'
        : `there is no connection ${request.connection}`
    if (request.op === 'remote_poll') return { closed: reason }
    if (request.op === 'remote_close') return null
    throw new RemoteRefusal(reason)
  }

  cancel(id: number): void {
    for (const remote of this.#remotes.values()) remote.cancel(id)
  }

  /** Disposes of the standing executor. Hands belong to the host, and may serve its next runtime. */
  dispose(): unknown {
    const standing = this.#remotes.get(null)
    this.#remotes.clear()
    return standing?.dispose()
  }

  failed(): boolean {
    return this.#remotes.get(null)?.failed() ?? false
  }
}
