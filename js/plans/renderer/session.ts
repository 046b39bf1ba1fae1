import { EVENTS, HANDLER_PREFIX, MarkupError, type UiEventName } from '../markup/policy.js'
import type {
  GeneratedUiActionEnd,
  GeneratedUiEvent,
  GeneratedUiRenderOptions,
  GeneratedUiRenderSession,
} from '../renderer.js'
import { guarded } from '../run/foreign.js'
import type { GeneratedUi } from '../ui.js'
import { Entry } from './entry.js'
import { patch, revertChoice } from './patch.js'

const FORM_BUTTONS = ['submit', 'reset', 'image']
const BUTTONS = 'button, input:is([type=submit], [type=reset], [type=button], [type=image])'

/** Two sessions on one element would each take the other's events for its own. */
const sessions = new WeakMap<Element, DomSession>()

function fieldsOf(form: HTMLFormElement, submitter: HTMLElement | null) {
  const data = new FormData(form, submitter)
  const entries = [...new Set(data.keys())].map((name) => {
    const values = data.getAll(name).map(String)
    return [name, values.length === 1 ? values[0] : values]
  })
  return Object.fromEntries(entries)
}

/** Only text and flags, since a form's `name` may well be one of its fields. */
function payloadOf(event: Event, source: EventTarget | null): GeneratedUiEvent {
  const { name, value, checked } = (source ?? {}) as Partial<HTMLInputElement>
  const target = {
    ...(typeof name === 'string' && { name }),
    ...(typeof value === 'string' && { value }),
    ...(typeof checked === 'boolean' && { checked }),
  }
  const submitter = (event as SubmitEvent).submitter
  return {
    type: event.type,
    ...(source && { target }),
    ...(submitter !== undefined && { fields: fieldsOf(source as HTMLFormElement, submitter) }),
    preventDefault: () => event.preventDefault(),
  }
}

/** Whether a click would act on the page's own control, through a label, or on a form round `target`. */
function reachesOutside(origin: Element, target: Element): boolean {
  const control = origin.closest<HTMLButtonElement>('button, input')
  const usesForm = control !== null && FORM_BUTTONS.includes(control.type)
  const reached = usesForm ? control.form : origin.closest('label')?.control
  return !!reached && !target.contains(reached)
}

/** Shows one UI at a time in an element, and carries the element's events to it. */
export class DomSession implements GeneratedUiRenderSession {
  readonly rendererId: string
  readonly #sanitize: (html: string) => DocumentFragment
  readonly #target: Element
  readonly #callbacks: GeneratedUiRenderOptions
  /** The sources of actions that are still running, once for each. */
  readonly #busy: unknown[] = []
  readonly #entry: Entry
  /** Absent once the session is destroyed. */
  #ui: GeneratedUi | undefined
  #isPatching = false
  /** The last render failed, so the frame on show may no longer be true. */
  #isStale = false

  constructor(
    rendererId: string,
    sanitize: (html: string) => DocumentFragment,
    target: Element,
    ui: GeneratedUi,
    callbacks: GeneratedUiRenderOptions,
  ) {
    if (typeof ui?.render !== 'function') {
      throw new TypeError('mount needs a UI, as from createGeneratedUi(result).unwrap().')
    }
    const last = sessions.get(target)
    if (last) last.#leave(ui)
    sessions.set(target, this)
    this.rendererId = rendererId
    this.#sanitize = sanitize
    this.#target = target
    this.#entry = new Entry(target)
    this.#ui = ui
    this.#callbacks = callbacks
    for (const name of EVENTS) target.addEventListener(name, this.#onEvent)
    target.replaceChildren()
    this.render()
  }

  readonly render = (): void => {
    if (!this.#ui) return
    try {
      const outcome = this.#ui.render()
      if (outcome.isErr()) throw new MarkupError(outcome.error.code, outcome.error.message)
      const fragment = this.#sanitize(outcome.value.html)
      this.#isPatching = true
      const refilled = this.#entry.keepThrough(() => patch(this.#target, fragment, this.#busy))
      this.#isPatching = this.#isStale = false
      this.#tell(() => this.#callbacks.onRender?.(outcome.value))
      for (const field of refilled) field.dispatchEvent(new Event('input', { bubbles: true }))
    } catch (error) {
      // The fields stay, so that the user keeps their text and can correct it.
      this.#isPatching = false
      this.#isStale = true
      for (const button of this.#target.querySelectorAll(BUTTONS)) {
        button.toggleAttribute('disabled', true)
      }
      this.#report(error)
    }
  }

  readonly runHandler = (id: string, event?: Event, eventName?: UiEventName): Promise<void> =>
    this.#act(id, event && payloadOf(event, event.target), eventName, event?.target)

  readonly update = (next: GeneratedUi): void => {
    const last = this.#ui
    if (!last) next.destroy()
    else if (next !== last) {
      this.#ui = undefined
      last.destroy()
      this.#target.replaceChildren()
      this.#entry.forget()
      this.#ui = next
    }
    this.render()
  }

  readonly destroy = (): void => this.#leave(undefined)

  /** Gives the target up, and destroys the UI unless it is to be shown again. */
  #leave(kept: GeneratedUi | undefined): void {
    const ui = this.#ui
    if (!ui) return
    this.#ui = undefined
    for (const name of EVENTS) this.#target.removeEventListener(name, this.#onEvent)
    this.#target.replaceChildren()
    if (ui !== kept) ui.destroy()
  }

  readonly #onEvent = (event: Event): void => {
    const name = event.type as UiEventName
    const origin = event.target as HTMLInputElement
    // A form with no handler would otherwise leave the page.
    if (name === 'submit') event.preventDefault()
    if (name === 'click' && reachesOutside(origin, this.#target)) event.preventDefault()
    // Removing a field fires its `change`, while the page is half of one frame and half another.
    if (this.#isPatching) return
    const marked = origin.closest(`[${HANDLER_PREFIX}${name}]`)
    if (!marked || marked === this.#target || !this.#target.contains(marked)) return
    const isToggle = origin.type === 'checkbox' || origin.type === 'radio'
    if (name === 'click' && !isToggle) event.preventDefault()
    if (this.#isStale && (name === 'click' || name === 'submit')) {
      event.preventDefault()
      return
    }
    if (name === 'submit') this.#entry.noteSubmit(origin)
    // A click on a button's icon means the button.
    const source = (name === 'click' && origin.closest('button')) || origin
    const id = marked.getAttribute(HANDLER_PREFIX + name) as string
    void this.#act(id, payloadOf(event, source), name, source)
  }

  async #act(
    handlerId: string,
    payload: GeneratedUiEvent | undefined,
    eventName: UiEventName | undefined,
    source: unknown,
  ): Promise<void> {
    const ui = this.#ui
    if (!ui) return
    const action = { handlerId, eventName }
    let end: GeneratedUiActionEnd = { ...action, status: 'done' }
    this.#tell(() => this.#callbacks.onActionStart?.(action))
    this.#busy.push(source)
    try {
      const returned = payload ? ui.runHandler(handlerId, payload) : ui.runHandler(handlerId)
      // Shows what an async handler has done so far, such as disabling its button.
      if (returned instanceof Promise && this.#ui === ui) this.render()
      await returned
    } catch (error) {
      end = { ...action, status: 'error', error }
    }
    this.#busy.splice(this.#busy.indexOf(source), 1)
    if (this.#ui === ui) {
      if (end.status === 'error') {
        revertChoice(this.#target, source)
        this.#report(end.error)
      }
      this.render()
    }
    if (this.#busy.length === 0) this.#entry.forget()
    this.#tell(() => this.#callbacks.onActionEnd?.(end))
  }

  #report(error: unknown): void {
    this.#tell(() => (this.#callbacks.onError ?? console.error)(error))
  }

  #tell(callback: () => void): void {
    if (this.#ui) guarded(callback)()
  }
}
