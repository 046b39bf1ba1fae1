/**
 * Edits and regenerations. The client keeps a message's id, but a turn's id is used once, so the versions
 * of the message `m` are the turns `m`, `m~1`, `m~2` and so on. Any of those ids leads to the latest.
 */
import { follow } from '../agent/follow.js'
import type { SessionService } from '../agent/service.js'
import type { Prompt, TurnView } from '../runtime/events.js'
import { HostFailure } from '../runtime/failure.js'
import type { Call } from './call.js'
import type { ChatMessage } from './chat-request.js'
import { runsApprovedCall, unfinishedTurns } from './chat-stream.js'
import { questionsOf, turnOf } from './commands.js'
import { conflict, invalid } from './errors.js'

const MAX_VERSIONS = 100
/** A retry has no message of its own, so this many turns are searched for one. */
const RETRY_TURNS = 16

async function findVersions(session: SessionService, request_id: string) {
  const named = await session.turn(request_id)
  if (!named) return undefined
  const [, stem = request_id, number = 0] = /^(.+)~(\d{1,3})$/s.exec(request_id) ?? []
  let latest = named
  for (let count = Number(number) + 1; count <= MAX_VERSIONS; count++) {
    const next_id = `${stem}~${count}`
    const turn = await session.turn(next_id)
    if (!turn) return { named, latest, stem, next_id }
    latest = turn
  }
  throw invalid(`a message can be edited or regenerated ${MAX_VERSIONS} times`)
}

/** The turn of the conversation's last message from a user. */
async function lastAsked(session: SessionService): Promise<TurnView | null> {
  for (const limit of [1, RETRY_TURNS]) {
    const message = (await session.messages({ limit })).findLast(({ role }) => role === 'user')
    if (message) return session.turn(message.id)
  }
  return null
}

/** Only a turn that is in the conversation can begin a page. */
async function isRewound(session: SessionService, before: string): Promise<boolean> {
  try {
    await session.messages({ limit: 1, before })
    return false
  } catch (error) {
    if (error instanceof HostFailure && error.kind === 'invalid') return true
    throw error
  }
}

/** Ends the unfinished turns, which a rewind needs. It touches none unless it may end them all. */
async function clearFrom(
  session: SessionService,
  from: TurnView,
  call: Call,
  answerable: string[],
) {
  const unfinished = await unfinishedTurns(session)
  for (const turn of unfinished) {
    if (questionsOf(turn).some(({ call_id }) => !answerable.includes(call_id))) {
      throw conflict('a reply is waiting for someone else, so no message can be changed yet')
    }
    const mayCancel = turn.first_seq >= from.first_seq && call.may.includes('cancel')
    if (!mayCancel || (await runsApprovedCall(session, turn))) {
      throw conflict('a reply is unfinished, so this message cannot be changed yet')
    }
  }
  // The newest first, so that none starts when the one before it ends.
  for (const { report } of unfinished.toReversed()) await session.cancel(report.request_id)
  for (const { report, first_seq } of unfinished) {
    for await (const _ of follow(session, first_seq - 1, { request_id: report.request_id }));
  }
}

/** Takes the message's turn back, and gives the id to submit it under. A repeat gives the same id. */
export async function makeWayFor(
  session: SessionService,
  call: Call,
  message: ChatMessage,
  prompt: Prompt,
): Promise<string> {
  const versions = await findVersions(session, message.request_id)
  if (!versions) return message.request_id
  const { named, latest, stem, next_id } = versions
  const { request_id } = latest.report
  const { context, tools } = call.grant
  // The id is taken, so this records nothing. It refuses a bad prompt before anything is rewound.
  const trial = await session.submit({ request_id, prompt, context, tools })
  if (trial.submitted !== 'conflict') turnOf(trial)
  const isSame = trial.submitted === 'existing'
  const last = await lastAsked(session)
  const isLastAndSame = isSame && last?.report.request_id === request_id

  const { kind, replaces, means_last } = message
  const namesOldReply = replaces !== request_id && replaces?.replace(/~\d+$/, '') === stem
  const isRepeat =
    kind === 'edit'
      ? request_id !== stem && !['failed', 'cancelled'].includes(latest.report.status)
      : namesOldReply || (replaces === undefined && latest.last_seq === null)
  if (isLastAndSame && isRepeat) return request_id

  // A page that is out of date would take back turns that its user has never seen.
  const hasLater = last !== null && last.first_seq > latest.first_seq
  const wasEdited = kind === 'regenerate' && !isSame && named !== latest
  if (
    namesOldReply ||
    wasEdited ||
    (hasLater && (means_last || (await isRewound(session, request_id))))
  ) {
    throw conflict('the conversation has changed since this page loaded it')
  }

  // Whoever may submit may ask again. Taking back more than the last reply is the action `rewind`.
  if (!isLastAndSame && !call.may.includes('rewind')) return next_id
  await clearFrom(session, latest, call, message.answerable)
  if (named !== latest) await session.rewind(named.report.request_id)
  await session.rewind(request_id)
  return next_id
}
