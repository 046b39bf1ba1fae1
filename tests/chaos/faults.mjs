// Each fault strikes while its worker is in a payment, and the worker's other turns are wherever they are.
// It gives a `{worker, held}` for each worker that it struck, and `status` if the held call must end so.
import assert from 'node:assert/strict'
import { setTimeout as sleep } from 'node:timers/promises'
import { until } from '../http/client.mjs'

export const turnOf = ({ token }) => token.slice(1, -1)

const goesOn = ({ customers }, held) => until(() => customers.finished.has(turnOf(held)))

async function aim({ random }, worker) {
  const held = await worker.hold()
  await sleep(random.pick([0, 3, 10, 30, 100]))
  return { worker, held }
}

const aimAtAny = (world) => aim(world, world.random.pick(world.fleet.workers))

async function kill(world) {
  const strike = await aimAtAny(world)
  strike.worker.child.kill('SIGKILL')
  const killed_at = Date.now()
  world.fleet.dropWorker(strike.worker)
  await Promise.all([world.fleet.addWorker(), goesOn(world, strike.held)])
  return [{ ...strike, killed_at, status: 'unknown' }]
}

/** The worker comes back only once another has finished its turn, and then has a result to commit. */
const pastTheLease = (begin, end) => async (world) => {
  const strike = await aimAtAny(world)
  begin(strike.worker)
  await goesOn(world, strike.held)
  strike.worker.release()
  end(strike.worker)
  return [{ ...strike, status: 'unknown' }]
}

/** All of a worker's connections break, just before or after the server has the payment's result. */
async function cut(world) {
  const strike = await aimAtAny(world)
  const { worker, held } = strike
  const isResult = (text) => text.includes(held.call_id) && text.includes('tool.result')
  let hasStruck = false
  worker.proxy.hold(world.random.pick(['before', 'after']), isResult).then(() => {
    hasStruck = true
    worker.proxy.cut()
  })
  worker.release()
  await goesOn(world, held)
  // On a busy machine the worker may have lost its lease first, and so have had nothing to commit.
  return hasStruck ? [strike] : cut(world)
}

/** Every worker has a result to commit while the server is down. */
const outage = (how) => async (world) => {
  const { server, workers } = world.fleet
  const strikes = await Promise.all(workers.map((worker) => aim(world, worker)))
  await server[how]()
  for (const worker of workers) worker.release()
  await sleep(world.random.pick([0, 0.3, 1.2]) * world.lease_ms)
  await server.start()
  await Promise.all(strikes.map(({ held }) => goesOn(world, held)))
  return strikes
}

/** One after another, each worker gets a successor and then drains. */
export async function deploy(world) {
  const strikes = []
  for (const worker of [...world.fleet.workers]) {
    await world.fleet.addWorker()
    strikes.push(await aim(world, worker))
    worker.child.kill('SIGTERM')
    await worker.says('draining')
    await sleep(world.random.pick([0, 50, 200]))
    worker.release()
    await until(() => !worker.isAlive)
    assert.equal(worker.child.exitCode, 0, worker.stderr)
    world.fleet.dropWorker(worker)
  }
  return strikes
}

export const FAULTS = {
  SIGKILL: kill,
  SIGSTOP: pastTheLease(
    ({ child }) => child.kill('SIGSTOP'),
    ({ child }) => child.kill('SIGCONT'),
  ),
  'silent network': pastTheLease(
    ({ proxy }) => proxy.stall(),
    ({ proxy }) => proxy.resume(),
  ),
  'cut in a commit': cut,
  'restart of Postgres': outage('stop'),
  'crash of Postgres': outage('crash'),
  'rolling deployment': deploy,
}
