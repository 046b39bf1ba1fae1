import { isObject } from '../mock/requests/common.js'

/** The same text for equal values, whatever the order of their keys. */
export function canonicalJson(value: unknown): string {
  const sorted = (_key: string, member: unknown) =>
    isObject(member)
      ? Object.fromEntries(Object.entries(member).sort(([a], [b]) => (a < b ? -1 : 1)))
      : member
  return JSON.stringify(value, sorted)
}
