export function byId<Type extends HTMLElement = HTMLElement>(id: string): Type {
  return document.getElementById(id) as Type
}

/** Strings become text nodes, so nothing that a model or a tool says is ever parsed as markup. */
export function element(
  tag: string,
  className: string,
  ...children: (Node | string)[]
): HTMLElement {
  const made = document.createElement(tag)
  made.className = className
  made.append(...children)
  return made
}

/** Makes a change, and keeps the end of `feed` in view unless the reader has scrolled away. */
export function following(feed: HTMLElement, change: () => void): void {
  const atEnd = feed.scrollHeight - feed.scrollTop - feed.clientHeight < 48
  change()
  if (atEnd) feed.scrollTop = feed.scrollHeight
}

/** Unlike `disabled`, this leaves the keyboard's focus where it is. */
export function setAvailable(button: HTMLElement, available: boolean): void {
  button.ariaDisabled = String(!available)
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error)
}
