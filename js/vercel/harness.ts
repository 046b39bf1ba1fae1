import type { LogLimits, RuntimeOptions, SessionConfig } from '../runtime/contracts.js'
export interface Harness {
  limits?: LogLimits
  prepare(
    session: string,
  ): Promise<{ config: Omit<SessionConfig, 'scope'>; options: RuntimeOptions; limits?: LogLimits }>
}
