import assert from 'node:assert/strict'
import { createPlanClient } from 'cairn-agent/plans/client'
import { createJailJsCodePlanExecutor } from 'cairn-agent/plans/executor/jailjs'
import { createQuickJsBrowserCodePlanExecutor } from 'cairn-agent/plans/executor/quickjs-browser'
import { defineTools } from 'cairn-agent/plans/tool'
import { createGeneratedUi, createHtmlTag } from 'cairn-agent/plans/ui'

export const anything = {
  '~standard': { version: 1, vendor: 'test', validate: (value) => ({ value }) },
}

export const jail = createJailJsCodePlanExecutor()
export const quick = await createQuickJsBrowserCodePlanExecutor()

/** Runs `code` with a tool that takes anything for each of `handlers`, and adds `events`. */
export async function run(executor, code, { handlers = {}, ...options } = {}) {
  const spec = { description: 'A tool', input: anything, output: anything }
  const tools =
    options.tools ??
    defineTools(Object.fromEntries(Object.keys(handlers).map((name) => [name, spec])))
  const events = []
  const onEvent = (event) => events.push(event)
  const client = createPlanClient({ tools, executor })
  return { ...(await client.runCodePlan(code, { onEvent, handlers, ...options })), events }
}

export async function resultOf(executor, code, options) {
  const outcome = await run(executor, code, options)
  assert.equal(outcome.status, 'done', outcome.error)
  return outcome.result
}

export async function errorOf(executor, code, options) {
  const outcome = await run(executor, code, options)
  assert.equal(outcome.status, 'failed')
  return outcome.error
}

export async function uiOf(executor, code, options) {
  const result = await resultOf(executor, code, { ...options, ui: { html: createHtmlTag() } })
  return createGeneratedUi(result).unwrap()
}

export const typesOf = (events) => events.map((event) => event.type)
export const turn = () => new Promise((resolve) => setTimeout(resolve))
