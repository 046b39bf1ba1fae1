import assert from 'node:assert/strict'
import { test } from 'node:test'
import { randomPlan } from './random-plan.mjs'
import { jail, quick, resultOf } from './support.mjs'

const AsyncFunction = (async () => {}).constructor
const COUNT = Number(process.env.RANDOM_PLANS ?? 12)

test('both executors agree with V8 on random plans', async () => {
  for (let seed = 1; seed <= COUNT; seed++) {
    const code = randomPlan(Math.imul(seed, 2654435761))
    const expected = await new AsyncFunction(code)()
    for (const executor of [jail, quick]) {
      const result = await resultOf(executor, code, { maxOps: 1e7 })
      assert.deepEqual(result, expected, `${executor.profile.id}, seed ${seed}:\n${code}`)
    }
  }
})
