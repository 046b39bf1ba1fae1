/** What all the sessions of an agent share. */
import type { World } from '@workflow/world'
import type { Setup } from '../agent/setup.js'
import type { JournalSettings } from './journal.js'
import type { EmptyReader } from './reader.js'
import type { Wakes } from './world.js'

/** Each session has a database to itself. */
export const SCOPE = 'session'

export interface Platform extends JournalSettings {
  agent: string
  world: World
  wakes: Wakes
  setup: Setup
  module: WebAssembly.Module
  empty: EmptyReader
  /** Calls `onRest`. */
  rested: ((session: string) => unknown) | undefined
  /** From then on no drive starts. */
  closing: AbortSignal
  closed: AbortSignal
  isBuilding: boolean
  /** Whatever is driving in this process. A drive may outlive the object of its session, which is held weakly. */
  driving: Set<{ stop(drain_ms: number): Promise<void> }>
}
