/** Only Node has a limit on descriptors to go by. */
export function descriptorLimit(): number | undefined {
  return undefined
}
