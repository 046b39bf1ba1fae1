import type { AgentEvent } from 'cairn-agent'
import { element, following } from '../shared/dom.js'
import type { Ending } from './ending.js'

/** A model that has said nothing for this long is worth a remark. */
const SILENCE_MS = 4000

/** The events as a user of the agent would see them. */
export class Conversation {
  readonly #feed: HTMLElement
  readonly #calls = new Map<string, HTMLElement>()
  /** The reply that is still streaming, which a crash or a retry voids. */
  #draft: HTMLElement | undefined
  readonly #silence = element(
    'p',
    'silence',
    'Waiting for the model, which has sent nothing new. Stop ends the turn.',
  )
  #silenceTimer: number | undefined

  constructor(feed: HTMLElement) {
    this.#feed = feed
  }

  show(event: AgentEvent): void {
    this.#endSilence()
    following(this.#feed, () => this.#apply(event))
    if (event.type === 'result' || this.#calls.size > 0) return
    const remark = () => following(this.#feed, () => this.#feed.append(this.#silence))
    this.#silenceTimer = setTimeout(remark, SILENCE_MS)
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
      case 'retrying':
        this.#add('retry', `Trying again, after this: ${event.error}`)
        break
      case 'result':
        this.#dropDraft()
        this.#calls.clear()
        break
    }
  }

  markCrash(text: string): void {
    this.#endSilence()
    following(this.#feed, () => this.#add('crash', text))
  }

  /** Says how a turn ended. Bad news is brought into view, wherever the visitor has scrolled. */
  conclude({ kind, text }: Ending): void {
    this.#endSilence()
    const ending = element('p', kind, text)
    following(this.#feed, () => this.#feed.append(ending))
    if (kind !== 'verdict') ending.scrollIntoView({ block: 'nearest' })
  }

  #endSilence(): void {
    clearTimeout(this.#silenceTimer)
    this.#silence.remove()
  }

  #add(kind: string, ...content: (Node | string)[]): HTMLElement {
    return this.#feed.appendChild(element('p', kind, ...content))
  }

  #dropDraft(): void {
    this.#draft?.remove()
    this.#draft = undefined
  }
}
