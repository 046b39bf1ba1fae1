import type { Provider } from 'cairn-agent'
import { byId } from '../shared/dom.js'
import { keepField, recall, remember } from '../shared/storage.js'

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
  /** A running turn keeps its model, and so must the words about it. */
  #isBusy = false

  constructor() {
    this.#form.addEventListener('submit', (event) => event.preventDefault())
    keepField(this.#provider)
    keepField(this.#model)
    this.#endpoint.value = recall('endpoint') ?? ''
    this.#provider.addEventListener('change', () => this.#suggestUrl())
    this.#endpoint.addEventListener('input', () => this.#changed())
    this.#show()
  }

  setBusy(isBusy: boolean): void {
    this.#isBusy = isBusy
    this.#show()
  }

  fold(): void {
    byId<HTMLDetailsElement>('model').open = false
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

  /** Replaces only a suggestion, and never a URL that the visitor typed. */
  #suggestUrl(): void {
    const url = this.#endpoint.value
    const example = EXAMPLES[this.#provider.value] ?? url
    if (example !== url && (!url || Object.values(EXAMPLES).includes(url))) {
      this.#endpoint.value = example
      // A key that was typed for one service must not go to the next.
      this.#key.value = ''
    }
    this.#changed()
  }

  #changed(): void {
    const url = this.#endpoint.value
    // A query or a user name may hold a key.
    remember('endpoint', /[?@]/.test(url) ? '' : url)
    this.#show()
  }

  #show(): void {
    const own = this.endpoint
    byId<HTMLFieldSetElement>('own').disabled = !own
    if (this.#isBusy) return
    const host = own && URL.canParse(own.base_url) && new URL(own.base_url).host
    byId('model-name').textContent = own ? 'Your endpoint' : 'Scripted model'
    byId('model-note').textContent = own
      ? `Requests go straight from this tab to ${host || 'it'}.`
      : this.#scriptedNote
  }
}
