import { withStorage } from '../shared/storage.js'
import { EXAMPLES } from './examples.js'

const PREFIX = 'cairn/plan/'
const OWN = 'Your plan '

/** The examples, and the visitor's own plans, which outlast the page. Each is known by its name. */
export class Shelf {
  /** What the browser would not store, and so only this page has. */
  readonly #unstored = new Map<string, string>()

  get isStored(): boolean {
    return this.#unstored.size === 0
  }

  names(): string[] {
    const keys = withStorage(() => Object.keys(localStorage)) ?? []
    const stored = keys.flatMap((key) => (key.startsWith(PREFIX) ? key.slice(PREFIX.length) : []))
    const own = [...new Set([...stored, ...this.#unstored.keys()])]
    return [
      ...Object.keys(EXAMPLES),
      ...own.sort(new Intl.Collator('en', { numeric: true }).compare),
    ]
  }

  read(name: string): string {
    const stored = withStorage(() => localStorage.getItem(PREFIX + name))
    return EXAMPLES[name] ?? this.#unstored.get(name) ?? stored ?? ''
  }

  /**
   * Keeps an edit, and gives the name that it is under. An edit of an example, or of a plan that
   * another tab has changed, gets a new name, so that no text replaces one that it did not come from.
   */
  write(name: string, before: string, code: string): string {
    const kept = name in EXAMPLES || this.read(name) !== before ? this.#unusedName() : name
    this.#unstored.set(kept, code)
    withStorage(() => {
      if (code) localStorage.setItem(PREFIX + kept, code)
      else localStorage.removeItem(PREFIX + kept)
      this.#unstored.delete(kept)
    })
    return kept
  }

  #unusedName(): string {
    const numbers = this.names().map((name) => Number(name.slice(OWN.length)) || 0)
    return `${OWN}${Math.max(...numbers) + 1}`
  }
}
