import { loadModule } from 'cairn-agent'
import { BrowserSql } from 'cairn-agent/browser'
import { byId, messageOf, setAvailable } from '../shared/dom.js'
import { highlight } from '../shared/highlight.js'
import { keepField } from '../shared/storage.js'
import { Demo } from './demo.js'
import { ModelForm } from './model-form.js'

const askButton = byId('ask')
const composer = byId('composer')
const prompt = byId<HTMLInputElement>('prompt')
const problem = byId('problem')
const models = new ModelForm()
let demo: Demo | undefined

/** Starts the demo too, so that Ask tries again after a start that failed. */
async function attempt(action?: (demo: Demo) => Promise<void>): Promise<void> {
  setAvailable(askButton, false)
  problem.textContent = ''
  try {
    demo ??= await Demo.start(...(await Promise.all([loadModule(), BrowserSql.open(':memory:')])))
    await action?.(demo)
  } catch (error) {
    problem.textContent = `The demo stopped. Ask again, or reload the page: ${messageOf(error)}`
    if (!demo) byId('runtime-state').textContent = 'Did not start'
  }
  setAvailable(askButton, true)
}

/** On a small screen the model's form would push the conversation out of view. */
function bringIntoView(): void {
  const top = composer.getBoundingClientRect().top
  if (byId('conversation').getBoundingClientRect().bottom - top > innerHeight) models.fold()
  composer.scrollIntoView()
}

composer.addEventListener('submit', (event) => {
  event.preventDefault()
  if (askButton.ariaDisabled === 'true' || !models.validate()) return
  const text = prompt.value.trim()
  const { endpoint } = models
  bringIntoView()
  models.setBusy(true)
  void attempt((demo) => demo.ask(text, endpoint)).then(() => models.setBusy(false))
})

byId('stop').addEventListener('click', () => demo?.stop())
byId('destroy').addEventListener('click', () => demo?.destroy())

keepField(prompt)
highlight(byId('sample'), byId('sample').textContent)
void attempt()
