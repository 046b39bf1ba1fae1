/** Screens describe themselves afresh after each change, and `patch` brings the page up to that. */

export type Child = Node | string | false | null | undefined | readonly Child[]

type Listeners = {
  [Type in keyof HTMLElementEventMap]?: (event: HTMLElementEventMap[Type]) => unknown
}

export interface Attributes {
  /** Tells an element from its siblings, from one drawing to the next. */
  'data-key'?: string
  on?: Listeners
  [name: string]: string | number | boolean | Listeners | undefined
}

const listenersOf = new WeakMap<EventTarget, Listeners>()

function dispatch(this: Element, event: Event): void {
  listenersOf.get(this)?.[event.type as 'change']?.(event)
}

function listen(element: Element, listeners: Listeners = {}): void {
  listenersOf.set(element, listeners)
  for (const type of Object.keys(listeners)) element.addEventListener(type, dispatch)
}

function setAttribute(element: HTMLElement, name: string, value: string): void {
  // The Content Security Policy refuses the attribute, and allows the property.
  if (name === 'style') element.style.cssText = value
  else element.setAttribute(name, value)
}

function append(parent: Element, child: Child): void {
  if (typeof child === 'string' || child instanceof Node) parent.append(child)
  else if (child) for (const each of child) append(parent, each)
}

/** `h('p.hint', {}, text)`. Strings become text nodes, so nothing in a journal is parsed as markup. */
export function h(selector: string, attributes: Attributes, ...children: Child[]): HTMLElement {
  const [tag = 'div', ...classes] = selector.split('.')
  const element = document.createElement(tag)
  if (classes.length > 0) element.className = classes.join(' ')
  const { on, ...rest } = attributes
  if (on) listen(element, on)
  for (const [name, value] of Object.entries(rest)) {
    const isOff = value === undefined || (value === false && !name.startsWith('aria-'))
    if (!isOff) setAttribute(element, name, String(value))
  }
  append(element, children)
  return element
}

/** Keyed by its label, so that Cancel never turns into Retry under the keyboard's focus. */
export function button(label: string, click: () => unknown, look = ''): HTMLElement {
  const selector = look ? `button.${look}` : 'button'
  return h(selector, { type: 'button', 'data-key': label, on: { click: () => click() } }, label)
}

function identity(node: Node): string {
  if (!(node instanceof HTMLElement)) return node.nodeName
  return `${node.nodeName} ${node.dataset.key ?? node.className}`
}

function patchNode(node: Node, fresh: Node): void {
  if (!(node instanceof HTMLElement && fresh instanceof HTMLElement)) {
    if (node.nodeValue !== fresh.nodeValue) node.nodeValue = fresh.nodeValue
    return
  }
  for (const name of node.getAttributeNames()) {
    // A <details> that the reader has opened stays open.
    if (!fresh.hasAttribute(name) && name !== 'open') node.removeAttribute(name)
  }
  for (const { name, value } of fresh.attributes) {
    if (node.getAttribute(name) !== value) setAttribute(node, name, value)
  }
  listen(node, listenersOf.get(fresh))
  patchChildren(node, fresh)
}

function patchChildren(parent: Element, fresh: Element): void {
  const spare = Map.groupBy([...parent.childNodes].reverse(), identity)
  const children = [...fresh.childNodes].map((child) => {
    const kept = spare.get(identity(child))?.pop()
    if (kept) patchNode(kept, child)
    return kept ?? child
  })
  for (const unused of [...spare.values()].flat()) unused.remove()
  let place = parent.firstChild
  for (const child of children) {
    if (child === place) place = child.nextSibling
    else parent.insertBefore(child, place)
  }
}

/** Keeps the focus, what is typed and selected, and how far each pane is scrolled. */
export function patch(root: Element, ...children: Child[]): void {
  const around: HTMLElement[] = []
  for (let at = document.activeElement; at instanceof HTMLElement; at = at.parentElement) {
    if (around.length === 0 || at.hasAttribute('tabindex')) around.push(at)
  }
  patchChildren(root, h('div', {}, children))
  // An element that has moved has lost the focus, and one that has gone leaves it to its pane.
  if (document.activeElement !== document.body) return
  around.find((element) => element.isConnected)?.focus({ preventScroll: true })
}
