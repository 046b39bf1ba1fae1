/** Frames that have arrived, and the one `remote_poll` that may be waiting for them. */

export type PollResult = { frames: string[] } | { closed: string } | null

export const MOVED = 'connection moved to a newer runtime'

export class FrameQueue {
  /** Of the frames that wait, in UTF-16 units. */
  size = 0
  #frames: string[] = []
  #closed: string | undefined
  #poll: { id: number; resolve(result: PollResult): void } | undefined

  poll(id: number): Promise<PollResult> {
    this.interrupt({ closed: MOVED })
    return new Promise((resolve) => {
      this.#poll = { id, resolve }
      this.flush()
    })
  }

  cancel(id: number): void {
    if (this.#poll?.id === id) this.interrupt(null)
  }

  /** Answers the waiting poll, if any, and leaves the queue as it is. */
  interrupt(result: PollResult): void {
    this.#poll?.resolve(result)
    this.#poll = undefined
  }

  /** Takes effect at the next `flush`. */
  push(frame: string): void {
    this.#frames.push(frame)
    this.size += frame.length
  }

  /** What has arrived is still delivered first. */
  close(reason: string): void {
    this.#closed = reason
    this.flush()
  }

  flush(): void {
    if (!this.#poll) return
    if (this.#frames.length > 0) {
      this.interrupt({ frames: this.#frames })
      this.#frames = []
      this.size = 0
    } else if (this.#closed !== undefined) {
      this.interrupt({ closed: this.#closed })
    }
  }
}
