/**
 * The alarm that a subclass sees. It behaves as Cloudflare's, but its time is kept in a row, and `Alarm` rings it.
 * The row stays until the handler has returned, so a crash repeats the handler.
 */
import type { AlarmInfo, AlarmMethods, ObjectStorage } from './platform.js'

/** As Cloudflare retries a handler that throws. */
const MOST_RETRIES = 6
const FIRST_RETRY_MS = 2000

const CREATE =
  'CREATE TABLE IF NOT EXISTS cairn_alarm (id INTEGER PRIMARY KEY, at INTEGER, retries INTEGER)'
const WRITE = 'INSERT OR REPLACE INTO cairn_alarm VALUES (1, ?, ?)'

type Handler = (info: AlarmInfo) => unknown

export class ApplicationAlarm {
  readonly #sql: ObjectStorage['sql']
  readonly #handler: Handler | undefined
  readonly #ringBy: (time: number) => Promise<void>
  #running: Promise<void> | undefined
  /** Whether the row is that of the handler which runs now. */
  #isTaken = false

  /** Takes the place of the alarm methods of `storage`, and of its transactions. */
  constructor(
    storage: ObjectStorage,
    handler: Handler | undefined,
    ringBy: (time: number) => Promise<void>,
  ) {
    this.#sql = storage.sql
    this.#handler = handler
    this.#ringBy = ringBy
    const methods: AlarmMethods = {
      getAlarm: async () => (this.#isTaken ? null : (this.#read()?.at ?? null)),
      setAlarm: (time) => this.#set(Math.ceil(Number(time))),
      deleteAlarm: async () => this.#delete(),
    }
    const transaction = storage.transaction.bind(storage)
    Object.assign(storage, methods)
    storage.transaction = (body) => transaction((inner) => body(Object.assign(inner, methods)))
  }

  /** When the handler is next called for. While it runs, that is not known. */
  get dueAt(): number {
    return (this.#running ? undefined : this.#read()?.at) ?? Number.POSITIVE_INFINITY
  }

  /** Resolves when the handler is not running. */
  async ringIfDue(): Promise<void> {
    if (this.dueAt <= Date.now()) {
      this.#running = this.#ring().finally(() => {
        this.#running = undefined
        return this.#ringBy(this.dueAt)
      })
    }
    await this.#running
  }

  async #ring(): Promise<void> {
    const { at = 0, retries = 0 } = this.#read() ?? {}
    this.#isTaken = true
    try {
      await this.#handler?.({ isRetry: retries > 0, retryCount: retries, scheduledTime: at })
    } catch (error) {
      console.error('cairn: alarm() threw', error)
      // The row is gone if the handler has deleted everything.
      if (this.#isTaken && retries < MOST_RETRIES && this.#read()) {
        this.#write(Date.now() + FIRST_RETRY_MS * 2 ** retries, retries + 1)
      }
    }
    if (this.#isTaken) this.#delete()
  }

  async #set(time: number): Promise<void> {
    if (!this.#handler) throw new TypeError('setAlarm() needs an alarm() method in your class')
    if (!Number.isSafeInteger(time) || time <= 0) {
      throw new TypeError('setAlarm() takes a Date, or milliseconds since 1970')
    }
    this.#write(time, 0)
    await this.#ringBy(time)
  }

  #write(at: number, retries: number): void {
    this.#isTaken = false
    this.#sql.exec(CREATE)
    this.#sql.exec(WRITE, String(at), String(retries))
  }

  #delete(): void {
    this.#isTaken = false
    if (this.#read()) this.#sql.exec('DELETE FROM cairn_alarm')
  }

  #read(): { at: number; retries: number } | undefined {
    try {
      const [row] = this.#sql.exec('SELECT at, retries FROM cairn_alarm').raw()
      return row && { at: Number(row[0]), retries: Number(row[1]) }
    } catch (error) {
      // Most objects never set an alarm, and do not pay for the table.
      if (String(error).includes('no such table')) return undefined
      throw error
    }
  }
}
