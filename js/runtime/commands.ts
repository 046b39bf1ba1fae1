/** What takes several commands, or a value that JSON lacks, for every kind of session. */
import type { ExportPage, MessagesOptions, PruneOptions, TurnContext } from './events.js'
import { HostFailure, refuseUnknown } from './failure.js'
import { type Lines, lineParts, PART_LENGTH } from './line-parts.js'
import type { UiMessage } from './ui-messages.js'

/** Sends one command, given its fields but `scope`. */
export type SendFields<Result> = (fields: object) => Promise<Result>

/** Anything but a time is left for the core to refuse. As JSON, an invalid `Date` would be no time at all. */
export function epochMs(field: string, time: Date | number | undefined): number | undefined {
  if (typeof time === 'number') return Math.ceil(time)
  if (!(time instanceof Date)) return time
  if (!Number.isNaN(time.getTime())) return time.getTime()
  throw new HostFailure(`\`${field}\` is an invalid Date`, 'invalid')
}

/** Spreading anything else would leave every default in force. */
export function checkObject<Options>(method: string, options: Options): Options {
  const isObject = typeof options === 'object' && options !== null
  if (isObject && !Array.isArray(options) && !(options instanceof Date)) return options
  throw new HostFailure(`${method}() takes its options as an object`, 'invalid')
}

export function pruneCommand(options: PruneOptions): object {
  return { prune: { ...checkObject('prune', options), before: epochMs('before', options.before) } }
}

export async function readMessages(
  send: SendFields<{ messages: UiMessage[]; next_before: string | null }>,
  options: MessagesOptions,
): Promise<UiMessage[]> {
  const pages: UiMessage[][] = []
  let { limit, before } = checkObject('messages', options)
  do {
    const { messages, next_before } = await send({ ...options, limit, before })
    pages.push(messages)
    // Each turn has one reply.
    if (limit) limit -= messages.filter(({ role }) => role === 'assistant').length
    before = next_before ?? undefined
  } while (before !== undefined && limit !== 0)
  return pages.reverse().flat()
}

/** A page is read only when the one before has been taken. */
export async function* exportLines(send: SendFields<ExportPage>): AsyncGenerator<string, void> {
  for (let after: string | undefined; ; ) {
    const { lines, next_cursor, has_more } = await send({ after })
    yield lines
    if (!has_more) return
    after = next_cursor
  }
}

export interface ImportOptions {
  /** An export has no contexts. This one is for the turns that had one, which fail without it. */
  context?: TurnContext | undefined
}

interface Imported {
  session_id: string
  next_cursor?: string
}

/** A long text or a stream goes in parts, so other commands may come between them. */
export async function importLines(
  send: SendFields<Imported>,
  lines: Lines,
  options: ImportOptions = {},
): Promise<{ session_id: string }> {
  refuseUnknown('import()', checkObject('import', options), ['context'])
  const isStream = Symbol.iterator in Object(lines) || Symbol.asyncIterator in Object(lines)
  if (typeof lines === 'string' ? lines.length <= PART_LENGTH : !isStream)
    return send({ ...options, lines })

  let result: Imported | undefined
  try {
    for await (const part of lineParts(lines)) {
      result = await send({ ...options, ...part, after: result?.next_cursor })
    }
  } catch (error) {
    // The core discards an import that is given a wrong line, even after its end.
    if (result) await send({ lines: '!', after: result.next_cursor }).catch(() => {})
    throw error
  }
  return result as Imported
}
