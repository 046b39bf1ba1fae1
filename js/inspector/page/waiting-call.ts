/** A call that waits for an approval or a result, with the ways to answer it. */
import { path, post } from './api.js'
import { ask, labelled } from './dialog.js'
import { button, type Child, h } from './dom.js'
import { date } from './format.js'
import { attempt } from './notice.js'
import { refresh } from './screen.js'
import { steady } from './steady.js'
import { toJson, valueBlock } from './value.js'

export interface WaitingCall {
  action: 'approve' | 'resolve'
  session: string
  call_id: string
  tool: string
  input: unknown
  /** Why an edit was refused. */
  error?: string
  deadline?: number
}

function decide({ session, call_id }: WaitingCall, decision: object) {
  return post(path`sessions/${session}/approvals/${call_id}`, decision)
}

/** Refuses a number that would be sent as another. */
function parseJson(text: string): unknown {
  return JSON.parse(text, (_key, value) => {
    if (typeof value !== 'number' || Math.abs(value) <= Number.MAX_SAFE_INTEGER) return value
    throw new RangeError('A number is too large to be sent exactly. Put it in quotes.')
  })
}

function textArea(name: string, text = ''): HTMLElement {
  const rows = Math.min(16, Math.max(5, text.split('\n').length + 1))
  return h('textarea', { name, rows, spellcheck: 'false' }, text)
}

async function approve(call: WaitingCall): Promise<void> {
  await attempt(() => decide(call, { approved: true, shown: call.input }), `Approved ${call.tool}.`)
  refresh()
}

function edit(call: WaitingCall): void {
  ask({
    title: `Edit ${call.tool} in ${call.session}`,
    fields: labelled('Input, as JSON', textArea('input', toJson(call.input))),
    confirm: 'Approve with this input',
    approves: true,
    async act(field) {
      await decide(call, { approved: true, input: parseJson(field('input')) })
      return `Sent the edit. ${call.tool} runs if it passes the tool's check.`
    },
  })
}

function deny(call: WaitingCall): void {
  ask({
    title: `Deny ${call.tool} in ${call.session}`,
    fields: labelled('Reason, for the model (optional)', h('input', { name: 'reason' })),
    confirm: 'Deny',
    async act(field) {
      await decide(call, { approved: false, reason: field('reason').trim() || undefined })
      return `Denied ${call.tool}.`
    },
  })
}

function answer({ session, call_id, tool }: WaitingCall): void {
  const forms = ['Text', 'JSON', 'An error'].map((form) => h('option', {}, form))
  ask({
    title: `Answer ${tool} in ${session}`,
    fields: [
      labelled('Result', textArea('result')),
      labelled('Send it as', h('select', { name: 'form' }, forms)),
    ],
    confirm: 'Send',
    async act(field) {
      const [text, form] = [field('result'), field('form')]
      const output = form === 'JSON' ? parseJson(text) : text
      const body = form === 'An error' ? { error: text } : { output }
      await post(path`sessions/${session}/results/${call_id}`, body)
      return `Answered ${tool}.`
    },
  })
}

/** `where` goes beside its name. */
export function waitingCall(call: WaitingCall, where?: Child): HTMLElement {
  const { action, session, call_id, tool, input, error, deadline } = call
  const key = `${session} ${call_id}`
  const need = action === 'approve' ? 'needs approval' : 'needs a result'
  const actions =
    action === 'approve'
      ? [
          steady(button('Approve', () => approve(call), 'primary')),
          button('Edit', () => edit(call)),
          button('Deny', () => deny(call)),
        ]
      : button('Answer', () => answer(call), 'primary')
  // A call that asks again with another input is a new card, which has neither the focus nor been seen.
  const question = `${key} ${JSON.stringify([input, error])}`
  return h(
    'div.waiting',
    { 'data-key': question, role: 'group', 'aria-label': `${tool} ${need}` },
    h('p', {}, h('b', {}, tool), h('span.badge', { 'data-status': 'waiting' }, need), where),
    error !== undefined && h('p.problem', {}, `The last edit was refused: ${error}`),
    valueBlock(key, 'Input', input),
    h(
      'div.actions',
      {},
      actions,
      deadline !== undefined && h('span', {}, `Until ${date(deadline)}`),
    ),
  )
}
