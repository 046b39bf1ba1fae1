// Real processes pay invoices on a real Postgres while faults strike. Rounds of faults go on until TURNS
// turns have ended. SEED varies their order, victims and moments, and LEASE_MS sets the lease.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { setTimeout as sleep } from 'node:timers/promises'
import { assertNothingLost, assertNothingRepeated, readLog } from '../kill/checks.mjs'
import { randomOf } from '../messages/random.mjs'
import { startCustomers } from './customers.mjs'
import { deploy, FAULTS, turnOf } from './faults.mjs'
import { startFleet } from './fleet.mjs'

const TURNS = Number(process.env.TURNS ?? 1)
const SEED = Number(process.env.SEED ?? 1)
const LEASE_MS = Number(process.env.LEASE_MS ?? 1000)
// A single round spends most of its time starting processes, which a full load would slow down.
const CUSTOMERS = TURNS > 1 ? 32 : 10

/** Checks every session against what its customer saw and the ledger. Gives what happened, by turn and call. */
async function audit(fleet, customers) {
  const payments = fleet.payments()
  const bySession = Map.groupBy(payments, ({ session }) => session)
  const reader = await fleet.openReader()
  const lines = []
  for (const [name, seen] of customers.sessions) {
    const log = await readLog((...page) => reader.session(name).page(...page))
    assertNothingLost(log, seen)
    assertNothingRepeated(log, bySession.get(name)?.map(({ token }) => token) ?? [])
    assert.deepEqual(
      seen.filter(({ seq }) => seq),
      log,
      'a stream skipped or repeated an event',
    )
    lines.push(...log)
  }
  await reader.close()
  const linesOf = (type) => lines.filter(({ event }) => event.type === type)
  for (const { event } of linesOf('result')) assert.equal(event.status, 'completed', event.error)
  assert.equal(linesOf('tool.call').length, 3 * linesOf('result').length)
  return {
    payments,
    starts: Map.groupBy(linesOf('running'), ({ request_id }) => request_id),
    statuses: new Map(linesOf('tool.result').map(({ event }) => [event.call_id, event.status])),
  }
}

/** For each turn that a kill caught in a payment, the time until another worker ran it. */
function timesToMove(strikes, { payments, starts, statuses }) {
  const cut = payments.filter(({ call_id }) => statuses.get(call_id) === 'unknown')
  return strikes.flatMap(({ killed_at, held }) => {
    if (!killed_at) return []
    const turns = new Set(cut.filter(({ worker }) => worker === held.worker).map(turnOf))
    const next = (turn) => starts.get(turn).find(({ created_at }) => created_at > killed_at)
    return [...turns].flatMap((turn) => next(turn)?.created_at - killed_at || [])
  })
}

/** Runs rounds of the `faults`, each in an order of its own, and then checks what is stored. */
async function torment(t, { faults, turns, lease_ms }) {
  const fleet = await startFleet(t, { seed: SEED, lease_ms })
  const customers = startCustomers(fleet, SEED, CUSTOMERS)
  t.after(customers.stop)
  const world = { fleet, customers, lease_ms, random: randomOf(SEED) }
  const strikes = []
  async function strike() {
    do {
      for (const left = Object.keys(faults); left.length > 0; ) {
        const [name] = left.splice(left.indexOf(world.random.pick(left)), 1)
        await sleep(world.random.pick([0, 100, 300]))
        for (const each of await faults[name](world)) strikes.push({ name, ...each })
      }
    } while (customers.finished.size < turns)
    customers.stop()
  }
  await Promise.all([strike(), customers.done])

  const record = await audit(fleet, customers)
  const { payments, statuses } = record
  for (const { name, held, status } of strikes) {
    if (status) assert.equal(statuses.get(held.call_id), status, `${name} missed its payment`)
  }
  for (const member of [fleet.web, ...fleet.workers]) assert.ok(member.isAlive, member.stderr)

  const unknown = [...statuses.values()].filter((status) => status === 'unknown').length
  t.diagnostic(
    `seed ${SEED}: ${customers.finished.size} turns in ${customers.sessions.size} sessions, ` +
      `${payments.length} payments, ${unknown} calls unknown`,
  )
  for (const [name, all] of Map.groupBy(strikes, ({ name }) => name)) {
    const kept = all.filter(({ held }) => statuses.get(held.call_id) === 'completed').length
    t.diagnostic(`${name}: struck ${all.length} workers in a payment, and ${kept} kept its result`)
  }
  return { ...record, strikes, unknown, errors: fleet.members.flatMap(({ errors }) => errors) }
}

test('a fleet under faults loses no acknowledged prompt, and repeats no payment', async (t) => {
  const run = await torment(t, { faults: FAULTS, turns: TURNS, lease_ms: LEASE_MS })
  assert.deepEqual(
    run.errors.filter(({ kind }) => kind !== 'storage'),
    [],
  )
  const times = timesToMove(run.strikes, run).sort((a, b) => a - b)
  t.diagnostic(
    `${times.length} turns moved ${times[0]} to ${times.at(-1)} ms after a kill, ` +
      `with a median of ${times[times.length >> 1]} and a lease of ${LEASE_MS}`,
  )
})

// The lease is the default, so that a busy machine cannot make a worker lose it.
test('a rolling deployment alone leaves no call unknown', async (t) => {
  const run = await torment(t, { faults: { 'rolling deployment': deploy }, turns: TURNS / 5 })
  assert.deepEqual([run.unknown, run.errors], [0, []])
  for (const { held } of run.strikes)
    assert.ok(run.starts.get(turnOf(held)).length > 1, 'a drain handed no turn on')
})
