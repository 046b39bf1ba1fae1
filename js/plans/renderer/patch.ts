/**
 * Changes the elements on the page to match a new frame. Replacing them would lose focus, the
 * caret, typed text, a half-composed character, and a click whose press caused the render.
 */

const FIELDS = 'input, textarea, select'

function isElement(node: Node): node is Element {
  return node.nodeType === Node.ELEMENT_NODE
}

/** Nodes that differ in this are never the same node. */
function identityOf(node: Node): string {
  if (!isElement(node)) return node.nodeName
  const type = node.getAttribute('type')
  const isChoice = type === 'radio' || type === 'checkbox' || node.localName === 'option'
  const choice = isChoice ? node.getAttribute('value') : null
  return [node.nodeName, node.getAttribute('id'), node.getAttribute('name'), type, choice].join(
    '\n',
  )
}

/** Tells the wrapper of a field from a message that has appeared before it. */
function closeIdentityOf(node: Node): string {
  const field = isElement(node) ? node.querySelector(FIELDS) : null
  return field ? `${identityOf(node)}\n${identityOf(field)}` : identityOf(node)
}

/** For each of `wanted`, the first unclaimed node like it. What remains in `spare` had no match. */
function claim(spare: Set<ChildNode>, wanted: readonly ChildNode[]): (ChildNode | undefined)[] {
  const matches: (ChildNode | undefined)[] = []
  for (const keyOf of [closeIdentityOf, identityOf]) {
    if (spare.size === 0) break
    const byKey = new Map<string, ChildNode[]>()
    for (const node of [...spare].reverse()) {
      const key = keyOf(node)
      if (!byKey.get(key)?.push(node)) byKey.set(key, [node])
    }
    wanted.forEach((node, index) => {
      const match = matches[index] ?? byKey.get(keyOf(node))?.pop()
      matches[index] = match
      if (match) spare.delete(match)
    })
  }
  return matches
}

/** What the user may have changed, as the markup gives it. */
function givenState(element: Element): string | boolean | undefined {
  if (element instanceof HTMLTextAreaElement) return element.defaultValue
  if (element instanceof HTMLOptionElement) return element.defaultSelected
  if (!(element instanceof HTMLInputElement)) return undefined
  const isToggle = element.type === 'checkbox' || element.type === 'radio'
  return isToggle ? element.defaultChecked : element.defaultValue
}

function copyGivenState(from: Element, to: Element): void {
  const state = givenState(from)
  if (state === givenState(to)) return
  if (typeof state === 'string') (to as HTMLInputElement).defaultValue = state
  else (to as HTMLInputElement).defaultChecked = state === true
}

/** HTML ignores `value` on these two, but whoever writes it means the field's value. */
function applyValues(frame: ParentNode): void {
  for (const area of frame.querySelectorAll<HTMLTextAreaElement>('textarea[value]')) {
    area.defaultValue = area.getAttribute('value') as string
  }
  for (const select of frame.querySelectorAll<HTMLSelectElement>('select[value]')) {
    const value = select.getAttribute('value')
    for (const option of select.options) option.defaultSelected = option.value === value
  }
}

function setState(element: Element, state: string | boolean): void {
  const field = element as HTMLInputElement
  if (element instanceof HTMLOptionElement) element.selected = state as boolean
  else if (typeof state === 'boolean') field.checked = state
  else if (field.value !== state) field.value = state
}

class Patcher {
  readonly #busy: readonly unknown[]
  /** Whether the last frame had `open`, which the user toggles on the element itself. */
  static readonly #givenOpen = new WeakMap<Element, boolean>()

  constructor(busy: readonly unknown[]) {
    this.#busy = busy
  }

  static remember(added: ParentNode): void {
    for (const details of added.querySelectorAll('details')) {
      Patcher.#givenOpen.set(details, details.open)
    }
  }

  children(parent: Element, next: Node): void {
    const wanted = [...next.childNodes]
    const spare = new Set(parent.childNodes)
    const matches = claim(spare, wanted)
    for (const node of spare) parent.removeChild(node)
    let cursor = parent.firstChild
    wanted.forEach((node, index) => {
      const match = matches[index]
      // Text gives way, so that it never makes an element move. It is put back when its turn comes.
      while (match && isElement(match) && cursor && !isElement(cursor)) {
        const text = cursor
        cursor = text.nextSibling
        parent.removeChild(text)
      }
      if (match && match === cursor) cursor = match.nextSibling
      else parent.insertBefore(match ?? node, cursor)
      if (match) this.#node(match, node)
    })
  }

  #node(node: ChildNode, next: ChildNode): void {
    if (!isElement(node) || !isElement(next)) {
      if (node.nodeValue !== next.nodeValue) node.nodeValue = next.nodeValue
      return
    }
    // While its handler runs, the frame may be older than what has been typed since.
    if (this.#busy.includes(node)) copyGivenState(node, next)
    const state = givenState(next)
    const isChanged = state !== givenState(node)
    if (node instanceof HTMLDetailsElement) {
      const isOpen = next.hasAttribute('open')
      if (isOpen === Patcher.#givenOpen.get(node)) next.toggleAttribute('open', node.open)
      Patcher.#givenOpen.set(node, isOpen)
    }
    for (const name of node.getAttributeNames()) {
      if (!next.hasAttribute(name)) node.removeAttribute(name)
    }
    for (const { name, value } of next.attributes) {
      if (node.getAttribute(name) !== value) node.setAttribute(name, value)
    }
    this.children(node, next)
    if (isChanged && state !== undefined) setState(node, state)
  }
}

/** A field keeps what the user put in it until the markup gives it a different value. */
export function patch(target: Element, next: DocumentFragment, busy: readonly unknown[]): void {
  applyValues(next)
  Patcher.remember(next)
  new Patcher(busy).children(target, next)
}

/** Puts a checkbox, radio button or select back as the markup gives it. */
export function revertChoice(target: Element, source: unknown): void {
  if (source instanceof HTMLSelectElement) {
    for (const option of source.options) option.selected = option.defaultSelected
  } else if (source instanceof HTMLInputElement && typeof givenState(source) === 'boolean') {
    for (const field of target.querySelectorAll('input')) {
      const isInGroup = field.type === 'radio' && field.name === source.name
      if (field === source || isInGroup) field.checked = field.defaultChecked
    }
  }
}
