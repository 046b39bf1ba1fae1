import type { Fields } from '../wire.js'
import type { ReplyBlock, Step, WireEvent } from './plan.js'
/** The events of one reply, with names for the places between them where a fault can be put. */
export class EventList {
  readonly steps: Step[] = []
  /** The number of steps ahead of each named point. */
  readonly points: Record<string, number> = {}

  add(data: (Fields & { type?: string }) | string): void {
    this.steps.push(
      typeof data === 'string' ? { data } : { name: data.type, data: JSON.stringify(data) },
    )
  }

  /** Only the first use of a name counts. */
  mark(point: string): void {
    this.points[point] ??= this.steps.length
  }

  /** Calls `send` for each delta, keeps the gates among them, and marks `point` after the first. */
  stream(deltas: ReplyBlock['deltas'], point: string, send: (delta: string) => void): void {
    for (const delta of deltas) {
      if (typeof delta === 'string') {
        send(delta)
        this.mark(point)
      } else {
        this.steps.push({ gate: delta })
      }
    }
  }
}

export function sseText({ name, data }: WireEvent): string {
  return name ? `event: ${name}\ndata: ${data}\n\n` : `data: ${data}\n\n`
}
