/** What the `html` tag gives. The private field is a brand, so no data can pass for one. */
export class UiTemplate {
  readonly #brand = true
  readonly strings: readonly string[]
  readonly values: readonly unknown[]

  constructor(strings: readonly string[], values: readonly unknown[]) {
    if (!Array.isArray(strings) || strings.length !== values.length + 1) {
      throw new TypeError('html must be used as a template tag: html`<p>...</p>`')
    }
    this.strings = strings
    this.values = values
  }

  static is(value: unknown): value is UiTemplate {
    return typeof value === 'object' && value !== null && #brand in value
  }

  /** Without this, `rows.map(...).join('')` would print [object Object]. */
  toString(): never {
    throw new TypeError(
      'An html template is not a string: put it, or an array of them, in a slot of another template',
    )
  }
}
