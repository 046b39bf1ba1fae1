import { type AgentSettings, Setup } from '../agent/setup.js'
import { HostFailure } from '../runtime/failure.js'
import { viaGateway } from './gateway.js'
import type { Durability } from './journal.js'

/** Under `strict` each batch of deltas is a step, so they are joined for longer. */
const COALESCE_MS = { on: 50, strict: 250 }

export interface HarnessOptions extends Omit<AgentSettings, 'hands' | 'socket' | 'subscription'> {
  /** Under `on`, the default, text is shown before it commits. Under `strict` nothing is. */
  durability?: Durability | undefined
  /** The compiled cairn.wasm. The default is the package's own. */
  module?: WebAssembly.Module | undefined
}

/** What an agent does in a session: its model, tools and limits. */
export interface Harness {
  readonly durability: Durability
  readonly module: WebAssembly.Module | undefined
  setup(durability: Durability): Setup
}

export function checkDurability(durability: Durability = 'on'): Durability {
  if (Object.hasOwn(COALESCE_MS, durability)) return durability
  throw new HostFailure("durability must be 'on' or 'strict'", 'configuration')
}

export function cairnHarness({ durability, module, ...settings }: HarnessOptions = {}): Harness {
  for (const option of ['hands', 'socket', 'subscription'] as const) {
    if ((settings as AgentSettings)[option]) {
      const problem = `\`${option}\` needs a lasting WebSocket, which a Vercel function does not have`
      throw new HostFailure(problem, 'configuration')
    }
  }
  return {
    durability: checkDurability(durability),
    module,
    setup: (durability) =>
      new Setup({
        ...settings,
        ...viaGateway(settings),
        event_coalesce_ms: settings.event_coalesce_ms ?? COALESCE_MS[durability],
      }),
  }
}
