/** Meets what other people's code gives: anything may be thrown or returned. */

export function messageOf(thrown: unknown): string {
  const message = (thrown as Error | undefined)?.message
  if (typeof message === 'string') return message
  try {
    return typeof thrown === 'object' ? JSON.stringify(thrown) : String(thrown)
  } catch {
    return 'an object that has no JSON form'
  }
}

export function isThenable(value: unknown): value is PromiseLike<unknown> {
  return typeof (value as PromiseLike<unknown> | undefined)?.then === 'function'
}

/** A listener's fault is its own: it is reported, and changes nothing about the plan. */
export function guarded<Args extends unknown[]>(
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
