/** The four commands, as requests and socket frames both give them. The core checks their fields. */
import type { SessionService } from '../agent/service.js'
import type { Decision, Prompt, Submission, TurnView } from '../runtime/events.js'
import { checkNames, type Fields } from './call.js'
import { HttpError, notFound, type Outcome } from './errors.js'

export const COMMAND_FIELDS = {
  // Not `extra_body` or `provider_tools`, with which a client could choose the model or its tools.
  submit: ['request_id', 'prompt', 'compact', 'metadata', 'hand', 'temperature', 'tool_choice'],
  cancel: ['request_id'],
  steer: ['id', 'prompt'],
  approve: ['call_id', 'approved', 'reason'],
}

export type CommandName = keyof typeof COMMAND_FIELDS

/** A report with the rest of its view beside it, less what only concerns the server. */
export function describeTurn({ report, owner: _owner, ...view }: TurnView): object {
  return { ...report, ...view }
}

/** 202 says that the turn is unfinished. */
export function turnOutcome(turn: TurnView): Outcome {
  return { status: turn.last_seq === null ? 202 : 200, body: describeTurn(turn) }
}

export function orNotFound(turn: TurnView | null): TurnView {
  if (!turn) throw notFound('there is no such turn')
  return turn
}

function checkFields(command: CommandName, fields: Fields): void {
  checkNames(`${command} has no field`, Object.keys(fields), COMMAND_FIELDS[command])
}

export async function submit(session: SessionService, fields: Fields): Promise<TurnView> {
  checkFields('submit', fields)
  const request_id = fields.request_id ?? crypto.randomUUID()
  const result = await session.submit({ ...fields, request_id } as Submission)
  if (result.submitted === 'too_large') {
    const message = `the prompt is ${result.bytes} bytes, and the limit is ${result.limit}`
    throw new HttpError(413, 'too_large', message)
  }
  if (result.submitted === 'conflict') {
    throw new HttpError(409, 'conflict', 'that id belongs to a turn with another prompt')
  }
  return result.turn
}

export async function perform(
  session: SessionService,
  command: CommandName,
  fields: Fields,
): Promise<Outcome> {
  checkFields(command, fields)
  switch (command) {
    case 'submit':
      return turnOutcome(await submit(session, fields))
    case 'cancel':
      return turnOutcome(orNotFound((await session.cancel(fields.request_id as string)).turn))
    case 'steer': {
      const id = (fields.id ?? crypto.randomUUID()) as string
      if (await session.steer(id, fields.prompt as Prompt)) return { status: 202, body: { id } }
      throw new HttpError(409, 'conflict', 'no turn is running that could take it')
    }
    case 'approve': {
      const { call_id, ...decision } = fields as unknown as Decision & { call_id: string }
      if (await session.approve(call_id, decision)) return { status: 200, body: fields }
      throw new HttpError(409, 'conflict', 'that call is not waiting for an answer')
    }
  }
}
