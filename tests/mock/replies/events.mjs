/** The events of one reply, with names for the places between them where a fault can be put. */
export class EventList {
  /** `{name?, data}` with `data` as text, or `{gate}`. */
  steps = []
  /** The number of steps ahead of each named point. */
  points = {}

  add(data, name = data.type) {
    this.steps.push({ name, data: typeof data === 'string' ? data : JSON.stringify(data) })
  }

  /** Only the first use of a name counts. */
  mark(point) {
    this.points[point] ??= this.steps.length
  }

  /** Calls `send` for each delta, keeps the gates among them, and marks `point` after the first. */
  stream(deltas, point, send) {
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

export function sseText({ name, data }) {
  return name ? `event: ${name}\ndata: ${data}\n\n` : `data: ${data}\n\n`
}
