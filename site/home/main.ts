import { loadModule } from 'cairn-agent'
import { BrowserSql } from 'cairn-agent/browser'
import { byId, messageOf, setAvailable } from '../shared/dom.js'
import { highlight } from '../shared/highlight.js'
import { Demo } from './demo.js'
import { ModelForm } from './model-form.js'

const askButton = byId('ask')
const problem = byId('problem')
const models = new ModelForm()
let demo: Demo | undefined

async function attempt(action: () => Promise<void>): Promise<void> {
  setAvailable(askButton, false)
  problem.textContent = ''
  try {
    await action()
  } catch (error) {
    problem.textContent = `The demo stopped: ${messageOf(error)}`
  }
  setAvailable(askButton, demo !== undefined)
}

byId('composer').addEventListener('submit', (event) => {
  event.preventDefault()
  const prompt = byId<HTMLInputElement>('prompt').value.trim()
  if (askButton.ariaDisabled === 'true' || !prompt || !models.validate()) return
  byId('composer').scrollIntoView()
  void attempt(async () => demo?.ask(prompt, models.endpoint))
})

byId('destroy').addEventListener('click', () => demo?.destroy())

highlight(byId('sample'), byId('sample').textContent)

void attempt(async () => {
  demo = await Demo.start(...(await Promise.all([loadModule(), BrowserSql.open(':memory:')])))
})
