import { isThenable } from './calls.js'

/** A listener's fault is its own: it is reported, and changes nothing about the plan. */
export function isolated<Args extends unknown[]>(
  listener: (...args: Args) => unknown,
): (...args: Args) => void {
  const report = (error: unknown) => console.error('A listener of a code plan threw:', error)
  return (...args) => {
    try {
      const returned = listener(...args)
      if (isThenable(returned)) returned.then(undefined, report)
    } catch (error) {
      report(error)
    }
  }
}
