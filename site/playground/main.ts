import { byId, element, setAvailable } from '../shared/dom.js'
import { keepField } from '../shared/storage.js'
import { Editor } from './editor.js'
import { EXECUTORS } from './executors.js'
import { Run } from './run.js'
import { tools } from './tools.js'

const executors = byId<HTMLSelectElement>('executor')
const runButton = byId('run')
const hint = byId('run-hint')
const editor = new Editor({ picked: clear, edited: markOutdated })
let run: Run | undefined

function markOutdated(): void {
  byId('outdated').hidden = !run || run.code === editor.code
}

/** A result is never left beside a plan or an executor that it did not come from. */
function clear(): void {
  run?.discard()
  run = undefined
  byId('result').replaceChildren(hint)
  byId('executor-note').textContent = EXECUTORS[executors.value].note
  markOutdated()
  setAvailable(runButton, true)
}

async function start(event: Event): Promise<void> {
  event.preventDefault()
  if (runButton.ariaDisabled === 'true') return
  clear()
  setAvailable(runButton, false)
  const started = new Run(editor.code, EXECUTORS[executors.value])
  run = started
  await started.start()
  if (run !== started) return
  setAvailable(runButton, true)
  byId('result-pane').scrollIntoView({ block: 'nearest' })
}

for (const { name, description } of tools) {
  const term = element('dt', '', element('code', '', `tools.${name}`))
  byId('tools').append(element('div', '', term, element('dd', '', description)))
}
keepField(executors)
clear()

executors.addEventListener('change', clear)
byId('plan').addEventListener('keydown', (event) => {
  if (event.key === 'Enter' && (event.ctrlKey || event.metaKey)) void start(event)
})
byId('toolbar').addEventListener('submit', start)
