/** What generated markup may hold. The compiler enforces it, and DOMPurify does so again. */

export type UiErrorCode =
  | 'invalid_component'
  | 'invalid_render'
  | 'unsafe_tag'
  | 'unsafe_attribute'
  | 'unsafe_interpolation'

export interface UiError {
  readonly code: UiErrorCode
  readonly message: string
}

export class MarkupError extends Error implements UiError {
  readonly code: UiErrorCode

  constructor(code: UiErrorCode, message: string) {
    super(message)
    this.code = code
  }
}

const words = (list: string) => list.split(/\s+/)

const SVG_TAGS = words('svg g path rect circle ellipse line polyline polygon text tspan title desc')

export const TAGS = [
  ...words(`a article aside br button caption code dd details div dl dt em fieldset figcaption
    figure form h1 h2 h3 h4 h5 h6 header hr input label legend li main nav ol option p pre section
    select small span strong summary table tbody td textarea tfoot th thead tr ul`),
  ...SVG_TAGS,
]

/** On any other tag HTML ignores the slash of `/>`. */
export const SELF_CLOSING_TAGS = ['br', 'hr', 'input', ...SVG_TAGS]

export const BOOLEAN_ATTRIBUTES = words(
  'checked disabled selected required readonly multiple open hidden novalidate reversed',
)

/** With `aria-*`. */
export const ATTRIBUTES = [
  ...BOOLEAN_ATTRIBUTES,
  ...words(`class id role name value type placeholder href tabindex for colspan rowspan scope min
    max step minlength maxlength rows cols size start title lang dir inputmode
    viewBox preserveAspectRatio pathLength x y x1 y1 x2 y2 dx dy cx cy r rx ry width height d points
    fill fill-opacity fill-rule stroke stroke-width stroke-opacity stroke-linecap stroke-linejoin
    stroke-dasharray stroke-dashoffset opacity transform vector-effect text-anchor
    dominant-baseline font-family font-size font-style font-weight`),
]

export const EVENTS = ['click', 'submit', 'input', 'change'] as const
export type UiEventName = (typeof EVENTS)[number]

export const HANDLER_PREFIX = 'data-gr-'

/** With `data-*`. Without them a UI shows and submits the same, so they do not fail a render. */
const DROPPED = words(`autocapitalize autocomplete autofocus clip-rule enterkeyhint focusable method
  rel spellcheck target version`)
const CHECKED = new Set(words('href fill stroke type id name'))
const SPELLINGS = new Map(ATTRIBUTES.map((name) => [name.toLowerCase(), name]))

/** A field of such a name hides that member of its form from code that walks the page. */
const NODE_MEMBERS = new Set(
  words(`addEventListener appendChild attributes childNodes closest contains dispatchEvent
    firstChild getAttribute getAttributeNames getRootNode hasAttribute hasChildNodes insertBefore
    isEqualNode lastChild localName matches namespaceURI nextSibling nodeName nodeType ownerDocument
    parentElement parentNode previousSibling querySelector querySelectorAll removeAttribute
    removeChild setAttribute tagName textContent`),
)

/** Browsers read `//host` and `/\host` as another site, and skip tabs and line feeds. */
const LOCAL_LINK = /^(?:#|\/(?!\/))[^\\\p{Cc}]*$/u
const PAINT = /^(?:[a-z]+|#[\da-f]{3,8}|(?:rgb|hsl)a?\([\w\s.,%/+-]*\)|url\(#[\w-]+\))$/i

export function refuseAttribute(message: string): never {
  throw new MarkupError('unsafe_attribute', message)
}

/** The spelling to emit for a lower-case `name`, or undefined if the attribute is dropped. */
export function admitAttribute(tag: string, name: string): string | undefined {
  const isData = /^data-[^:]*$/.test(name) && !name.startsWith(HANDLER_PREFIX)
  // A named form would hide the member of `document` with that name.
  if (isData || DROPPED.includes(name) || (tag === 'form' && name === 'name')) return undefined
  if (/^aria-[a-z]+$/.test(name)) return name
  return SPELLINGS.get(name) ?? refuseAttribute(`The attribute "${name}" is not allowed.`)
}

/** Whether `checkValue` must see the attribute's text, with no character reference left in it. */
export function hasCheckedValue(name: string): boolean {
  return CHECKED.has(name)
}

export function checkValue(name: string, value: string): void {
  if (name === 'href') {
    if (!LOCAL_LINK.test(value) || value !== value.trim()) {
      refuseAttribute('An href must start with "#" or a single "/".')
    }
  } else if (name === 'fill' || name === 'stroke') {
    if (!PAINT.test(value)) refuseAttribute(`A ${name} must be a colour or url(#id).`)
  } else if (name === 'type') {
    if (/^file$/i.test(value)) refuseAttribute('A plan cannot receive files: type="file".')
  } else if (NODE_MEMBERS.has(value)) {
    refuseAttribute(`The ${name} "${value}" would hide a member of the DOM.`)
  }
}
