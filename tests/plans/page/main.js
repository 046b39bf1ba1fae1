// Gives tests `load` and `mount`, and records what happens in `log`.
import { createPlanClient } from 'cairn-agent/plans/client'
import { createJailJsCodePlanExecutor } from 'cairn-agent/plans/executor/jailjs'
import { createQuickJsBrowserCodePlanExecutor } from 'cairn-agent/plans/executor/quickjs-browser'
import { createDomPurifyGeneratedUiRenderer } from 'cairn-agent/plans/renderer/dom-purify'
import { defineTools } from 'cairn-agent/plans/tool'
import { createGeneratedUi, createHtmlTag } from 'cairn-agent/plans/ui'

const anything = { '~standard': { version: 1, vendor: 'test', validate: (value) => ({ value }) } }
const spec = { description: 'A tool', input: anything, output: anything }
const tools = defineTools({ echo: spec, wait: spec })
const executors = {
  jailjs: createJailJsCodePlanExecutor,
  'quickjs-browser': createQuickJsBrowserCodePlanExecutor,
}
const log = []
/** Each lets one call of `tools.wait` return. */
const waiting = []
const handlers = {
  echo: ({ input, ok }) => ok(input),
  wait: ({ ok }) => new Promise((resolve) => waiting.push(() => resolve(ok()))),
}

async function load(executorId, code, input) {
  const client = createPlanClient({ tools, executor: await executors[executorId]() })
  const outcome = await client.runCodePlan(code, { handlers, input, ui: { html: createHtmlTag() } })
  if (outcome.status !== 'done') throw new Error(outcome.error)
  return createGeneratedUi(outcome.result).unwrap()
}

function mount(ui, options, callbacks) {
  const target = document.querySelector('#app')
  window.session = createDomPurifyGeneratedUiRenderer(options).mount(target, ui, {
    onRender: () => log.push('render'),
    onError: (error) => log.push(`error ${error.message}`),
    onActionStart: ({ eventName }) => log.push(`start ${eventName}`),
    onActionEnd: ({ status }) => log.push(`end ${status}`),
    ...callbacks,
  })
}

function canCompile() {
  try {
    return new Function('return true')()
  } catch {
    return false
  }
}

Object.assign(window, { log, waiting, load, mount, canCompile: canCompile() })
