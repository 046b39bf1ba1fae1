import type { AgentEvent } from 'cairn-agent'
import { element, following } from '../shared/dom.js'

/** The events as a user of the agent would see them. */
export class Conversation {
  readonly #feed: HTMLElement
  readonly #calls = new Map<string, HTMLElement>()
  /** The reply that is still streaming, which a crash or a retry voids. */
  #draft: HTMLElement | undefined

  constructor(feed: HTMLElement) {
    this.#feed = feed
  }

  show(event: AgentEvent): void {
    following(this.#feed, () => this.#apply(event))
  }

  #apply(event: AgentEvent): void {
    switch (event.type) {
      case 'queued':
        this.#feed.querySelector('.steps')?.remove()
        this.#add('prompt', String(event.prompt))
        this.#feed.scrollTop = this.#feed.scrollHeight
        break
      case 'assistant.delta':
        this.#draft ??= this.#add('reply')
        // Screen readers get a reply once, when it is whole.
        this.#draft.ariaHidden = 'true'
        this.#draft.append(event.text)
        break
      case 'assistant.message':
        this.#dropDraft()
        if (event.text) this.#add('reply', event.text)
        break
      case 'running':
      case 'attempt.retracted':
        this.#dropDraft()
        break
      case 'tool.call': {
        const status = element('span', 'status', 'running')
        const input = element('span', 'input', JSON.stringify(event.input))
        this.#add('call', element('b', '', event.tool), input, status)
        this.#calls.set(event.call_id, status)
        break
      }
      case 'tool.result': {
        const status = element('span', `status ${event.status}`, event.status)
        this.#calls.get(event.call_id)?.replaceWith(status)
        this.#calls.delete(event.call_id)
        break
      }
      case 'result':
        this.#dropDraft()
        if (event.status === 'failed') this.#add('failure', `The turn failed: ${event.error}`)
        break
    }
  }

  /** Adds a remark of the page's own. */
  remark(kind: 'crash' | 'verdict', text: string): void {
    following(this.#feed, () => this.#add(kind, text))
  }

  #add(kind: string, ...content: (Node | string)[]): HTMLElement {
    return this.#feed.appendChild(element('p', kind, ...content))
  }

  #dropDraft(): void {
    this.#draft?.remove()
    this.#draft = undefined
  }
}
