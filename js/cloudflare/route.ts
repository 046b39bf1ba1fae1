/** The Worker's half of the HTTP API, and how a call that it has authorized travels to an object. */
import type { Call } from '../http/call.js'
import { createRouter, type HandlerOptions } from '../http/router.js'
import { describeError, HostFailure } from '../runtime/failure.js'
import type { ObjectNamespace } from './platform.js'

/** No request from outside has this origin, so one that is passed on unchecked is not taken for a call. */
const ORIGIN = 'https://cairn.invalid'
/** An upgrade can have no body. Logs show a URL, and hide a header with "secret" in its name. */
const CALL_HEADER = 'cairn-secret-call'
const NO_LIST =
  'Durable Objects cannot be listed: keep a list of approvals with `onRest`, as docs/cloudflare.md shows'

function toBase64(text: string): string {
  return btoa(
    Array.from(new TextEncoder().encode(text), (byte) => String.fromCharCode(byte)).join(''),
  )
}

function fromBase64(base64: string): string {
  return new TextDecoder().decode(Uint8Array.from(atob(base64), (byte) => byte.charCodeAt(0)))
}

function send(call: Call, objects: ObjectNamespace): Promise<Response> {
  const object = objects.getByName(call.session)
  const body = JSON.stringify(call)
  const isUpgrade = call.form === 'socket' && ['watch', 'hand'].includes(call.operation)
  return isUpgrade
    ? object.fetch(ORIGIN, { headers: { upgrade: 'websocket', [CALL_HEADER]: toBase64(body) } })
    : object.fetch(ORIGIN, { method: 'POST', body })
}

export async function receiveCall(request: Request): Promise<Call> {
  if (new URL(request.url).origin !== ORIGIN) {
    throw new HostFailure('a session object is reached through routeToSession', 'configuration')
  }
  const header = request.headers.get(CALL_HEADER)
  return header ? JSON.parse(fromBase64(header)) : request.json()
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
  const forward = async (call: Call) => {
    if (call.session === '') throw new HostFailure(NO_LIST, 'unsupported')
    return send(call, objects).catch((cause) => {
      // A deployment resets every object, so this is worth trying again.
      throw new HostFailure(describeError(cause), 'storage', { cause })
    })
  }
  return createRouter(options, forward)(request)
}
