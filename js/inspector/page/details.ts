/** One item in full, and the request that the model was sent. */
import { ApiError, messageOf, now, path, read } from './api.js'
import { button, type Child, h } from './dom.js'
import { date, dollars, duration, whole } from './format.js'
import type { History } from './history.js'
import { titleOf, type WholeItem } from './items.js'
import { badge } from './parts.js'
import { refresh } from './screen.js'
import { valueBlock } from './value.js'

interface SentRequest {
  body: object | null
  notes: string[]
}

function facts(item: WholeItem): HTMLElement {
  const { kind, start, end, running_at, first_output_at, usage } = item
  const cached = usage?.cache_read_tokens ? `, ${whole(usage.cache_read_tokens)} cached` : ''
  const known = Object.entries({
    Started: date(start),
    [end === null ? 'So far' : 'Took']: duration((end ?? now()) - start),
    'Ran after': running_at !== undefined && running_at > start && duration(running_at - start),
    'First output': first_output_at !== undefined && duration(first_output_at - start),
    Tokens: usage && `${whole(usage.input_tokens)} in${cached}, ${whole(usage.output_tokens)} out`,
    Cost: usage && dollars(usage.cost),
    Cause: (kind === 'retry' || kind === 'compaction') && item.name,
    Id: kind === 'turn' ? item.request_id : item.call_id,
    'Answered by': item.by,
    Reason: item.reason,
  })
  const pairs = known.map(
    ([name, value]) =>
      value && h('div', { 'data-key': name }, h('dt', {}, name), h('dd', {}, value)),
  )
  return h('dl', {}, pairs)
}

function values(item: WholeItem): Child {
  const { id, kind, input, output, reasoning, error, preview } = item
  const isTurn = kind === 'turn' || kind === 'subagent' || kind === 'steer'
  const code = kind === 'cell' ? (input as { code?: unknown } | undefined)?.code : undefined
  return Object.entries({
    [item.status === 'refused' ? 'Why the edit was refused' : 'Error']: error,
    ...(item.edited
      ? { Asked: item.asked ?? input, 'Edited to': item.edit ?? input }
      : { [isTurn ? 'Prompt' : 'Input']: code ?? input }),
    Reasoning: reasoning,
    [isTurn || kind === 'request' ? 'Reply' : 'Result']: output === error ? undefined : output,
    Detail: kind === 'compaction' ? preview : undefined,
  }).map(([label, value]) => value !== undefined && valueBlock(id, label, value))
}

export class Details {
  readonly id: string
  readonly #history: History
  #wantsRequest = false
  #request: SentRequest | undefined
  #problem: string | undefined

  constructor(history: History, id: string) {
    this.#history = history
    this.id = id
  }

  /** A failure that will not pass is shown here, and leaves the rest of the screen alone. */
  async load(signal: AbortSignal): Promise<void> {
    if (this.#problem !== undefined) return
    try {
      await this.#history.readWhole(signal, this.id)
      if (!this.#wantsRequest) return
      const route = path`sessions/${this.#history.session}/timeline/${this.id}/request`
      this.#request ??= await read<SentRequest>(route, signal)
    } catch (error) {
      if (!(error instanceof ApiError) || error.isPassing) throw error
      this.#problem = messageOf(error)
    }
  }

  view(close: () => void): HTMLElement {
    const loaded = this.#history.whole(this.id)
    const item = this.#history.items.find(({ id }) => id === this.id) ?? loaded
    return h(
      'section.details',
      { 'data-key': this.id, 'aria-label': 'Details', tabindex: 0 },
      h(
        'header.top',
        {},
        h('h2', {}, item ? titleOf(item) : 'Details'),
        item && badge(item.status),
        button('Close', close, 'quiet'),
      ),
      item && facts(loaded ?? item),
      loaded && [values(loaded), loaded.kind === 'request' && this.#sent()],
      this.#problem !== undefined && h('p.problem', { role: 'alert' }, this.#problem),
    )
  }

  #sent(): Child {
    if (!this.#request) {
      return button('Show the request', () => {
        this.#wantsRequest = true
        this.#problem = undefined
        refresh()
      })
    }
    const { body, notes } = this.#request
    return [
      notes.map((note) => h('p.hint', {}, note)),
      body && valueBlock(this.id, 'Request', body),
    ]
  }
}
