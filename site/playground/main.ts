import { createPlanClient } from 'cairn-agent/plans/client'
import { createHtmlTag } from 'cairn-agent/plans/ui'
import { byId, element, setAvailable } from '../shared/dom.js'
import { highlight } from '../shared/highlight.js'
import { EXAMPLES } from './examples.js'
import { EXECUTORS } from './executors.js'
import { Output } from './output.js'
import { createHandlers, tools } from './tools.js'

const editor = byId<HTMLTextAreaElement>('plan')
const examples = byId<HTMLSelectElement>('example')
const executors = byId<HTMLSelectElement>('executor')
const runButton = byId('run')
const status = byId('status')
const output = new Output()

/** The text area is transparent, over a coloured copy that also gives it its height. */
function paint(): void {
  highlight(byId('painted'), `${editor.value}\n`)
}

function showExample(): void {
  editor.value = EXAMPLES[examples.value]
  paint()
}

function describeExecutor(): void {
  byId('executor-note').textContent = EXECUTORS[executors.value].note
}

async function runPlan(code: string): Promise<string> {
  const choice = EXECUTORS[executors.value]
  if (!choice.loaded) {
    status.textContent = `Loading ${choice.name}…`
    choice.loaded = await choice.load()
  }
  status.textContent = 'Running…'
  const start = performance.now()
  const outcome = await createPlanClient({ tools, executor: choice.loaded }).runCodePlan(code, {
    handlers: createHandlers(),
    ui: { html: createHtmlTag() },
    onEvent: (event) => output.showEvent(event),
  })
  const elapsed = Math.ceil(performance.now() - start)
  output.showOutcome(outcome)
  return `${outcome.status === 'done' ? 'Done' : 'Failed'} on ${choice.name} in ${elapsed} ms`
}

async function run(event: Event): Promise<void> {
  event.preventDefault()
  if (runButton.ariaDisabled === 'true') return
  setAvailable(runButton, false)
  output.clear()
  try {
    status.textContent = await runPlan(editor.value)
  } catch (error) {
    status.textContent = 'Failed'
    output.showFailure(error)
  }
  setAvailable(runButton, true)
  byId('result').scrollIntoView({ block: 'nearest' })
}

examples.append(...Object.keys(EXAMPLES).map((name) => new Option(name)))
for (const { name, description } of tools) {
  const term = element('dt', '', element('code', '', `tools.${name}`))
  byId('tools').append(element('div', '', term, element('dd', '', description)))
}
showExample()
describeExecutor()

examples.addEventListener('change', showExample)
executors.addEventListener('change', describeExecutor)
editor.addEventListener('input', paint)
editor.addEventListener('keydown', (event) => {
  if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) void run(event)
})
byId('toolbar').addEventListener('submit', run)
