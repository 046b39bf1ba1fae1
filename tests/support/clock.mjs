import { storageAtRest } from './storage.mjs'

/**
 * Replaces the clocks and timers of the test `t`, so that an hour passes in a moment. Gives a function that
 * lets time run, in steps of `step_ms`, until its promise settles.
 */
export function virtualClock(t, step_ms = 1000) {
  const start = Date.now()
  t.mock.timers.enable({ apis: ['setTimeout', 'Date'], now: start })
  performance.now = () => Date.now() - start
  t.after(() => delete performance.now)
  return async (promise) => {
    let settled = false
    const result = promise.finally(() => (settled = true))
    result.catch(() => {})
    for (;;) {
      await storageAtRest()
      if (settled) return result
      t.mock.timers.tick(step_ms)
    }
  }
}
