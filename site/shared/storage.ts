/** A browser may forbid storage, and then even naming it throws. The pages work without it. */
export function withStorage<Value>(use: () => Value): Value | undefined {
  try {
    return use()
  } catch {
    return undefined
  }
}

/** Keeps a text for this tab, through a reload or a visit to another page. */
export function remember(name: string, text: string): void {
  withStorage(() => sessionStorage.setItem(`cairn/${name}`, text))
}

export function recall(name: string): string | undefined {
  return withStorage(() => sessionStorage.getItem(`cairn/${name}`)) ?? undefined
}

/** Gives a field what it held when this tab last showed it. */
export function keepField(field: HTMLInputElement | HTMLSelectElement): void {
  field.value = recall(field.id) ?? field.value
  field.addEventListener('input', () => remember(field.id, field.value))
}
