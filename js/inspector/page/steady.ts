/**
 * A button with `data-steady` works only once it has been in view, in one place, for a moment.
 * Until then a click on it was meant for whatever was there before.
 */
import { notify } from './notice.js'

const STEADY_MS = 1000
/** A font, a dialog or a new window size moves or covers a button without a drawing. */
const CHECK_MS = 100

const sightings = new WeakMap<Element, { place: string; since: number }>()

/** Empty if it cannot be seen. */
function placeOf(button: Element): string {
  const { x, y, width, height } = button.getBoundingClientRect()
  const isOnTop = document.elementFromPoint(x + width / 2, y + height / 2) === button
  return isOnTop && !document.hidden ? `${Math.round(x)} ${Math.round(y)}` : ''
}

export function checkSteadiness(): void {
  const now = performance.now()
  for (const button of document.querySelectorAll('[data-steady]')) {
    const place = placeOf(button)
    const last = sightings.get(button)
    const since = place !== '' && place === last?.place ? last.since : now
    sightings.set(button, { place, since })
    const isEarly = String(now - since < STEADY_MS)
    if (button.ariaDisabled !== isEarly) button.ariaDisabled = isEarly
  }
}

/** Enter and Space click too. */
function stopEarlyClick(event: MouseEvent): void {
  checkSteadiness()
  if (!(event.target as Element).closest('[data-steady][aria-disabled="true"]')) return
  event.preventDefault()
  event.stopPropagation()
  notify('Not approved: this call has just appeared or moved. Check it, and try again.', 'failed')
}

export function watchSteadiness(): void {
  setInterval(checkSteadiness, CHECK_MS)
  document.addEventListener('visibilitychange', checkSteadiness)
  document.addEventListener('scroll', checkSteadiness, { capture: true })
  document.addEventListener('click', stopEarlyClick, { capture: true })
}

export function steady(button: HTMLElement): HTMLElement {
  button.dataset.steady = ''
  button.ariaDisabled = 'true'
  return button
}
