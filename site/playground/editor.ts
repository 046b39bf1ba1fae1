import { byId } from '../shared/dom.js'
import { highlight } from '../shared/highlight.js'
import { recall, remember } from '../shared/storage.js'
import { Shelf } from './shelf.js'

export interface EditorListeners {
  picked(): void
  edited(): void
}

/** The plan on show, and the list to pick it from. */
export class Editor {
  readonly #shelf = new Shelf()
  readonly #list = byId<HTMLSelectElement>('example')
  readonly #area = byId<HTMLTextAreaElement>('plan')
  #name = ''
  #code = ''

  constructor({ picked, edited }: EditorListeners) {
    const names = this.#shelf.names()
    this.#open(names.find((name) => name === recall('plan')) ?? names[0])
    // Text typed before now would have been replaced.
    this.#area.readOnly = false
    this.#list.addEventListener('change', () => {
      this.#open(this.#list.value)
      picked()
    })
    this.#area.addEventListener('input', () => {
      const code = this.#area.value
      this.#show(this.#shelf.write(this.#name, this.#code, code), code)
      edited()
    })
    addEventListener('storage', () => this.#listPlans())
    addEventListener('beforeunload', (event) => this.#shelf.isStored || event.preventDefault())
  }

  /** The very text that is painted. */
  get code(): string {
    return this.#code
  }

  #open(name: string): void {
    this.#area.value = this.#shelf.read(name)
    this.#show(name, this.#area.value)
  }

  #show(name: string, code: string): void {
    this.#name = name
    this.#code = code
    remember('plan', name)
    this.#listPlans()
    // The text area is transparent, over a coloured copy that also gives it its height.
    highlight(byId('painted'), `${code}\n`)
    byId('kept').hidden = !this.#shelf.isStored
    byId('unkept').hidden = this.#shelf.isStored
  }

  #listPlans(): void {
    const names = new Set([...this.#shelf.names(), this.#name])
    this.#list.replaceChildren(...Array.from(names, (name) => new Option(name)))
    this.#list.value = this.#name
  }
}
