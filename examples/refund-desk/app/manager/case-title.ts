import { findUser } from '@/lib/shop'

/** A case's session is named `ada`, `closed-ada-<time>` or `imported-case-<time>`. */
export function caseTitle(session: string): string {
  const [, state, id = session, time] = /^(closed|imported)-(.+)-(\d+)$/.exec(session) ?? []
  const name = findUser(id)?.name ?? 'A case'
  return state ? `${name}, ${state} on ${new Date(Number(time)).toDateString()}` : name
}
