import DOMPurify, { type Config } from 'dompurify'
import { checkPeer } from '../../peers.js'
import { ATTRIBUTES, EVENTS, HANDLER_PREFIX, TAGS } from '../markup/policy.js'
import type { GeneratedUiRenderer } from '../renderer.js'
import { DomSession } from './session.js'

export interface Purifier {
  readonly isSupported: boolean
  sanitize(html: string, config: Config & { RETURN_DOM_FRAGMENT: true }): DocumentFragment
}

export interface DomPurifyRendererOptions {
  /** By default an instance of our own, which the page's hooks and `setConfig` do not reach. */
  readonly purifier?: Purifier
}

const ID = 'dom-purify'

const CONFIG = {
  ALLOWED_TAGS: TAGS,
  ALLOWED_ATTR: [...ATTRIBUTES, ...EVENTS.map((event) => HANDLER_PREFIX + event)],
  ALLOW_ARIA_ATTR: true,
  ALLOW_DATA_ATTR: false,
  // These hold text, which would be dropped if it looked like a link: "Total: 3".
  ADD_URI_SAFE_ATTR: ATTRIBUTES.filter((name) => name !== 'href'),
  // This would drop name="name" and id="title". The policy refuses the names that do harm.
  SANITIZE_DOM: false,
  // This would empty a field that holds "-->" or "]>". It guards markup that is printed and parsed
  // again, whereas these nodes go straight into the page.
  SAFE_FOR_XML: false,
  RETURN_DOM_FRAGMENT: true,
} satisfies Config

const CALLBACKS = ['onError', 'onRender', 'onActionStart', 'onActionEnd']

function refuseUnknown(owner: string, options: object, known: readonly string[]): void {
  const unknown = Object.keys(options).find((name) => !known.includes(name))
  if (unknown) throw new TypeError(`${owner} has no option "${unknown}": use ${known.join(', ')}.`)
}

export function createDomPurifyGeneratedUiRenderer(
  options: DomPurifyRendererOptions = {},
): GeneratedUiRenderer {
  refuseUnknown('The renderer', options, ['purifier'])
  if (!options.purifier) checkPeer('dompurify', DOMPurify.version)
  const purifier = options.purifier ?? (DOMPurify() as Purifier)
  function sanitize(html: string): DocumentFragment {
    if (!purifier.isSupported) throw new Error('DOMPurify is not supported in this environment.')
    return purifier.sanitize(html, CONFIG)
  }
  return {
    id: ID,
    mount(target, ui, callbacks = {}) {
      refuseUnknown('mount', callbacks, CALLBACKS)
      return new DomSession(ID, sanitize, target, ui, callbacks)
    },
  }
}
