/** Places the moments of one turn along its row of the timeline. */
import type { Item } from './items.js'

type Span = [start: number, end: number]

export interface Scale {
  length_ms: number
  /** Whether any wait is drawn shorter than it was. */
  isShortened: boolean
  /** From 0 to 1. */
  place(time: number): number
}

/** A shortened wait is as long as this part of the time that is left. */
const WAIT_SHARE = 0.1

/** The stretches in which the turn was queued, waited or lay crashed, in order and apart. */
function waitsOf(items: readonly Item[], now: number): Span[] {
  const spans = items.flatMap(({ kind, start, end, running_at }): Span[] => {
    if (kind === 'turn') return [[start, running_at ?? end ?? now]]
    return ['wait', 'retry', 'crash'].includes(kind) ? [[start, end ?? now]] : []
  })
  let reached = 0
  return spans
    .sort(([one], [other]) => one - other)
    .map(([start, end]) => {
      const from = Math.max(start, reached)
      reached = Math.max(from, end)
      return [from, reached]
    })
}

export function scaleOf(items: readonly Item[], now: number, shortensWaits: boolean): Scale {
  const first = items.reduce((least, { start }) => Math.min(least, start), Number.POSITIVE_INFINITY)
  const last = items.reduce((most, { end }) => Math.max(most, end ?? now), first)
  const waits = shortensWaits ? waitsOf(items, now) : []
  const working = waits.reduce((left, [start, end]) => left - (end - start), last - first)
  const longest = Math.max(1, working * WAIT_SHARE)
  const long = waits.filter(([start, end]) => end - start > longest)
  const drawn = (time: number) =>
    long.reduce((length, [start, end]) => {
      const passed = Math.max(0, Math.min(time, end) - start)
      return length - passed * (1 - longest / (end - start))
    }, time - first)
  const whole = Math.max(1, drawn(last))
  return {
    length_ms: last - first,
    isShortened: long.length > 0,
    place: (time) => Math.max(0, Math.min(1, drawn(time) / whole)),
  }
}
