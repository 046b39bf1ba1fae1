/**
 * `fetch` without Node's own limit of five minutes of silence. The core has the deadlines.
 *
 * Node's `fetch` is undici, which takes a `dispatcher`. This one passes each request on to the global
 * one, so a proxy that the application has set still applies. Other platforms ignore the option.
 */

interface Dispatcher {
  dispatch(options: object, handler: object): boolean
  readonly isMockActive?: boolean | undefined
}

/** undici keeps one for each version of its interface. */
function globalDispatcher(version: 1 | 2): Dispatcher {
  return Reflect.get(globalThis, Symbol.for(`undici.globalDispatcher.${version}`))
}

const dispatcher: Dispatcher = {
  dispatch: (options, handler) =>
    globalDispatcher('onRequestStart' in handler ? 2 : 1).dispatch(
      { ...options, headersTimeout: 0, bodyTimeout: 0 },
      handler,
    ),
  get isMockActive() {
    return (globalDispatcher(2) ?? globalDispatcher(1)).isMockActive
  },
}

export function patientFetch(url: string, init: RequestInit): Promise<Response> {
  return fetch(url, { ...init, dispatcher } as RequestInit)
}
