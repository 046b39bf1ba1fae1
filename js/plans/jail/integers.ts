/** The rules of sandbox/engine/integers.h, for a plan that uses the host's built-ins. */

type Callable = (this: unknown, ...args: unknown[]) => unknown

const LONG_INTEGER = /^\s*[-+]?0*(\d{16,})(?![\de]|\.\d)/i
const WRITTEN_NUMBER = /[\d.]+e\+\d+|\d{16,}/g

/** Engines from before 2025 lack it, and the source that a reviver is given. */
const { rawJSON } = JSON as { rawJSON?: (text: string) => unknown }

/** The digits of the integer in `source`, if `number` is written with others. */
function lostDigits(number: unknown, source: unknown): string | undefined {
  if (typeof number !== 'number' || !(Math.abs(number) > Number.MAX_SAFE_INTEGER)) return undefined
  if (typeof source !== 'string' && typeof source !== 'bigint') return undefined
  const [, digits] = LONG_INTEGER.exec(String(source).replaceAll('_', '')) ?? []
  return digits === String(Math.abs(number)) ? undefined : digits
}

export class PlanIntegers {
  /** How each rounded integer is written, and its true digits. */
  readonly #rounded = new Map<string, string>()
  readonly #replacements = new Map<unknown, unknown>([
    [JSON.parse, parse],
    [JSON.stringify, stringify],
    ...([Number, parseInt, parseFloat] as Callable[]).map((convert): [unknown, Callable] => [
      convert,
      (...args) => this.note(convert(...args), args[0]),
    ]),
  ])

  /** What to call in place of `callee`, which most often is itself. */
  readonly exact = (callee: unknown): unknown => this.#replacements.get(callee) ?? callee

  /** Gives `number`, which was made of `source`. */
  note(number: unknown, source: unknown): unknown {
    const digits = lostDigits(number, source)
    if (digits) this.#rounded.set(String(Math.abs(number as number)), digits)
    return number
  }

  /** Throws if `input` holds a rounded integer, as a number or in text. */
  check(input: unknown): void {
    if (this.#rounded.size === 0) return
    const json = JSON.stringify(input, (_, value) => (typeof value === 'bigint' ? null : value))
    for (const written of json?.match(WRITTEN_NUMBER) ?? []) {
      const digits = this.#rounded.get(written)
      if (!digits) continue
      throw new RangeError(`a Number cannot hold ${digits} exactly: keep it a BigInt or a string`)
    }
  }
}

function parse(text: string, reviver?: Callable): unknown {
  if (!/\d{16}/.test(text)) return JSON.parse(text, reviver)
  return JSON.parse(text, function (key, value, context?: { source?: string }) {
    if (!context && Math.abs(value) > Number.MAX_SAFE_INTEGER && typeof value === 'number') {
      throw new RangeError('This browser cannot read a JSON integer past 2^53 exactly')
    }
    const exact = lostDigits(value, context?.source) ? BigInt(context?.source as string) : value
    return typeof reviver === 'function' ? reviver.call(this, key, exact, context) : exact
  })
}

function stringify(value: unknown, replacer?: Callable, space?: number): string {
  if (!rawJSON || Array.isArray(replacer)) return JSON.stringify(value, replacer, space)
  function replace(this: unknown, key: string, member: unknown): unknown {
    const given = typeof replacer === 'function' ? replacer.call(this, key, member) : member
    const isLong = typeof given === 'bigint' && !Number.isSafeInteger(Number(given))
    return isLong ? rawJSON?.(String(given)) : given
  }
  return JSON.stringify(value, replace, space)
}
