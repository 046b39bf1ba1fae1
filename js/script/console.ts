/** The rest of `console`, in terms of the methods that write. Nothing is laid out or indented. */
type Write = (...values: unknown[]) => void

export function consoleExtras({ log, error }: { log: Write; error: Write }) {
  const counts = new Map<unknown, number>()
  const starts = new Map<unknown, number>()
  const ignore = () => {}
  const show = (value: unknown) => log(value)
  const group: Write = (...labels) => {
    if (labels.length > 0) log(...labels)
  }
  const timeLog: Write = (label = 'default', ...values) => {
    const start = starts.get(label)
    if (start !== undefined) log(`${label}: ${Date.now() - start}ms`, ...values)
  }
  return {
    table: show,
    dir: show,
    dirxml: log,
    trace: log,
    group,
    groupCollapsed: group,
    groupEnd: ignore,
    clear: ignore,
    profile: ignore,
    profileEnd: ignore,
    timeStamp: ignore,
    assert(holds: unknown, ...values: unknown[]) {
      if (!holds) error(values.length > 0 ? 'Assertion failed:' : 'Assertion failed', ...values)
    },
    count(label = 'default') {
      counts.set(label, (counts.get(label) ?? 0) + 1)
      log(`${label}: ${counts.get(label)}`)
    },
    countReset: (label = 'default') => void counts.delete(label),
    time: (label = 'default') => void starts.set(label, Date.now()),
    timeLog,
    timeEnd(label = 'default') {
      timeLog(label)
      starts.delete(label)
    },
  }
}
