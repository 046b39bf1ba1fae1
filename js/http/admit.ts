/** Decides whether a call may pass, and adds what `authorize` has granted it. */
import { checkSessionName } from '../agent/directory.js'
import { type Access, accessTo, type Guard, type Question } from './access.js'
import { type Call, checkNames, type Fields, isFields, isInspection, type Lookup } from './call.js'
import type { ChatAnswers, ChatMessage, ChatRequest } from './chat-request.js'
import { notWaiting } from './commands.js'
import { conflict, HttpError } from './errors.js'
import { withSocketRights } from './socket-rights.js'

export interface Admission {
  guard: Guard
  lookUp: Lookup
  /** It is called only once the request is known not to be a stranger's. */
  readBody(): Promise<Fields>
}

async function openCalls(call: Call, lookUp: Lookup): Promise<Question[]> {
  return (await lookUp<{ calls: Question[] }>({ ...call, operation: 'call', body: {} })).calls
}

/** A call that is not open is asked about too, so that a stranger is refused alike for both. */
async function admitAnswer(call: Call, { guard, lookUp, readBody }: Admission): Promise<Call> {
  const { session, id: call_id = '' } = call
  const action = call.action === 'approve' ? 'approve' : 'resolve'
  const open = (await openCalls(call, lookUp)).find((each) => each.call_id === call_id)
  const question = action === 'resolve' || open?.action === action ? open : undefined
  const access = accessTo(session, { call_id, tool: '', input: {}, ...question, action })
  let grant = await guard.demand(access)
  const body = await readBody()
  if ('call_id' in body && body.call_id !== call_id) return { ...call, body }
  // It may open a moment later, and `authorize` has not seen it.
  if (!question) throw notWaiting()
  if (action === 'resolve') return { ...call, body, grant }
  const { shown, ...decision } = body
  if (shown !== undefined && JSON.stringify(shown) !== JSON.stringify(question.input)) {
    throw conflict('that call now asks with another input than the one that was shown')
  }
  if (isFields(body.input)) {
    grant = await guard.demand({ ...access, input: structuredClone(body.input) })
  }
  return { ...call, body: decision, grant }
}

/** A call that was answered elsewhere keeps that answer, which the stream then shows. */
async function admitChatAnswers(call: Call, request: ChatAnswers, { guard, lookUp }: Admission) {
  const { session } = call
  const answers: ChatAnswers['answers'] = []
  for (const question of await openCalls(call, lookUp)) {
    const answer = request.answers.find(
      ({ action, fields }) => action === question.action && fields.call_id === question.call_id,
    )
    if (!answer) continue
    const { by } = await guard.demand(accessTo(session, question))
    answers.push({ ...answer, by })
  }
  return { ...call, body: { ...request, answers } }
}

async function admitChatMessage(call: Call, request: ChatMessage, { guard, lookUp }: Admission) {
  const { session } = call
  if (request.kind === 'new') return call
  const may: Call['may'] = []
  const rewinding = { session, action: 'rewind' } as const
  if (await (request.kind === 'edit' ? guard.demand(rewinding) : guard.ask(rewinding))) {
    may.push('rewind')
  }
  if (await guard.ask({ session, action: 'cancel' })) may.push('cancel')
  const answerable: string[] = []
  for (const question of await openCalls(call, lookUp)) {
    if (await guard.mayAnswer(session, [question])) answerable.push(question.call_id)
  }
  return { ...call, may, body: { ...request, answerable } }
}

function lacking({ session, action }: Access): HttpError {
  const where = session && ` in the session ${JSON.stringify(session)}`
  return new HttpError(403, 'forbidden', `you lack the action \`${action}\`${where}`)
}

/** The inspector shows more than `read` does, so it needs a right of its own besides. */
async function admitInspection(call: Call, { guard, readBody }: Admission): Promise<Call> {
  const { session, action } = call
  await guard.demand({ session: '', action: 'inspect' })
  // Whoever has come this far is signed in, and is told what they lack.
  const demand = (access: Access) => guard.demand(access, lacking(access))
  if (session !== '' && action !== 'read') await demand({ session, action: 'read' })
  await demand({ session, action })
  if (action !== 'fork') return call
  const body = await readBody()
  checkNames('fork has no field', Object.keys(body), ['to', 'request_id'])
  await demand({ session: checkSessionName(body.to), action: 'submit' })
  return { ...call, body }
}

export async function admit(asked: Call, admission: Admission): Promise<Call> {
  const { guard, lookUp, readBody } = admission
  const { session, action, operation } = asked
  if (operation === 'approve' || operation === 'resolve') return admitAnswer(asked, admission)
  if (isInspection(operation)) return admitInspection(asked, admission)

  const grant = await guard.demand({ session, action })
  // A context travels only where a turn may come of it.
  const call = action === 'submit' ? { ...asked, grant } : asked
  if (operation === 'watch') {
    const listing = { ...call, operation: 'tools' } as const
    return withSocketRights(call, guard, () => lookUp<string[]>(listing))
  }
  if (operation !== 'chat.send') return { ...call, body: await readBody() }
  const request = call.body as ChatRequest
  return 'answers' in request
    ? admitChatAnswers(call, request, admission)
    : admitChatMessage(call, request, admission)
}
