/** JSON that says all that its value did. */
import { HostFailure } from './failure.js'

/** Such as `Map` or `Promise`, also for a value of another realm. */
export function typeName(value: unknown): string {
  return Object.prototype.toString.call(value).slice('[object '.length, -1)
}

/** What `JSON.stringify` would drop, or write as `null` or `{}`. */
function describeLoss(value: unknown): string | undefined {
  if (typeof value === 'function' || typeof value === 'symbol' || typeof value === 'bigint') {
    return `cannot be a ${typeof value}`
  }
  if (typeof value === 'number')
    return Number.isFinite(value) ? undefined : `must be a number, and not ${value}`
  if (typeof value !== 'object' || value === null || Array.isArray(value)) return undefined
  const type = typeName(value)
  return type === 'Object' || type === 'Module'
    ? undefined
    : `must be JSON, and not of type ${type}`
}

/** Throws a `HostFailure` of that kind, so that no setting or field is silently left out. */
export function strictJson(value: object, kind: string): string {
  return JSON.stringify(value, (key, member: unknown) => {
    const loss = describeLoss(member)
    if (loss) throw new HostFailure(`\`${key}\` ${loss}`, kind)
    return member
  })
}
