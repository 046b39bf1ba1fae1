// Runs plans on the QuickJS executor, with tools that are plain functions.
import assert from 'node:assert/strict'
import { createPlanClient } from 'cairn-agent/plans/client'
import { createQuickJsBrowserCodePlanExecutor } from 'cairn-agent/plans/executor/quickjs-browser'
import { defineTools } from 'cairn-agent/plans/tool'

const anything = { '~standard': { version: 1, vendor: 'test', validate: (value) => ({ value }) } }
const spec = { description: 'A tool', input: anything, output: anything }

/** Long enough that a loaded machine cannot end a plan that is meant to finish. */
const PATIENT_MS = 60_000

export async function createRunner(limits = {}) {
  const executor = await createQuickJsBrowserCodePlanExecutor({ timeoutMs: PATIENT_MS, ...limits })

  function run(code, { tools = {}, ...options } = {}) {
    const mapTools = (make) =>
      Object.fromEntries(Object.entries(tools).map(([name, tool]) => [name, make(tool)]))
    const client = createPlanClient({ tools: defineTools(mapTools(() => spec)), executor })
    const handlers = mapTools(
      (tool) =>
        async ({ input, ok }) =>
          ok(await tool(input)),
    )
    return client.runCodePlan(code, { handlers, ...options })
  }

  async function result(code, options) {
    const outcome = await run(code, options)
    assert.equal(outcome.status, 'done', outcome.error)
    return outcome.result
  }

  /** Gives the plan's error, having checked that the executor still works. */
  async function failure(code, options) {
    const outcome = await run(code, options)
    assert.equal(outcome.errorCode, 'executor_execution_failed', `did not fail: ${code}`)
    assert.equal(await result('return 6 * 7'), 42)
    return outcome.error
  }

  return { run, result, failure }
}
