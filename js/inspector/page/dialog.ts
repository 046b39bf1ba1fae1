/** Asks before an action that needs an input or cannot be undone. */
import { messageOf } from './api.js'
import { button, type Child, h } from './dom.js'
import { notify } from './notice.js'
import { refresh } from './screen.js'
import { steady } from './steady.js'

export interface Question {
  title: string
  fields: Child
  /** The label of the button that acts. */
  confirm: string
  /** That button approves a call. */
  approves?: boolean
  /** Gives what to tell the reader. If it throws, the dialog stays open and shows why. */
  act(field: (name: string) => string): Promise<string>
}

export function labelled(label: string, control: HTMLElement): HTMLElement {
  return h('label.field', {}, label, control)
}

export function ask({ title, fields, confirm, approves, act }: Question): void {
  const problem = h('p.problem', { role: 'alert' })
  const submitter = h('button.primary', {}, confirm)
  async function submit(event: SubmitEvent) {
    event.preventDefault()
    if (submitter.ariaBusy === 'true') return
    submitter.ariaBusy = 'true'
    const data = new FormData(event.target as HTMLFormElement)
    try {
      notify(await act((name) => String(data.get(name) ?? '')))
      dialog.close()
    } catch (error) {
      problem.textContent = messageOf(error)
      if (!dialog.open) notify(messageOf(error), 'failed')
    }
    submitter.ariaBusy = 'false'
    refresh()
  }
  const dialog = h(
    'dialog.dialog',
    { 'aria-label': title, on: { close: () => dialog.remove() } },
    h(
      'form',
      { on: { submit } },
      h('h2', {}, title),
      fields,
      problem,
      h(
        'div.actions',
        {},
        button('Close', () => dialog.close()),
        approves ? steady(submitter) : submitter,
      ),
    ),
  ) as HTMLDialogElement
  document.body.append(dialog)
  dialog.showModal()
}
