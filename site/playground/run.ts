import { createPlanClient } from 'cairn-agent/plans/client'
import type { CodePlanExecutor } from 'cairn-agent/plans/executor'
import { createDomPurifyGeneratedUiRenderer } from 'cairn-agent/plans/renderer/dom-purify'
import { createGeneratedUi, createHtmlTag, type GeneratedUi } from 'cairn-agent/plans/ui'
import { byId, element, messageOf } from '../shared/dom.js'
import generatedStyles from '../styles/generated.css?inline'
import type { ExecutorChoice } from './executors.js'
import { format } from './format.js'
import { createHandlers, tools } from './tools.js'
import { Trace } from './trace.js'

const renderer = createDomPurifyGeneratedUiRenderer()
const generatedSheet = new CSSStyleSheet()
generatedSheet.replaceSync(generatedStyles)

/** One run of a plan, and all that it shows until it is discarded. */
export class Run {
  readonly #result = byId('result')
  readonly #status = byId('status')
  readonly #failure = element('p', 'failure')
  readonly #trace = new Trace()
  readonly #controller = new AbortController()
  readonly #choice: ExecutorChoice
  readonly code: string

  constructor(code: string, choice: ExecutorChoice) {
    this.code = code
    this.#choice = choice
    this.#result.replaceChildren()
  }

  /** Resolves when the plan has ended. */
  async start(): Promise<void> {
    const { signal } = this.#controller
    try {
      if (!this.#choice.loaded) {
        this.#showStatus(`Loading ${this.#choice.name}…`)
        this.#choice.loaded = await this.#choice.load()
      }
      if (!signal.aborted) await this.#execute(this.#choice.loaded)
    } catch (error) {
      if (!signal.aborted) this.#fail(`Failed on ${this.#choice.name}`, error)
    }
  }

  discard(): void {
    this.#controller.abort()
    this.#showStatus('')
    byId('trace').replaceChildren()
  }

  async #execute(executor: CodePlanExecutor): Promise<void> {
    const { signal } = this.#controller
    this.#showStatus('Running…')
    const start = performance.now()
    const outcome = await createPlanClient({ tools, executor }).runCodePlan(this.code, {
      handlers: createHandlers(),
      ui: { html: createHtmlTag() },
      console: this.#trace.console,
      onEvent: (event) => signal.aborted || this.#trace.show(event),
      signal,
    })
    if (signal.aborted) return
    const ran = `on ${this.#choice.name} in ${Math.ceil(performance.now() - start)} ms`
    if (outcome.status === 'failed') return this.#fail(`Failed ${ran}`, outcome.error)

    const failed = Object.keys(outcome.errors).length
    const calls = failed > 0 ? `, with ${failed} failed ${failed === 1 ? 'call' : 'calls'}` : ''
    const done = `Done ${ran}${calls}`
    const ui = createGeneratedUi(outcome.result)
    if (ui.isOk()) return this.#mount(ui.unwrap(), done)
    const value = element('pre', '', format(outcome.result, '  '))
    value.dataset.type = typeof outcome.result
    this.#result.append(value)
    this.#showStatus(done)
  }

  #mount(ui: GeneratedUi, done: string): void {
    // The shadow root keeps the plan's classes and ids apart from the page's.
    const shadow = this.#result.appendChild(element('div', '')).attachShadow({ mode: 'open' })
    shadow.adoptedStyleSheets = [generatedSheet]
    const fail = (error: unknown) =>
      this.#fail(`The interface failed on ${this.#choice.name}`, error)
    const session = renderer.mount(shadow.appendChild(element('div', '')), ui, {
      onRender: () => {
        this.#failure.remove()
        this.#showStatus(done)
      },
      onError: (error) => {
        this.#trace.add('ui.failed', () => messageOf(error))
        fail(error)
      },
      // A handler's error is followed by a render, which must not pass for a success.
      onActionEnd: (action) => action.status === 'error' && fail(action.error),
    })
    this.#controller.signal.addEventListener('abort', session.destroy)
  }

  #fail(status: string, error: unknown): void {
    this.#failure.textContent = messageOf(error)
    this.#result.append(this.#failure)
    this.#showStatus(status, true)
    this.#failure.scrollIntoView({ block: 'nearest' })
  }

  #showStatus(text: string, isFailure = false): void {
    if (this.#status.textContent !== text) this.#status.textContent = text
    this.#status.classList.toggle('failed', isFailure)
  }
}
