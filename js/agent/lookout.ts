import type { Driver } from './driver.js'

const ROUND_MS = 250
const DRIVERS_PER_ROUND = 64

/**
 * Has drivers look for what other processes wrote. Each runtime would do that four times a second on its
 * own, and a thousand of them would leave no time for work. Here a crowd takes turns.
 */
export class Lookout {
  /** Next in turn first. */
  readonly #drivers = new Set<Driver>()
  #timer: ReturnType<typeof setInterval> | undefined

  update(driver: Driver): void {
    if (driver.isDriving) {
      this.#drivers.add(driver)
      this.#timer ??= setInterval(() => this.#round(), ROUND_MS)
    } else if (this.#drivers.delete(driver) && this.#drivers.size === 0) {
      clearInterval(this.#timer)
      this.#timer = undefined
    }
  }

  #round(): void {
    for (const driver of [...this.#drivers].slice(0, DRIVERS_PER_ROUND)) {
      this.#drivers.delete(driver)
      this.#drivers.add(driver)
      driver.look()
    }
  }
}
