/**
 * What a socket may do is settled as it opens, because it may outlive the process that has `authorize`.
 *
 * The calls that it will answer do not exist yet. So `authorize` is asked about a stand-in that notes what
 * is read of it, and a "yes" is kept only for the calls that it cannot tell from the stand-in.
 */
import type { Access, AnswerAction, Guard } from './access.js'
import type { Call } from './call.js'

const PROXY_TRAPS = ['get', 'has', 'ownKeys', 'getOwnPropertyDescriptor'] as const

async function askAhead(guard: Guard, session: string, action: AnswerAction, tool: string) {
  let readsTool = false
  let readsCall = false
  const traps = PROXY_TRAPS.map((name) => [
    name,
    (target: object, key: string) => {
      readsCall = true
      return Reflect[name](target, key)
    },
  ])
  const access: Access = {
    session,
    action,
    get tool() {
      readsTool = true
      return tool
    },
    get call_id() {
      readsCall = true
      return ''
    },
    input: new Proxy({}, Object.fromEntries(traps)),
  }
  const grant = await guard.ask(access).catch((error) => {
    // A rule may well fail on an input that has no fields.
    if (!readsTool && !readsCall) throw error
  })
  return { grant: readsCall ? undefined : grant, readsTool }
}

export async function withSocketRights(
  call: Call,
  guard: Guard,
  toolNames: () => Promise<string[]>,
): Promise<Call> {
  const { session } = call
  const may: Call['may'] = []
  const may_answer: Call['may_answer'] = {}
  const grant: Call['grant'] = {}
  for (const action of ['submit', 'cancel', 'steer'] as const) {
    const given = await guard.ask({ session, action })
    if (given) may.push(action)
    if (given && action === 'submit') Object.assign(grant, given, { by: undefined })
  }
  let names: string[] | undefined
  for (const action of ['approve', 'resolve'] as const) {
    const any = await askAhead(guard, session, action, '')
    if (!any.readsTool) {
      if (any.grant) may.push(action)
      if (action === 'approve') grant.by = any.grant?.by
      continue
    }
    names ??= await toolNames()
    const tools: string[] = []
    for (const tool of names) {
      const given = (await askAhead(guard, session, action, tool)).grant
      if (given && action === 'approve' && tools.length === 0) grant.by = given.by
      // A socket approves under one name.
      if (given && (action === 'resolve' || given.by === grant.by)) tools.push(tool)
    }
    may_answer[action] = tools
  }
  return { ...call, may, may_answer, grant }
}
