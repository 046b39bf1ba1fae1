// Runs a plan in a page or a Worker.
import { createPlanClient } from 'cairn-agent/plans/client'
import { createQuickJsBrowserCodePlanExecutor } from 'cairn-agent/plans/executor/quickjs-browser'
import { defineTools } from 'cairn-agent/plans/tool'

const anything = { '~standard': { version: 1, vendor: 'test', validate: (value) => ({ value }) } }
const tools = defineTools({ wait: { description: 'Waits', input: anything, output: anything } })
const handlers = {
  wait: ({ input, ok }) => new Promise((resolve) => setTimeout(() => resolve(ok(input)))),
}

// On Cloudflare the clock stands still while code runs. A local workerd may let it move.
const platformClock = performance
const frozenClock = { now: () => 0 }

export async function runPlan({ code, timeoutMs = 60_000, frozen = false }) {
  globalThis.performance = frozen ? frozenClock : platformClock
  const executor = await createQuickJsBrowserCodePlanExecutor({ timeoutMs })
  return createPlanClient({ tools, executor }).runCodePlan(code, { handlers })
}

export default { fetch: async (request) => Response.json(await runPlan(await request.json())) }
