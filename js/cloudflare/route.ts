/** The Worker's half of the HTTP API, and how a call that it has authorized travels to an object. */
import type { Call } from '../http/call.js'
import { createRouter, type HandlerOptions } from '../http/router.js'
import { describeError, HostFailure } from '../runtime/failure.js'
import type { ObjectNamespace } from './platform.js'

/** No request from outside has this origin, so one that is passed on unchecked is not taken for a call. */
const ORIGIN = 'https://cairn.invalid'

function send(call: Call, objects: ObjectNamespace): Promise<Response> {
  const object = objects.getByName(call.session)
  const body = JSON.stringify(call)
  const isUpgrade = call.form === 'socket' && ['watch', 'hand'].includes(call.operation)
  // An upgrade can have no body.
  return isUpgrade
    ? object.fetch(`${ORIGIN}/?${encodeURIComponent(body)}`, { headers: { upgrade: 'websocket' } })
    : object.fetch(ORIGIN, { method: 'POST', body })
}

export async function receiveCall(request: Request): Promise<Call> {
  const { origin, search } = new URL(request.url)
  if (origin !== ORIGIN) {
    throw new HostFailure('a session object is reached through routeToSession', 'configuration')
  }
  return search ? JSON.parse(decodeURIComponent(search.slice(1))) : request.json()
}

/** Answers a request of the HTTP API. Only an authorized one reaches, or creates, the session's object. */
export function routeToSession(
  request: Request,
  objects: ObjectNamespace,
  options: HandlerOptions,
): Promise<Response> {
  if (typeof objects?.getByName !== 'function') {
    throw new TypeError('routeToSession needs the Durable Object binding of a SessionObject')
  }
  const forward = (call: Call) =>
    send(call, objects).catch((cause) => {
      // A deployment resets every object, so this is worth trying again.
      throw new HostFailure(describeError(cause), 'storage', { cause })
    })
  return createRouter(options, forward)(request)
}
