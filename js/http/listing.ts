/** The routes that list across sessions. Each shows only what the asker may see. */
import { accessTo, type Guard, type Question } from './access.js'
import type { Call, Lookup } from './call.js'
import { invalid, respond } from './errors.js'

type Entry = { session: string } & Record<string, unknown>

interface List {
  /** The member of the answer that holds the entries. */
  key: string
  /** The fields of an entry that make its cursor, with their types. */
  place: Record<string, 'number' | 'string'>
}

const CALL_PLACE = { created_at: 'number', session: 'string', call_id: 'string' } as const

const LISTS = {
  approvals: { key: 'approvals', place: CALL_PLACE },
  inbox: { key: 'calls', place: CALL_PLACE },
  sessions: { key: 'sessions', place: { used_at: 'number', session: 'string' } },
} satisfies Record<string, List>

type Listing = Call & { operation: keyof typeof LISTS }

const LARGEST_SCAN = 1000

export function isListing(call: Call): call is Listing {
  return Object.hasOwn(LISTS, call.operation)
}

/** The entry after which the page begins. */
export function placeOf<Place>({ operation, mark }: Listing): Place | undefined {
  if (!mark) return undefined
  const fields = Object.entries(LISTS[operation].place)
  try {
    const values = JSON.parse(mark)
    const fits = ([, type]: [string, string], at: number) =>
      type === 'number' ? Number.isSafeInteger(values[at]) : typeof values[at] === type
    if (fields.every(fits))
      return Object.fromEntries(fields.map(([name], at) => [name, values[at]])) as Place
  } catch {
    // Refused below, like any other that is no cursor.
  }
  throw invalid('after must be the next_after of the page before')
}

async function maySee(entry: Entry, guard: Guard): Promise<boolean> {
  const { session } = entry
  if (await guard.ask({ session, action: 'read' })) return true
  const question = { action: 'approve', ...entry } as unknown as Question
  return 'call_id' in entry && (await guard.ask(accessTo(session, question))) !== undefined
}

/** It reads on past hidden entries, since a cursor that stopped at one would give away its session. */
export async function visibleEntries(call: Listing, guard: Guard, lookUp: Lookup) {
  const { key, place } = LISTS[call.operation]
  const shown: Entry[] = []
  const page = (next_after: string | null) =>
    respond({ status: 200, body: { [key]: shown, next_after } })
  if (call.limit === 0) throw invalid('limit must be at least 1')
  for (let { mark, limit } = call; ; limit = Math.min(limit * 4, LARGEST_SCAN)) {
    const entries = await lookUp<Entry[]>({ ...call, mark, limit })
    if (entries.length === 0) return page(null)
    for (const entry of entries) {
      mark = JSON.stringify(Object.keys(place).map((name) => entry[name]))
      if ((await maySee(entry, guard)) && shown.push(entry) >= call.limit) return page(mark)
    }
  }
}
