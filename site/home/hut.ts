/** The world outside the runtime: a mountain hut's booking system, which remembers what it did. */

/** Slow enough that a visitor can destroy the runtime in the middle of a call. */
const CALL_MS = 1100
const EUROS_PER_BUNK = 32

function tool(name: string, description: string, fields: Record<string, string>) {
  const properties = Object.fromEntries(
    Object.entries(fields).map(([key, type]) => [key, { type }]),
  )
  const parameters = { type: 'object', properties, required: Object.keys(fields) }
  return { name, description, parameters }
}

export const TOOLS = [
  tool('reserve_bunks', 'Reserves bunks at the Col Hut', { bunks: 'integer', night: 'string' }),
  tool('charge_card', "Charges the guest's card", { euros: 'number' }),
  tool('send_email', 'Emails the guest', { subject: 'string' }),
  tool('check_records', 'Tells which of the other tools took effect for this request', {}),
]

export const INSTRUCTIONS =
  'You book bunks at the Col Hut: reserve, charge the card, then send an email. If the outcome of ' +
  'a call is unknown, check the records before you repeat it. Answer briefly, in plain text.'

type Input = Record<string, unknown>

const EFFECTS: Record<string, (input: Input) => object> = {
  reserve_bunks: ({ bunks }) => ({ booking: 'COL-417', euros: Number(bunks) * EUROS_PER_BUNK }),
  charge_card: ({ euros }) => ({ charged: euros }),
  send_email: () => ({ sent: true }),
}

export class Hut {
  readonly #changed: () => void
  #records: [tool: string, result: object][] = []

  constructor(changed: () => void) {
    this.#changed = changed
  }

  /** Nothing here guards against a repeat: a call that came twice would count twice. */
  async call(name: string, input: Input): Promise<object> {
    const result = EFFECTS[name]?.(input)
    if (result) {
      this.#records.push([name, result])
      this.#changed()
    }
    await new Promise((resolve) => setTimeout(resolve, CALL_MS))
    return result ?? Object.fromEntries(this.#records)
  }

  timesRun(name: string): number {
    return this.#records.filter(([tool]) => tool === name).length
  }

  get repeated(): boolean {
    return this.#records.some(([tool]) => this.timesRun(tool) > 1)
  }

  reset(): void {
    this.#records = []
    this.#changed()
  }
}
