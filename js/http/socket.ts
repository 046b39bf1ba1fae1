/** What is said over a watcher's WebSocket. Nothing here keeps state, so a socket may outlive its process. */
import type { SessionService } from '../agent/service.js'
import type { LoggedEvent } from '../runtime/events.js'
import { type Action, parseFields } from './call.js'
import { COMMAND_FIELDS, type CommandName, perform } from './commands.js'
import { failureOutcome, HttpError, invalid } from './errors.js'

/** Why a socket was opened, as plain JSON. Accept it with `protocol` as its subprotocol, if there is one. */
export type SocketIntent = WatchIntent | HandIntent

export interface WatchIntent {
  kind: 'watch'
  session: string
  after: number
  may: Action[]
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

/** Carries out a watcher's frame and gives the frame to answer with. It never rejects. */
export async function answerFrame(
  session: SessionService,
  { may }: Pick<WatchIntent, 'may'>,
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
    if (!may.includes(command)) {
      throw new HttpError(401, 'unauthorized', `this socket may not ${command}`)
    }
    return JSON.stringify({ type: 'reply', ref, ...(await perform(session, command, fields)) })
  } catch (error) {
    return JSON.stringify({ type: 'reply', ref, ...failureOutcome(error) })
  }
}
