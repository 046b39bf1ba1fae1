// runCodePlan with default limits, and schemas that accept anything.
import { createPlanClient } from 'cairn-agent/plans/client'
import { createQuickJsBrowserCodePlanExecutor } from 'cairn-agent/plans/executor/quickjs-browser'
import { defineTools } from 'cairn-agent/plans/tool'
import { createGeneratedUi, createHtmlTag } from 'cairn-agent/plans/ui'

const anything = { '~standard': { version: 1, vendor: 'bench', validate: (value) => ({ value }) } }

export async function prepare({ code, tool }) {
  const client = createPlanClient({
    tools: defineTools({ work: { description: 'Works', input: anything, output: anything } }),
    executor: await createQuickJsBrowserCodePlanExecutor(),
  })
  const handlers = { work: ({ input, ok }) => ok(tool(input)) }
  return async () => {
    const outcome = await client.runCodePlan(code, { handlers })
    if (outcome.status !== 'done') throw new Error(outcome.error)
    return outcome.result
  }
}

export async function prepareUi({ code }) {
  const client = createPlanClient({
    tools: [],
    executor: await createQuickJsBrowserCodePlanExecutor(),
  })
  const { result } = await client.runCodePlan(code, { handlers: {}, ui: { html: createHtmlTag() } })
  const ui = createGeneratedUi(result).unwrap()
  return () => Object.keys(ui.render().unwrap().handlers).length
}
