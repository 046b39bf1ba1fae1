import type { Provider } from 'cairn-agent'
import { byId } from '../shared/dom.js'

export interface Endpoint {
  provider: Provider
  base_url: string
  model: string
  api_key: string
}

const EXAMPLES: Record<string, string> = {
  claude: 'https://api.anthropic.com',
  codex: 'https://api.openai.com/v1',
  chat: 'http://localhost:11434/v1',
}

/** The choice between the scripted model and the visitor's own. Its fields alone hold the key. */
export class ModelForm {
  readonly #form = byId<HTMLFormElement>('model-form')
  readonly #provider = byId<HTMLSelectElement>('provider')
  readonly #endpoint = byId<HTMLInputElement>('endpoint')
  readonly #model = byId<HTMLInputElement>('model-id')
  readonly #key = byId<HTMLInputElement>('key')
  readonly #scriptedNote = byId('model-note').textContent

  constructor() {
    this.#form.addEventListener('submit', (event) => event.preventDefault())
    this.#provider.addEventListener('change', () => {
      // A key that was typed for one service must not go to the next.
      this.#key.value = ''
      this.#endpoint.value = EXAMPLES[this.#provider.value] ?? ''
      this.#show()
    })
    this.#show()
  }

  /** Points the visitor at a field that is missing or wrong, if there is one. */
  validate(): boolean {
    if (!this.#form.checkValidity()) byId<HTMLDetailsElement>('model').open = true
    return this.#form.reportValidity()
  }

  /** Undefined for the scripted model. */
  get endpoint(): Endpoint | undefined {
    if (this.#provider.value === 'scripted') return undefined
    return {
      provider: this.#provider.value as Provider,
      base_url: this.#endpoint.value.trim(),
      model: this.#model.value.trim(),
      api_key: this.#key.value,
    }
  }

  #show(): void {
    const own = this.endpoint !== undefined
    byId<HTMLFieldSetElement>('own').disabled = !own
    byId('model-name').textContent = own ? 'Your endpoint' : 'Scripted model'
    byId('model-note').textContent = own
      ? 'Requests go straight from this tab to it.'
      : this.#scriptedNote
  }
}
