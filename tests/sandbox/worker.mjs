// A Worker that runs the plan posted to it.
import { createPlanClient } from 'cairn-agent/plans/client'
import { createQuickJsBrowserCodePlanExecutor } from 'cairn-agent/plans/executor/quickjs-browser'
import { defineTools } from 'cairn-agent/plans/tool'

const anything = { '~standard': { version: 1, vendor: 'test', validate: (value) => ({ value }) } }
const tools = defineTools({ wait: { description: 'Waits', input: anything, output: anything } })
const handlers = { wait: ({ input, ok }) => scheduler.wait(1).then(() => ok(input)) }

// In production the clock stands still while code runs. A local workerd may let it move.
const platformClock = performance
const frozenClock = { now: () => 0 }

export default {
  async fetch(request) {
    const { code, limits, frozen } = await request.json()
    globalThis.performance = frozen ? frozenClock : platformClock
    const executor = await createQuickJsBrowserCodePlanExecutor(limits)
    return Response.json(
      await createPlanClient({ tools, executor }).runCodePlan(code, { handlers }),
    )
  },
}
