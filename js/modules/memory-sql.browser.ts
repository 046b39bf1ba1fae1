import type { SqlHost } from '../runtime/contracts.js'
import { HostFailure } from '../runtime/failure.js'

/** Only Node has SQLite built in. */
export function memorySql(): SqlHost & { close(): void } {
  throw new HostFailure('crashAtEachStep() and replaySession() need Node', 'configuration')
}
