/** Tells how an action went. */
import { messageOf } from './api.js'

const SHOWN_MS = { done: 4000, failed: 15_000 }

let timer: ReturnType<typeof setTimeout> | undefined

export function notify(text: string, outcome: keyof typeof SHOWN_MS = 'done'): void {
  const notice = document.getElementById('notice') as HTMLElement
  notice.textContent = text
  notice.dataset.status = outcome
  clearTimeout(timer)
  timer = setTimeout(() => notice.replaceChildren(), SHOWN_MS[outcome])
}

export async function attempt(action: () => Promise<unknown>, done: string): Promise<void> {
  try {
    await action()
    notify(done)
  } catch (error) {
    notify(messageOf(error), 'failed')
  }
}
