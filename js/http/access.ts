/** What `authorize` is asked, and what its answer means. */
import type { Awaitable } from '../runtime/contracts.js'
import type { ToolCall, TurnContext } from '../runtime/events.js'
import { HttpError } from './errors.js'

export type AnswerAction = 'approve' | 'resolve'

/** Only a handler with `inspector: true` asks about these. */
type InspectorAction = 'inspect' | 'usage' | 'fork' | 'export'

export type Action =
  | 'read'
  | 'submit'
  | 'cancel'
  | 'steer'
  | 'rewind'
  | 'list'
  | 'hand'
  | AnswerAction
  | InspectorAction

export interface Access {
  /** Empty for `list`, `inspect` and `usage`. */
  session: string
  action: Action
  /** For `approve` and `resolve`, the call that is answered. Empty if no such call is open. */
  tool?: string
  call_id?: string
  input?: Record<string, unknown>
}

export interface Grant {
  /** The private context of the turns that the request submits. */
  context?: TurnContext | undefined
  /** The tools that those turns may use. */
  tools?: readonly string[] | undefined
  /** Who gives the approvals that it carries. */
  by?: string | undefined
}

/** `true` or a grant lets a request through. A `Response` is sent as it is. */
export type Authorize = (request: Request, access: Access) => Awaitable<boolean | Grant | Response>

/** An open call, with the action that answers it. */
export interface Question extends ToolCall {
  action: AnswerAction
}

/** Carries the response that ends a request early, such as one from `authorize`. */
export class Refusal extends Error {
  readonly response: Response

  constructor(response: Response) {
    super(`the request was refused with status ${response.status}`)
    this.response = response
  }
}

const GRANT_FIELDS = ['context', 'tools', 'by']

export function isTexts(list: unknown): list is string[] {
  return Array.isArray(list) && list.every((each) => typeof each === 'string')
}

export function unauthorized(message = 'the request is not authorized'): HttpError {
  return new HttpError(401, 'unauthorized', message)
}

function faultOf(grant: Grant): string | undefined {
  const unknown = Object.keys(grant).find((name) => !GRANT_FIELDS.includes(name))
  if (unknown !== undefined) return `the field \`${unknown}\`, which is not context, tools or by`
  if (grant.tools !== undefined && !isTexts(grant.tools)) return '`tools` that are no list of names'
  return grant.by === undefined || typeof grant.by === 'string'
    ? undefined
    : 'a `by` that is no string'
}

/** Any other object is a denial: a user's record, or `{context: user}` where no user was found. */
function readGrant(verdict: unknown): Grant | undefined {
  if (verdict === true) return {}
  if (typeof verdict !== 'object' || verdict === null) return undefined
  if (![Object.prototype, null].includes(Object.getPrototypeOf(verdict))) return undefined
  const { context, tools, by } = verdict as Grant
  if ((context ?? tools ?? by ?? null) === null) return undefined
  const fault = faultOf(verdict)
  if (!fault) return { context: context ?? undefined, tools, by }
  console.error(`cairn: a request was denied, because authorize gave ${fault}`)
  return undefined
}

export function accessTo(session: string, { action, tool, call_id, input }: Question): Access {
  // `Object` keeps an `authorize` that reads a field from throwing at an input of null.
  return { session, action, tool, call_id, input: Object(input) }
}

/**
 * Gives a way to run a function later in the async context of now. Frameworks keep the request there, for
 * `cookies()` and the like, and read a response's stream outside it. A callback runs in the context of its `then`.
 */
function keepAsyncContext(): <Result>(job: () => Awaitable<Result>) => Promise<Result> {
  let start: (job: () => void) => void
  const listen = () =>
    new Promise<() => void>((resolve) => {
      start = resolve
    }).then((job) => {
      void listen()
      job()
    })
  void listen()
  return (job) => new Promise((resolve) => start(() => resolve((async () => job())())))
}

/** Asks `authorize` on behalf of one request, one question at a time. */
export class Guard {
  readonly #authorize: Authorize
  readonly #request: Request
  readonly #inRequest = keepAsyncContext()

  constructor(authorize: Authorize, request: Request) {
    this.#authorize = authorize
    this.#request = request
  }

  async ask(access: Access): Promise<Grant | undefined> {
    return readGrant(await this.#inRequest(() => this.#authorize(this.#request, access)))
  }

  async demand(access: Access, refusal?: HttpError): Promise<Grant> {
    const verdict = await this.#authorize(this.#request, access)
    if (verdict instanceof Response) throw new Refusal(verdict)
    const grant = readGrant(verdict)
    if (!grant) throw refusal ?? unauthorized()
    return grant
  }

  async mayAnswer(session: string, questions: readonly Question[]): Promise<boolean> {
    for (const question of questions) {
      if (!(await this.ask(accessTo(session, question)))) return false
    }
    return true
  }
}
