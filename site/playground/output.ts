import type { CodePlanRunResult } from 'cairn-agent/plans/code-plan'
import { createDomPurifyGeneratedUiRenderer } from 'cairn-agent/plans/renderer/dom-purify'
import type { RuntimeEvent } from 'cairn-agent/plans/runtime'
import { createGeneratedUi, type GeneratedUi } from 'cairn-agent/plans/ui'
import { byId, element, following, messageOf } from '../shared/dom.js'
import generatedStyles from '../styles/generated.css?inline'

/** A plan can call and log far faster than a page can show. */
const MAX_ROWS = 500

const renderer = createDomPurifyGeneratedUiRenderer()
const generatedSheet = new CSSStyleSheet()
generatedSheet.replaceSync(generatedStyles)

/** Plans exchange some values that JSON lacks. */
function toJson(_key: string, value: unknown): unknown {
  if (typeof value === 'bigint') return `${value}n`
  if (value instanceof Map || value instanceof Set) return [...value]
  return value instanceof RegExp || value instanceof Error ? String(value) : value
}

function format(value: unknown, indent?: number): string {
  return typeof value === 'string' ? value : (JSON.stringify(value, toJson, indent) ?? '')
}

function summary(event: RuntimeEvent): string {
  switch (event.type) {
    case 'plan.started':
      return event.executorId
    case 'tool.started':
      return `${event.tool} ${format(event.input)}`
    case 'tool.completed':
      return event.tool
    case 'tool.failed':
      return event.error.message
    case 'plan.console':
      return event.args.map((value) => format(value)).join(' ')
    default:
      return ''
  }
}

/** What one run shows. It takes the place of the run before. */
export class Output {
  readonly #result = byId('result')
  readonly #trace = byId('trace')
  #interface: { destroy(): void } | undefined

  clear(): void {
    this.#interface?.destroy()
    this.#interface = undefined
    this.#result.replaceChildren()
    this.#trace.replaceChildren()
  }

  showEvent(event: RuntimeEvent): void {
    const trace = this.#trace
    if (trace.childElementCount === MAX_ROWS) trace.append(element('p', 'hint', 'And more.'))
    if (trace.childElementCount > MAX_ROWS) return
    const type = element('span', 'type', event.type)
    const row = element('p', 'row', type, element('span', 'detail', summary(event)))
    row.dataset.type = event.type
    following(trace, () => trace.append(row))
  }

  showOutcome(outcome: CodePlanRunResult): void {
    if (outcome.status === 'failed') {
      this.showFailure(outcome.error)
      return
    }
    const ui = createGeneratedUi(outcome.result)
    if (ui.isOk()) this.#mount(ui.unwrap())
    else this.#result.append(element('pre', '', format(outcome.result, 2) || 'Nothing.'))
  }

  showFailure(error: unknown): void {
    this.#result.querySelector('.failure')?.remove()
    this.#result.append(element('p', 'failure', messageOf(error)))
  }

  #mount(ui: GeneratedUi): void {
    // The shadow root keeps the plan's classes and ids apart from the page's.
    const shadow = this.#result.appendChild(element('div', '')).attachShadow({ mode: 'open' })
    shadow.adoptedStyleSheets = [generatedSheet]
    const target = shadow.appendChild(element('div', ''))
    this.#interface = renderer.mount(target, ui, { onError: (error) => this.showFailure(error) })
  }
}
