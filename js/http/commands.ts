/** The commands that requests and socket frames both give. The core checks their fields. */
import type { SessionService } from '../agent/service.js'
import type { Decision, Prompt, Submission, SubmitResult, TurnView } from '../runtime/events.js'
import { type AnswerAction, type Grant, isTexts, type Question, unauthorized } from './access.js'
import { checkNames, type Fields } from './call.js'
import { conflict, HttpError, invalid, notFound, type Outcome } from './errors.js'

export const COMMAND_FIELDS = {
  // Not `context`, nor `extra_body` or `provider_tools`, with which a client could choose the model or its tools.
  submit: [
    'request_id',
    'prompt',
    'compact',
    'metadata',
    'hand',
    'temperature',
    'tool_choice',
    'output',
    'tools',
    'at',
  ],
  cancel: ['request_id'],
  steer: ['id', 'prompt'],
  approve: ['call_id', 'approved', 'reason', 'input', 'by'],
  resolve: ['call_id', 'output', 'error'],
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

export function notWaiting(): HttpError {
  return conflict('that call is not waiting for an answer')
}

export function questionsOf({ approvals, suspended = [] }: TurnView): Question[] {
  return [
    ...approvals.map((call) => ({ ...call, action: 'approve' as const })),
    ...suspended.map((call) => ({ ...call, action: 'resolve' as const })),
  ]
}

function checkFields(command: CommandName, fields: Fields): void {
  checkNames(`${command} has no field`, Object.keys(fields), COMMAND_FIELDS[command])
}

export function turnOf(result: SubmitResult): TurnView {
  if (result.submitted === 'too_large') {
    const message = `the prompt is ${result.bytes} bytes, and the limit is ${result.limit}`
    throw new HttpError(413, 'too_large', message)
  }
  if (result.submitted === 'conflict')
    throw conflict('that id belongs to a turn with another prompt')
  return result.turn
}

/** A client may ask for fewer tools than it was granted, and never for others. */
function narrowTools(asked: unknown, granted: Grant['tools']): unknown {
  if (!granted || asked === undefined || asked === null) return granted ?? asked
  if (!isTexts(asked)) throw invalid('`tools` must be a list of names')
  const other = asked.find((name) => !granted.includes(name))
  if (other === undefined) return asked
  throw unauthorized(`\`tools\` has "${other.slice(0, 64)}", which this request may not use`)
}

export async function submit(
  session: SessionService,
  fields: Fields,
  grant: Grant,
): Promise<TurnView> {
  checkFields('submit', fields)
  const request_id = fields.request_id ?? crypto.randomUUID()
  const granted = { context: grant.context, tools: narrowTools(fields.tools, grant.tools) }
  return turnOf(await session.submit({ ...fields, ...granted, request_id } as Submission))
}

/** Gives whether the answer was recorded. */
export function answerOpenCall(
  session: SessionService,
  action: AnswerAction,
  { call_id, ...answer }: Fields,
  { by }: Grant,
): Promise<boolean> {
  const id = call_id as string
  if (action === 'resolve') return session.resolve(id, answer as { output: unknown })
  return session.approve(id, { ...answer, by: by ?? answer.by } as Decision)
}

export async function perform(
  session: SessionService,
  command: CommandName,
  fields: Fields,
  grant: Grant,
): Promise<Outcome> {
  checkFields(command, fields)
  switch (command) {
    case 'submit':
      return turnOutcome(await submit(session, fields, grant))
    case 'cancel':
      return turnOutcome(orNotFound((await session.cancel(fields.request_id as string)).turn))
    case 'steer': {
      const id = (fields.id ?? crypto.randomUUID()) as string
      if (await session.steer(id, fields.prompt as Prompt)) return { status: 202, body: { id } }
      throw conflict('no turn is running that could take it')
    }
    case 'approve':
    case 'resolve': {
      if (!(await answerOpenCall(session, command, fields, grant))) throw notWaiting()
      const by = command === 'approve' ? (grant.by ?? fields.by) : undefined
      return { status: 200, body: { ...fields, by } }
    }
  }
}
