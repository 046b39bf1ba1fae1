// One sample: node --expose-gc worker.mjs ROW LANE. A lane has `prepare`, which gives a function that
// runs the plan once, and `prepareUi`, which gives one that renders once and counts the rows.
import assert from 'node:assert/strict'
import { report, timed } from '../harness/lane.mjs'
import { WORKLOADS } from './workloads.mjs'

const [row, lane] = process.argv.slice(2)
const { runs, make } = WORKLOADS[row]
const workload = make()
const { prepare, prepareUi } = await import(`./${lane}.mjs`)
const run = await (workload.isUi ? prepareUi : prepare)(workload)

async function repeat() {
  let result
  for (let i = 0; i < runs; i++) result = await run()
  return result
}

// As many runs again come first, while V8 compiles.
assert.deepEqual(await repeat(), workload.expected)
let result
const ms = await timed(async () => {
  result = await repeat()
})
assert.deepEqual(result, workload.expected)
report({ value: ms / runs })
