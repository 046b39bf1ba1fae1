import { HostFailure } from '../runtime/failure.js'

/** Whether the server is up, yet hides its answers to requests with such headers from this page. */
async function refusesCors(url: URL, { headers, signal = null }: RequestInit): Promise<boolean> {
  // The query and the headers' values are left out, since they may hold a key.
  const answers = (init: RequestInit) =>
    fetch(url.origin + url.pathname, { ...init, method: 'HEAD', credentials: 'omit', signal }).then(
      () => true,
      () => false,
    )
  const names: [string, string][] = []
  new Headers(headers).forEach((_value, name) => void names.push([name, 'none']))
  if (await answers({ headers: names, redirect: 'manual' })) return false
  return answers({ mode: 'no-cors' })
}

/** `fetch` for an agent's requests. A browser gives the same error for CORS as for an outage. */
export async function corsFetch(url: string, init: RequestInit): Promise<Response> {
  try {
    return await fetch(url, init)
  } catch (error) {
    const target = new URL(url, location.href)
    if (target.origin === location.origin || !(await refusesCors(target, init))) throw error
    throw new HostFailure(
      `${target.origin} is up, but does not let this page read its answers: it must allow ` +
        `${location.origin} and the request's headers through CORS`,
      'configuration',
    )
  }
}
