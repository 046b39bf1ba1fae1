/** How many files and sockets the process may have open, where the system says so cheaply. */
export function descriptorLimit(): number | undefined {
  try {
    const limits = process.getBuiltinModule('node:fs').readFileSync('/proc/self/limits', 'utf8')
    return Number(/^Max open files +(\d+)/m.exec(limits)?.[1]) || undefined
  } catch {
    return undefined
  }
}
