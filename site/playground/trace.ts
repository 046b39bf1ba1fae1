import type { CodePlanConsole } from 'cairn-agent/plans/code-plan'
import type { RuntimeEvent } from 'cairn-agent/plans/runtime'
import { byId, element, following } from '../shared/dom.js'
import { format } from './format.js'

/** A plan can call and log far faster than a page can show. */
const MAX_ROWS = 500
const MAX_CHARACTERS = 500_000

function summary(event: RuntimeEvent): string {
  switch (event.type) {
    case 'plan.started':
      return event.executorId
    case 'tool.started':
      return event.input === undefined ? event.tool : `${event.tool} ${format(event.input)}`
    case 'tool.completed':
      return event.tool
    case 'tool.failed':
      return event.error.message
    default:
      return ''
  }
}

/** The events and logs of one run. */
export class Trace {
  readonly #feed = byId('trace')
  readonly #rest = element('p', 'hint')
  #rows = 0
  #characters = 0
  #omitted = 0

  /** It takes the place of `plan.console` events, whose values are clipped. */
  readonly console: CodePlanConsole = {
    debug: (...args) => this.#log('debug', args),
    log: (...args) => this.#log('log', args),
    info: (...args) => this.#log('info', args),
    warn: (...args) => this.#log('warn', args),
    error: (...args) => this.#log('error', args),
  }

  constructor() {
    this.#feed.replaceChildren()
  }

  show(event: RuntimeEvent): void {
    if (event.type.startsWith('plan.')) this.#append(event.type, summary(event))
    else this.add(event.type, () => summary(event))
  }

  add(type: string, describe: () => string): void {
    if (this.#rows < MAX_ROWS && this.#characters < MAX_CHARACTERS) {
      this.#append(type, describe())
      return
    }
    this.#rest.textContent = `Not shown: ${++this.#omitted} more.`
    if (this.#omitted === 1) following(this.#feed, () => this.#feed.append(this.#rest))
  }

  #log(level: string, args: unknown[]): void {
    this.add(`console.${level}`, () => args.map((value) => format(value)).join(' '))
  }

  #append(type: string, detail: string): void {
    this.#rows++
    this.#characters += detail.length
    const row = element(
      'p',
      'row',
      element('span', 'type', type),
      element('span', 'detail', detail),
    )
    row.dataset.type = type
    following(this.#feed, () => this.#feed.append(row))
  }
}
