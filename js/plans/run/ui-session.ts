import type { UiCallable } from '../executor.js'

/** What stays of a run while its UI lives. */
export interface UiSession {
  /** Renews the cap on tool calls, before a render or a handler. */
  enter(): void
  close(): void
}

/** By the template or closure that a plan returned. */
export const uiSessions = new WeakMap<object, UiSession>()

export function isUiCallable(value: unknown): value is UiCallable {
  return typeof (value as UiCallable | null | undefined)?.call === 'function'
}
