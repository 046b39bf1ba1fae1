/** Numbers and times, as short text. */
import type { Usage } from '../../runtime/events.js'
import { now } from './api.js'
import { h } from './dom.js'

const MINUTE = 60_000
const HOUR = 60 * MINUTE
const DAY = 24 * HOUR

const WHOLE = new Intl.NumberFormat('en-US')
const SHORT = new Intl.NumberFormat('en-US', { notation: 'compact', maximumSignificantDigits: 3 })
const DOLLARS = { style: 'currency', currency: 'USD' } as const
const CENTS = new Intl.NumberFormat('en-US', DOLLARS)
const FRACTIONS = new Intl.NumberFormat('en-US', { ...DOLLARS, maximumSignificantDigits: 2 })
const DATE = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'medium' })

export const whole = WHOLE.format
export const short = SHORT.format
export const date = DATE.format

export function dollars(cost: number | null): string {
  if (cost === null) return 'no price'
  return (cost > 0 && cost < 0.1 ? FRACTIONS : CENTS).format(cost)
}

export function duration(milliseconds: number): string {
  const time = Math.max(0, Math.round(milliseconds))
  const count = (unit: number, within = Number.POSITIVE_INFINITY) =>
    Math.floor((time % within) / unit)
  if (time < 1000) return `${time} ms`
  if (time < MINUTE) return `${Number((time / 1000).toPrecision(3))} s`
  if (time < HOUR) return `${count(MINUTE)}m ${count(1000, MINUTE)}s`
  if (time < DAY) return `${count(HOUR)}h ${count(MINUTE, HOUR)}m`
  return `${count(DAY)}d ${count(HOUR, DAY)}h`
}

function age(milliseconds: number): string {
  if (milliseconds < MINUTE) return 'just now'
  if (milliseconds < HOUR) return `${Math.floor(milliseconds / MINUTE)} min ago`
  if (milliseconds < 2 * DAY) return `${Math.floor(milliseconds / HOUR)} h ago`
  return `${Math.floor(milliseconds / DAY)} days ago`
}

export function ago(time: number): HTMLElement {
  return h('time', { title: date(time) }, age(now() - time))
}

export function spent({ input_tokens, output_tokens, cost }: Usage): string {
  const tokens = `${short(input_tokens)} in, ${short(output_tokens)} out`
  return cost === null ? tokens : `${tokens}, ${dollars(cost)}`
}
