import type { AgentEvent, LoggedEvent } from 'cairn-agent'
import { element, following } from '../shared/dom.js'

function isCut(event: AgentEvent): boolean {
  return (
    event.type === 'result' && event.status === 'completed' && event.ok.stop_reason !== 'end_turn'
  )
}

function summary(event: AgentEvent): string {
  switch (event.type) {
    case 'queued':
      return String(event.prompt)
    case 'assistant.delta':
    case 'reasoning.delta':
    case 'assistant.message':
      return event.text
    case 'attempt.retracted':
      return 'the unfinished reply is void'
    case 'usage':
      return `${event.usage.input_tokens} tokens in, ${event.usage.output_tokens} out`
    case 'tool.call':
      return `${event.tool} ${JSON.stringify(event.input)}`
    case 'tool.result':
      return `${event.tool} ${event.status}`
    case 'retrying':
      return event.error
    case 'result':
      if (event.status === 'failed') return `failed: ${event.error}`
      return isCut(event) ? 'completed, but cut short' : event.status
    default:
      return ''
  }
}

/** The events as they are stored, one to a row, except that a run of deltas shares a row. */
export class Journal {
  readonly #feed: HTMLElement
  readonly #counter: HTMLElement
  #count = 0
  #run: { type: string; length: number; label: HTMLElement; detail: HTMLElement } | undefined

  constructor(feed: HTMLElement, counter: HTMLElement) {
    this.#feed = feed
    this.#counter = counter
  }

  show({ seq, event }: LoggedEvent): void {
    if (this.#count++ === 0) this.#feed.querySelector('.hint')?.remove()
    this.#counter.textContent = `${this.#count} ${this.#count === 1 ? 'event' : 'events'}`

    const run = this.#run
    if (run?.type === event.type) {
      run.label.textContent = `${run.type} ×${++run.length}`
      run.detail.append(summary(event))
      return
    }
    const label = element('span', 'type', event.type)
    const detail = element('span', 'detail', summary(event))
    const row = element('p', 'row', element('span', 'seq', String(seq)), label, detail)
    row.dataset.type = event.type
    if ('status' in event) row.dataset.status = isCut(event) ? 'cut' : event.status
    this.#add(row)
    if (event.type.endsWith('.delta')) this.#run = { type: event.type, length: 1, label, detail }
  }

  markCrash(text: string): void {
    this.#add(element('p', 'crash', text))
  }

  #add(row: HTMLElement): void {
    this.#run = undefined
    following(this.#feed, () => this.#feed.append(row))
  }
}
