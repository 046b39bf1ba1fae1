// Replies are cut, cancelled and corrupted at random, and the strict mock must accept every request that follows.
// SEEDS=500 runs more.
import assert from 'node:assert/strict'
import { test } from 'node:test'
import { encodeReply, gate } from 'cairn-agent/testing'
import { answer, cancelAt, echo, openRoute, ROUTES } from './common.mjs'

const SEEDS = Number(process.env.SEEDS ?? 12)
const TURNS = 12
const WORDS = ['stone', ' ', '\n', '石', '🪨', '\ud83d', '"\\', '\u0000', '']
const JUNK = [null, '', 7, -1, [], {}, [null], 'a "b"', true]

function randomSource(seed) {
  let state = seed * 0x9e3779b1 + 1
  const below = (bound) => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0
    return Math.floor((state / 2 ** 32) * bound)
  }
  const list = (most, make) => Array.from({ length: below(most + 1) }, make)
  return { below, list, pick: (items) => items[below(items.length)] }
}

function randomReply({ list, pick, below }) {
  const makers = [
    () => ({ text: list(4, () => pick(WORDS)) }),
    () => ({ thinking: list(3, () => pick(WORDS)), unsigned: below(4) === 0 }),
    () => ({ redacted: true }),
    () => ({
      call: { name: 'echo', input: { n: below(9) }, id: pick([undefined, 'call_0', 'a b']) },
    }),
    () => ({
      call: { name: pick(['echo', 'no.such', '']), json: pick(['', '[1]', '{"a"', '{}']) },
    }),
  ]
  const stop = pick([undefined, undefined, undefined, 'length', 'context', 'refusal'])
  return { blocks: list(5, () => pick(makers)()), stop }
}

/** Replaces or removes one member, at any depth. */
function damage(value, random) {
  const key = random.pick(Object.keys(value))
  const member = value[key]
  if (member && typeof member === 'object' && random.below(4) > 0) damage(member, random)
  else if (key !== undefined) value[key] = random.pick([undefined, ...JUNK])
}

/** No client can tell that signed thinking or an item's id was damaged, so these replies have no thinking. */
function corrupt(reply, random, context) {
  const blocks = reply.blocks.filter((block) => 'text' in block || block.call)
  const events = encodeReply(context.provider, { ...reply, blocks }, context).map(Buffer.from)
  const at = random.below(events.length)
  const harms = [
    () => events.splice(at, 1),
    () => events.splice(at, 0, random.pick(events.slice(0, at)) ?? events[0]),
    () => events[at].writeUInt8(random.below(256), random.below(events[at].length)),
    () => {
      const data = /^data: (\{.*)$/m.exec(events[at].toString())?.[1]
      const event = JSON.parse(data ?? '{}')
      damage(event, random)
      events[at] = Buffer.from(`data: ${JSON.stringify(event)}\n\n`)
    },
  ]
  random.pick([...harms, harms[3], harms[3]])()
  return { raw: Buffer.concat(events) }
}

async function runSeed(t, route, seed) {
  const random = randomSource(seed)
  let held
  const script = ({ provider, index }) => {
    const reply = { ...randomReply(random), chunk: () => 1 + random.below(200) }
    const faults = [
      () => reply,
      () => ({ ...reply, cut: random.below(16), reset: random.below(2) === 0 }),
      () => ({ ...reply, cutBytes: random.below(2500) }),
      () => ({ ...reply, error: { kind: 'overloaded', at: random.below(16) } }),
      () => ({ ...reply, hold: { gate: held, at: random.below(16) } }),
      () => corrupt(reply, random, { provider, seed: `s${index}` }),
      () => corrupt(reply, random, { provider, seed: `s${index}` }),
    ]
    return random.pick(faults)()
  }
  const chatReasoning = random.pick(['reasoning', 'reasoning_content', 'reasoning_details'])
  let session = await openRoute(t, route, script, {
    tools: { echo },
    // A socket stays open after a reply that lost its last event.
    limits: { attempts: 3, steps: 6, stall_ms: route === 'socket' ? 20 : undefined },
    mockOptions: { chatReasoning },
    refusals: true,
  })
  for (let turn = 0; turn < TURNS; turn++) {
    held = gate()
    await cancelAt(session, () => held.reached.then(() => new Promise(setImmediate)))
    if (random.below(4) > 0) continue
    await session.runtime.dispose()
    session = await session.reopen({ tools: random.pick([{ echo }, { echo, more: echo }]) })
  }
  session.mock.script('Still here.')
  await session.runtime.dispose()
  session = await session.reopen({ config: {} })
  assert.equal(await answer(session), 'Still here.')
  assert.deepEqual(session.mock.rejections, [], `seed ${seed}`)
  await session.runtime.dispose()
}

for (const route of ROUTES) {
  test(`${route}: no damaged reply leads to a refused request`, async (t) => {
    for (let seed = 1; seed <= SEEDS; seed++) await runSeed(t, route, seed)
  })
}
