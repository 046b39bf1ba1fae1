/** What is said over a watcher's WebSocket. Nothing here keeps state, so a socket may outlive its process. */
import type { SessionService } from '../agent/service.js'
import type { LoggedEvent } from '../runtime/events.js'
import { type Action, type Grant, unauthorized } from './access.js'
import { type Call, type Fields, parseFields } from './call.js'
import { COMMAND_FIELDS, type CommandName, perform } from './commands.js'
import { failureOutcome, invalid } from './errors.js'

/** Why a socket was opened, as plain JSON. Accept it with `protocol` as its subprotocol, if there is one. */
export type SocketIntent = WatchIntent | HandIntent

export interface WatchIntent {
  kind: 'watch'
  session: string
  after: number
  may: Action[]
  may_answer?: Call['may_answer']
  /** It may hold a private context, so keep an intent out of URLs and logs. */
  grant?: Grant | undefined
  /** Close the socket at a larger frame. */
  frame_bytes: number
  show_errors?: boolean | undefined
  protocol?: string | undefined
}

export interface HandIntent {
  kind: 'hand'
  session: string
  name?: string | undefined
  protocol?: string | undefined
}

export function eventFrame(event: LoggedEvent): string {
  return JSON.stringify({ type: 'event', ...event })
}

type Rights = Pick<WatchIntent, 'may' | 'may_answer' | 'grant'>

async function checkRight(
  session: SessionService,
  rights: Rights,
  command: CommandName,
  fields: Fields,
) {
  if (rights.may.includes(command)) return
  if (command !== 'approve' && command !== 'resolve') {
    throw unauthorized(`this socket may not ${command}`)
  }
  const tools = rights.may_answer?.[command] ?? []
  const call = tools.length > 0 ? await session.call(fields.call_id as string) : null
  if (call && tools.includes(call.tool)) return
  const route = command === 'approve' ? 'approvals' : 'results'
  throw unauthorized(`this socket may not ${command} that call; POST /${route}/<call_id> asks anew`)
}

/** Carries out a watcher's frame and gives the frame to answer with. It never rejects. */
export async function answerFrame(
  session: SessionService,
  rights: Rights,
  frame: unknown,
): Promise<string> {
  let ref: unknown
  try {
    if (typeof frame !== 'string') throw invalid('a frame must be text')
    const { type, ref: given, ...fields } = parseFields(frame)
    if (given instanceof Object) throw invalid("a frame's ref must be a string or a number")
    ref = given
    if (typeof type !== 'string' || !Object.hasOwn(COMMAND_FIELDS, type)) {
      throw invalid(`a frame's type is one of ${Object.keys(COMMAND_FIELDS).join(', ')}`)
    }
    const command = type as CommandName
    await checkRight(session, rights, command, fields)
    const outcome = await perform(session, command, fields, rights.grant ?? {})
    return JSON.stringify({ type: 'reply', ref, ...outcome })
  } catch (error) {
    return JSON.stringify({ type: 'reply', ref, ...failureOutcome(error) })
  }
}
