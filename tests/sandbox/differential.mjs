// Runs one function in the sandbox and in this V8, on seeded inputs.
import assert from 'node:assert/strict'
import { inspect, isDeepStrictEqual } from 'node:util'
import { createRunner } from './plans.mjs'

process.env.TZ = 'UTC'

export const { run, result, failure } = await createRunner()

/** Raise it with CASES=50 to search longer. */
const FACTOR = Number(process.env.CASES ?? 1)

export const REFUSAL = /not available in this sandbox: \w/

/** `count` inputs from `make`, which gets the ways to draw. */
export function draw(count, make) {
  let state = 0x9e3779b9
  const random = () => {
    state ^= state << 13
    state ^= state >>> 17
    state ^= state << 5
    return (state >>> 0) / 2 ** 32
  }
  const below = (limit) => Math.floor(random() * limit)
  const pick = (items) => items[below(items.length)]
  const list = (most, item) => Array.from({ length: below(most + 1) }, item)
  const text = (most, pieces) => list(most, () => pick(pieces)).join('')
  /** Each key, with that chance, and one of its values. */
  const options = (chance, choices) =>
    Object.fromEntries(
      Object.entries(choices)
        .filter(() => random() < chance)
        .map(([key, values]) => [key, pick(values)]),
    )
  return Array.from({ length: count * FACTOR }, () =>
    make({ random, below, pick, list, text, options }),
  )
}

async function attempt(action, input) {
  try {
    return { value: await action(...input) }
  } catch (error) {
    return { threw: error.name }
  }
}

/**
 * Each input is a list of arguments. The sandbox must give what V8 gives, or throw an error of the
 * same name. `mayRefuse` is the share of inputs for which it may instead say what it lacks.
 */
export async function assertSameAsV8(action, inputs, { mayRefuse = 0 } = {}) {
  const code = `return (${attempt})(${action}, input.list)`
  const differences = []
  const refusals = []
  let answers = 0
  for (const list of inputs) {
    const outcome = await run(code, { input: { list } })
    if (REFUSAL.test(outcome.error)) {
      refusals.push({ list, error: outcome.error })
      continue
    }
    const v8 = await attempt(action, structuredClone(list))
    const sandbox = outcome.result ?? outcome.error
    if ('value' in v8) answers++
    if (!isDeepStrictEqual(sandbox, v8)) differences.push(show({ list, ...narrow(sandbox, v8) }))
  }
  const shortest = differences.sort((a, b) => a.length - b.length).slice(0, 8)
  assert.ok(shortest.length === 0, `${differences.length} differ:\n${shortest.join('\n')}`)
  assert.ok(
    refusals.length <= mayRefuse * inputs.length,
    `${refusals.length} of ${inputs.length} were refused, such as ${show(refusals[0])}`,
  )
  assert.ok(answers > inputs.length / 10, 'nearly every input was an error')
}

const show = (value) => inspect(value, { depth: 6, breakLength: Infinity, compact: true })

/** The first part in which two values differ. */
function narrow(sandbox, v8) {
  if (Object(sandbox) !== sandbox || Object(v8) !== v8) return { sandbox, v8 }
  const key = Object.keys(v8).find((key) => !isDeepStrictEqual(sandbox[key], v8[key]))
  return key in sandbox ? narrow(sandbox[key], v8[key]) : { sandbox, v8 }
}

/** For snippets: each is a function of no arguments. */
export async function assertEachSameAsV8(actions) {
  for (const action of actions) {
    const outcome = await run(`return (${attempt})(${action}, [])`)
    assert.deepEqual(outcome.result ?? outcome.error, await attempt(action, []), String(action))
  }
}
