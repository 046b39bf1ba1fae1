/** Carries the focus, and text typed after a submit, over a render that replaces or clears a field. */

type TextField = HTMLInputElement | HTMLTextAreaElement

const CONTROLS = 'input, textarea, select, button, summary, a, [tabindex]'
const TEXT_FIELDS = 'textarea, input:not([type=checkbox], [type=radio])'

function kindOf(control: Element): string {
  return [control.nodeName, control.getAttribute('name'), control.getAttribute('type')].join('\n')
}

/** The control itself if it is still there. Removed ones pair with new ones of their kind, in order. */
function successorOf<Control extends Element>(
  control: Control,
  before: ReadonlySet<Element>,
  after: ReadonlySet<Element>,
): Control | undefined {
  if (after.has(control)) return control
  const kind = kindOf(control)
  const removed = [...before].filter((each) => !after.has(each) && kindOf(each) === kind)
  const added = [...after].filter((each) => !before.has(each) && kindOf(each) === kind)
  return added[Math.max(removed.indexOf(control), 0)] as Control | undefined
}

function moveFocus(from: HTMLElement, to: HTMLElement): void {
  to.focus({ preventScroll: true })
  const [old, field] = [from, to] as [TextField, TextField]
  if (from === to || typeof field.selectionStart !== 'number') return
  const end = field.value.length
  if (field.value === old.value) field.setSelectionRange(old.selectionStart, old.selectionEnd)
  else field.setSelectionRange(end, end)
}

/** What the user is in the middle of entering. */
export class Entry {
  readonly #target: Element
  /** Each field's text as the running submit handler received it. */
  readonly #submitted = new Map<TextField, string>()
  /** It had the focus until a render removed or disabled it, and may come back in the next. */
  #displaced: HTMLElement | undefined

  constructor(target: Element) {
    this.#target = target
  }

  noteSubmit(form: Element): void {
    for (const field of form.querySelectorAll<TextField>(TEXT_FIELDS)) {
      this.#submitted.set(field, field.value)
    }
  }

  /** For when no handler is running. */
  forget(): void {
    this.#submitted.clear()
    this.#displaced = undefined
  }

  /** Runs `patch`, and gives the fields into which it put text back. */
  keepThrough(patch: () => void): TextField[] {
    const before = this.#controls()
    const focused = this.#focused()
    const texts = Array.from(
      this.#submitted,
      ([field, sent]) => [field, sent, field.value] as const,
    )
    patch()
    const after = this.#controls()

    const refilled: TextField[] = []
    for (const [field, sent, text] of texts) {
      const next = successorOf(field, before, after)
      if (next === field && field.value === text) continue
      this.#submitted.delete(field)
      const typedSince = text.startsWith(sent) ? text.slice(sent.length) : text
      if (!typedSince || next?.value !== '') continue
      next.value = typedSince
      refilled.push(next)
    }

    const next = focused && successorOf(focused, before, after)
    const isUsable = next && !next.matches(':disabled')
    this.#displaced = isUsable ? undefined : (next ?? focused)
    if (isUsable && next !== this.#active()) moveFocus(focused, next)
    return refilled
  }

  #controls(): Set<Element> {
    return new Set(this.#target.querySelectorAll(CONTROLS))
  }

  #active(): HTMLElement | null {
    return (this.#target.getRootNode() as Document | ShadowRoot).activeElement as HTMLElement | null
  }

  #focused(): HTMLElement | undefined {
    const active = this.#active()
    if (active && active !== this.#target && this.#target.contains(active)) return active
    const { activeElement, body } = this.#target.ownerDocument
    return activeElement === body ? this.#displaced : undefined
  }
}
