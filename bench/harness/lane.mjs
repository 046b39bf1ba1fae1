// For use inside a lane's process.

const SWEEP_MS = 50

/** CPU milliseconds of all threads since the process began, so V8's compiler and collector count. */
export function cpuMs() {
  const { user, system } = process.cpuUsage()
  return (user + system) / 1000
}

/** The CPU time of `work`, without the garbage of what came before. */
export async function timed(work) {
  globalThis.gc()
  // Other threads are still sweeping when `gc` returns, which would add up to a third to a short sample.
  Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, SWEEP_MS)
  const start = cpuMs()
  await work()
  return cpuMs() - start
}

/** Hands `{value, counts?}` to the harness, and ends the process whatever timers a peer has left. */
export function report(sample) {
  process.stdout.write(`${JSON.stringify(sample)}\n`, () => process.exit(0))
}
